//! Guesses the schema of a kind from the field sets that a server has kept for one object.

use std::collections::BTreeMap;

use serde_json::Value;
use trimtab_contract::Object;

use super::entries::ManagedFields;
use crate::fields::FieldSet;
use crate::schema::{DEDUCED, ListType, Schema, Structure};

impl ManagedFields {
    /// Returns a schema for applying `sent` when the kind's own is not at hand. It knows the keyed
    /// lists, the sets and the atomic maps among the fields that someone owns.
    pub fn implied_schema(&self, sent: &Object) -> Schema {
        implied(&self.all_fields(), sent).into_resource()
    }
}

fn implied(owned: &FieldSet, sent: &Value) -> Schema {
    let Some((first, _)) = owned.children().next() else {
        // Only an atomic map is owned with nothing in it.
        let atomic = owned.is_member && sent.as_object().is_some_and(|map| !map.is_empty());
        let map = Structure::Map { fields: BTreeMap::new(), values: None, atomic };
        return if atomic { Schema::of(map) } else { DEDUCED.clone() };
    };
    if first.field_name().is_some() {
        return Schema::of(Structure::Map {
            fields: fields(owned, sent),
            values: None,
            atomic: false,
        });
    }
    let Some(keys) = first.keys() else {
        return Schema::of(Structure::List {
            items: DEDUCED.clone().into(),
            list_type: ListType::Set,
        });
    };
    let mut in_items = FieldSet::default();
    owned.children().for_each(|(_, item)| in_items.extend(item.clone()));
    let mut fields = fields(&in_items, &sent[0]);
    // An item that is sent without a key most likely gets the value that the others have.
    for (key, value) in &keys {
        fields.insert(key.clone(), Schema { default: Some(value.clone()), ..DEDUCED.clone() });
    }
    let items = Schema::of(Structure::Map { fields, values: None, atomic: false }).into();
    Schema::of(Structure::List { items, list_type: ListType::Map(keys.keys().cloned().collect()) })
}

fn fields(owned: &FieldSet, sent: &Value) -> BTreeMap<String, Schema> {
    let named = owned.children().filter_map(|(element, set)| Some((element.field_name()?, set)));
    named.map(|(name, set)| (name.to_owned(), implied(set, &sent[name]))).collect()
}
