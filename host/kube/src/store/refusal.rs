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
        self.code >= 500 && !self.is_schema_mismatch()
    }

    pub(super) fn refusal(&self, write: &Write) -> WriteError {
        let conflicts: Vec<_> = self.field_conflicts().map(describe_conflict).collect();
        if !conflicts.is_empty() {
            return WriteError::refused(RefusalReason::Conflict, conflicts.join("; "));
        }
        let reason = match self.code {
            500.. if self.is_inconclusive() => RefusalReason::Unavailable,
            500.. => RefusalReason::Invalid,
            _ => self.reason().as_str().into(),
        };
        match write.kind.id.is("", "Secret") {
            true => WriteError::refused(reason, self.without_values(&write.target.name)),
            false => WriteError::refused(reason, &self.message),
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

/// Names the other field manager and the field. The cause's message reads
/// `conflict with "kubectl" using v1`.
fn describe_conflict(cause: &StatusCause) -> String {
    let manager = cause.message.split('"').nth(1).unwrap_or("another manager");
    format!("{manager} has set {}", cause.field)
}
