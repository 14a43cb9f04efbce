//! Where objects live: a reader and a writer, implemented in memory and on a Kubernetes API server.
//!
//! The traits are synchronous because guests are. A store that has to wait blocks its caller, so
//! never call one from an async task.

use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::ANY;
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef, Selector};

mod cached_object;
pub mod mark;
pub mod memory;
mod normal_form;
mod object_index;
mod refusal_reason;

pub use cached_object::{CachedObject, PAUSE_ANNOTATION};
pub use normal_form::{drop_empty_metadata, fold_string_data, place};
pub use object_index::ObjectIndex;
pub use refusal_reason::RefusalReason;

pub const OWNERS: &str = "/metadata/ownerReferences";
/// An apply adds its items to these lists, beside those of other managers.
pub const SHARED_LISTS: [&str; 2] = ["/metadata/finalizers", OWNERS];

pub trait StoreReader: Send + Sync {
    /// `UnknownKind` only if it is certain that the kind is not served.
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError>;

    /// The kinds of this name in every group, sorted by group.
    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError>;

    /// Reads are complete or fail, and are never older than a write that has returned.
    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError>;

    /// Sorted by namespace and name.
    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError>;

    /// Replaces the event handler. It hears of a change only once reads show it, and it must not block
    /// or call the store.
    fn set_event_handler(&self, handler: EventHandler);
}

/// Brakes, injected faults and identities are layers: each is a writer that wraps another.
pub trait StoreWriter: Send + Sync {
    /// Returns the object as the write left it, or `None` if it is gone. By then the event handler has
    /// heard of the change.
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError>;
}

pub type EventHandler = Arc<dyn Fn(&WatchEvent) + Send + Sync>;

#[derive(Clone, Debug)]
pub enum WatchEvent {
    /// An object came, changed or went. A feed's first listing is no change.
    Object { kind: GroupKind, old: Option<Arc<CachedObject>>, new: Option<Arc<CachedObject>> },
    /// A kind came, changed, went, or can be read again after being unavailable.
    Kind(GroupKind),
}

/// The part of a kind that a read is answered from. On a cluster, it is a watch.
#[derive(Clone, Debug)]
pub struct WatchScope {
    pub kind: Arc<Kind>,
    pub version: String,
    pub filter: ScopeFilter,
}

/// As far as the grant behind a read reaches. RBAC may allow no wider a watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScopeFilter {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub selector: Selector,
}

impl WatchScope {
    /// All of a kind, at its preferred version.
    pub fn whole(kind: Arc<Kind>) -> Self {
        Self { version: kind.versions[0].clone(), kind, filter: ScopeFilter::default() }
    }
}

impl ScopeFilter {
    /// One for each pair of a listed namespace and a listed name. An empty list, or one with `*`,
    /// does not narrow.
    pub fn each(namespaces: &[String], names: &[String]) -> Vec<Self> {
        let [namespaces, names] = [namespaces, names].map(|list| {
            match list.is_empty() || list.iter().any(|entry| entry == ANY) {
                true => vec![None],
                false => list.iter().cloned().map(Some).collect(),
            }
        });
        let pairs =
            namespaces.iter().flat_map(|a| names.iter().map(move |b| (a.clone(), b.clone())));
        pairs.map(|(namespace, name)| Self { namespace, name, ..Self::default() }).collect()
    }

    pub fn covers(&self, object: &CachedObject) -> bool {
        self.namespace.as_deref().is_none_or(|namespace| object.namespace() == Some(namespace))
            && self.name.as_deref().is_none_or(|name| object.name() == name)
            && object.matches(&self.selector)
    }
}

/// Which objects of a feed to list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ListFilter {
    pub namespace: Option<String>,
    pub selector: Selector,
    /// Only objects whose ownership mark names this subject.
    pub owner: Option<ObjectKey>,
}

impl ListFilter {
    pub fn matches(&self, object: &CachedObject) -> bool {
        let marked_owner = object.mark().and_then(|mark| mark.owner.as_ref());
        self.namespace.as_deref().is_none_or(|namespace| object.namespace() == Some(namespace))
            && self.owner.as_ref().is_none_or(|owner| marked_owner == Some(owner))
            && object.matches(&self.selector)
    }
}

/// One request that changes one object.
#[derive(Clone, Debug)]
pub struct Write {
    pub kind: Arc<Kind>,
    /// Has a namespace exactly if the kind is namespaced.
    pub target: ObjectRef,
    /// On whose behalf.
    pub plugin: String,
    pub operation: Operation,
}

#[derive(Clone, Debug)]
pub enum Operation {
    /// A conflict if the object exists.
    Create { object: Object },
    /// Server-side apply.
    Apply { object: Object, force: bool, precondition: ApplyPrecondition },
    /// An RFC 7386 patch, to the status subresource or to the rest.
    Merge { body: Value, status: bool, precondition: Precondition },
    /// An object that is already gone is no error.
    Delete { foreground: bool, precondition: Precondition },
}

/// What an apply expects to find. Anything else is a conflict.
#[derive(Clone, Debug)]
pub enum ApplyPrecondition {
    Nothing,
    /// The plugin's own object, at any version.
    Own {
        uid: String,
    },
    /// An object to take over. Whoever applied it by hand stops owning its fields, so that a field
    /// which the plugin later drops is removed.
    Adopted(Precondition),
}

/// The object that a write was planned against. Any other, or none, is a conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precondition {
    pub uid: String,
    pub resource_version: String,
}

impl Write {
    pub fn field_manager(&self) -> String {
        field_manager(&self.plugin)
    }
}

/// Stable across releases: the API server keys field ownership by it.
pub fn field_manager(plugin: &str) -> String {
    format!("trimtab/{plugin}")
}

/// Whether a field manager stands for changes by hand, which an adoption takes over.
pub fn is_manual_manager(name: &str) -> bool {
    matches!(name, "kubectl" | "before-first-apply") || name.starts_with("kubectl-")
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The object is not the one that the write expected. Reads now show the newer one.
    #[error("the object has changed")]
    Conflict,
    #[error("{reason}: {message}")]
    Refused { reason: RefusalReason, message: String },
}

impl WriteError {
    pub fn refused(reason: RefusalReason, message: impl ToString) -> Self {
        Self::Refused { reason, message: message.to_string() }
    }
}
