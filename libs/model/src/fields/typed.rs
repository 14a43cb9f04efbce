//! A value beside its schema, which together say what its fields are.

use std::collections::BTreeMap;

use serde_json::Value;

use super::path::PathElement;
use super::set::FieldSet;
use crate::schema::Schema;

#[derive(Clone, Copy)]
pub(crate) struct Typed<'a> {
    pub schema: &'a Schema,
    pub value: &'a Value,
}

impl<'a> Typed<'a> {
    pub fn new(schema: &'a Schema, value: &'a Value) -> Self {
        Self { schema, value }
    }

    pub fn divides(self) -> bool {
        self.schema.divides(self.value)
    }

    /// Returns the parts that are owned one by one, in order. A scalar or an atomic value has none.
    pub fn parts(self) -> Vec<(PathElement, Self)> {
        let Self { schema, value } = self;
        match value {
            Value::Object(entries) if self.divides() => (entries.iter())
                .map(|(name, value)| {
                    (PathElement::field(name), Self::new(schema.field(name), value))
                })
                .collect(),
            Value::Array(items) if self.divides() => (items.iter())
                .map(|item| (PathElement::item(schema, item), Self::new(schema.items(), item)))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the parts by name. Items of a list may share one, and are then one field together.
    pub fn parts_by_name(self) -> BTreeMap<PathElement, Vec<Self>> {
        let mut named = BTreeMap::<_, Vec<_>>::new();
        for (element, part) in self.parts() {
            named.entry(element).or_default().push(part);
        }
        named
    }

    /// Returns the value itself and all in it, which a manager owns by adding it in an update.
    pub fn every_path(self) -> FieldSet {
        let mut set = FieldSet::member();
        for (element, parts) in self.parts_by_name() {
            set.add(
                element,
                if let [part] = parts[..] { part.every_path() } else { FieldSet::member() },
            );
        }
        set
    }

    /// Returns the fields that a manager owns by applying this value.
    pub fn fields(self) -> FieldSet {
        if !self.divides() {
            return FieldSet::member();
        }
        let mut set = FieldSet::default();
        for (element, parts) in self.parts_by_name() {
            let [part] = parts[..] else {
                set.add(element, FieldSet::member());
                continue;
            };
            let mut fields = part.fields();
            // A struct's field is owned only through what is in it, unless it is an empty map.
            fields.is_member |=
                !element.field_name().is_some_and(|name| self.schema.declares(name))
                    || part.value.as_object().is_some_and(|entries| entries.is_empty());
            set.add(element, fields);
        }
        set
    }
}
