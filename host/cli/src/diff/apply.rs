//! What a server-side apply would make of an object, going by who manages which field.
//!
//! Asking the server for a dry run would be exact, but needs the right to write, and calls every
//! admission webhook. `managedFields` tells as much of the schema as matters here: which lists are
//! merged by key, and which fields go when their only manager stops sending them.

use serde_json::{Map, Value};
use trimtab_contract::Object;

/// Predicts the object after an apply. `managed` has the live object's `metadata.managedFields`.
pub fn predict_apply(live: &Object, wanted: &Object, manager: &str, managed: &Object) -> Object {
    let entries = managed.items("/metadata/managedFields").iter();
    let (own, others): (Vec<_>, Vec<_>) = entries.partition(|entry| {
        entry["manager"] == manager
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    });
    let [own, others] =
        [own, others].map(|entries| entries.into_iter().filter_map(|e| e["fieldsV1"].as_object()));
    applied(live, wanted, &FieldOwners { own: own.collect(), others: others.collect() }).into()
}

/// The field sets that reach one place in the object.
#[derive(Default)]
struct FieldOwners<'a> {
    own: Vec<&'a Map<String, Value>>,
    others: Vec<&'a Map<String, Value>>,
}

impl<'a> FieldOwners<'a> {
    fn within(&self, is_it: impl Fn(&str) -> bool) -> Self {
        let descend = |sets: &[&'a Map<String, Value>]| {
            let members = sets.iter().copied().flatten().filter(|(member, _)| is_it(member));
            members.filter_map(|(_, set)| set.as_object()).collect()
        };
        Self { own: descend(&self.own), others: descend(&self.others) }
    }

    fn on_field(&self, name: &str) -> Self {
        self.within(|member| member.strip_prefix("f:") == Some(name))
    }

    fn on_item(&self, item: &Value) -> Self {
        self.within(|member| identifies(member, item, false))
    }

    fn members(&self) -> impl Iterator<Item = &'a String> {
        self.own.iter().chain(&self.others).flat_map(|set| set.keys())
    }

    /// Returns whether the value itself is ours, rather than only some fields in it.
    fn is_ours_whole(&self) -> bool {
        self.own.iter().any(|set| set.is_empty() || set.contains_key("."))
    }
}

fn applied(live: &Value, wanted: &Value, owners: &FieldOwners) -> Value {
    let by_parts = owners.members().next().is_some();
    match (live, wanted) {
        // A map that is ours with no members is replaced whole, as a selector is.
        (_, Value::Object(fields)) if !fields.is_empty() && owners.is_ours_whole() && !by_parts => {
            wanted.clone()
        }
        (Value::Object(found), Value::Object(fields)) => {
            let rest = found.iter().filter(|(name, _)| !fields.contains_key(*name));
            let rest = rest.filter_map(|(name, value)| {
                Some((name.clone(), remainder_of(value, &owners.on_field(name))?))
            });
            let sent = fields.iter().map(|(name, value)| {
                (name.clone(), applied(&live[name], value, &owners.on_field(name)))
            });
            Value::Object(rest.chain(sent).collect())
        }
        (Value::Array(found), Value::Array(items)) if by_parts => {
            let is_same = |found: &Value, item: &Value| {
                owners.members().any(|member| {
                    identifies(member, found, false) && identifies(member, item, true)
                })
            };
            let sent = items.iter().map(|item| match found.iter().find(|old| is_same(old, item)) {
                Some(old) => applied(old, item, &owners.on_item(old)),
                None => item.clone(),
            });
            let mut merged: Vec<_> = sent.collect();
            for (position, old) in found.iter().enumerate() {
                if items.iter().all(|item| !is_same(old, item))
                    && let Some(left) = remainder_of(old, &owners.on_item(old))
                {
                    merged.insert(position.min(merged.len()), left);
                }
            }
            merged.into()
        }
        _ => wanted.clone(),
    }
}

/// Returns what remains of a value that the apply no longer sends.
fn remainder_of(live: &Value, owners: &FieldOwners) -> Option<Value> {
    let nothing = match live {
        _ if owners.own.is_empty() => return Some(live.clone()),
        _ if owners.others.is_empty() && owners.is_ours_whole() => return None,
        Value::Object(_) => Value::Object(Map::new()),
        Value::Array(_) if owners.members().next().is_some() => Value::Array(Vec::new()),
        _ => return Some(live.clone()),
    };
    Some(applied(live, &nothing, owners))
        .filter(|left| *left != nothing || !owners.others.is_empty())
}

/// Returns whether a member of a field set stands for this item of a list. An item that is yet to
/// be sent may lack a key that has a default, as a port lacks its protocol.
fn identifies(member: &str, item: &Value, may_lack_keys: bool) -> bool {
    let parsed = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
    match member.split_once(':') {
        Some(("k", keys)) => parsed(keys).as_object().is_some_and(|keys| {
            keys.iter()
                .all(|(key, value)| item[key] == *value || (may_lack_keys && item[key].is_null()))
        }),
        Some(("v", json)) => parsed(json) == *item,
        _ => false,
    }
}
