//! A store as one user may read it, whose rights often end at a namespace.

use std::sync::Arc;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, Object, ObjectKey, Selector};
use trimtab_core::store::{CachedObject, EventHandler, ListFilter, StoreReader, WatchScope};
use trimtab_kube::StoreOptions;

/// It has no authorizer, since asking for an account's rights takes the right to create a review.
pub struct UserReader {
    store: Arc<dyn StoreReader>,
}

impl UserReader {
    /// Returns the options of a store on a cluster that this is to read.
    pub fn store_options() -> StoreOptions {
        StoreOptions { forbidden_is_denied: true, ..StoreOptions::read_only() }
    }

    pub fn new(store: Arc<dyn StoreReader>) -> Arc<Self> {
        Arc::new(Self { store })
    }

    /// An object of a kind that is not served is absent.
    pub fn object(&self, key: &ObjectKey) -> Result<Option<Object>, ReadError> {
        let Some(scope) = self.scope_of(&key.group_kind())? else { return Ok(None) };
        Ok(self.get(&scope, key.namespace.as_deref(), &key.name)?.map(|object| object.parse()))
    }

    pub fn list(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        selector: Selector,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        let Some(scope) = self.scope_of(kind)? else { return Ok(Vec::new()) };
        let namespace = namespace.filter(|_| scope.kind.namespaced).map(str::to_owned);
        self.find(&scope, &ListFilter { namespace, selector, ..ListFilter::default() })
    }

    fn scope_of(&self, kind: &GroupKind) -> Result<Option<WatchScope>, ReadError> {
        match self.kind(kind) {
            Err(ReadError::UnknownKind) => Ok(None),
            kind => Ok(Some(WatchScope::whole(kind?))),
        }
    }

    fn read<T>(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        read: impl Fn(&WatchScope) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let read = |scope: &WatchScope| match read(scope) {
            Err(ReadError::Denied(_)) => {
                let place = scope.filter.namespace.as_ref().map(|it| format!(" in {it}"));
                let everywhere = if scope.kind.namespaced { " in all namespaces" } else { "" };
                let place = place.as_deref().unwrap_or(everywhere);
                Err(ReadError::Denied(format!("you may not read {}{place}", scope.kind.plural)))
            }
            result => result,
        };
        let is_wider = scope.kind.namespaced && scope.filter.namespace.is_none();
        match (read(scope), namespace.filter(|_| is_wider)) {
            // The store may have widened its watch beyond the user's rights.
            (Err(ReadError::Denied(_)), Some(namespace)) => {
                let mut narrow = scope.clone();
                narrow.filter.namespace = Some(namespace.to_owned());
                read(&narrow)
            }
            (result, _) => result,
        }
    }
}

/// Returns why a read failed, in words for the user.
pub fn why_unread(error: &ReadError) -> String {
    match error {
        ReadError::Denied(why) => why.clone(),
        other => other.to_string(),
    }
}

impl StoreReader for UserReader {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.store.kind(id)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        self.store.kinds_named(name)
    }

    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        self.read(scope, namespace, |scope| self.store.get(scope, namespace, name))
    }

    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        self.read(scope, filter.namespace.as_deref(), |scope| self.store.find(scope, filter))
    }

    fn set_event_handler(&self, handler: EventHandler) {
        self.store.set_event_handler(handler);
    }
}
