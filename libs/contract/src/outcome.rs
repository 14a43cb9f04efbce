//! What a reconcile call returns.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::ReadError;
use crate::{DecodeError, Object, ObjectRef, SelectorError, TimeError};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// A step's actions are all tried. The next step starts only if they all succeeded.
    pub steps: Vec<Vec<Action>>,
    pub finalizer: Finalizer,
    pub next: Next,
    pub events: Vec<Event>,
    pub metrics: Vec<Metric>,
    pub report: Option<Value>,
}

impl Outcome {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps.iter().flatten()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Action {
    JsonPatch { target: ObjectRef, body: json_patch::Patch },
    MergePatch { target: ObjectRef, body: Value },
    Apply { object: Object, ownership: Ownership, adopt: bool, force: bool },
    Create { object: Object, ownership: Option<Ownership>, random_fields: Vec<String> },
    Delete { target: ObjectRef, foreground: bool },
    Release { target: ObjectRef },
}

impl Action {
    pub fn target(&self) -> ObjectRef {
        match self {
            Self::Apply { object, .. } | Self::Create { object, .. } => object.reference(),
            Self::JsonPatch { target, .. }
            | Self::MergePatch { target, .. }
            | Self::Delete { target, .. }
            | Self::Release { target } => target.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ownership {
    /// The subject's, and garbage-collected with it.
    Dependent,
    /// The subject's, and stays until the plugin deletes it.
    Tracked,
    /// The plugin's: a call for any subject may apply or delete it.
    Shared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Finalizer {
    #[default]
    Keep,
    Hold,
    Release,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Next {
    #[default]
    OnChange,
    After(Duration),
    /// Writes the steps, counts as a failure, and calls again with back-off.
    Retry(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub labels: Vec<(String, String)>,
    pub value: Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Measure {
    /// A counter.
    Add(f64),
    /// A gauge.
    Set(f64),
}

/// A write that the store did not take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub target: ObjectRef,
    pub reason: String,
    pub message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the write to {} was refused ({}): {}", self.target, self.reason, self.message)
    }
}

/// A call that gave up. Nothing is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Tried again with back-off.
    #[error("{0}")]
    Transient(String),
    /// Waits for a change to the subject or to anything that was read.
    #[error("{0}")]
    Invalid(String),
}

impl Failure {
    pub fn transient(message: impl ToString) -> Self {
        Self::Transient(message.to_string())
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Unavailable(_) => Self::transient(error),
            _ => Self::invalid(error),
        }
    }
}

macro_rules! invalid_from {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::invalid(error)
            }
        }
    )*};
}
invalid_from!(DecodeError, SelectorError, TimeError, serde_json::Error);

/// The shape of report that the host draws as a tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Report>,
}

impl Report {
    pub fn new(name: impl ToString, state: impl ToString, message: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            state: state.to_string(),
            message: message.to_string(),
            children: Vec::new(),
        }
    }
}
