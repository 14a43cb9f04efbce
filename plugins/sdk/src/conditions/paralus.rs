//! Entries as Paralus spells them: in the JSON of its REST API, or in protobuf JSON.

use super::condition::Condition;
use super::error::{ConditionError, number_of};
use super::fields::{non_empty, set_or_remove, text};
use crate::{Time, Value, json};

pub(super) const REST_PATH: &str = "/spec/clusterData/cluster_status/conditions";
pub(super) const PROTOBUF_PATH: &str = "/spec/clusterData/clusterStatus/conditions";

// In these three lists, a name's position is its protobuf number.
pub(super) const CLUSTER_TYPES: &[&str] = &[
    "ClusterBlueprintSync",
    "ClusterApprove",
    "ClusterCheckIn",
    "ClusterNodeSync",
    "ClusterRegister",
    "ClusterNamespaceSync",
    "ClusterReady",
    "ClusterAuxiliaryTaskSync",
    "ClusterBootstrapAgent",
    "ClusterDelete",
    "ClusterHealth",
];
pub(super) const NAMESPACE_TYPES: &[&str] = &[
    "ClusterNamespaceAssigned",
    "ClusterNamespaceConverged",
    "ClusterNamespaceReady",
    "ClusterNamespaceDelete",
];
pub(super) const STATUSES: &[&str] = &[
    "NotSet",
    "Pending",
    "InProgress",
    "Success",
    "Failed",
    "Retry",
    "Skipped",
    "Stopped",
    "Expired",
    "Stopping",
    "Submitted",
    "Healthy",
    "Unhealthy",
    "Disconnected",
];

pub(super) fn read(entry: &Value, types: &[&str]) -> Result<Condition, ConditionError> {
    let (type_, status) = (name_in(entry, "type", types)?, name_in(entry, "status", STATUSES)?);
    Ok(Condition::with_status(type_, status, text(entry, "reason"), ""))
}

fn name_in<'a>(entry: &Value, field: &str, names: &[&'a str]) -> Result<&'a str, ConditionError> {
    match &entry[field] {
        Value::Null => Ok(names[0]),
        Value::String(name) => Ok(names[number_of(field, name, names)?]),
        other => (other.as_u64())
            .and_then(|number| names.get(usize::try_from(number).ok()?).copied())
            .ok_or_else(|| {
                let last = names.len() - 1;
                ConditionError(format!("unknown {field} {other}; expected a name, or 0 to {last}"))
            }),
    }
}

pub(super) fn updated(entry: &Value) -> Result<Option<Time>, ConditionError> {
    let stamp = &entry["lastUpdated"];
    // A time before 1970, such as Go's zero time, reads as 1970.
    let part = |field: &str| match &stamp[field] {
        Value::Null => Some(0),
        Value::String(digits) => digits.parse().ok(),
        number => number.as_i64(),
    };
    let time = match stamp {
        Value::Null => return Ok(None),
        Value::String(text) => text.parse().ok(),
        Value::Object(_) => part("seconds").zip(part("nanos")).map(|(seconds, nanos)| {
            let ms = seconds.saturating_mul(1000).saturating_add(nanos / 1_000_000);
            Time::from_unix_ms(u64::try_from(ms).unwrap_or(0))
        }),
        _ => None,
    };
    time.map(Some).ok_or_else(|| {
        ConditionError(format!("lastUpdated: {stamp} is neither RFC 3339 nor seconds and nanos"))
    })
}

/// The way in which a list encodes its types, statuses and times.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    numbered_types: bool,
    numbered_statuses: bool,
    omits_zero: bool,
    text_times: bool,
}

impl Encoding {
    /// Infers the encoding from the entries, then from the path, and otherwise assumes REST's.
    pub fn detect<'a>(
        is_namespace: bool,
        path: &str,
        entries: impl Iterator<Item = &'a Value> + Clone,
    ) -> Self {
        // One entry with an encoding is enough, so the order of the entries does not matter.
        let shown = |field: &str, test: fn(&Value) -> bool| {
            let values = entries.clone().map(|entry| &entry[field]);
            values.filter(|value| !value.is_null()).map(test).reduce(|a, b| a || b)
        };
        let (numbers, text_times) =
            (shown("type", Value::is_number), shown("lastUpdated", Value::is_string));
        Self {
            numbered_types: numbers.unwrap_or(is_namespace && text_times != Some(true)),
            numbered_statuses: shown("status", Value::is_number).unwrap_or(false),
            omits_zero: entries.clone().any(|e| e["type"].is_null() || e["status"].is_null()),
            text_times: text_times
                .unwrap_or(path == PROTOBUF_PATH || (is_namespace && numbers == Some(false))),
        }
    }

    /// Updates an entry. One that already has this status and reason keeps its time.
    pub fn set(
        self,
        entry: &mut Value,
        condition: &Condition,
        types: &[&str],
        now: Time,
    ) -> Result<(), ConditionError> {
        if entry.is_null() {
            let type_ = self.encode("type", &condition.type_, types, self.numbered_types)?;
            set_or_remove(entry, "type", type_);
        } else if read(entry, types)
            .is_ok_and(|old| old.status == condition.status && old.reason == condition.reason)
        {
            return Ok(());
        }
        let status = self.encode("status", &condition.status, STATUSES, self.numbered_statuses)?;
        set_or_remove(entry, "status", status);
        set_or_remove(entry, "reason", non_empty(&condition.reason));
        self.stamp(entry, now);
        Ok(())
    }

    pub fn stamp(self, entry: &mut Value, now: Time) {
        let (seconds, ms) = (now.unix_ms() / 1000, now.unix_ms() % 1000);
        entry["lastUpdated"] = match (self.text_times, ms) {
            (true, _) => json!(now),
            (false, 0) => json!({"seconds": seconds}),
            (false, _) => json!({"seconds": seconds, "nanos": ms * 1_000_000}),
        };
    }

    fn encode(
        self,
        what: &str,
        name: &str,
        names: &[&str],
        numbered: bool,
    ) -> Result<Option<Value>, ConditionError> {
        Ok(match number_of(what, name, names)? {
            0 if self.omits_zero => None,
            number if numbered => Some(number.into()),
            _ => Some(name.into()),
        })
    }
}
