//! Compares values where equality would never hold, since the server adds defaults.

use serde_json::Value;
use trimtab_contract::patch;

use crate::store::SHARED_LISTS;

/// Maps that the server replaces whole, so that an added key is drift.
const ATOMIC_MAPS: [&str; 3] = ["selector", "matchLabels", "nodeSelector"];

/// Returns the paths at which `live` does not contain `desired`.
pub fn differences(desired: &Value, live: &Value) -> Vec<String> {
    differences_at("", desired, live)
}

/// Does the same as [`differences`], for the two values at a JSON pointer.
pub fn differences_at(path: &str, desired: &Value, live: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    collect(desired, live, &mut path.to_owned(), &mut paths);
    paths
}

fn collect(desired: &Value, live: &Value, path: &mut String, paths: &mut Vec<String>) {
    let mut descend = |path: &mut String, segment: &str, desired, live| {
        let length = path.len();
        path.extend(["/", segment]);
        collect(desired, live, path, paths);
        path.truncate(length);
    };
    let contained = match (desired, live) {
        _ if desired == live => true,
        (Value::Null, _) => true,
        (_, Value::Null) if is_zero(desired) => true,
        (Value::Number(a), Value::Number(b)) => {
            (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
        }
        (Value::Object(wanted), Value::Object(found))
            if is_atomic(path) && found.keys().any(|key| !wanted.contains_key(key)) =>
        {
            false
        }
        (Value::Object(wanted), Value::Object(_) | Value::Null) => {
            for (key, value) in wanted {
                // One kind may be served at several versions.
                if !path.is_empty() || key != "apiVersion" {
                    descend(path, &patch::escape(key), value, &live[key]);
                }
            }
            true
        }
        (Value::Array(wanted), Value::Array(found)) if SHARED_LISTS.contains(&path.as_str()) => {
            wanted.iter().all(|entry| found.iter().any(|live| differences(entry, live).is_empty()))
        }
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => {
            for (index, (wanted, found)) in wanted.iter().zip(found).enumerate() {
                descend(path, &index.to_string(), wanted, found);
            }
            true
        }
        _ => false,
    };
    if !contained {
        paths.push(path.clone());
    }
}

fn is_atomic(path: &str) -> bool {
    path.rsplit_once('/').is_some_and(|(_, field)| ATOMIC_MAPS.contains(&field))
}

/// Returns whether Go leaves this value out when it writes JSON. Zero and false do not count:
/// `replicas: 0` or `allowPrivilegeEscalation: false` going missing is drift, and elsewhere it is
/// learnt from the answer to an apply.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Returns whether anything is lost if the server keeps nothing of this value.
pub fn is_worth_keeping(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Object(entries) => entries.values().any(is_worth_keeping),
        _ => !is_zero(value) && *value != 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_and_omitted_empties_are_no_drift() {
        let desired = json!({"spec": {"env": [{"name": "A", "value": ""}], "args": [], "n": 1.0}});
        let live = json!({"spec": {"env": [{"name": "A"}], "n": 1, "dnsPolicy": "Default"}});
        assert_eq!(differences(&desired, &live), [""; 0]);
    }

    #[test]
    fn changed_missing_and_added_entries_are_drift() {
        let desired = json!({"a": 1, "off": false, "rules": [1], "selector": {"x": "y"}});
        let live = json!({"a": 2, "rules": [1, 2], "selector": {"x": "y", "z": "w"}});
        assert_eq!(differences(&desired, &live), ["/a", "/off", "/rules", "/selector"]);
    }
}
