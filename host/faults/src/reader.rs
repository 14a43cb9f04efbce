//! Reads from a watch cache that lags behind the store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, ObjectKey, ObjectRef};
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{
    CachedObject, EventHandler, ListFilter, ObjectIndex, StoreReader, WatchEvent, WatchScope,
};

/// A cache that hears of a change only when it is told to.
pub struct LaggingReader {
    store: Arc<MemoryStore>,
    cache: Mutex<BTreeMap<GroupKind, ObjectIndex>>,
    /// The changes that the cache has yet to hear of, oldest first.
    backlog: Arc<Mutex<Vec<WatchEvent>>>,
    handler: Mutex<Option<EventHandler>>,
    uncached_lists: AtomicUsize,
}

impl LaggingReader {
    /// The reader becomes the store's event handler.
    pub fn new(store: Arc<MemoryStore>) -> Self {
        let backlog = Arc::<Mutex<Vec<_>>>::default();
        let heard = backlog.clone();
        store.set_event_handler(Arc::new(move |change| heard.lock().push(change.clone())));
        let reader = Self {
            store,
            cache: Mutex::default(),
            backlog,
            handler: Mutex::default(),
            uncached_lists: AtomicUsize::default(),
        };
        reader.relist();
        reader
    }

    /// Lists everything afresh, as a host does when it starts.
    pub fn relist(&self) {
        self.backlog.lock().clear();
        let mut cache = self.cache.lock();
        cache.clear();
        for (key, object) in self.store.objects() {
            cache.entry(key.group_kind()).or_default().insert(object);
        }
    }

    /// Returns every object as the cache has it.
    pub fn objects(&self) -> Vec<(ObjectKey, Arc<CachedObject>)> {
        let cache = self.cache.lock();
        let all = cache.iter().flat_map(|(kind, index)| index.iter().map(move |it| (kind, it)));
        all.map(|(kind, object)| (object.key(kind), object.clone())).collect()
    }

    /// Returns the kind of each change that has yet to arrive, oldest first.
    pub fn waiting(&self) -> Vec<GroupKind> {
        self.backlog.lock().iter().map(|change| kind_of(change).clone()).collect()
    }

    /// Returns how often the host has looked past the cache.
    pub fn uncached_lists(&self) -> usize {
        self.uncached_lists.load(Ordering::Relaxed)
    }

    /// Brings one object up to date.
    pub fn refresh(&self, key: &ObjectKey) {
        self.deliver_changes(false, |change| key_of(change).as_ref() == Some(key));
    }

    /// Asks `due` about each waiting change in turn, delivers those that are, and returns the
    /// objects that changed. If they are `merged`, only the last change of each object arrives.
    pub fn deliver(&self, merged: bool, mut due: impl FnMut(&GroupKind) -> bool) -> Vec<ObjectKey> {
        self.deliver_changes(merged, |change| due(kind_of(change)))
    }

    fn deliver_changes(
        &self,
        merged: bool,
        mut due: impl FnMut(&WatchEvent) -> bool,
    ) -> Vec<ObjectKey> {
        let mut changes: Vec<_> =
            self.backlog.lock().extract_if(.., |change| due(change)).collect();
        if merged {
            let mut later = BTreeSet::new();
            changes.reverse();
            changes.retain(|change| key_of(change).is_none_or(|key| later.insert(key)));
            changes.reverse();
        }
        let handler = self.handler.lock().clone();
        let keys = changes.iter().filter_map(key_of).collect();
        for mut change in changes {
            if let (Some(key), WatchEvent::Object { kind, old, new }) =
                (key_of(&change), &mut change)
            {
                let mut cache = self.cache.lock();
                let index = cache.entry(kind.clone()).or_default();
                *old = index.remove(key.namespace.as_deref(), &key.name);
                new.iter().for_each(|new| _ = index.insert(new.clone()));
            }
            handler.iter().for_each(|handler| handler(&change));
        }
        keys
    }
}

impl StoreReader for LaggingReader {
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
        let cache = self.cache.lock();
        let found = cache.get(&scope.kind.id).and_then(|index| index.get(namespace, name));
        Ok(found.filter(|object| scope.filter.covers(object)).cloned())
    }

    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        let cache = self.cache.lock();
        let found = cache.get(&scope.kind.id).into_iter().flat_map(|index| index.find(filter));
        Ok(found.filter(|object| scope.filter.covers(object)).collect())
    }

    fn list_uncached(&self, scope: &WatchScope) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        self.uncached_lists.fetch_add(1, Ordering::Relaxed);
        self.store.list_uncached(scope)
    }

    fn other_field_managers(
        &self,
        target: &ObjectRef,
        pointer: &str,
        plugin: &str,
    ) -> Result<Vec<String>, ReadError> {
        self.store.other_field_managers(target, pointer, plugin)
    }

    fn set_event_handler(&self, handler: EventHandler) {
        *self.handler.lock() = Some(handler);
    }
}

fn kind_of(change: &WatchEvent) -> &GroupKind {
    let (WatchEvent::Object { kind, .. } | WatchEvent::Kind(kind)) = change;
    kind
}

fn key_of(change: &WatchEvent) -> Option<ObjectKey> {
    let WatchEvent::Object { kind, old, new } = change else { return None };
    Some(new.as_ref().or(old.as_ref())?.key(kind))
}
