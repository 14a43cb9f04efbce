//! Each kind of write, with the API server's preconditions.

use serde_json::Value;
use trimtab_contract::Object;
use trimtab_model::{ManagedFields, WriteOptions, WrittenPart};

use super::field_managers::MANAGED_FIELDS;
use super::state::{Author, MemoryState};
use crate::store::{
    ApplyPrecondition, OWNERS, Operation, Precondition, RefusalReason, Write, WriteError,
    is_manual_manager,
};

/// The field manager that holds the fields which a plugin has begun to ignore.
const IGNORED_FIELDS_MANAGER: &str = "trimtab-ignored";

impl MemoryState {
    pub(super) fn write(&mut self, write: &Write) -> Result<(), WriteError> {
        let key = write.target.key();
        if self.kinds.get(&write.kind.id).is_none() {
            return Err(WriteError::refused(
                RefusalReason::NotFound,
                format!("{} is gone", write.kind.id),
            ));
        }
        let live = self.object(&key).cloned();
        let manager = &write.field_manager();
        let part = WrittenPart::main(write.kind.has_status_subresource(write.target.version()));
        let checked = |precondition: &Precondition| {
            let expected = live.as_ref().filter(|live| live.precondition() == *precondition);
            expected.map(|live| live.parse()).ok_or(WriteError::Conflict)
        };
        match &write.operation {
            Operation::Create { .. }
            | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. }
                if live.is_some() =>
            {
                return Err(WriteError::Conflict);
            }
            Operation::Create { object } => {
                let mut object = part.replaced(&Object::default(), object.clone());
                object.remove(MANAGED_FIELDS);
                let options = WriteOptions { schema: self.schemas.of(&object), manager, part };
                self.field_managers.set(&key, &ManagedFields::created(options, &object));
                let written = self.normalize(&mut object);
                self.insert(object, written);
            }
            Operation::Apply { object, force, precondition } => {
                let old = match precondition {
                    ApplyPrecondition::Nothing => Object::default(),
                    ApplyPrecondition::Own { uid } => {
                        let own = live.as_ref().filter(|live| live.uid() == uid);
                        own.ok_or(WriteError::Conflict)?.parse()
                    }
                    ApplyPrecondition::Adopted(precondition) => checked(precondition)?,
                };
                let mut managed = self.field_managers.get(&key);
                let options = WriteOptions { schema: self.schemas.of(object), manager, part };
                if managed.is_empty() && matches!(precondition, ApplyPrecondition::Own { .. }) {
                    managed = ManagedFields::presumed(options, &old, object);
                }
                let mut sent = object.clone();
                sent.remove(MANAGED_FIELDS);
                let current = without_stale_owners(&mut managed, options, &old, &sent);
                let ignored = &write.ignored_fields;
                if !ignored.is_empty() {
                    managed.hand_over(
                        options,
                        IGNORED_FIELDS_MANAGER,
                        ignored,
                        &current,
                        &mut sent,
                    );
                }
                let written = self.as_written(&self.written(&key), current.clone());
                let refused = |conflicts| WriteError::refused(RefusalReason::Conflict, conflicts);
                let written = managed
                    .clone()
                    .apply_as_written(options, &written, &sent, true)
                    .map_err(refused)?;
                let mut new = managed.apply(options, &current, &sent, *force).map_err(refused)?;
                let written = self.normalize_applied(&mut new, written);
                if let ApplyPrecondition::Adopted(_) = precondition {
                    managed.remove_managers(is_manual_manager);
                }
                if let ApplyPrecondition::Nothing = precondition {
                    self.field_managers.set(&key, &managed);
                    self.insert(new, written);
                } else {
                    self.update(&old, new, Author::Known(managed), written);
                }
            }
            Operation::Merge { body, status, precondition } => {
                let old = checked(precondition)?;
                let mut merged = old.clone();
                json_patch::merge(&mut merged, body);
                merged.remove(MANAGED_FIELDS);
                let mut new =
                    if *status { WrittenPart::Status } else { part }.replaced(&old, merged);
                let is_new = |name| old.finalizers().all(|held| held != name);
                if old.is_deleting() && new.finalizers().any(is_new) {
                    let why = "no finalizer can be added to an object that is being deleted";
                    return Err(WriteError::refused(RefusalReason::Invalid, why));
                }
                let written = self.normalize_edit(&old, &mut new);
                self.update(&old, new, Author::Updater(manager), written);
            }
            Operation::Delete { precondition, .. } if live.is_some() => {
                checked(precondition)?;
                self.delete(&key);
            }
            Operation::Delete { .. } => {}
            Operation::Evict { uid, .. } => match live {
                Some(pod) if pod.uid() == uid => self.evict(&pod.parse())?,
                Some(_) => return Err(WriteError::Conflict),
                None => {}
            },
            Operation::Scale { replicas, precondition } => {
                let old = checked(precondition)?;
                let mut new = old.clone();
                new.set(&self.replicas_pointer(write)?, *replicas);
                let written = self.normalize_edit(&old, &mut new);
                self.update(&old, new, Author::Updater(manager), written);
            }
        }
        Ok(())
    }
}

/// Returns `live` without each reference to an owner that `sent` names by another UID. Files that
/// leave UIDs out have such references, which on a cluster the garbage collector removes.
fn without_stale_owners(
    managed: &mut ManagedFields,
    options: WriteOptions,
    live: &Object,
    sent: &Object,
) -> Object {
    let is_stale = |old: &Value| {
        sent.items(OWNERS).iter().any(|new| {
            (&new["kind"], &new["name"]) == (&old["kind"], &old["name"]) && new["uid"] != old["uid"]
        }) && sent.items(OWNERS).iter().all(|new| new["uid"] != old["uid"])
    };
    let mut current = live.clone();
    if live.items(OWNERS).iter().any(is_stale) {
        let kept = live.items(OWNERS).iter().filter(|owner| !is_stale(owner));
        current.set(OWNERS, kept.cloned().collect::<Value>());
        managed.update(options, live, &current);
    }
    current
}
