//! Conditions that keep their timestamps while they are unchanged.
//!
//! [`Condition::set`] covers standard conditions in `status.conditions`. [`Conditions`] reads and
//! writes a list at any path, in any [`Dialect`].
//!
//! ```
//! use trimtab_sdk::conditions::{Condition, Dialect};
//! use trimtab_sdk::{Object, Time, json};
//!
//! let mut namespace = Object::from(json!({"status": {"conditions": [{"type": 2}]}}));
//! let ready = Condition::with_status("ClusterNamespaceReady", "Success", "synced", "");
//! ready.set_in(Dialect::ParalusNamespace, &mut namespace, Time::from_unix_ms(5000))?;
//! assert_eq!(
//!     namespace["status"]["conditions"],
//!     json!([{"type": 2, "status": "Success", "reason": "synced", "lastUpdated": {"seconds": 5}}]),
//! );
//! # Ok::<(), trimtab_sdk::conditions::ConditionError>(())
//! ```

use std::fmt;

pub use self::dialect::Dialect;
pub use self::list::{Conditions, Entry};
use crate::{Failure, Object, Time, Value};

mod dialect;
mod list;
mod paralus;
mod standard;

const STATUS_CONDITIONS: &str = "/status/conditions";

/// What a condition says, apart from its timestamps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub type_: String,
    /// `True`, `False` or `Unknown`, unless the dialect has statuses of its own.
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
        Self::with_status(type_, Dialect::Kubernetes.status_for(holds.into()), reason, message)
    }

    pub fn with_status(
        type_: &str,
        status: &str,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        Self {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
        }
    }

    /// Sets it in `status.conditions`. `lastTransitionTime` moves only when the status does.
    ///
    /// The entry gets an `observedGeneration` only if `status.observedGeneration` is up to date, so
    /// set that first. Do so only for a kind with a status subresource: on any other, each status
    /// write raises the generation, and recording it would never end.
    pub fn set(&self, object: &mut Object, now: Time) {
        let observed = object.at("/status/observedGeneration").as_i64();
        let generation = object.generation().filter(|generation| observed == Some(*generation));
        let mut entries = object.items(STATUS_CONDITIONS).to_vec();
        let is_this = |entry: &Value| entry["type"] == self.type_.as_str();
        let position = entries.iter().position(is_this).unwrap_or(entries.len());
        let mut entry = entries.get(position).cloned().unwrap_or_default();
        standard::set_kubernetes(&mut entry, self, generation, now);
        entries.retain(|entry| !is_this(entry));
        entries.insert(position, entry);
        object.set(STATUS_CONDITIONS, entries);
    }

    /// Sets it where the dialect keeps its conditions, in the spelling that the object uses.
    pub fn set_in(
        &self,
        dialect: Dialect,
        object: &mut Object,
        now: Time,
    ) -> Result<(), ConditionError> {
        let mut conditions = Conditions::read(object, dialect)?;
        conditions.set(self, now)?;
        conditions.write(object);
        Ok(())
    }
}

/// The first entry of this type in `status.conditions`.
pub fn find<'a>(object: &'a Object, type_: &str) -> Option<&'a Value> {
    object.items(STATUS_CONDITIONS).iter().find(|entry| entry["type"] == type_)
}

pub fn is_true(object: &Object, type_: &str) -> bool {
    find(object, type_).is_some_and(|entry| entry["status"] == "True")
}

/// A list, type, status or time that the dialect does not allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConditionError(String);

impl fmt::Display for ConditionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConditionError {}

impl From<ConditionError> for Failure {
    fn from(error: ConditionError) -> Self {
        Self::invalid(error)
    }
}

/// Empty if the field is missing.
fn text<'a>(entry: &'a Value, field: &str) -> &'a str {
    entry[field].as_str().unwrap_or_default()
}

fn set_or_remove(entry: &mut Value, field: &str, value: Option<impl Into<Value>>) {
    match (value, entry) {
        (Some(value), entry) => entry[field] = value.into(),
        (None, Value::Object(fields)) => _ = fields.remove(field),
        (None, _) => {}
    }
}

fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
