//! Fills in what files leave out of `managedFields`.

use serde_json::Value;
use trimtab_contract::Object;

use super::entries::{ManagedFields, ManagerOperation};
use super::writes::WriteOptions;
use crate::fields::{FieldSet, PathElement, Typed};
use crate::schema::Schema;

impl ManagedFields {
    /// Gives each applier whose entry has no time the fields that it would own on a server. An
    /// entry that is exact already stays as it is.
    ///
    /// trimtab 0.1 printed such entries. They name only leaves, and take every list for one.
    pub fn refine(&mut self, schema: &Schema, object: &Object) {
        let all = self.all_fields();
        self.edit(|entry| {
            if entry.manager.operation == ManagerOperation::Apply && entry.time.is_none() {
                entry.fields.collapse_atomics(schema);
                refine(Typed::new(schema, object), &mut entry.fields, &all);
            }
        });
    }

    /// Returns the likely managers of an object that an applier made, and that was then saved
    /// without them, as `kubectl get` does. The applier has each list that it still sends, so that
    /// an item which it drops goes.
    pub fn presumed(applier: WriteOptions, live: &Object, sent: &Object) -> Self {
        let mut managed = Self::before_first_apply(applier, live);
        let lists = lists_also_in(Typed::new(applier.schema, live), sent);
        let lists = lists.intersection(&managed.all_fields());
        managed.edit(|entry| entry.fields.subtract(&lists));
        managed.add(applier.manager_of(ManagerOperation::Apply, sent), lists, None);
        managed
    }
}

fn lists_also_in(live: Typed, sent: &Value) -> FieldSet {
    match sent {
        Value::Array(_) => live.every_path(),
        Value::Object(fields) if !live.schema.is_object_meta() => {
            let mut lists = FieldSet::default();
            for (element, part) in live.parts() {
                if let Some(sent) = element.field_name().and_then(|name| fields.get(name)) {
                    lists.add(element, lists_also_in(part, sent));
                }
            }
            lists
        }
        _ => FieldSet::default(),
    }
}

fn refine(whole: Typed, owned: &mut FieldSet, all: &FieldSet) {
    owned.edit_children(|element, owned| {
        let (Some(name), Some(all)) = (element.field_name(), all.child(element)) else { return };
        let field = Typed::new(whole.schema.field(name), &whole.value[name]);
        if owned.has_children() {
            owned.is_member |= !whole.schema.declares(name);
            refine(field, owned, all);
        } else if field.value.is_array() && !all.has_children() && !field.parts().is_empty() {
            *owned = if whole.schema.is_object_meta() {
                controller_reference(field)
            } else {
                field.fields()
            };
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
