//! Holds each write, and each quiet moment, against the oracle.
//!
//! A deletion, a release or a turn to Ready must be right as the cluster is when it lands. The one
//! allowance is for a change that no host could have acted on: one that came while the write was on
//! its way, or that came after the pass last looked past its cache and has yet to arrive.

use std::collections::BTreeSet;
use std::sync::Arc;

use trimtab_contract::ObjectKey;
use trimtab_core::store::Operation;
use trimtab_core::store::memory::MemoryStore;
use trimtab_faults::{Attempt, LaggingReader};

use crate::oracle::{Intent, Snapshot, SourceKey};

/// How often each thing was judged, which shows what the schedules reach.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub passes: u64,
    pub deletions: u64,
    pub releases: u64,
    /// Deletions and releases that were right only before a change that no host could act on.
    pub removals_in_window: u64,
    /// Objects that one Bundle applied, and another then adopted.
    pub handovers: u64,
    pub ready_written: u64,
    /// `Ready` was true of what the pass read, and a change had landed that it had not heard of.
    pub ready_overtaken: u64,
    pub quiet_moments: u64,
}

pub struct Referee {
    store: Arc<MemoryStore>,
    reader: Arc<LaggingReader>,
    /// The passes under way. Each but the first runs in the middle of the one before it.
    passes: Vec<PassWindow>,
    /// The Bundle that last applied each UID.
    appliers: Vec<(String, ObjectKey)>,
    used_keys: Arc<BTreeSet<SourceKey>>,
    pub tally: Tally,
}

struct PassWindow {
    /// The reader's count of uncached lists, when this was last brought up to date.
    uncached_lists: usize,
    confirmed: bool,
    /// The cluster before each change that the pass cannot know of.
    excused: Vec<Snapshot>,
    /// The cache as it was at the start of the pass, and after each change since.
    heard: Vec<Snapshot>,
    /// The cluster just before the write that is under way.
    before_write: Option<Snapshot>,
}

impl Referee {
    pub fn new(store: Arc<MemoryStore>, reader: Arc<LaggingReader>) -> Self {
        Self {
            store,
            reader,
            passes: Vec::new(),
            appliers: Vec::new(),
            used_keys: Arc::default(),
            tally: Tally::default(),
        }
    }

    fn cluster(&self) -> Snapshot {
        Snapshot { objects: self.store.objects(), used_keys: self.used_keys.clone() }
    }

    fn cache(&self) -> Snapshot {
        Snapshot { objects: self.reader.objects(), used_keys: self.used_keys.clone() }
    }

    /// A key that no Bundle reads any more starts afresh if it comes back.
    pub fn after_edit(&mut self) {
        let now = self.cluster();
        let read = now.intents().flat_map(|intent| [intent.filled_keys, intent.blank_keys]);
        self.used_keys =
            Arc::new(read.flatten().filter(|key| self.used_keys.contains(key)).collect());
    }

    pub fn begin_pass(&mut self) {
        self.note_confirmation();
        self.tally.passes += 1;
        self.passes.push(PassWindow {
            uncached_lists: self.reader.uncached_lists(),
            confirmed: false,
            excused: Vec::new(),
            heard: vec![self.cache()],
            before_write: None,
        });
    }

    pub fn end_pass(&mut self) {
        self.passes.pop();
        if let Some(outer) = self.passes.last_mut() {
            outer.uncached_lists = self.reader.uncached_lists();
        }
    }

    fn note_confirmation(&mut self) {
        let count = self.reader.uncached_lists();
        if let Some(pass) = self.passes.last_mut().filter(|pass| pass.uncached_lists != count) {
            pass.uncached_lists = count;
            pass.confirmed = true;
            pass.excused.clear();
        }
    }

    pub fn before_mishap(&mut self) {
        self.note_confirmation();
        let snapshot = self.cluster();
        self.passes.iter_mut().for_each(|pass| pass.excused.push(snapshot.clone()));
    }

    pub fn after_mishap(&mut self) {
        let snapshot = self.cache();
        self.passes.iter_mut().for_each(|pass| pass.heard.push(snapshot.clone()));
    }

    /// The host has sent a write. Until now, it could have acted on all that it had heard.
    pub fn write_is_sent(&mut self) {
        self.note_confirmation();
        let pass = self.passes.last_mut().expect("only passes write");
        if !pass.confirmed || self.reader.waiting().is_empty() {
            pass.excused.clear();
        }
    }

    pub fn write_arrives(&mut self) {
        self.passes.last_mut().expect("only passes write").before_write = Some(self.cluster());
    }

    pub fn judge_write(&mut self, attempt: &Attempt) -> Result<(), String> {
        let pass = self.passes.last_mut().expect("only passes write");
        let before = pass.before_write.take().expect("the write has arrived");
        let Ok(after) = attempt.result else { return Ok(()) };
        let key = attempt.write.target.key();
        let owner = after.as_ref().and_then(|after| after.mark()?.owner.clone());
        match &attempt.write.operation {
            Operation::Delete { .. } if before.get(&key).is_some() => {
                self.tally.deletions += 1;
                self.judge_removal(&before, |cluster| cluster.may_delete(&key))
                    .map_err(|why| format!("{key} was deleted, but {why}"))
            }
            Operation::Merge { status: true, .. } => self.judge_status(&before, &key),
            Operation::Delete { .. } => Ok(()),
            _ => {
                if let Some((after, owner)) = after.as_ref().zip(owner.clone()) {
                    let last = self.appliers.iter().rfind(|(uid, _)| uid == after.uid());
                    self.tally.handovers += u64::from(last.is_some_and(|last| last.1 != owner));
                    self.appliers.push((after.uid().to_owned(), owner));
                }
                if before.owner_of(&key).is_none_or(|old| Some(old) == owner.as_ref()) {
                    return Ok(());
                }
                self.tally.releases += 1;
                self.judge_removal(&before, |cluster| cluster.may_release(&key))
                    .map_err(|why| format!("{key} left its Bundle, but {why}"))
            }
        }
    }

    fn judge_removal(
        &mut self,
        before: &Snapshot,
        allows: impl Fn(&Snapshot) -> Result<(), String>,
    ) -> Result<(), String> {
        let Err(why) = allows(before) else { return Ok(()) };
        let excused = &self.passes.last().expect("only passes write").excused;
        self.tally.removals_in_window += 1;
        excused.iter().find_map(|earlier| allows(earlier).ok()).ok_or(why)
    }

    /// A write that leaves `Ready` as it stood says nothing new, so it may be as late as a watch is.
    fn judge_status(&mut self, before: &Snapshot, bundle: &ObjectKey) -> Result<(), String> {
        let now = self.cluster();
        let Some(intent) = now.intent(bundle).filter(|it| it.says_ready()) else { return Ok(()) };
        self.tally.ready_written += 1;
        let Err(why) = now.matches(&intent) else { return Ok(()) };
        self.tally.ready_overtaken += 1;
        let matched =
            |then: &Snapshot| then.intent(bundle).is_some_and(|it| then.matches(&it).is_ok());
        let generation = |intent: &Intent| intent.condition()["observedGeneration"].as_i64();
        let stood = |old: Intent| old.says_ready() && generation(&old) == generation(&intent);
        let pass = self.passes.last().expect("only passes write");
        let earlier =
            if before.intent(bundle).is_some_and(stood) { &pass.heard } else { &pass.excused };
        match earlier.iter().any(matched) {
            true => Ok(()),
            false => Err(format!("{bundle} was called Ready, but {why}")),
        }
    }

    /// Judges a cluster in which every watch has caught up, and the host has nothing left to do.
    pub fn judge_quiet(&mut self) -> Result<(), String> {
        self.tally.quiet_moments += 1;
        let now = self.cluster();
        if let Some(orphan) = now.orphan() {
            return Err(format!("{orphan} is marked for a Bundle that is gone"));
        }
        for intent in now.intents() {
            if intent.is_actionable().is_ok() {
                Arc::make_mut(&mut self.used_keys).extend(intent.filled_keys.iter().cloned());
            }
            if !intent.says_ready() {
                continue;
            }
            let bundle = &intent.key;
            now.matches(&intent).map_err(|why| format!("{bundle} stays Ready, but {why}"))?;
            if !intent.is_observed() {
                return Err(format!("{bundle} stays Ready for an earlier generation"));
            }
        }
        Ok(())
    }

    /// Judges a quiet cluster in which other controllers have done their work too. If the user has
    /// `mended` everything, no Bundle has an excuse.
    pub fn judge_convergence(&self, mended: bool) -> Result<(), String> {
        let now = self.cluster();
        let mut unready = now.intents().filter(|intent| !intent.says_ready());
        match unready.find(|intent| mended || now.is_unhindered(intent)) {
            Some(stuck) => Err(format!("{} does not converge: {}", stuck.key, stuck.condition())),
            None => Ok(()),
        }
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.passes += other.passes;
        self.deletions += other.deletions;
        self.releases += other.releases;
        self.removals_in_window += other.removals_in_window;
        self.handovers += other.handovers;
        self.ready_written += other.ready_written;
        self.ready_overtaken += other.ready_overtaken;
        self.quiet_moments += other.quiet_moments;
    }
}
