//! Entries as Kubernetes and Rancher spell them.

use super::condition::Condition;
use super::error::ConditionError;
use super::fields::{non_empty, set_or_remove, text};
use crate::{Time, Value};

pub(super) const STATUS_CONDITIONS: &str = "/status/conditions";

/// The API server refuses a longer message.
const MAX_MESSAGE_BYTES: usize = 32_768;
/// The fields that a controller stamps to show that it is still running.
const HEARTBEATS: [&str; 3] = ["lastHeartbeatTime", "lastProbeTime", "lastUpdateTime"];

pub(super) fn read(entry: &Value) -> Result<Condition, ConditionError> {
    let type_ = non_empty(text(entry, "type"));
    let type_ = type_.ok_or_else(|| ConditionError("the entry has no type".into()))?;
    let (reason, message) = (text(entry, "reason"), text(entry, "message"));
    Ok(match non_empty(text(entry, "status")) {
        Some(status) => Condition::with_status(type_, status, reason, message),
        // YAML reads an unquoted True as a boolean.
        None => Condition::new(type_, entry["status"].as_bool(), reason, message),
    })
}

pub(super) fn updated(entry: &Value) -> Result<Option<Time>, ConditionError> {
    let mut latest = None;
    for field in HEARTBEATS.into_iter().chain(["lastTransitionTime"]) {
        let time = non_empty(text(entry, field)).map(str::parse).transpose();
        latest = latest.max(time.map_err(|error| ConditionError(format!("{field}: {error}")))?);
    }
    Ok(latest)
}

/// Updates an entry. Fields that a [`Condition`] lacks, such as a heartbeat, stay as they are.
pub(super) fn set_kubernetes(
    entry: &mut Value,
    condition: &Condition,
    generation: Option<i64>,
    now: Time,
) {
    let is_new = entry.is_null();
    let message = &condition.message[..condition.message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    if text(entry, "status") != condition.status || text(entry, "lastTransitionTime").is_empty() {
        entry["lastTransitionTime"] = now.to_string().into();
    }
    let fields = [
        ("type", condition.type_.as_str()),
        ("status", &condition.status),
        ("reason", &condition.reason),
        ("message", message),
    ];
    let mut changed = false;
    for (field, value) in fields {
        // Custom kinds require an empty message and built-in ones drop it, so absent equals empty.
        if is_new || text(entry, field) != value {
            entry[field] = value.into();
            changed = true;
        }
    }
    if changed && !entry["lastUpdateTime"].is_null() {
        entry["lastUpdateTime"] = now.to_string().into();
    }
    set_or_remove(entry, "observedGeneration", generation);
}

pub(super) fn set_rancher(entry: &mut Value, condition: &Condition, now: Time) {
    // Rancher appends an entry as Unknown and then sets it, so a new Unknown has no time.
    let before = non_empty(text(entry, "status")).unwrap_or("Unknown");
    if before != condition.status {
        entry["lastUpdateTime"] = now.to_string().into();
    }
    entry["type"] = condition.type_.as_str().into();
    entry["status"] = condition.status.as_str().into();
    for (field, value) in [("reason", &condition.reason), ("message", &condition.message)] {
        if text(entry, field) != value {
            set_or_remove(entry, field, non_empty(value));
        }
    }
}

/// Stamps the heartbeat field that the entry has, or else `fallback`.
pub(super) fn stamp(entry: &mut Value, fallback: &str, now: Time) {
    let field = HEARTBEATS.into_iter().find(|field| entry.get(field).is_some());
    entry[field.unwrap_or(fallback)] = now.to_string().into();
}
