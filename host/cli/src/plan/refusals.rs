//! Foresees whether the server would refuse a write: by its dry run, or else by the model.
//!
//! The server knows nothing of the plan's earlier writes, so some of its answers do not count.

use trimtab_contract::{Object, ObjectKey};
use trimtab_core::grants::RBAC;
use trimtab_core::store::{
    ApplyPrecondition, CachedObject, Operation, RefusalReason, Write, WriteError,
};
use trimtab_kube::DryRun;
use trimtab_model::{FieldError, FieldErrorKind};

use super::journal::{Entry, Journal};
use super::overlay::{Overlay, crd_key, namespace_key};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// Why the server has not judged a write.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Unauthorized,
    /// The write needs something that only the plan has, such as its namespace.
    Premature,
    Unanswered(String),
}

/// `old` and `new` are the object before and after the write.
pub fn foresee(
    journal: &Journal,
    write: &Write,
    old: Option<&CachedObject>,
    new: Option<&Object>,
) -> (Result<(), WriteError>, Option<Doubt>) {
    let overlay = &*journal.overlay;
    if let Some(namespace) = write.target.namespace.as_deref().filter(|_| old.is_none()) {
        let key = namespace_key(namespace);
        if overlay.consult(&key) && overlay.memory.object(&key).is_none() {
            let why = format!("namespaces \"{namespace}\" not found");
            return (Err(WriteError::refused(RefusalReason::NotFound, why)), None);
        }
    }
    let doubt = match for_server(overlay, write, old).map(|it| overlay.live.dry_run(&it)) {
        None => Doubt::Premature,
        Some(DryRun::Accepted) => return (Ok(()), None),
        Some(DryRun::Unauthorized) => Doubt::Unauthorized,
        Some(DryRun::Unanswered(why)) => Doubt::Unanswered(why),
        Some(DryRun::Refused(refusal)) => match doubt_about(journal, write, &refusal.to_string()) {
            Some(doubt) => doubt,
            None => return (Err(refusal), None),
        },
    };
    let new = new.filter(|_| !write.operation.is_deletion());
    (new.map_or(Ok(()), |new| validate(overlay, write, old, new)), Some(doubt))
}

/// Returns the write as the cluster can be asked about it today, if it can.
fn for_server(overlay: &Overlay, write: &Write, old: Option<&CachedObject>) -> Option<Write> {
    let key = write.target.key();
    let is_new = |key: &ObjectKey| {
        overlay
            .memory
            .object(key)
            .is_some_and(|it| overlay.live_uid(key).as_deref() != Some(it.uid()))
    };
    if is_new(&key)
        || key.namespace.as_deref().is_some_and(|name| is_new(&namespace_key(name)))
        || !overlay.is_untouched(&crd_key(&write.kind))
        // What is evicted for real cannot be brought back, so no such request is ever sent.
        || matches!(write.operation, Operation::Evict { .. })
    {
        return None;
    }
    let mut write = write.clone();
    // An apply would be taken for an update of the object that this one replaces.
    if let Operation::Apply { object, precondition: ApplyPrecondition::Nothing, .. } =
        &write.operation
        && old.is_none()
        && overlay.is_gone(&key)
    {
        write.operation = Operation::Create { object: object.clone() };
    }
    Some(write)
}

/// Returns a doubt if the plan's earlier writes may have removed the cause of a refusal.
fn doubt_about(journal: &Journal, write: &Write, refusal: &str) -> Option<Doubt> {
    let (entries, target) = (journal.entries.lock(), write.target.key());
    let any = |wanted: &dyn Fn(&ObjectKey, &Entry) -> bool| {
        entries.iter().any(|(key, it)| !journal.overlay.is_untouched(key) && wanted(key, it))
    };
    let says = |phrases: &[&str]| phrases.iter().any(|words| refusal.contains(words));
    let lacks = |key: &ObjectKey, entry: &Entry| {
        let name = &key.name;
        entry.was_created
            && says(&[&format!("\"{name}\" not found"), &format!("name {name} was found")])
    };
    let frees = |key: &ObjectKey, entry: &Entry| {
        entry.was_deleted && key.group_kind() == target.group_kind()
    };
    if any(&lacks) || says(&["already allocated"]) && any(&frees) {
        return Some(Doubt::Premature);
    }
    let is_unsure = says(&["exceeded quota"])
        && any(&|key, entry| {
            key.namespace == target.namespace && (entry.was_deleted || key.kind == "ResourceQuota")
        })
        || says(&["is forbidden: User", "grant RBAC permissions"])
            && any(&|key, _| key.group == RBAC)
        || says(&["admission webhook", "ValidatingAdmissionPolicy"])
            && any(&|key, entry| {
                key.group == ADMISSION && (entry.was_deleted || says(&[&format!("'{}'", key.name)]))
            });
    is_unsure
        .then(|| Doubt::Unanswered(format!("the earlier changes may end a refusal: {refusal}")))
}

fn validate(
    overlay: &Overlay,
    write: &Write,
    old: Option<&CachedObject>,
    new: &Object,
) -> Result<(), WriteError> {
    let schemas = overlay.memory.schemas();
    let errors_of = |object: &Object| {
        let mut object = object.clone();
        schemas.normalize(&mut object);
        schemas.validate(&object, None)
    };
    let mut old = old.map(CachedObject::parse);
    old.iter_mut().for_each(|old| _ = schemas.normalize(old));
    // The server drops the unknown fields of a plugin's creation or patch.
    let is_strict = write.subject.is_none() || matches!(write.operation, Operation::Apply { .. });
    let mut errors = schemas.validate(new, old.as_ref());
    errors.retain(|error| match error.kind {
        FieldErrorKind::UnknownField => is_strict,
        kind => kind == FieldErrorKind::Invalid,
    });
    if let Some(old) = old.filter(|_| !errors.is_empty()) {
        // The server has accepted the old object, and a forced apply clears leftover fields away.
        let mut excused = errors_of(&old);
        if let Operation::Apply { object, force: true, .. } = &write.operation {
            let own = errors_of(object);
            excused.extend(errors_of(new).into_iter().filter(|error| !own.contains(error)));
        }
        errors.retain(|error| !excused.contains(error));
    }
    match Vec::from_iter(errors.iter().map(FieldError::to_string)).join("; ") {
        causes if causes.is_empty() => Ok(()),
        causes => Err(WriteError::refused(RefusalReason::Invalid, causes)),
    }
}
