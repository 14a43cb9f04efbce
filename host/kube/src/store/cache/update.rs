//! Changes to the watches of a kind, and the events that they cause.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use trimtab_contract::{GroupKind, Object};
use trimtab_core::store::{CachedObject, ObjectIndex, ScopeFilter, WatchEvent};

use super::{KindCache, Watch, WatchHealth};
use crate::store::watch::WatchSink;
use crate::store::watch_cache::{CacheChange, Observation, is_same, revision};

/// The watches while they are locked for a change, and the events that the change causes.
pub(super) struct CacheUpdate<'a> {
    kind: &'a GroupKind,
    pub watches: &'a mut Vec<Watch>,
    events: Vec<WatchEvent>,
}

impl KindCache {
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut CacheUpdate) -> T) -> T {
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

    fn has_failed_with(&self, cause: &str) -> bool {
        self.watches.read().iter().any(|watch| match &watch.health {
            WatchHealth::Lagging { why, .. } | WatchHealth::Down { why, .. } => why == cause,
            WatchHealth::Starting { .. } | WatchHealth::Live => false,
        })
    }

    fn begin_list(&self, task: u64) {
        self.update_for(task, |update, at| update.watches[at].watch_cache.begin_list());
    }

    fn intern(&self, version: &str, object: Object) -> Arc<CachedObject> {
        let object = self.context.to_cached(object);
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

    fn failed(&self, task: u64, since: Instant, why: String, refusal: Option<u16>) {
        let refused = refusal.is_some();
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
                _ => WatchHealth::Down { why, refusal },
            };
        });
    }
}

impl CacheUpdate<'_> {
    /// Takes a watch out. If it has failed a read, an event tells the readers to try again.
    pub fn remove(&mut self, at: usize) -> Watch {
        let watch = self.watches.swap_remove(at);
        if watch.failed_a_read.swap(false, Relaxed) {
            self.events.push(WatchEvent::Kind(self.kind.clone()));
        }
        watch
    }

    /// Passes a change that one watch has already made to the others, and queues its event.
    fn forward(&mut self, from: usize, observation: &Observation, old: Option<Arc<CachedObject>>) {
        let Watch { resource, watch_cache, .. } = &self.watches[from];
        let ScopeFilter { selector, marked, .. } = &watch_cache.filter;
        if observation.object.is_none() && (*marked || !selector.is_empty()) {
            // The object may only have lost a label or its mark, which says nothing to other watches.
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
    pub fn broadcast(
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
