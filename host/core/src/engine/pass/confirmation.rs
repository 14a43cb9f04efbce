//! Checks, past every cache, that what a pass read still holds.
//!
//! A delete carries its target's version, but the reason for it lies in other objects, and a watch
//! may be late with those.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, ObjectKey};

use crate::engine::{Dependency, Subject, View};
use crate::store::{CachedObject, ListFilter, ScopeFilter, WatchScope};

/// More objects than this in one namespace are confirmed by one listing, and not one by one.
const MAX_SINGLE_READS: usize = 3;

/// Objects as a pass believes them to be: as it read them, or as its own writes left them.
pub struct KnownObjects {
    objects: HashMap<ObjectKey, Arc<CachedObject>>,
    /// What the pass has deleted goes on changing until it is gone.
    deleted: HashSet<ObjectKey>,
    /// Whether a change to nothing but an object's status counts as none.
    ignores_status: bool,
}

/// The reads that one listing can confirm.
struct Listing {
    scope: WatchScope,
    reads: HashSet<Dependency>,
}

impl KnownObjects {
    pub fn new(view: &View, ignores_status: bool) -> Self {
        let read_log = view.read_log.lock();
        let seen = read_log.seen.iter().map(|(key, seen)| (key.clone(), seen.object.clone()));
        Self { objects: seen.collect(), deleted: HashSet::new(), ignores_status }
    }

    /// Takes note of one of the pass's own writes. `None` stands for a delete.
    pub fn written(&mut self, key: ObjectKey, after: Option<Arc<CachedObject>>) {
        match after {
            Some(object) => _ = self.objects.insert(key, object),
            None => _ = self.deleted.insert(key),
        }
    }

    /// Returns an object that the server has otherwise than the pass read it, if there is one.
    /// The subject stands for a source that has changed.
    pub fn outdated_read(
        &self,
        view: &View,
        subject: &Subject,
    ) -> Result<Option<ObjectKey>, ReadError> {
        if !view.confirm_fetched() {
            return Ok(Some(subject.key.clone()));
        }
        let answered = view.read_log.lock().answered.clone();
        self.outdated_among(view, answered.into_iter().chain([read_of(subject)]))
    }

    /// Does the same as `outdated_read`, for the subject alone.
    pub fn outdated_subject(
        &self,
        view: &View,
        subject: &Subject,
    ) -> Result<Option<ObjectKey>, ReadError> {
        self.outdated_among(view, [read_of(subject)].into_iter())
    }

    /// Returns whether a change that a watch has reported is the pass's own, or does not count.
    pub fn accounts_for(&self, view: &View, subject: &Subject, key: &ObjectKey) -> bool {
        let holds_it = |(scope, read): &&(WatchScope, Dependency)| match read {
            Dependency::Object(read) => read == key,
            _ => {
                key.group_kind() == scope.kind.id
                    && self.objects.get(key).is_some_and(|known| scope.filter.covers(known))
            }
        };
        let is_cached_as_known = || {
            let of_subject = [read_of(subject)];
            let found =
                view.read_log.lock().answered.iter().chain(&of_subject).find(holds_it).cloned();
            let cached = view.store.get(&found?.0, key.namespace.as_deref(), &key.name).ok()??;
            Some(self.is_same(self.objects.get(key)?, &cached))
        };
        self.deleted.contains(key) || is_cached_as_known() == Some(true)
    }

    fn outdated_among(
        &self,
        view: &View,
        reads: impl Iterator<Item = (WatchScope, Dependency)>,
    ) -> Result<Option<ObjectKey>, ReadError> {
        for Listing { scope, reads } in listings(reads) {
            let kind = &scope.kind.id;
            let lists: Vec<_> = (reads.iter())
                .filter_map(|read| {
                    if let Dependency::List(_, filter) = read { Some(filter) } else { None }
                })
                .collect();
            let was_read = |key: &ObjectKey, object: &CachedObject| {
                !self.deleted.contains(key)
                    && (lists.iter().any(|filter| filter.matches(object))
                        || reads.contains(&Dependency::Object(key.clone())))
            };
            let mut expected: HashMap<_, _> = (self.objects.iter())
                .filter(|(key, _)| kind.is(&key.group, &key.kind))
                .filter(|(key, known)| scope.filter.covers(known) && was_read(key, known))
                .collect();
            for live in view.store.list_uncached(&scope)? {
                let key = live.key(kind);
                let is_read = expected.contains_key(&key)
                    || reads.contains(&Dependency::Object(key.clone()))
                    || lists.iter().any(|filter| may_match(view, &scope, filter, &live));
                if scope.filter.covers(&live)
                    && is_read
                    && !self.deleted.contains(&key)
                    && !expected.remove(&key).is_some_and(|known| self.is_same(known, &live))
                {
                    return Ok(Some(key));
                }
            }
            if let Some(gone) = expected.into_keys().min() {
                return Ok(Some(gone.clone()));
            }
        }
        Ok(None)
    }

    fn is_same(&self, known: &CachedObject, live: &CachedObject) -> bool {
        known.precondition() == live.precondition()
            || self.ignores_status && intent_of(known).is_some_and(|it| Some(it) == intent_of(live))
    }
}

/// `live` may hold only metadata, so a field selector judges the cached copy, if that is as new.
fn may_match(view: &View, scope: &WatchScope, filter: &ListFilter, live: &CachedObject) -> bool {
    if filter.fields.is_empty() {
        return filter.matches(live);
    }
    let version = |object: &CachedObject| object.resource_version().parse::<u64>().ok();
    let cached = view.store.get(scope, live.namespace(), live.name()).ok().flatten();
    cached.is_none_or(|cached| version(&cached) < version(live) || filter.matches(&cached))
}

/// Returns what changes with any edit of an object, and not with its status. A kind that has no
/// generation has no such thing.
fn intent_of(object: &CachedObject) -> Option<Value> {
    let mut object = object.parse();
    object.generation()?;
    object.remove("/metadata/resourceVersion");
    object.remove("/metadata")
}

fn read_of(subject: &Subject) -> (WatchScope, Dependency) {
    (subject.scope(), Dependency::Object(subject.key.clone()))
}

/// Groups reads into few and narrow listings. None is wider than its scope, which RBAC allows.
fn listings(reads: impl Iterator<Item = (WatchScope, Dependency)>) -> Vec<Listing> {
    let mut positions: HashMap<(GroupKind, ScopeFilter), usize> = HashMap::new();
    let mut grouped: Vec<Listing> = Vec::new();
    for (mut scope, read) in reads {
        let filter = &mut scope.filter;
        match &read {
            Dependency::Object(key) => {
                filter.namespace = filter.namespace.take().or(key.namespace.clone())
            }
            Dependency::List(_, wanted) => *filter = filter.for_list(wanted),
            Dependency::Kind(_) | Dependency::Source(_) | Dependency::Endpoint(_) => continue,
        }
        let position = *positions
            .entry((scope.kind.id.clone(), scope.filter.clone()))
            .or_insert(grouped.len());
        if position == grouped.len() {
            grouped.push(Listing { scope, reads: HashSet::new() });
        }
        grouped[position].reads.insert(read);
    }
    grouped.into_iter().flat_map(split_by_name).collect()
}

fn split_by_name(listing: Listing) -> Vec<Listing> {
    let by_name = |read: &Dependency| {
        let Dependency::Object(key) = read else { return None };
        let mut scope = listing.scope.clone();
        scope.filter.name.get_or_insert_with(|| key.name.clone());
        Some(Listing { scope, reads: [read.clone()].into() })
    };
    let is_small = listing.reads.len() <= MAX_SINGLE_READS;
    let single = is_small.then(|| listing.reads.iter().map(by_name).collect()).flatten();
    single.unwrap_or_else(|| vec![listing])
}
