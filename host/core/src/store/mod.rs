//! Where objects live: a reader and a writer, implemented in memory and on a Kubernetes API server.
//!
//! The traits are synchronous because guests are. A store that has to wait blocks its caller, so
//! never call one from an async task.

use std::sync::Arc;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::Response;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, ObjectRef};

use crate::services::{OutsideWrite, not_sent};

mod authorizer;
mod cached_object;
pub mod mark;
pub mod memory;
mod normal_form;
mod object_index;
mod refusal_reason;
mod scope;
mod write;

pub use authorizer::{Authorizer, ServiceAccount};
pub use cached_object::{CachedObject, INSTALLATION_PREFIX, PAUSE_ANNOTATION};
pub use normal_form::{drop_empty_metadata, fold_string_data, place};
pub use object_index::ObjectIndex;
pub use refusal_reason::RefusalReason;
pub use scope::{ListFilter, ScopeFilter, WatchScope};
pub use write::{
    ApplyPrecondition, Operation, Precondition, Removal, Warnings, Write, WriteError,
    field_manager, is_manual_manager,
};

pub const OWNERS: &str = "/metadata/ownerReferences";
/// An apply adds its items to these lists, beside those of other managers.
pub const SHARED_LISTS: [&str; 2] = ["/metadata/finalizers", OWNERS];

pub trait StoreReader: Send + Sync {
    /// Returns how a kind is served. It fails with `UnknownKind` only if it is certain that the
    /// kind is not.
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError>;

    /// Returns the kinds of this name in every group, sorted by group.
    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError>;

    /// Returns one object. Every read is complete or fails, and is never older than a write that
    /// has returned.
    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError>;

    /// Returns the matching objects, sorted by namespace and name.
    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError>;

    /// Returns the objects of a scope as the server has them now, past any cache. They may hold
    /// nothing but their metadata. A store that has no cache need not implement it.
    fn list_uncached(&self, scope: &WatchScope) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        let namespace = scope.filter.namespace.clone();
        match scope.filter.name.as_ref().filter(|_| namespace.is_some() || !scope.kind.namespaced) {
            Some(name) => Ok(self.get(scope, namespace.as_deref(), name)?.into_iter().collect()),
            None => self.find(scope, &ListFilter { namespace, ..ListFilter::default() }),
        }
    }

    /// Returns the field managers, other than the plugin's, that own the field at a JSON pointer or
    /// something in it. A store that cannot tell returns none.
    fn other_field_managers(
        &self,
        _target: &ObjectRef,
        _pointer: &str,
        _plugin: &str,
    ) -> Result<Vec<String>, ReadError> {
        Ok(Vec::new())
    }

    /// Returns who knows the rights of ServiceAccounts. In a store with no RBAC, every account
    /// exists and may do anything.
    fn authorizer(&self) -> Option<&dyn Authorizer> {
        None
    }

    /// Replaces the event handler. It hears of a change only once reads show it, and it must not
    /// block or call the store.
    fn set_event_handler(&self, handler: EventHandler);
}

/// Brakes, injected faults and identities are layers: each is a writer that wraps another.
pub trait StoreWriter: Send + Sync {
    /// Returns the object as the write left it, or `None` if it is gone. By then the event handler
    /// has heard of the change.
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError>;

    /// Makes a write to an endpoint, and returns a response of any status. A store that is only a
    /// model of a cluster refuses, so that no preview changes anything.
    fn send(&self, _write: &OutsideWrite) -> Result<Response, WriteError> {
        Err(not_sent())
    }

    /// Asks, before the first deletion of a pass, whether the whole of a removal may go ahead. If
    /// not, each deletion of the pass is refused with this error.
    fn begin_removal(&self, _removal: &Removal) -> Result<(), WriteError> {
        Ok(())
    }
}

pub type EventHandler = Arc<dyn Fn(&WatchEvent) + Send + Sync>;

#[derive(Clone, Debug)]
pub enum WatchEvent {
    /// An object came, changed or went. A watch's first listing is no change.
    Object { kind: GroupKind, old: Option<Arc<CachedObject>>, new: Option<Arc<CachedObject>> },
    /// A kind came, changed, went, or can be read again after being unavailable.
    Kind(GroupKind),
}
