//! Where objects live: one trait, implemented in memory and on a Kubernetes API server.
//!
//! The trait is synchronous because guests are. A store that has to wait blocks its caller, so
//! never call one from an async task.

use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::ANY;
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef, Selector};

mod clock;
pub mod kubernetes;
pub mod mark;
pub mod memory;
mod normal_form;
mod shelf;
mod stored;

pub use clock::Clock;
pub use normal_form::{drop_empty_metadata, fold_string_data, place};
pub use shelf::Shelf;
pub use stored::{PAUSE_ANNOTATION, Stored};

pub const OWNERS: &str = "/metadata/ownerReferences";
/// An apply adds its items to these lists, beside those of other managers.
pub const SHARED_LISTS: [&str; 2] = ["/metadata/finalizers", OWNERS];

pub trait Store: Send + Sync {
    /// `UnknownKind` only if it is certain that the kind is not served.
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError>;

    /// The kinds of this name in every group, sorted by group.
    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError>;

    /// Reads are complete or fail, and are never older than a write that has returned.
    fn get(
        &self,
        feed: &Feed,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<Stored>>, ReadError>;

    /// Sorted by namespace and name.
    fn find(&self, feed: &Feed, filter: &Filter) -> Result<Vec<Arc<Stored>>, ReadError>;

    /// Returns the object as the write left it, or `None` if it is gone. By then the listener has
    /// heard of the change.
    fn write(&self, write: &Write) -> Result<Option<Arc<Stored>>, WriteError>;

    /// Replaces the listener. It hears of a change only once reads show it, and it must not block
    /// or call the store.
    fn listen(&self, listener: Listener);
}

pub type Listener = Arc<dyn Fn(&Change) + Send + Sync>;

#[derive(Clone, Debug)]
pub enum Change {
    /// An object came, changed or went. A feed's first listing is no change.
    Object { kind: GroupKind, old: Option<Arc<Stored>>, new: Option<Arc<Stored>> },
    /// A kind came, changed, went, or can be read again after being unavailable.
    Kind(GroupKind),
}

/// The part of a kind that a read is answered from. On a cluster, it is a watch.
#[derive(Clone, Debug)]
pub struct Feed {
    pub kind: Arc<Kind>,
    pub version: String,
    pub narrowing: Narrowing,
}

/// As far as the grant behind a read reaches. RBAC may allow no wider a watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Narrowing {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub selector: Selector,
}

impl Feed {
    /// All of a kind, at its preferred version.
    pub fn whole(kind: Arc<Kind>) -> Self {
        Self { version: kind.versions[0].clone(), kind, narrowing: Narrowing::default() }
    }
}

impl Narrowing {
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

    pub fn covers(&self, object: &Stored) -> bool {
        self.namespace.as_deref().is_none_or(|namespace| object.namespace() == Some(namespace))
            && self.name.as_deref().is_none_or(|name| object.name() == name)
            && object.matches(&self.selector)
    }
}

/// Which objects of a feed to list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub namespace: Option<String>,
    pub selector: Selector,
    /// Only objects whose ownership mark names this subject.
    pub owner: Option<ObjectKey>,
}

impl Filter {
    pub fn matches(&self, object: &Stored) -> bool {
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
    Apply { object: Object, force: bool, over: Over },
    /// An RFC 7386 patch, to the status subresource or to the rest.
    Merge { body: Value, status: bool, guard: Guard },
    /// An object that is already gone is no error.
    Delete { foreground: bool, guard: Guard },
}

/// What an apply expects to find. Anything else is a conflict.
#[derive(Clone, Debug)]
pub enum Over {
    Nothing,
    /// The plugin's own object, at any version.
    Own {
        uid: String,
    },
    /// An object to take over. Whoever applied it by hand stops owning its fields, so that a field
    /// which the plugin later drops is removed.
    Adopted(Guard),
}

/// The object that a write was planned against. Any other, or none, is a conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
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
fn is_manual_manager(name: &str) -> bool {
    matches!(name, "kubectl" | "before-first-apply") || name.starts_with("kubectl-")
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The object is not the one that the write expected. Reads now show the newer one.
    #[error("the object has changed")]
    Conflict,
    /// `reason` is a Kubernetes status reason, or one of ours such as `Unavailable`.
    #[error("{reason}: {message}")]
    Refused { reason: String, message: String },
}

impl WriteError {
    pub fn refused(reason: &str, message: impl ToString) -> Self {
        Self::Refused { reason: reason.to_owned(), message: message.to_string() }
    }
}
