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
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Instant;

use parking_lot::{Condvar, Mutex, RwLock};
use tokio_util::sync::DropGuard;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, ObjectRef};
use trimtab_core::store::{CachedObject, ObjectIndex, ScopeFilter, WatchScope};

use self::width::WatchCounts;
use super::catalog::KindCatalog;
use super::context::StoreContext;
use super::resource::Resource;
use super::watch::Watcher;
use super::watch_cache::{CacheChange, Observation, WatchCache};

mod update;
mod width;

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
    /// How many watches were started for one read alone. It changes only under the lock of
    /// `watches`.
    exact_watches: AtomicUsize,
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
    was_read: AtomicBool,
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
        /// The HTTP code, if the server refused this watch. It may allow a narrower one.
        refusal: Option<u16>,
    },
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
            exact_watches: AtomicUsize::new(0),
        }
    }

    /// Runs a query on an index that holds at least what is `needed`, and starts no watch beyond
    /// `widest`. If the watch has not synced yet, this waits for an update and returns `None`, and
    /// the caller must try again.
    pub fn read<T>(
        self: &Arc<Self>,
        resource: &Resource,
        needed: &ScopeFilter,
        widest: &ScopeFilter,
        query: impl Fn(&ObjectIndex) -> T,
    ) -> Option<Result<T, ReadError>> {
        let holds_it = |watch: &Watch| watch.includes(&resource.version, needed);
        let from_synced = |watches: &[Watch]| {
            let watch = watches.iter().find(|it| holds_it(it) && self.read_error(it).is_none())?;
            watch.was_read.store(true, Relaxed);
            Some(query(&watch.watch_cache.index))
        };
        if let Some(found) = from_synced(&self.watches.read()) {
            return Some(Ok(found));
        }

        let mut waiting = self.waiting.lock();
        let mut watches = self.watches.write();
        if let Some(found) = from_synced(&watches) {
            return Some(Ok(found));
        }
        // What keeps one watch from answering would keep a new one too, unless it is RBAC.
        let may_answer_later = |watch: &Watch| {
            holds_it(watch)
                && widest.includes(&watch.watch_cache.filter)
                && !matches!(watch.health, WatchHealth::Down { refusal: Some(_), .. })
        };
        let at = (watches.iter().position(may_answer_later))
            .unwrap_or_else(|| self.find_or_start(&mut watches, resource, needed, widest));
        let watch = &watches[at];
        watch.was_read.store(true, Relaxed);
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
                let is_forbidden =
                    matches!(watch.health, WatchHealth::Down { refusal: Some(403), .. });
                Some(Err(match is_forbidden && self.context.options.forbidden_is_denied {
                    true => ReadError::Denied(why),
                    false => ReadError::Unavailable(format!("{}: {why}", self.kind)),
                }))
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
                    self.restart(watch);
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
                self.restart(watch);
                watch.health = WatchHealth::Down { why: why.to_owned(), refusal: None };
            }
        });
    }

    /// Makes the watches that hold this very copy of an object list again. Reads wait for that.
    pub fn restart_holders(self: &Arc<Self>, object: &Arc<CachedObject>) {
        self.update(|update| {
            for watch in update.watches.iter_mut() {
                let held = watch.watch_cache.index.get(object.namespace(), object.name());
                if held.is_some_and(|it| Arc::ptr_eq(it, object))
                    && self.read_error(watch).is_none()
                {
                    self.restart(watch);
                    watch.health = WatchHealth::Starting { since: Instant::now() };
                }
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

    /// Stops the watches that are not needed, and were not read since they last were not.
    pub fn stop_unneeded(&self, is_needed: impl Fn(&GroupKind, &ScopeFilter) -> bool) {
        // The caller's locks are not taken under ours.
        let mut unneeded: Vec<_> = self.statuses().into_iter().map(|it| it.filter).collect();
        unneeded.retain(|filter| !is_needed(&self.kind, filter));
        self.update(|update| {
            update.watches.retain(|watch| {
                !unneeded.contains(&watch.watch_cache.filter) || watch.was_read.swap(false, Relaxed)
            });
            self.exact_watches.fetch_min(update.watches.len(), Relaxed);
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

    /// Returns the position of the watch that suits a read which no other will answer.
    fn find_or_start(
        self: &Arc<Self>,
        watches: &mut Vec<Watch>,
        resource: &Resource,
        needed: &ScopeFilter,
        widest: &ScopeFilter,
    ) -> usize {
        let counts = WatchCounts {
            exact: self.exact_watches.load(Relaxed),
            all: watches.len(),
            max: self.context.options.max_watches,
        };
        let (filter, is_exact) = counts.filter_for(needed, widest);
        let is_it = |watch: &Watch| {
            watch.resource.version == resource.version && watch.watch_cache.filter == filter
        };
        watches.iter().position(is_it).unwrap_or_else(|| {
            self.exact_watches.fetch_add(is_exact.into(), Relaxed);
            watches.push(self.start(resource, &filter));
            watches.len() - 1
        })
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
            was_read: AtomicBool::new(true),
        }
    }

    fn restart(self: &Arc<Self>, watch: &mut Watch) {
        (watch.task, watch._stop) = self.spawn(&watch.resource, &watch.watch_cache.filter);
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
            WatchHealth::Lagging { why, .. } | WatchHealth::Down { why, .. } => Some(why.clone()),
        }
    }
}

impl Watch {
    fn includes(&self, version: &str, narrow: &ScopeFilter) -> bool {
        self.watch_cache.filter.includes(narrow) && self.resource.version == version
    }

    fn may_hold(&self, target: &ObjectRef) -> bool {
        self.watch_cache.may_hold(target.namespace.as_deref(), &target.name)
    }
}
