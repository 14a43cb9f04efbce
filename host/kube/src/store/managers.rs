//! Who owns which field, by an object's `metadata.managedFields`.

use serde_json::Value;
use trimtab_contract::{Object, patch};

const MANAGED_FIELDS: &str = "/metadata/managedFields";

/// Returns the entries that remain once some managers are removed, or `None` if none is.
pub(super) fn without(object: &Object, is_removed: impl Fn(&str) -> bool) -> Option<Vec<Value>> {
    let is_removed = |entry: &Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        is_removed(manager) && entry["subresource"] != "status"
    };
    let entries = object.items(MANAGED_FIELDS);
    let kept: Vec<_> = entries.iter().filter(|entry| !is_removed(entry)).cloned().collect();
    (kept.len() < entries.len()).then_some(kept)
}

/// Returns the managers of the field at a JSON pointer or of anything in it, sorted.
pub(super) fn of_field(object: &Object, pointer: &str) -> Vec<String> {
    let path: Vec<_> = patch::segments(pointer).collect();
    let mut managers: Vec<_> = (object.items(MANAGED_FIELDS).iter())
        .filter(|entry| entry["fieldsV1"].as_object().is_some_and(|set| !set.is_empty()))
        .filter(|entry| reaches(&entry["fieldsV1"], object, &path))
        .filter_map(|entry| Some(entry["manager"].as_str()?.to_owned()))
        .collect();
    managers.sort();
    managers.dedup();
    managers
}

fn reaches(set: &Value, value: &Value, path: &[impl AsRef<str>]) -> bool {
    let (Some(members), Some((step, rest))) = (set.as_object(), path.split_first()) else {
        return set.is_object();
    };
    let step = step.as_ref();
    let Some(items) = value.as_array() else {
        // A field with no members is owned as a whole.
        return members.is_empty() || reaches(&set[format!("f:{step}")], &value[step], rest);
    };
    let Some(item) = step.parse().ok().and_then(|at: usize| items.get(at)) else { return false };
    let names_item = |member: &str| {
        let parsed = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
        match member.split_once(':') {
            Some(("k", keys)) => (parsed(keys).as_object())
                .is_some_and(|keys| keys.iter().all(|(key, value)| item[key] == *value)),
            Some(("v", json)) => parsed(json) == *item,
            Some(("i", index)) => index == step,
            _ => false,
        }
    };
    members.is_empty()
        || members.iter().any(|(member, set)| names_item(member) && reaches(set, item, rest))
}
