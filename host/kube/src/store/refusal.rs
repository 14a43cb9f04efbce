//! What the API server's refusal of a write means.

use trimtab_core::store::{ApplyPrecondition, Operation, RefusalReason, Write, WriteError};

use super::api::{ApiStatus, StatusCause};

impl ApiStatus {
    /// Returns whether the object is missing, as opposed to its namespace, its version or its kind.
    pub(super) fn misses_target(&self, write: &Write) -> bool {
        self.code == 404
            && self.details.name == write.target.name
            && self.details.kind == write.kind.plural
    }

    /// Returns whether this status alone shows that the object is not the one that the write
    /// expected.
    pub(super) fn shows_failed_precondition(&self, write: &Write) -> bool {
        let expects_nothing = matches!(
            write.operation,
            Operation::Create { .. }
                | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. }
        );
        match self.code {
            404 => !expects_nothing && self.misses_target(write),
            409 => expects_nothing || self.field_conflicts().next().is_none(),
            422 => {
                !expects_nothing && self.details.causes.iter().any(|c| c.field == "metadata.uid")
            }
            _ => false,
        }
    }

    /// Returns whether the write may have happened all the same.
    pub(super) fn is_inconclusive(&self) -> bool {
        self.code >= 500 && self.lasting_reason().is_none()
    }

    /// Returns whether the server could not read the object at the API version of an entry in its
    /// `managedFields`.
    pub(super) fn may_blame_api_version(&self) -> bool {
        const CAUSES: [&str; 3] =
            ["field not declared in schema", "invalid group/version", ": expected "];
        self.code == 500
            && self.reason.is_empty()
            && !self.is_schema_mismatch()
            && CAUSES.iter().any(|cause| self.message.contains(cause))
    }

    /// Returns whether this finds an object invalid, but in none of the fields that `other` does.
    pub(super) fn blames_other_fields_than(&self, other: &Self) -> bool {
        let is_new = |cause: &StatusCause| {
            !cause.field.is_empty() && other.details.causes.iter().all(|c| c.field != cause.field)
        };
        self.code == 422
            && !self.details.causes.is_empty()
            && self.details.causes.iter().all(is_new)
    }

    /// Returns whether an apply conflicts with some field managers, and all are among these.
    pub(super) fn conflicts_only_with(&self, managers: &[&str]) -> bool {
        self.field_conflicts().next().is_some()
            && self.field_conflicts().all(|cause| managers.contains(&manager_in(cause)))
    }

    pub(super) fn refusal(&self, write: &Write) -> WriteError {
        let conflicts: Vec<_> = self.field_conflicts().map(describe_conflict).collect();
        if !conflicts.is_empty() {
            return WriteError::refused(RefusalReason::Conflict, conflicts.join("; "));
        }
        let reason = match self.code {
            500.. => self.lasting_reason().unwrap_or(RefusalReason::Unavailable),
            _ => self.reason().as_str().into(),
        };
        match write.kind.id.is("", "Secret") {
            true => WriteError::refused(reason, self.without_values(&write.target.name)),
            false => WriteError::refused(reason, &self.message),
        }
    }

    /// Returns the reason of a server error that says that the write itself is at fault.
    fn lasting_reason(&self) -> Option<RefusalReason> {
        const TOO_LARGE: [&str; 2] = ["request is too large", "message larger than max"];
        let says = |words: &str| self.message.contains(words);
        if self.message.starts_with("admission webhook \"") && says("denied the request") {
            Some(RefusalReason::Forbidden)
        } else if TOO_LARGE.into_iter().any(says) {
            Some("RequestEntityTooLarge".into())
        } else {
            (self.is_schema_mismatch() || self.may_blame_api_version())
                .then_some(RefusalReason::Invalid)
        }
    }

    /// An apply that does not fit the schema is answered with a 500.
    fn is_schema_mismatch(&self) -> bool {
        self.message.starts_with("failed to create typed patch object")
    }

    fn field_conflicts(&self) -> impl Iterator<Item = &StatusCause> {
        self.details.causes.iter().filter(|cause| cause.reason == "FieldManagerConflict")
    }

    /// Returns a message that holds no value of the Secret. Validation and webhooks quote old and
    /// new values in any encoding, so no search finds them all. The server's own words are kept
    /// only if it gave them before it looked at the content.
    fn without_values(&self, name: &str) -> String {
        let is_from_rbac = ["secrets".to_owned(), format!("secrets \"{name}\"")]
            .iter()
            .any(|subject| self.message.starts_with(&format!("{subject} is forbidden: User \"")));
        if is_from_rbac {
            return self.message.clone();
        }
        if self.code == 404 && self.details.kind == "namespaces" {
            return format!("namespaces \"{}\" not found", self.details.name);
        }
        let causes = self.details.causes.iter().filter(|cause| !cause.field.is_empty());
        let fields: String = causes.map(|c| format!("{}: {}; ", c.field, c.reason)).collect();
        format!("{fields}the server's message is withheld because it may quote the Secret")
    }
}

fn describe_conflict(cause: &StatusCause) -> String {
    format!("{} has set {}", manager_in(cause), cause.field)
}

/// The message of a conflict reads `conflict with "kubectl" using v1`.
fn manager_in(cause: &StatusCause) -> &str {
    cause.message.split('"').nth(1).unwrap_or("another manager")
}
