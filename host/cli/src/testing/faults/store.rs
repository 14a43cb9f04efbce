//! The case's store as a host on a bad day sees it: through a cache that lags, and with writes that
//! go wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, ObjectKey};
use trimtab_core::store::{
    ApplyPrecondition, CachedObject, EventHandler, ListFilter, ObjectIndex, Operation,
    RefusalReason, StoreReader, StoreWriter, WatchEvent, WatchScope, Write, WriteError,
};

use super::schedule::{Fault, Lag, Schedule, SeededRng};
use crate::testing::format::Step;
use crate::testing::world::World;

pub struct FaultyStore {
    world: Arc<World>,
    schedule: Schedule,
    cache: Mutex<BTreeMap<GroupKind, ObjectIndex>>,
    /// The changes that the cache has yet to hear of, oldest first.
    backlog: Arc<Mutex<Vec<WatchEvent>>>,
    handler: Mutex<Option<EventHandler>>,
    pub progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// The step, and how many writes it has seen.
    pub place: (usize, usize),
    /// The step after this one, while it may still come early.
    pub next: Option<Step>,
    /// The one step of this run that came early.
    pub early: Option<usize>,
    pub crashed: bool,
    /// The kinds that someone other than the host has changed.
    pub kinds: BTreeSet<GroupKind>,
    pub trace: Vec<String>,
}

impl FaultyStore {
    pub fn new(world: Arc<World>, schedule: Schedule) -> Self {
        let backlog = Arc::<Mutex<Vec<_>>>::default();
        let heard = backlog.clone();
        world.store.set_event_handler(Arc::new(move |change| heard.lock().push(change.clone())));
        let (cache, handler, progress) = Default::default();
        Self { world, schedule, cache, backlog, handler, progress }
    }

    /// As a host that starts, which lists everything afresh.
    pub fn relist(&self) {
        self.backlog.lock().clear();
        let mut cache = self.cache.lock();
        cache.clear();
        for (key, object) in self.world.store.objects() {
            cache.entry(key.group_kind()).or_default().insert(object);
        }
    }

    pub fn say(&self, line: impl ToString) {
        self.progress.lock().trace.push(line.to_string());
    }

    /// Lets the next step happen now, if it can and none has yet.
    pub fn hurry(&self, when: &str) {
        let mut progress = self.progress.lock();
        if let Some(next) = progress.next.take().filter(|_| progress.early.is_none())
            && self.world.act_early(&next)
        {
            progress.early = Some(next.index);
            progress.trace.push(format!("{next}, {when}"));
        }
    }

    /// Lets through what the schedule allows, and something for certain if the host is `idle`.
    /// Returns whether there was anything to wait for.
    pub fn catch_up(&self, idle: bool, rng: &mut SeededRng) -> bool {
        let waiting: Vec<_> = self.backlog.lock().iter().map(|c| kind_of(c).clone()).collect();
        self.progress.lock().kinds.extend(waiting.iter().cloned());
        let late = match &self.schedule.lag {
            _ if waiting.is_empty() => return false,
            Lag::None => {
                self.deliver(self.schedule.merged_step.is_some(), |_| true);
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
        late.iter().for_each(|key| self.say(format!("  the host now hears that {key} changed")));
        true
    }

    /// Returns the objects that changed.
    fn deliver(&self, merged: bool, mut due: impl FnMut(&WatchEvent) -> bool) -> Vec<ObjectKey> {
        let mut changes: Vec<_> =
            self.backlog.lock().extract_if(.., |change| due(change)).collect();
        if merged {
            let mut later = BTreeSet::new();
            changes.reverse();
            changes.retain(|change| key_of(change).is_none_or(|key| later.insert(key)));
            changes.reverse();
        }
        let (handler, keys) =
            (self.handler.lock().clone(), changes.iter().filter_map(key_of).collect());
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

impl StoreReader for FaultyStore {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.world.store.kind(id)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        self.world.store.kinds_named(name)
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

impl StoreWriter for FaultyStore {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let place = {
            let mut progress = self.progress.lock();
            if progress.crashed {
                // It ends the pass, whose engine is about to be dropped.
                return Err(WriteError::Conflict);
            }
            progress.place.1 += 1;
            (progress.place.0, progress.place.1 - 1)
        };
        let fault =
            self.schedule.faults.iter().find(|(at, _)| *at == place).map(|(_, fault)| *fault);
        if fault == Some(Fault::Step) {
            self.hurry("in the middle of a pass");
        }
        let unavailable =
            WriteError::refused(RefusalReason::Unavailable, "the API server did not answer");
        let result = match fault {
            Some(Fault::Unavailable) => Err(unavailable.clone()),
            Some(Fault::Conflict) => Err(WriteError::Conflict),
            _ => self.world.store.write(write),
        };
        let fate = match (&result, fault) {
            (Ok(_), Some(Fault::LostReply)) => ": it lands, and the reply is lost".to_owned(),
            (Ok(_), _) => String::new(),
            (Err(WriteError::Conflict), _) => ": a conflict".to_owned(),
            (Err(WriteError::Refused { reason, .. }), _) => format!(": refused ({reason})"),
        };
        self.say(format!("  {} {}{fate}", verb_of(&write.operation), write.target));
        match fault {
            Some(Fault::LostReply | Fault::Unavailable) => return Err(unavailable),
            Some(Fault::Crash | Fault::CrashAndStep) => {
                self.progress.lock().crashed = true;
                self.say("  the host crashes");
            }
            _ => {}
        }
        if fault == Some(Fault::CrashAndStep) {
            self.hurry("while the host is down");
        }
        // Reads are never older than a write or a conflict that has returned.
        let target = Some(write.target.key());
        self.deliver(false, |change| key_of(change) == target);
        result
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

fn verb_of(operation: &Operation) -> &'static str {
    match operation {
        Operation::Create { .. }
        | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. } => "create",
        Operation::Apply { .. } => "apply",
        Operation::Merge { status: true, .. } => "patch the status of",
        Operation::Merge { .. } => "patch",
        Operation::Delete { .. } => "delete",
    }
}
