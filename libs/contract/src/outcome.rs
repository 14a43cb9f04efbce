//! The result of a reconcile call.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::ReadError;
use crate::{DecodeError, Object, ObjectRef, SelectorError, TimeError};

/// An annotation on an object to apply, which the host takes off. It holds a JSON list of pointers
/// to fields that the object leaves out, and that must keep their values if the plugin applied them
/// before. `*` stands for any one segment.
pub const IGNORE_FIELDS_ANNOTATION: &str = "trimtab.dev/ignore-fields";

/// An annotation on an object to compare, which the host takes off. With it, the live object is
/// current if this version was the last to be applied, whatever has drifted since.
pub const IGNORE_DRIFT_ANNOTATION: &str = "trimtab.dev/ignore-drift";

/// The name of a gauge that tells how many deletions the subject still has ahead, those of this pass
/// included. The controller holds back a removal that its budget cannot cover whole.
pub const DELETIONS_AHEAD_METRIC: &str = "trimtab_deletions_ahead";

/// Everything that one reconcile call asks for. The default changes nothing.
///
/// The host checks all of it against the plugin's grants before it writes any of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The writes, in order. All of a step's actions are tried, and the next step starts only if
    /// they all succeeded.
    pub steps: Vec<Vec<Action>>,
    /// The change to the plugin's finalizer on the subject.
    pub finalizer: Finalizer,
    /// The time of the next call, if nothing changes before then.
    pub next: Next,
    /// The Kubernetes Events to record on the subject.
    pub events: Vec<Event>,
    /// The updates to the plugin's own metrics.
    pub metrics: Vec<Metric>,
    /// Findings for the caller, such as a [`Report`]. They are never written to the cluster.
    pub report: Option<Value>,
}

impl Outcome {
    /// Returns the actions of all steps, in order.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps.iter().flatten()
    }
}

/// One write. The host sends nothing for an action that would change nothing.
///
/// A namespaced target that names no namespace is in the subject's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Action {
    /// Changes an existing object with an RFC 6902 patch. It needs the `patch` verb.
    JsonPatch {
        /// The object to change.
        target: ObjectRef,
        /// The operations, which succeed or fail together.
        body: json_patch::Patch,
    },
    /// Changes an existing object with an RFC 7386 patch. It needs the `patch` verb.
    MergePatch {
        /// The object to change.
        target: ObjectRef,
        /// The fields to merge in. Null removes a field, and a list replaces the whole list.
        body: Value,
    },
    /// Creates or updates an object with server-side apply. It needs the `apply` verb.
    Apply {
        /// The object, with only the fields that the plugin cares about.
        object: Object,
        /// The owner that the object gets, which decides its lifetime.
        ownership: Ownership,
        /// Whether to take over an existing object with no live owner. It needs the `adopt` verb.
        adopt: bool,
        /// Whether to take back fields that another manager has changed, or else be refused.
        force: bool,
    },
    /// Creates an object unless it exists. It needs the `create` verb.
    Create {
        /// The whole object to create.
        object: Object,
        /// The owner that the object gets. With `None`, nobody owns it.
        ownership: Option<Ownership>,
        /// The JSON pointers that the host fills with secret random text.
        random_fields: Vec<String>,
    },
    /// Deletes the subject, or an object that the plugin owns. It needs the `delete` verb.
    ///
    /// Any other object is left alone without an error, unless `delete-unowned` is granted.
    Delete {
        /// The object to delete, which may be gone already.
        target: ObjectRef,
        /// Whether the object stays until its dependents are gone.
        foreground: bool,
    },
    /// Gives up ownership of an object and leaves it in place.
    Release {
        /// The object to give up.
        target: ObjectRef,
    },
}

impl Action {
    /// Returns the object that the action writes, without filling in the subject's namespace.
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

/// The owner of an object that a plugin makes, which decides when the object is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ownership {
    /// The subject owns the object, which is garbage-collected with it. The object must be in the
    /// subject's namespace.
    Dependent,
    /// The subject owns the object, which stays until the plugin deletes it.
    Tracked,
    /// The plugin owns the object, so a call for any subject may apply or delete it.
    Shared,
}

/// A change to the plugin's finalizer on the subject.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Finalizer {
    /// The finalizer stays as it is, so an early return drops nothing.
    #[default]
    Keep,
    /// The finalizer is added before the first step. The manifest must allow it.
    Hold,
    /// The finalizer is removed once every step has succeeded.
    Release,
}

/// The time of the next call. A change to anything that was read causes a call in every case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Next {
    /// The host waits for a change.
    #[default]
    OnChange,
    /// The host calls again after this delay, even if nothing has changed.
    After(Duration),
    /// The host writes the steps, records a failure with this message, and retries with back-off.
    Retry(String),
}

/// A Kubernetes Event on the subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    /// Whether the Event's type is `Warning` rather than `Normal`.
    pub warning: bool,
    /// One CamelCase word that tools can filter by, such as `Scaled`.
    pub reason: String,
    /// The text that `kubectl describe` shows.
    pub message: String,
}

/// An update to one of the plugin's own Prometheus series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// The metric's name, which the host prefixes with `trimtab_custom_`.
    pub name: String,
    /// The names and values of the series' labels. The name `plugin` is reserved for the host.
    pub labels: Vec<(String, String)>,
    /// The change to the series.
    pub value: Measure,
}

/// A change to a series, which also decides whether it is a counter or a gauge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Measure {
    /// Adds this amount to a counter.
    Add(f64),
    /// Sets a gauge to this value.
    Set(f64),
}

/// A write that was rejected. The next call for the same subject is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// The object that the write was for.
    pub target: ObjectRef,
    /// A Kubernetes status reason such as `Invalid`, or else `NotOwned`, `UnknownKind` or
    /// `Unavailable`.
    pub reason: String,
    /// An explanation for people, whose wording may change.
    pub message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the write to {} was refused ({}): {}", self.target, self.reason, self.message)
    }
}

/// The error of a call that gave up. None of the call's actions is written.
///
/// With `?`, [`ReadError::Unavailable`] becomes `Transient`. Every other read error, and every
/// parse error, becomes `Invalid`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The problem may pass by itself, so the host retries with back-off.
    #[error("{0}")]
    Transient(String),
    /// The input is wrong, so the host waits for a change to the subject or to anything read.
    #[error("{0}")]
    Invalid(String),
}

impl Failure {
    /// Creates a failure that the host retries with back-off.
    pub fn transient(message: impl ToString) -> Self {
        Self::Transient(message.to_string())
    }

    /// Creates a failure that stands until the subject, or something that was read, changes.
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

/// A report that the host draws as a tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The label of this node, which is often an object's kind and name.
    pub name: String,
    /// A one-word state. `Healthy`, `Progressing`, `Suspended`, `Degraded` and `Missing` are
    /// coloured.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
    /// The reason for the state, which may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The nodes to draw below this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Report>,
}

impl Report {
    /// Creates a node with no children.
    pub fn new(name: impl ToString, state: impl ToString, message: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            state: state.to_string(),
            message: message.to_string(),
            children: Vec::new(),
        }
    }
}
