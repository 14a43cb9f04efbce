//! Reads entries that were written with no schema, as in the files that trimtab 0.1 prints.
//!
//! Those name only leaves, take every list for one, and have no time.

use trimtab_contract::Object;

use super::entries::{ManagedFields, Operation};
use crate::fields::{FieldSet, PathElement, Typed};
use crate::schema::Schema;

impl ManagedFields {
    /// Gives each applier whose entry has no time the fields that it would own on a server. An
    /// entry that is exact already stays as it is.
    pub fn refine(&mut self, schema: &Schema, object: &Object) {
        let mut all = FieldSet::default();
        self.entries.iter().for_each(|entry| all.extend(entry.fields.clone()));
        self.edit(|entry| {
            if entry.manager.operation == Operation::Apply && entry.time.is_none() {
                entry.fields.collapse_atomics(schema);
                refine(Typed::new(schema, object), &mut entry.fields, &all, false);
            }
        });
    }
}

fn refine(whole: Typed, owned: &mut FieldSet, all: &FieldSet, is_metadata: bool) {
    owned.edit_children(|element, owned| {
        let (Some(name), Some(all)) = (element.field_name(), all.child(element)) else { return };
        let field = Typed::new(whole.schema.field(name), &whole.value[name]);
        if owned.has_children() {
            owned.is_member |= !whole.schema.declares(name);
            refine(field, owned, all, name == "metadata");
        } else if field.value.is_array() && !all.has_children() && !field.parts().is_empty() {
            *owned = if is_metadata { controller_reference(field) } else { field.fields() };
        }
    });
}

/// The lists in `metadata` hold the items of others too. Only this one is surely the applier's.
fn controller_reference(list: Typed) -> FieldSet {
    let mut fields = FieldSet::default();
    let is_controller = |(_, item): &(PathElement, Typed)| item.value["controller"] == true;
    for (element, _) in list.parts().into_iter().filter(is_controller) {
        fields.add(element, FieldSet::member());
    }
    fields
}
