//! Decides whether a live object still is what was applied.
//!
//! The server adds defaults and rewrites values, so equality would never hold. An object is as
//! applied if it contains what was asked for, or differs only as it did right after our last apply.

use std::collections::HashMap;

use serde_json::Value;
use trimtab_contract::{Object, ObjectKey, kinds, patch};

use super::known_rewrites::is_known_rewrite;
use crate::hash::fingerprint;
use crate::store::{SHARED_LISTS, mark};

/// Maps that the server replaces whole, so that an added key is drift.
const ATOMIC_MAPS: [&str; 3] = ["selector", "matchLabels", "nodeSelector"];

/// How the server changed what we applied, for each object where it did.
#[derive(Default)]
pub struct ServerRewrites(HashMap<ObjectKey, Rewrite>);

#[derive(PartialEq)]
struct Rewrite {
    /// The ownership mark, which holds the hash of what was applied.
    mark: String,
    /// The fingerprint of the live value at each path that differs.
    values: HashMap<String, u64>,
}

impl ServerRewrites {
    /// Returns the paths at which `live` has drifted from `desired`, which must carry its mark.
    pub fn drift(&self, desired: &Object, live: &Object) -> Vec<String> {
        let mut paths = differences(desired, live);
        if !paths.is_empty() && kinds::is_built_in(desired.group(), desired.kind()) {
            paths.retain(|path| !is_known_rewrite(path, desired.at(path), live.at(path)));
        }
        let same_version = |known: &&Rewrite| desired.at(mark::POINTER) == known.mark.as_str();
        if let Some(known) = self.0.get(&desired.key()).filter(same_version) {
            paths.retain(|path| known.values.get(path) != Some(&fingerprint(live.at(path))));
        }
        paths
    }

    /// Records what the server made of an apply. Returns whether that was not known before.
    pub fn learn(&mut self, desired: &Object, live: &Object) -> bool {
        let values: HashMap<_, _> = (differences(desired, live).into_iter())
            .map(|path| (path.clone(), fingerprint(live.at(&path))))
            .collect();
        if values.is_empty() {
            return self.0.remove(&desired.key()).is_some();
        }
        let mark = desired.text(mark::POINTER).unwrap_or_default().to_owned();
        let rewrite = Rewrite { mark, values };
        let is_new = self.0.get(&desired.key()) != Some(&rewrite);
        self.0.insert(desired.key(), rewrite);
        is_new
    }

    pub fn retain(&mut self, keep: impl Fn(&ObjectKey) -> bool) {
        self.0.retain(|key, _| keep(key));
    }
}

/// Returns the paths at which `live` does not contain `desired`.
pub fn differences(desired: &Value, live: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    collect(desired, live, &mut String::new(), &mut paths);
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
/// `replicas: 0` or `allowPrivilegeEscalation: false` going missing is drift, and elsewhere
/// [`ServerRewrites`] learns it.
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

    #[test]
    fn a_rewritten_value_is_drift_only_until_it_is_learnt() {
        let object = |cpu: &str, mark: &str| {
            Object::from(json!({"metadata": {"annotations": {mark::ANNOTATION: mark}}, "cpu": cpu}))
        };
        let (desired, live) = (object("0.5", "one"), object("500m", "one"));
        let mut rewrites = ServerRewrites::default();
        assert_eq!(rewrites.drift(&desired, &live), ["/cpu"]);
        assert!(rewrites.learn(&desired, &live) && !rewrites.learn(&desired, &live));
        assert_eq!(rewrites.drift(&desired, &live), [""; 0]);
        assert_eq!(rewrites.drift(&desired, &object("600m", "one")), ["/cpu"]);
        assert!(rewrites.drift(&object("0.7", "two"), &live).contains(&"/cpu".to_owned()));
    }
}
