//! Each kind of write, with the API server's preconditions.

use serde_json::Value;
use trimtab_contract::{Object, ObjectKey};

use super::state::MemoryState;
use crate::store::{ApplyPrecondition, Operation, Precondition, RefusalReason, Write, WriteError};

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
        let has_status_subresource = write.kind.has_status_subresource(write.target.version());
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
                self.insert(with_status_of(
                    &Object::default(),
                    object.clone(),
                    has_status_subresource,
                ));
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
                let new = self.apply(key.clone(), &write.field_manager(), &old, object, *force)?;
                if let ApplyPrecondition::Adopted(_) = precondition {
                    self.field_managers.entry(key).or_default().disown_manual();
                }
                let new = with_status_of(&old, new, has_status_subresource);
                match precondition {
                    ApplyPrecondition::Nothing => self.insert(new),
                    _ => self.update(&old, new),
                }
            }
            Operation::Merge { body, status, precondition } => {
                let old = checked(precondition)?;
                let mut merged = old.clone();
                json_patch::merge(&mut merged, body);
                let new = match status {
                    true => with_status_of(&merged, old.clone(), true),
                    false => with_status_of(&old, merged, has_status_subresource),
                };
                let is_new = |name| old.finalizers().all(|held| held != name);
                if old.is_deleting() && new.finalizers().any(is_new) {
                    let why = "no finalizer can be added to an object that is being deleted";
                    return Err(WriteError::refused(RefusalReason::Invalid, why));
                }
                self.update_by_another(&old, new);
            }
            Operation::Delete { precondition, .. } if live.is_some() => {
                checked(precondition)?;
                self.delete(&key);
            }
            Operation::Delete { .. } => {}
        }
        Ok(())
    }

    fn apply(
        &mut self,
        key: ObjectKey,
        manager: &str,
        old: &Object,
        wanted: &Object,
        force: bool,
    ) -> Result<Object, WriteError> {
        let field_managers = self.field_managers.entry(key).or_default();
        field_managers.apply(manager, old, wanted, force).map_err(|contested| {
            let fields = contested.join(", ");
            WriteError::refused(
                RefusalReason::Conflict,
                format!("another manager has set {fields}"),
            )
        })
    }
}

/// Returns `object` with the status of `source`, if the kind has a status subresource.
fn with_status_of(source: &Object, mut object: Object, has_status_subresource: bool) -> Object {
    match &source["status"] {
        _ if !has_status_subresource => {}
        Value::Null => _ = object.remove("/status"),
        status => object.set("/status", status.clone()),
    }
    object
}
