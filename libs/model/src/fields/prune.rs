//! Removes what a manager has stopped applying.

use serde_json::{Map, Value};

use super::set::FieldSet;
use super::typed::Typed;
use crate::schema::Schema;

/// Removes the fields of `previous` that are not `owned` any more.
///
/// A struct goes with the last field in it that anyone owns, and takes its defaults along. An item
/// of a list goes with the last manager of the item itself, whoever owns fields in it.
pub(crate) fn prune(schema: &Schema, merged: &Value, previous: FieldSet, owned: FieldSet) -> Value {
    let fields_of = |value: &Value| with_structs(schema, Typed::new(schema, value).fields());
    let remove = |fields: &FieldSet| without(Typed::new(schema, merged), fields);
    let (all, previous) = (fields_of(merged), with_structs(schema, previous));

    let mut abandoned = all.clone();
    abandoned.subtract(&fields_of(&remove(&previous)));
    abandoned.subtract(&with_structs(schema, owned));

    // What nobody ever owned stays, unless it is inside something that goes.
    let mut gone = all;
    gone.subtract(&fields_of(&remove(&abandoned)));
    remove(&gone.intersection(&previous))
}

/// Adds each field of a struct that has a member somewhere in it.
fn with_structs(schema: &Schema, mut set: FieldSet) -> FieldSet {
    set.edit_children(|element, child| {
        if child.has_children() {
            child.is_member |= element.field_name().is_some_and(|name| schema.declares(name));
            *child = with_structs(element.schema_in(schema), std::mem::take(child));
        }
    });
    set
}

/// A map or a list that loses its last part becomes null, as on the server.
fn without(whole: Typed, fields: &FieldSet) -> Value {
    if !whole.divides() {
        return whole.value.clone();
    }
    let kept =
        whole.parts().into_iter().filter_map(|(element, part)| match fields.child(&element) {
            None => Some((element, part.value.clone())),
            Some(inner) if inner.is_member => None,
            Some(inner) => Some((element, without(part, inner))),
        });
    let kept: Vec<_> = kept.collect();
    match whole.value {
        _ if kept.is_empty() => Value::Null,
        Value::Array(_) => kept.into_iter().map(|(_, item)| item).collect(),
        _ => (kept.into_iter())
            .filter_map(|(element, value)| Some((element.field_name()?.to_owned(), value)))
            .collect::<Map<_, _>>()
            .into(),
    }
}
