//! All watches of one kind, which together act as its shared informer: they answer reads and notify
//! the event handler.
//!
//! Whatever one watch learns is passed to the others of its version. So overlapping watches share
//! their objects, and the event handler hears of a change once, when all of them show it.
//!
//! # Lock order
//!
//! The locks of a [`KindCache`] are taken in the order `dispatching`, `waiting`, `watches`. Any of
//! them may be skipped. A read never takes `dispatching`, and holds no lock while it sleeps on
//! `updated`. The event handler runs with only `dispatching` held. No thread holds the locks of two
//! kinds at once.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use parking_lot::{Condvar, Mutex, RwLock};
use tokio_util::sync::DropGuard;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, ObjectRef};
use trimtab_core::store::{CachedObject, ObjectIndex, ScopeFilter, WatchEvent, WatchScope};

use super::catalog::KindCatalog;
use super::context::StoreContext;
use super::resource::Resource;
use super::watch::{WatchSink, Watcher};
use super::watch_cache::{CacheChange, Observation, WatchCache, is_same, revision};

#[derive(Clone, Debug)]
pub struct WatchStatus {
    pub kind: GroupKind,
    pub version: String,
    pub filter: ScopeFilter,
    pub objects: usize,
    /// The reason why the watch cannot answer reads, if it cannot.
    pub error: Option<String>,
}

pub(super) struct KindCache {
    context: Arc<StoreContext>,
    kind: GroupKind,
    watches: RwLock<Vec<Watch>>,
    /// This lock is held from a change until the event handler has heard of it. So events arrive in
    /// order, and a write cannot return before its event even if the watch brought the change
    /// first.
    dispatching: Mutex<()>,
    /// Readers hold this lock from their check of `watches` until they sleep on `updated`, so they
    /// miss no wake-up.
    waiting: Mutex<()>,
    updated: Condvar,
    was_read: AtomicBool,
}

struct Watch {
    /// The ID of the task that fills the cache. A task that was replaced finds no watch, and
    /// changes nothing.
    task: u64,
    _stop: DropGuard,
    resource: Resource,
    watch_cache: WatchCache,
    health: WatchHealth,
    failed_a_read: AtomicBool,
}

enum WatchHealth {
    Starting {
        since: Instant,
    },
    Live,
    /// The watch is broken, but answers reads until `max_lag` has passed.
    Lagging {
        since: Instant,
        why: String,
    },
    Down {
        why: String,
    },
}

/// The watches while they are locked for a change, and the events that the change causes.
struct CacheUpdate<'a> {
    kind: &'a GroupKind,
    watches: &'a mut Vec<Watch>,
    events: Vec<WatchEvent>,
}

impl KindCache {
    pub fn new(context: Arc<StoreContext>, kind: GroupKind) -> Self {
        Self {
            context,
            kind,
            watches: RwLock::default(),
            dispatching: Mutex::default(),
            waiting: Mutex::default(),
            updated: Condvar::new(),
            was_read: AtomicBool::new(true),
        }
    }

    /// Runs a query on an index that holds at least what the filter covers. If the watch has not
    /// synced yet, this waits for an update and returns `None`, and the caller must try again.
    pub fn read<T>(
        self: &Arc<Self>,
        resource: &Resource,
        filter: &ScopeFilter,
        query: impl Fn(&ObjectIndex) -> T,
    ) -> Option<Result<T, ReadError>> {
        self.was_read.store(true, Relaxed);
        let is_exact = |watch: &&Watch| {
            watch.resource.version == resource.version && watch.watch_cache.filter == *filter
        };
        let from_synced = |watches: &[Watch]| {
            let wider = watches.iter().filter(|watch| watch.includes(&resource.version, filter));
            let mut candidates = watches.iter().filter(is_exact).chain(wider);
            candidates
                .find(|watch| self.read_error(watch).is_none())
                .map(|w| query(&w.watch_cache.index))
        };
        if let Some(found) = from_synced(&self.watches.read()) {
            return Some(Ok(found));
        }

        let mut waiting = self.waiting.lock();
        let mut watches = self.watches.write();
        if let Some(found) = from_synced(&watches) {
            return Some(Ok(found));
        }
        if !watches.iter().any(|watch| is_exact(&watch)) {
            watches.push(self.start(resource, filter));
        }
        let watch = watches.iter().find(is_exact)?;
        let sync_timeout = self.context.options.sync_timeout;
        match watch.health {
            WatchHealth::Starting { since } if since.elapsed() < sync_timeout => {
                drop(watches);
                self.updated.wait_until(&mut waiting, since + sync_timeout);
                None
            }
            _ => {
                watch.failed_a_read.store(true, Relaxed);
                let why = self.read_error(watch)?;
                Some(Err(ReadError::Unavailable(format!("{}: {why}", self.kind))))
            }
        }
    }

    /// Applies what a write or a look-up has shown. An absence holds at every version.
    pub fn observe(&self, version: &str, observation: &Observation) {
        let version = observation.object.is_some().then_some(version);
        self.update(|update| update.broadcast(version, observation, CacheChange::Unchanged));
    }

    /// Returns an object if a watch that answers reads holds it. It starts no watch.
    pub fn peek(&self, target: &ObjectRef) -> Option<Arc<CachedObject>> {
        let watches = self.watches.read();
        let mut holders = watches.iter().filter(|watch| {
            watch.resource.version == target.version() && self.read_error(watch).is_none()
        });
        let namespace = target.namespace.as_deref();
        holders.find_map(|watch| watch.watch_cache.index.get(namespace, &target.name).cloned())
    }

    /// Returns the namespaces and names at which the watches differ from a list.
    pub fn differing(
        &self,
        scope: &WatchScope,
        listed: &ObjectIndex,
    ) -> BTreeSet<(Option<String>, String)> {
        let version_in = |index: &ObjectIndex, object: &CachedObject| {
            index.get(object.namespace(), object.name()).map(|found| found.precondition())
        };
        let mut names = BTreeSet::new();
        for watch in self.watches.read().iter().filter(|watch| self.answers_at(watch, scope)) {
            let WatchCache { filter, index, .. } = &watch.watch_cache;
            let differing = (index.iter().chain(listed.iter()))
                .filter(|object| filter.covers(object) && scope.filter.covers(object))
                .filter(|object| version_in(index, object) != version_in(listed, object));
            names
                .extend(differing.map(|o| (o.namespace().map(str::to_owned), o.name().to_owned())));
        }
        names
    }

    /// Makes the watches that may hold some of a scope list again. They answer reads meanwhile.
    pub fn relist(self: &Arc<Self>, scope: &WatchScope) {
        let may_overlap =
            |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        self.update(|update| {
            for watch in update.watches.iter_mut().filter(|watch| self.answers_at(watch, scope)) {
                let filter = &watch.watch_cache.filter;
                // A list that is started over at each call might never end.
                if may_overlap(&filter.namespace, &scope.filter.namespace)
                    && may_overlap(&filter.name, &scope.filter.name)
                    && !watch.watch_cache.is_listing()
                {
                    (watch.task, watch._stop) = self.spawn(&watch.resource, filter);
                }
            }
        });
    }

    fn answers_at(&self, watch: &Watch, scope: &WatchScope) -> bool {
        watch.resource.version == scope.version && self.read_error(watch).is_none()
    }

    /// Returns the versions at which an object may be cached.
    pub fn versions_of(&self, target: &ObjectRef) -> Vec<String> {
        let watches = self.watches.read();
        let holders = watches.iter().filter(|watch| watch.may_hold(target));
        let mut versions: Vec<_> = holders.map(|watch| watch.resource.version.clone()).collect();
        versions.sort();
        versions.dedup();
        versions
    }

    /// Restarts the watches that may hold an object which may have changed unseen. They answer no
    /// read until they have relisted.
    pub fn invalidate(self: &Arc<Self>, version: &str, target: &ObjectRef, why: &str) {
        self.update(|update| {
            let holders = update.watches.iter_mut().filter(|watch| watch.may_hold(target));
            for watch in holders.filter(|watch| watch.resource.version == version) {
                (watch.task, watch._stop) = self.spawn(&watch.resource, &watch.watch_cache.filter);
                watch.health = WatchHealth::Down { why: why.to_owned() };
            }
        });
    }

    /// Stops the watches of what is no longer served.
    pub fn prune(&self, catalog: &KindCatalog) {
        let is_obsolete = |watch: &Watch| {
            let Resource { kind, version } = &watch.resource;
            match catalog.kind_at(&self.kind, version) {
                Ok(now) => (&now.plural, now.namespaced) != (&kind.plural, kind.namespaced),
                Err(error) => error == ReadError::UnknownKind,
            }
        };
        let kind_is_gone = catalog.kind(&self.kind) == Err(ReadError::UnknownKind);
        self.update(|update| {
            while let Some(at) = update.watches.iter().position(is_obsolete) {
                let watch = update.remove(at);
                for old in watch.watch_cache.index.iter().filter(|_| kind_is_gone) {
                    let gone = Observation::gone(old.namespace(), old.name(), "");
                    update.broadcast(None, &gone, CacheChange::Changed { old: Some(old.clone()) });
                }
            }
        });
    }

    /// Stops all watches, unless one was read since the last call.
    pub fn stop_if_unread(&self) {
        self.update(|update| {
            if !self.was_read.swap(false, Relaxed) {
                update.watches.clear();
            }
        });
    }

    pub fn statuses(&self) -> Vec<WatchStatus> {
        let status = |watch: &Watch| WatchStatus {
            kind: self.kind.clone(),
            version: watch.resource.version.clone(),
            filter: watch.watch_cache.filter.clone(),
            objects: watch.watch_cache.index.len(),
            error: self.read_error(watch),
        };
        self.watches.read().iter().map(status).collect()
    }

    fn start(self: &Arc<Self>, resource: &Resource, filter: &ScopeFilter) -> Watch {
        let (task, _stop) = self.spawn(resource, filter);
        Watch {
            task,
            _stop,
            resource: resource.clone(),
            watch_cache: WatchCache::new(filter.clone()),
            health: WatchHealth::Starting { since: Instant::now() },
            failed_a_read: AtomicBool::new(false),
        }
    }

    fn spawn(self: &Arc<Self>, resource: &Resource, filter: &ScopeFilter) -> (u64, DropGuard) {
        static TASKS: AtomicU64 = AtomicU64::new(0);
        let task = TASKS.fetch_add(1, Relaxed);
        let watcher = Watcher {
            context: self.context.clone(),
            sink: self.clone(),
            task,
            resource: resource.clone(),
            filter: filter.clone(),
        };
        (task, self.context.spawn(watcher.run()))
    }

    /// Returns why a watch cannot answer reads, or `None` if it can.
    fn read_error(&self, watch: &Watch) -> Option<String> {
        match &watch.health {
            WatchHealth::Live => None,
            WatchHealth::Lagging { since, .. }
                if since.elapsed() < self.context.options.max_lag =>
            {
                None
            }
            WatchHealth::Starting { .. } => Some("it is still being listed".to_owned()),
            WatchHealth::Lagging { why, .. } | WatchHealth::Down { why } => Some(why.clone()),
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut CacheUpdate) -> T) -> T {
        let _dispatching = self.dispatching.lock();
        let mut watches = self.watches.write();
        let mut update =
            CacheUpdate { kind: &self.kind, watches: &mut watches, events: Vec::new() };
        let result = change(&mut update);
        let events = update.events;
        drop(watches);
        drop(self.waiting.lock());
        self.updated.notify_all();
        self.context.dispatch(events);
        result
    }

    fn update_for<T>(
        &self,
        task: u64,
        change: impl FnOnce(&mut CacheUpdate, usize) -> T,
    ) -> Option<T> {
        self.update(|update| {
            let at = update.watches.iter().position(|watch| watch.task == task)?;
            Some(change(update, at))
        })
    }
}

impl WatchSink for KindCache {
    fn answers_reads(&self, task: u64) -> bool {
        self.watches
            .read()
            .iter()
            .any(|watch| watch.task == task && self.read_error(watch).is_none())
    }

    fn begin_list(&self, task: u64) {
        self.update_for(task, |update, at| update.watches[at].watch_cache.begin_list());
    }

    fn intern(&self, version: &str, object: CachedObject) -> Arc<CachedObject> {
        let watches = self.watches.read();
        let cached = (watches.iter().filter(|watch| watch.resource.version == version))
            .filter_map(|watch| watch.watch_cache.index.get(object.namespace(), object.name()))
            .find(|cached| is_same(cached, &object));
        cached.cloned().unwrap_or_else(|| Arc::new(object))
    }

    fn end_list(&self, task: u64, index: ObjectIndex, resource_version: &str) {
        self.update_for(task, |update, at| {
            for (old, new) in update.watches[at].watch_cache.end_list(index, resource_version) {
                let observation = match (&old, new) {
                    (_, Some(new)) => Observation::of(new),
                    (Some(old), _) => {
                        Observation::gone(old.namespace(), old.name(), resource_version)
                    }
                    (None, None) => continue,
                };
                update.forward(at, &observation, old);
            }
        });
    }

    fn advance(&self, task: u64, observation: Option<Observation>, resource_version: &str) {
        self.update_for(task, |update, at| {
            if let Some(observation) = observation
                && let CacheChange::Changed { old } =
                    update.watches[at].watch_cache.observe(&observation)
            {
                update.forward(at, &observation, old);
            }
            update.watches[at].watch_cache.advance(resource_version);
        });
    }

    fn opened(&self, task: u64) {
        self.update_for(task, |update, at| {
            let mut wide = update.remove(at);
            wide.health = WatchHealth::Live;
            // This watch takes over from the narrower ones that it has caught up with.
            let is_redundant = |narrow: &Watch| {
                wide.includes(&narrow.resource.version, &narrow.watch_cache.filter)
                    && !wide.watch_cache.is_behind(&narrow.watch_cache)
            };
            while let Some(at) = update.watches.iter().position(is_redundant) {
                for (old, new) in update.remove(at).watch_cache.differences(&wide.watch_cache.index)
                {
                    update.events.push(WatchEvent::Object { kind: self.kind.clone(), old, new });
                }
            }
            update.watches.push(wide);
        });
    }

    fn failed(&self, task: u64, since: Instant, why: String, refused: bool) {
        self.update_for(task, |update, at| {
            let watch = &mut update.watches[at];
            if refused && self.read_error(watch).is_none() {
                // Its readers may be allowed a narrower watch, which only their next read starts.
                update.events.push(WatchEvent::Kind(self.kind.clone()));
            }
            watch.health = match watch.health {
                WatchHealth::Live if !refused => WatchHealth::Lagging { since, why },
                WatchHealth::Lagging { since, .. } if !refused => {
                    WatchHealth::Lagging { since, why }
                }
                _ => WatchHealth::Down { why },
            };
        });
    }
}

impl CacheUpdate<'_> {
    /// Takes a watch out. If it has failed a read, an event tells the readers to try again.
    fn remove(&mut self, at: usize) -> Watch {
        let watch = self.watches.swap_remove(at);
        if watch.failed_a_read.swap(false, Relaxed) {
            self.events.push(WatchEvent::Kind(self.kind.clone()));
        }
        watch
    }

    /// Passes a change that one watch has already made to the others, and queues its event.
    fn forward(&mut self, from: usize, observation: &Observation, old: Option<Arc<CachedObject>>) {
        let Watch { resource, watch_cache, .. } = &self.watches[from];
        if observation.object.is_none() && !watch_cache.filter.selector.is_empty() {
            // The object may only have lost a label, which says nothing to other watches.
            return self.events.push(WatchEvent::Object {
                kind: self.kind.clone(),
                old,
                new: None,
            });
        }
        self.broadcast(Some(&resource.version.clone()), observation, CacheChange::Changed { old });
    }

    /// Applies an observation to every watch of a version, or of all versions, and queues one event
    /// if any of them changed.
    fn broadcast(
        &mut self,
        version: Option<&str>,
        observation: &Observation,
        already_made: CacheChange,
    ) {
        let replaced = (self.watches.iter_mut())
            .filter(|watch| version.is_none_or(|version| watch.resource.version == version))
            .map(|watch| watch.watch_cache.observe(observation))
            .chain([already_made])
            .filter_map(|change| match change {
                CacheChange::Changed { old } => Some(old),
                CacheChange::Unchanged => None,
            });
        if let Some(old) = replaced.max_by_key(|old| old.as_deref().map(revision)) {
            let new = observation.object.clone();
            self.events.push(WatchEvent::Object { kind: self.kind.clone(), old, new });
        }
    }
}

impl Watch {
    fn includes(&self, version: &str, narrow: &ScopeFilter) -> bool {
        let wide = &self.watch_cache.filter;
        self.resource.version == version
            && (wide.namespace.is_none() || wide.namespace == narrow.namespace)
            && (wide.name.is_none() || wide.name == narrow.name)
            && narrow.selector.implies(&wide.selector)
    }

    fn may_hold(&self, target: &ObjectRef) -> bool {
        self.watch_cache.may_hold(target.namespace.as_deref(), &target.name)
    }
}
