//! Reads from a watch cache that lags behind the case's store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, ObjectKey};
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{
    CachedObject, EventHandler, ListFilter, ObjectIndex, StoreReader, WatchEvent, WatchScope,
};

use super::schedule::{FaultSchedule, Lag, SeededRng};
use super::timeline::Timeline;

pub struct LaggingReader {
    store: Arc<MemoryStore>,
    timeline: Arc<Timeline>,
    lag: Lag,
    /// Whether, with no lag, only the last of an object's waiting changes is delivered.
    merges_changes: bool,
    cache: Mutex<BTreeMap<GroupKind, ObjectIndex>>,
    /// The changes that the cache has yet to hear of, oldest first.
    backlog: Arc<Mutex<Vec<WatchEvent>>>,
    handler: Mutex<Option<EventHandler>>,
    changed_kinds: Mutex<BTreeSet<GroupKind>>,
}

impl LaggingReader {
    pub fn new(store: Arc<MemoryStore>, timeline: Arc<Timeline>, schedule: &FaultSchedule) -> Self {
        let backlog = Arc::<Mutex<Vec<_>>>::default();
        let heard = backlog.clone();
        store.set_event_handler(Arc::new(move |change| heard.lock().push(change.clone())));
        let reader = Self {
            store,
            timeline,
            lag: schedule.lag.clone(),
            merges_changes: schedule.merged_step.is_some(),
            cache: Mutex::default(),
            backlog,
            handler: Mutex::default(),
            changed_kinds: Mutex::default(),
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

    /// Returns the kinds that someone other than the host has changed.
    pub fn changed_kinds(&self) -> BTreeSet<GroupKind> {
        self.changed_kinds.lock().clone()
    }

    /// Brings one object up to date, whatever the schedule says.
    pub fn refresh(&self, key: &ObjectKey) {
        self.deliver(false, |change| key_of(change).as_ref() == Some(key));
    }

    /// Lets through what the schedule allows, and something for certain if the host is `idle`.
    /// Returns whether there was anything to wait for.
    pub fn catch_up(&self, idle: bool, rng: &mut SeededRng) -> bool {
        let waiting: Vec<_> = self.backlog.lock().iter().map(|c| kind_of(c).clone()).collect();
        self.changed_kinds.lock().extend(waiting.iter().cloned());
        let late = match &self.lag {
            _ if waiting.is_empty() => return false,
            Lag::None => {
                self.deliver(self.merges_changes, |_| true);
                return true;
            }
            Lag::Kind(late) if idle && waiting.iter().all(|kind| kind == late) => {
                self.deliver(false, |_| true)
            }
            Lag::Kind(late) => {
                self.deliver(false, |change| kind_of(change) != late);
                return true;
            }
            Lag::Random if !idle && rng.below(2) == 0 => return true,
            Lag::Random => {
                // A watch keeps the order within its kind.
                let kind = &waiting[rng.below(waiting.len())];
                let mut left = 1 + rng.below(waiting.iter().filter(|k| *k == kind).count());
                self.deliver(rng.below(2) == 0, |change| {
                    kind_of(change) == kind && left.checked_sub(1).inspect(|n| left = *n).is_some()
                })
            }
        };
        for key in late {
            self.timeline.trace(format!("  the host now hears that {key} changed"));
        }
        true
    }

    /// Delivers the changes that are `due`, and returns the objects that changed.
    fn deliver(&self, merged: bool, mut due: impl FnMut(&WatchEvent) -> bool) -> Vec<ObjectKey> {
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
