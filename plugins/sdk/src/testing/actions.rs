//! Executes a plugin's actions, as the host would.

use trimtab_contract::adoption::{Marker, former_owners, without_markers};
use trimtab_model::FieldErrorKind::{self, Invalid, UnknownField};
use trimtab_model::{Conflicts, ManagedFields};

use super::store::{FakeStore, Owner, USER};
use crate::{
    ADOPT_FROM_ANNOTATION, Action, IGNORE_DRIFT_ANNOTATION, IGNORE_FIELDS_ANNOTATION, Object,
    ObjectKey, Ownership, ReadError, Refusal, Value,
};

/// The text that the harness writes in place of a secret random value.
pub(super) const RANDOM_TEXT: &str = "cmFuZG9t";
/// The field manager that holds the fields which a plugin has begun to ignore.
const IGNORED_FIELDS_MANAGER: &str = "trimtab-ignored";

/// The reason and the message of a refusal.
pub(super) type Refused = (&'static str, String);

/// An object that a plugin wants, made ready to write.
pub(super) struct Desired {
    pub object: Object,
    /// The fields that an apply leaves out, and whose values must stay.
    ignored_fields: Vec<String>,
}

impl FakeStore {
    #[expect(clippy::result_large_err, reason = "a refusal is kept, not passed up a stack")]
    pub fn execute(&mut self, subject: &Object, action: &Action) -> Result<(), Refusal> {
        let mut target = action.target();
        let executed = match (self.locate(subject, &target), action) {
            (Ok(key), _) => {
                target.namespace = key.namespace.clone();
                self.execute_on(key, subject, action)
            }
            (Err(ReadError::UnknownKind), Action::Delete { .. } | Action::Release { .. }) => Ok(()),
            (Err(error), _) => Err(refused_by(error)),
        };
        executed.map_err(|(reason, message)| Refusal { target, reason: reason.into(), message })
    }

    fn execute_on(
        &mut self,
        key: ObjectKey,
        subject: &Object,
        action: &Action,
    ) -> Result<(), Refused> {
        let exists = self.objects.contains_key(&key);
        let ours = self.owner(subject, &key).is_some();
        match action {
            Action::MergePatch { body, .. } => self.patch(&key, |object| {
                json_patch::merge(object, body);
                Ok(())
            })?,
            Action::JsonPatch { body, .. } => {
                self.patch(&key, |object| json_patch::patch(object, body))?;
            }
            Action::Apply { object, ownership, adopt, force } => {
                let has_live_owner = (self.owners.get(&key))
                    .is_some_and(|owner| self.objects.contains_key(&owner.subject));
                let is_adoption = exists && !ours;
                let owners = former_owners(object).ok().filter(|_| *adopt).unwrap_or_default();
                let markers = self.objects.get(&key).map(Marker::all_on).unwrap_or_default();
                let is_claimed = markers.iter().any(|marker| !marker.is_of(&owners));
                if is_adoption && (!adopt || has_live_owner || is_claimed) {
                    return Err(("NotOwned", format!("{key} exists and is not ours")));
                }
                let desired = self.desired(object, &key);
                self.apply(&desired, *force, is_adoption)?;
                self.own(subject, *ownership, desired);
                let live = self.live(&key).unwrap_or_default();
                if let Some(unmarked) = without_markers(&live, &owners, object) {
                    self.update_as_plugin(unmarked);
                }
            }
            Action::Create { object, ownership, random_fields } if !exists => {
                let mut desired = self.desired(object, &key);
                random_fields.iter().for_each(|field| desired.object.set(field, RANDOM_TEXT));
                let is_ignored = |field| desired.ignored_fields.contains(field);
                if !random_fields.is_empty() && random_fields.iter().all(is_ignored) {
                    let first = Desired { object: desired.object.clone(), ignored_fields: vec![] };
                    self.apply(&first, false, false)?;
                } else {
                    self.validate(&desired.object, &[Invalid])?;
                    self.update_as_plugin(desired.object.clone());
                }
                if let Some(ownership) = ownership {
                    self.own(subject, *ownership, desired);
                }
            }
            Action::Delete { .. } if ours || key == subject.key() => self.delete(&key),
            Action::Release { .. } if ours => _ = self.owners.remove(&key),
            Action::Create { .. } | Action::Delete { .. } | Action::Release { .. } => {}
        }
        Ok(())
    }

    fn patch(
        &mut self,
        key: &ObjectKey,
        patch: impl FnOnce(&mut Value) -> Result<(), json_patch::PatchError>,
    ) -> Result<(), Refused> {
        let missing = || ("NotFound", format!("{key} does not exist"));
        let mut object = self.live(key).ok_or_else(missing)?;
        patch(&mut object).map_err(|error| ("Invalid", error.to_string()))?;
        self.validate(&object, &[Invalid])?;
        self.update_as_plugin(object);
        Ok(())
    }

    fn apply(&mut self, desired: &Desired, force: bool, is_adoption: bool) -> Result<(), Refused> {
        let (object, mut managed) =
            (self.applied(desired, force)).map_err(|it| ("Conflict", it.to_string()))?;
        // The server drops an unknown field from other writes, but refuses it in an apply.
        self.validate(&object, &[Invalid, UnknownField])?;
        if is_adoption {
            managed.remove_managers(|manager| manager == USER);
        }
        self.commit(object, managed);
        Ok(())
    }

    /// Returns the object and its managers as an apply would leave them.
    pub fn applied(
        &self,
        desired: &Desired,
        force: bool,
    ) -> Result<(Object, ManagedFields), Conflicts> {
        let Desired { object, ignored_fields } = desired;
        let (key, options) = (object.key(), self.write_options(&self.manager, object));
        let convert = |live| self.form.convert(&self.schemas, live, object.api_version());
        let live = self.live(&key).map(convert).unwrap_or_default();
        let (mut managed, mut sent) = (self.managed_fields(&key), object.clone());
        managed.hand_over(options, IGNORED_FIELDS_MANAGER, ignored_fields, &live, &mut sent);
        Ok((self.form.apply(&mut managed, options, &live, &sent, force)?, managed))
    }

    /// Takes the host's annotations off an object, and puts it in the key's namespace or in none.
    pub fn desired(&self, wanted: &Object, key: &ObjectKey) -> Desired {
        let mut object = wanted.clone();
        self.form.drop_meaningless_nulls(&mut object);
        take_annotation(&mut object, ADOPT_FROM_ANNOTATION);
        take_annotation(&mut object, IGNORE_DRIFT_ANNOTATION);
        let ignored_fields = take_annotation(&mut object, IGNORE_FIELDS_ANNOTATION)
            .and_then(|list| serde_json::from_str(list.as_str()?).ok())
            .unwrap_or_default();
        match &key.namespace {
            Some(namespace) => object.set("/metadata/namespace", namespace.as_str()),
            None => _ = object.remove("/metadata/namespace"),
        }
        let part = self.write_options(&self.manager, &object).part;
        Desired { object: part.replaced(&Object::default(), object), ignored_fields }
    }

    fn validate(&self, object: &Object, refused: &[FieldErrorKind]) -> Result<(), Refused> {
        let old = self.live(&object.key());
        (self.form.validate(&self.schemas, object, old.as_ref(), refused))
            .map_err(|errors| ("Invalid", errors))
    }

    fn own(&mut self, subject: &Object, ownership: Ownership, desired: Desired) {
        let owner = Owner { subject: subject.key(), ownership, applied: desired.object };
        self.owners.insert(owner.applied.key(), owner);
    }
}

pub(super) fn refused_by(error: ReadError) -> Refused {
    let is_unknown = matches!(error, ReadError::UnknownKind);
    (if is_unknown { "UnknownKind" } else { "Unavailable" }, error.to_string())
}

fn take_annotation(object: &mut Object, key: &str) -> Option<Value> {
    let annotations = object.pointer_mut("/metadata/annotations")?.as_object_mut()?;
    let value = annotations.remove(key)?;
    if annotations.is_empty() {
        object.remove("/metadata/annotations");
    }
    Some(value)
}
