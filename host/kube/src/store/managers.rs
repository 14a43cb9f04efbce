//! Who owns which field, by an object's `metadata.managedFields`.

use serde_json::Value;
use trimtab_contract::{Object, patch};

pub(super) const MANAGED_FIELDS: &str = "/metadata/managedFields";

/// Returns the entries that remain once some managers are removed, or `None` if none is.
pub(super) fn without(entries: &[Value], is_removed: impl Fn(&str) -> bool) -> Option<Vec<Value>> {
    let is_removed = |entry: &Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        is_removed(manager) && entry["subresource"] != "status"
    };
    let kept: Vec<_> = entries.iter().filter(|entry| !is_removed(entry)).cloned().collect();
    (kept.len() < entries.len()).then_some(kept)
}

/// Returns the entry of a manager's applies.
pub(super) fn applied_by<'a>(object: &'a Object, manager: &str) -> Option<&'a Value> {
    object.items(MANAGED_FIELDS).iter().find(|entry| {
        entry["manager"] == manager
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    })
}

/// Returns the entries moved to the object's own API version, or `None` if all are at it.
pub(super) fn migrated(object: &Object) -> Option<Vec<Value>> {
    let entries = object.items(MANAGED_FIELDS);
    let mut migrated = Vec::<Value>::new();
    for entry in entries {
        // A manager's updates have an entry for each version, and the server would keep only one.
        let is_same = |other: &&mut Value| {
            ["manager", "operation", "subresource"].iter().all(|key| other[key] == entry[key])
        };
        match migrated.iter_mut().find(is_same) {
            Some(same) => unite(&mut same["fieldsV1"], &entry["fieldsV1"]),
            None => migrated.push(entry.clone()),
        }
    }
    migrated.iter_mut().for_each(|entry| entry["apiVersion"] = object.api_version().into());
    (migrated != entries).then_some(migrated)
}

/// Adds the members of one field set to another.
pub(super) fn unite(set: &mut Value, other: &Value) {
    for (member, inner) in other.as_object().into_iter().flatten() {
        match set.get_mut(member) {
            Some(known) => unite(known, inner),
            None => set[member] = inner.clone(),
        }
    }
}

/// Returns whether a member of a field set stands for the list item at an index.
pub(super) fn names_item(member: &str, index: &str, item: &Value) -> bool {
    let parsed = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
    match member.split_once(':') {
        Some(("k", keys)) => (parsed(keys).as_object())
            .is_some_and(|keys| keys.iter().all(|(key, value)| item[key] == *value)),
        Some(("v", json)) => parsed(json) == *item,
        Some(("i", at)) => at == index,
        _ => false,
    }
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
    members.is_empty()
        || members
            .iter()
            .any(|(member, set)| names_item(member, step, item) && reaches(set, item, rest))
}
