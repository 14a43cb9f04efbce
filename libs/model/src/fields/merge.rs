//! Lays an applied value over a live one.

use std::collections::BTreeSet;

use serde_json::Value;

use super::path::PathElement;
use super::typed::Typed;
use crate::schema::Schema;

pub(crate) fn merge(schema: &Schema, live: &Value, sent: &Value) -> Value {
    match (live, sent) {
        _ if !schema.divides(live) => sent.clone(),
        (Value::Object(found), Value::Object(fields)) => {
            let kept = found.iter().filter(|(name, _)| !fields.contains_key(*name));
            let kept = kept.map(|(name, value)| (name.clone(), value.clone()));
            let merged = (fields.iter())
                .map(|(name, value)| (name.clone(), merge(schema.field(name), &live[name], value)));
            Value::Object(kept.chain(merged).collect())
        }
        (Value::Array(_), Value::Array(_)) => {
            merge_lists(Typed::new(schema, live), Typed::new(schema, sent))
        }
        // Null says nothing about the parts, so it removes only those that the manager drops.
        (_, Value::Null) if !Typed::new(schema, live).parts().is_empty() => live.clone(),
        _ => sent.clone(),
    }
}

/// The items that are sent come in the order sent. The others keep their places among them.
fn merge_lists(live: Typed, sent: Typed) -> Value {
    let (found, items) = (live.parts_by_name(), sent.parts());
    let sent_names: BTreeSet<_> = items.iter().map(|(element, _)| element).collect();
    let merged = |(element, item): &(PathElement, Typed)| match found.get(element).map(|f| &f[..]) {
        Some([old]) => merge(item.schema, old.value, item.value),
        _ => item.value.clone(),
    };
    let mut shared = (0..items.len()).filter(|at| found.contains_key(&items[*at].0)).peekable();
    let (mut list, mut done) = (Vec::new(), 0);
    for (element, old) in live.parts() {
        if !sent_names.contains(&element) {
            list.push(old.value.clone());
        } else if let Some(at) = shared.next_if(|at| items[*at].0 == element) {
            list.extend(items[done..=at].iter().map(merged));
            done = at + 1;
        }
    }
    list.extend(items[done..].iter().map(merged));
    list.into()
}
