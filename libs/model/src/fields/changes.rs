//! The fields in which two versions of an object differ.

use serde_json::Value;

use super::path::PathElement;
use super::set::FieldSet;
use super::typed::Typed;

#[derive(Default)]
pub(crate) struct Changes {
    /// The fields that are new or have another value.
    pub written: FieldSet,
    pub removed: FieldSet,
}

impl Changes {
    pub fn between(old: Typed, new: Typed) -> Self {
        let mut changes = Self::default();
        if is_same(old.value, new.value) {
            return changes;
        }
        let (mut old_parts, new_parts) = (old.parts_by_name(), new.parts_by_name());
        // Null stands for an empty map or list beside one that has parts.
        let is_leaf = |side: Typed| !side.divides() && !side.value.is_null();
        changes.written.is_member =
            is_leaf(old) || is_leaf(new) || (old_parts.is_empty() && new_parts.is_empty());
        for (element, new) in new_parts {
            let old = old_parts.remove(&element).unwrap_or_default();
            changes.add(element, Self::between_namesakes(&old, &new));
        }
        for (element, old) in old_parts {
            changes.removed.add(element, every_path(&old));
        }
        changes
    }

    fn between_namesakes(old: &[Typed], new: &[Typed]) -> Self {
        match (old, new) {
            ([old], [new]) => Self::between(*old, *new),
            ([_, _, ..], [_, _, ..]) => {
                let mut changes = Self::default();
                changes.written.is_member = old.len() != new.len()
                    || old.iter().zip(new).any(|(old, new)| !is_same(old.value, new.value));
                changes
            }
            _ => Self { written: every_path(new), removed: every_path(old) },
        }
    }

    fn add(&mut self, element: PathElement, inner: Self) {
        self.written.add(element.clone(), inner.written);
        self.removed.add(element, inner.removed);
    }
}

fn every_path(namesakes: &[Typed]) -> FieldSet {
    match namesakes {
        [] => FieldSet::default(),
        [only] => only.every_path(),
        _ => FieldSet::member(),
    }
}

/// To the server, 1 and 1.0 are the same.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}
