//! Finds the fields that a JSON pointer names. The segment `*` stands for any one segment.

use std::borrow::Cow;

use serde_json::Value;

use super::path::PathElement;
use super::set::FieldSet;
use super::typed::Typed;

/// Returns the members of `owned` at or below a pointer, and any atomic value that it leads into.
pub(crate) fn fields_at(whole: Typed, owned: &FieldSet, pointer: &[Cow<str>]) -> FieldSet {
    let Some((segment, rest)) = pointer.split_first().filter(|_| whole.divides()) else {
        return owned.clone();
    };
    let mut found = FieldSet::default();
    for (at, (element, part)) in whole.parts().into_iter().enumerate() {
        if let Some(owned) = owned.child(&element).filter(|_| names(segment, at, &element)) {
            found.add(element, fields_at(part, owned, rest));
        }
    }
    found
}

/// Returns the members of `owned` that hold the live values at a pointer, for an apply that leaves
/// those values out. No manager can own a part of an atomic value, so there the live value is
/// copied into `sent`. An index counts the items that are sent.
pub(crate) fn keep_within_atomics(
    live: Typed,
    sent: &mut Value,
    owned: &FieldSet,
    pointer: &[Cow<str>],
) -> FieldSet {
    let Some((segment, rest)) = pointer.split_first() else { return owned.clone() };
    let mut found = FieldSet::default();
    if !live.divides() {
        copy(live.value, sent, pointer);
        return found;
    }
    let sent_items = sent.as_array().into_iter().flatten();
    let sent_items: Vec<_> = sent_items.map(|item| PathElement::item(live.schema, item)).collect();
    for (element, part) in live.parts() {
        let at = sent_items.iter().position(|item| *item == element);
        let sent = match (element.field_name(), at) {
            (Some(name), _) if names(segment, 0, &element) => sent.get_mut(name),
            (None, Some(at)) if names(segment, at, &element) => sent.get_mut(at),
            (None, None) if segment == "*" && rest.is_empty() => None,
            _ => continue,
        };
        let nothing = FieldSet::default();
        let owned = owned.child(&element).unwrap_or(&nothing);
        let mut inner = keep_within_atomics(part, sent.unwrap_or(&mut Value::Null), owned, rest);
        // A map's entry goes with its last manager, whereas an item is meant to.
        inner.is_member |=
            owned.is_member && inner.has_children() && element.field_name().is_some();
        found.add(element, inner);
    }
    found
}

fn names(segment: &str, position: usize, element: &PathElement) -> bool {
    segment == "*"
        || element.field_name().map_or(segment.parse() == Ok(position), |name| name == segment)
}

fn copy(live: &Value, sent: &mut Value, pointer: &[Cow<str>]) {
    let Some((segment, rest)) = pointer.split_first() else { return live.clone_into(sent) };
    match (live, sent) {
        (Value::Object(found), Value::Object(fields)) => {
            for (name, value) in found.iter().filter(|(name, _)| segment == "*" || segment == *name)
            {
                if rest.is_empty() {
                    fields.insert(name.clone(), value.clone());
                } else if let Some(field) = fields.get_mut(name) {
                    copy(value, field, rest);
                }
            }
        }
        (Value::Array(found), Value::Array(items)) => {
            for (at, (value, item)) in found.iter().zip(items).enumerate() {
                if segment == "*" || segment.parse() == Ok(at) {
                    copy(value, item, rest);
                }
            }
        }
        _ => {}
    }
}
