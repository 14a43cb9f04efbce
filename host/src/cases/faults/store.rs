//! The case's store as a host on a bad day sees it: through a cache that lags, and with writes that
//! go wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, ObjectKey};

use super::schedule::{Blow, Dice, Lag, Schedule};
use crate::cases::format::Step;
use crate::cases::world::World;
use crate::store::{
    Change, Feed, Filter, Listener, Operation, Over, Shelf, Store, Stored, Write, WriteError,
};

pub struct FaultyStore {
    world: Arc<World>,
    schedule: Schedule,
    cache: Mutex<BTreeMap<GroupKind, Shelf>>,
    /// The changes that the cache has yet to hear of, oldest first.
    backlog: Arc<Mutex<Vec<Change>>>,
    listener: Mutex<Option<Listener>>,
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
        world.store.listen(Arc::new(move |change| heard.lock().push(change.clone())));
        let (cache, listener, progress) = Default::default();
        Self { world, schedule, cache, backlog, listener, progress }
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
    pub fn catch_up(&self, idle: bool, dice: &mut Dice) -> bool {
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
            Lag::Random if !idle && dice.below(2) == 0 => return true,
            Lag::Random => {
                // A watch keeps the order within its kind.
                let kind = &waiting[dice.below(waiting.len())];
                let mut left = 1 + dice.below(waiting.iter().filter(|k| *k == kind).count());
                self.deliver(dice.below(2) == 0, |change| {
                    kind_of(change) == kind && left.checked_sub(1).inspect(|n| left = *n).is_some()
                })
            }
        };
        late.iter().for_each(|key| self.say(format!("  the host now hears that {key} changed")));
        true
    }

    /// Returns the objects that changed.
    fn deliver(&self, merged: bool, mut due: impl FnMut(&Change) -> bool) -> Vec<ObjectKey> {
        let mut changes: Vec<_> =
            self.backlog.lock().extract_if(.., |change| due(change)).collect();
        if merged {
            let mut later = BTreeSet::new();
            changes.reverse();
            changes.retain(|change| key_of(change).is_none_or(|key| later.insert(key)));
            changes.reverse();
        }
        let (listener, keys) =
            (self.listener.lock().clone(), changes.iter().filter_map(key_of).collect());
        for mut change in changes {
            if let (Some(key), Change::Object { kind, old, new }) = (key_of(&change), &mut change) {
                let mut cache = self.cache.lock();
                let shelf = cache.entry(kind.clone()).or_default();
                *old = shelf.remove(key.namespace.as_deref(), &key.name);
                new.iter().for_each(|new| _ = shelf.insert(new.clone()));
            }
            listener.iter().for_each(|listener| listener(&change));
        }
        keys
    }
}

impl Store for FaultyStore {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.world.store.kind(id)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        self.world.store.kinds_named(name)
    }

    fn get(
        &self,
        feed: &Feed,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<Stored>>, ReadError> {
        let cache = self.cache.lock();
        let found = cache.get(&feed.kind.id).and_then(|shelf| shelf.get(namespace, name));
        Ok(found.filter(|object| feed.narrowing.covers(object)).cloned())
    }

    fn find(&self, feed: &Feed, filter: &Filter) -> Result<Vec<Arc<Stored>>, ReadError> {
        let cache = self.cache.lock();
        let found = cache.get(&feed.kind.id).into_iter().flat_map(|shelf| shelf.find(filter));
        Ok(found.filter(|object| feed.narrowing.covers(object)).collect())
    }

    fn write(&self, write: &Write) -> Result<Option<Arc<Stored>>, WriteError> {
        let place = {
            let mut progress = self.progress.lock();
            if progress.crashed {
                // It ends the pass, whose engine is about to be dropped.
                return Err(WriteError::Conflict);
            }
            progress.place.1 += 1;
            (progress.place.0, progress.place.1 - 1)
        };
        let blow = self.schedule.blows.iter().find(|(at, _)| *at == place).map(|(_, blow)| *blow);
        if blow == Some(Blow::Step) {
            self.hurry("in the middle of a pass");
        }
        let unavailable = WriteError::refused("Unavailable", "the API server did not answer");
        let result = match blow {
            Some(Blow::Unavailable) => Err(unavailable.clone()),
            Some(Blow::Conflict) => Err(WriteError::Conflict),
            _ => self.world.store.write(write),
        };
        let fate = match (&result, blow) {
            (Ok(_), Some(Blow::LostReply)) => ": it lands, and the reply is lost".to_owned(),
            (Ok(_), _) => String::new(),
            (Err(WriteError::Conflict), _) => ": a conflict".to_owned(),
            (Err(WriteError::Refused { reason, .. }), _) => format!(": refused ({reason})"),
        };
        self.say(format!("  {} {}{fate}", verb_of(&write.operation), write.target));
        match blow {
            Some(Blow::LostReply | Blow::Unavailable) => return Err(unavailable),
            Some(Blow::Crash | Blow::CrashAndStep) => {
                self.progress.lock().crashed = true;
                self.say("  the host crashes");
            }
            _ => {}
        }
        if blow == Some(Blow::CrashAndStep) {
            self.hurry("while the host is down");
        }
        // Reads are never older than a write or a conflict that has returned.
        let target = Some(write.target.key());
        self.deliver(false, |change| key_of(change) == target);
        result
    }

    fn listen(&self, listener: Listener) {
        *self.listener.lock() = Some(listener);
    }
}

fn kind_of(change: &Change) -> &GroupKind {
    let (Change::Object { kind, .. } | Change::Kind(kind)) = change;
    kind
}

fn key_of(change: &Change) -> Option<ObjectKey> {
    let Change::Object { kind, old, new } = change else { return None };
    Some(new.as_ref().or(old.as_ref())?.key(kind))
}

fn verb_of(operation: &Operation) -> &'static str {
    match operation {
        Operation::Create { .. } | Operation::Apply { over: Over::Nothing, .. } => "create",
        Operation::Apply { .. } => "apply",
        Operation::Merge { status: true, .. } => "patch the status of",
        Operation::Merge { .. } => "patch",
        Operation::Delete { .. } => "delete",
    }
}
