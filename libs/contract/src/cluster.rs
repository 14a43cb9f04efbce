//! The requests, answers and errors of a plugin's reads.

use serde::{Deserialize, Serialize};

use crate::Selector;

/// A request to list objects of one kind.
///
/// ```
/// use trimtab_contract::cluster::Query;
///
/// let query = Query::new("apps", "Deployment").in_namespace("shop").matching("tier=web".parse()?);
/// assert_eq!(query.namespace.as_deref(), Some("shop"));
/// # Ok::<(), trimtab_contract::SelectorError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Query {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The version to read at. `None` means the preferred version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind as objects spell it, such as `Deployment`.
    pub kind: String,
    /// The namespace to list. `None` means all of them, and a cluster-scoped kind ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The labels that an object must have.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
}

impl Query {
    /// Creates a query for every object of a kind, in all namespaces, at the preferred version.
    pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self {
            group: group.into(),
            version: None,
            kind: kind.into(),
            namespace: None,
            selector: Selector::default(),
        }
    }

    /// Reads at this version, so that the objects keep their shape when the preferred one changes.
    #[must_use]
    pub fn at_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Lists one namespace. It takes a name, or an object's `namespace()`, whose `None` means all.
    #[must_use]
    pub fn in_namespace<'a>(mut self, namespace: impl Into<Option<&'a str>>) -> Self {
        self.namespace = namespace.into().map(str::to_owned);
        self
    }

    /// Lists only the objects that match. It replaces any earlier selector.
    #[must_use]
    pub fn matching(mut self, selector: Selector) -> Self {
        self.selector = selector;
        self
    }
}

/// The reason that a read has no answer. An object that does not exist is not an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum ReadError {
    /// The read is wider than the plugin's grants. The host never narrows an answer silently.
    #[error("read denied: {0}")]
    Denied(String),
    /// The kind is not served at this version. The host calls the plugin again if it appears.
    #[error("no such kind is served")]
    UnknownKind,
    /// The request is malformed, or an object does not fit the type that it was read as.
    #[error("invalid read: {0}")]
    InvalidQuery(String),
    /// The answer might be incomplete. Never treat this as "none".
    #[error("unavailable: {0}")]
    Unavailable(String),
}

/// The discovery information for one kind in one group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KindInfo {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The served versions, with the preferred one first.
    pub versions: Vec<String>,
    /// The resource name that RBAC and admission rules use, such as `deployments`.
    pub plural: String,
    /// Whether objects of this kind live in a namespace.
    pub namespaced: bool,
    /// The versions that have a status subresource.
    pub status_versions: Vec<String>,
}

/// The state of a live object, compared with the one that a plugin wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    /// The object does not exist.
    Absent,
    /// The object exists, and is neither this subject's nor shared by this plugin.
    Foreign,
    /// The plugin owns the object, but last applied other content, or the object has drifted.
    Outdated,
    /// The plugin owns the object, last applied this content, and every wanted field is in place.
    Current,
}
