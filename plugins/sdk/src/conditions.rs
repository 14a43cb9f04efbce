//! Conditions that keep their timestamps while they are unchanged.

use crate::{Object, Time, Value, json};

const PATH: &str = "/status/conditions";

/// A standard Kubernetes condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub type_: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// One CamelCase word.
    pub reason: String,
    pub message: String,
}

impl Condition {
    /// `holds` is a `bool`, or `None` for `Unknown`.
    pub fn new(
        type_: &str,
        holds: impl Into<Option<bool>>,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        let status = holds.into().map_or("Unknown", |holds| if holds { "True" } else { "False" });
        Self {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
        }
    }

    /// Sets it in `status.conditions`. `lastTransitionTime` moves only when the status does.
    pub fn set(&self, object: &mut Object, now: Time) {
        let since = find(object, &self.type_)
            .filter(|entry| entry["status"] == self.status.as_str())
            .and_then(|entry| entry["lastTransitionTime"].as_str())
            .map_or_else(|| now.to_string(), str::to_owned);
        let mut entry = json!({
            "type": self.type_,
            "status": self.status,
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": since,
        });
        if let Some(generation) = object.generation() {
            entry["observedGeneration"] = generation.into();
        }
        let mut entries = object.items(PATH).to_vec();
        match entries.iter_mut().find(|existing| existing["type"] == entry["type"]) {
            Some(existing) => *existing = entry,
            None => entries.push(entry),
        }
        object.set(PATH, entries);
    }
}

/// The first entry of this type in `status.conditions`.
pub fn find<'a>(object: &'a Object, type_: &str) -> Option<&'a Value> {
    object.items(PATH).iter().find(|entry| entry["type"] == type_)
}

pub fn is_true(object: &Object, type_: &str) -> bool {
    find(object, type_).is_some_and(|entry| entry["status"] == "True")
}
