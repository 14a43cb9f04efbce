//! Reads of other objects.

use serde::{Deserialize, Serialize};

use crate::Selector;

/// Which objects of one kind to list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Query {
    pub group: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
}

impl Query {
    /// Every object of a kind, in all namespaces, at the preferred version.
    pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self {
            group: group.into(),
            version: None,
            kind: kind.into(),
            namespace: None,
            selector: Selector::default(),
        }
    }

    #[must_use]
    pub fn at_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Takes a name, or an object's `namespace()` as it is.
    #[must_use]
    pub fn in_namespace<'a>(mut self, namespace: impl Into<Option<&'a str>>) -> Self {
        self.namespace = namespace.into().map(str::to_owned);
        self
    }

    #[must_use]
    pub fn matching(mut self, selector: Selector) -> Self {
        self.selector = selector;
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum ReadError {
    #[error("read denied: {0}")]
    Denied(String),
    #[error("no such kind is served")]
    UnknownKind,
    #[error("invalid read: {0}")]
    InvalidQuery(String),
    /// The answer might be incomplete. Never treat this as "none".
    #[error("unavailable: {0}")]
    Unavailable(String),
}

/// How one group serves a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KindInfo {
    pub group: String,
    /// The preferred version is first.
    pub versions: Vec<String>,
    pub plural: String,
    pub namespaced: bool,
    /// The versions that have a status subresource.
    pub status_versions: Vec<String>,
}

/// How a wanted object compares with the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Absent,
    /// It exists, and is neither this subject's nor shared by this plugin.
    Foreign,
    /// Ours, but another version was applied last, or it has drifted since.
    Outdated,
    Current,
}
