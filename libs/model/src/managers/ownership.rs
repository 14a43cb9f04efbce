//! Asks who owns a field, and changes that without changing the object.

use trimtab_contract::{Object, patch};

use super::entries::{ManagedFields, ManagerOperation};
use super::writes::WriteOptions;
use crate::fields::{FieldSet, Typed, fields_at, keep_within_atomics};
use crate::schema::Schema;

impl ManagedFields {
    /// Returns the managers of the field at a JSON pointer or of anything in it, sorted.
    pub fn managers_of(&self, schema: &Schema, object: &Object, pointer: &str) -> Vec<String> {
        let pointer: Vec<_> = patch::segments(pointer).collect();
        let object = Typed::new(schema, object);
        let owners = (self.entries.iter())
            .filter(|entry| !fields_at(object, &entry.fields, &pointer).is_empty());
        let mut names: Vec<_> = owners.map(|entry| entry.manager.name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// Hands what an applier owns at some JSON pointers over to the manager `heir`, so that those
    /// fields keep their values when it applies `sent` without them. The segment `*` stands for any
    /// one segment.
    ///
    /// A part of an atomic value cannot be handed over, so its live value is put into `sent`.
    pub fn hand_over(
        &mut self,
        applier: WriteOptions,
        heir: &str,
        pointers: &[String],
        live: &Object,
        sent: &mut Object,
    ) {
        let manager = applier.manager_of(ManagerOperation::Apply, sent);
        let entry = self.entries.iter().find(|entry| entry.manager.is(&manager));
        let owned = entry.map(|entry| entry.fields.clone()).unwrap_or_default();
        let mut handed = FieldSet::default();
        for pointer in pointers {
            let pointer: Vec<_> = patch::segments(pointer).collect();
            let live = Typed::new(applier.schema, live);
            handed.extend(keep_within_atomics(live, sent, &owned, &pointer));
        }
        self.edit(|entry| {
            if entry.manager.is(&manager) {
                entry.fields.subtract(&handed);
            }
        });
        let heir =
            WriteOptions { manager: heir, ..applier }.manager_of(ManagerOperation::Update, sent);
        self.add(heir, handed, None);
    }

    /// Removes some managers and none of their fields. What they own through a subresource stays.
    pub fn remove_managers(&mut self, is_removed: impl Fn(&str) -> bool) {
        (self.entries).retain(|entry| {
            !entry.manager.subresource.is_empty() || !is_removed(&entry.manager.name)
        });
    }
}
