//! A set of paths, and its form as `fieldsV1`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::path::PathElement;
use crate::schema::Schema;

/// A tree of paths. A path may be a member without its parent, and no child is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldSet {
    /// Whether the path to this node is itself in the set.
    pub is_member: bool,
    children: BTreeMap<PathElement, FieldSet>,
}

impl FieldSet {
    pub fn member() -> Self {
        Self { is_member: true, ..Self::default() }
    }

    pub fn from_fields_v1(fields: &Value) -> Self {
        Self { is_member: false, ..Self::read(fields) }
    }

    fn read(fields: &Value) -> Self {
        let Some(entries) = fields.as_object() else { return Self::default() };
        let is_member = entries.is_empty() || entries.contains_key(".");
        let mut set = Self { is_member, ..Self::default() };
        for (key, child) in entries {
            if let Some(element) = PathElement::parse(key) {
                set.add(element, Self::read(child));
            }
        }
        set
    }

    pub fn to_fields_v1(&self) -> Value {
        let children = self.children();
        let mut entries: Map<_, _> =
            children.map(|(key, child)| (key.as_str().into(), child.to_fields_v1())).collect();
        if self.is_member && !entries.is_empty() {
            entries.insert(".".into(), Map::new().into());
        }
        entries.into()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && !self.has_children()
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn child(&self, element: &PathElement) -> Option<&Self> {
        self.children.get(element)
    }

    pub fn children(&self) -> impl Iterator<Item = (&PathElement, &Self)> {
        self.children.iter()
    }

    /// Adds the paths of `child`, each with `element` in front.
    pub fn add(&mut self, element: PathElement, child: Self) {
        if !child.is_empty() {
            self.children.entry(element).or_default().extend(child);
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.is_member |= other.is_member;
        match self.has_children() {
            true => {
                other.children.into_iter().for_each(|(element, child)| self.add(element, child))
            }
            false => self.children = other.children,
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        self.edit_children(|element, child| {
            other.child(element).into_iter().for_each(|other| child.subtract(other));
        });
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = Self { is_member: self.is_member && other.is_member, ..Self::default() };
        for (element, child) in self.children() {
            if let Some(other) = other.child(element) {
                both.add(element.clone(), child.intersection(other));
            }
        }
        both
    }

    /// Changes each child, and drops those that end up empty.
    pub fn edit_children(&mut self, mut edit: impl FnMut(&PathElement, &mut Self)) {
        self.children.retain(|element, child| {
            edit(element, child);
            !child.is_empty()
        });
    }

    /// Makes whoever owns a part of an atomic value own it all. That happens when a schema changes.
    pub fn collapse_atomics(&mut self, schema: &Schema) {
        self.edit_children(|element, child| {
            if child.has_children() {
                match element.schema_in(schema) {
                    schema if schema.is_atomic() => *child = Self::member(),
                    schema => child.collapse_atomics(schema),
                }
            }
        });
    }

    pub fn paths(&self) -> Vec<Vec<&PathElement>> {
        let below = self.children().flat_map(|(element, child)| {
            child.paths().into_iter().map(move |path| [vec![element], path].concat())
        });
        self.is_member.then(Vec::new).into_iter().chain(below).collect()
    }
}
