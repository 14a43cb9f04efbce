//! What a manifest tells `trimtab check` about the policies that a plugin evaluates.

use serde::{Deserialize, Serialize};

use crate::Time;

/// A kind whose objects in a cluster are policies for the plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyKind {
    /// The API group.
    pub group: String,
    /// The kind as objects spell it.
    pub kind: String,
}

/// Something in the configuration that excuses objects from rules, for a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    /// The name by which a verdict says that it was used.
    pub name: String,
    /// From this time on, it excuses nothing.
    pub expires: Time,
}

/// A kind that some rules are not tried on, though a user may expect them to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Untried {
    /// The API group.
    pub group: String,
    /// The kind as objects spell it.
    pub kind: String,
    /// What is not tried, and how to have it tried.
    pub message: String,
}
