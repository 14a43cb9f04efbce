//! Every job, what it has read, and when it is due.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use trimtab_contract::sources::FetchRequest;
use trimtab_contract::{GroupKind, ObjectKey, Time};

use super::history::{FollowUp, History, back_off};
use super::queue::Queue;
use super::read_index::ReadIndex;
use super::{Cause, JobId};
use crate::engine::{Dependency, Pass};
use crate::guest::CallErrorKind;
use crate::store::{CachedObject, ScopeFilter};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub plugin: Arc<str>,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// Finds the plugin's subjects of this kind.
    List(GroupKind),
    Reconcile(ObjectKey),
}

impl Job {
    pub fn namespace(&self) -> Option<&str> {
        match &self.task {
            Task::List(_) => None,
            Task::Reconcile(subject) => subject.namespace.as_deref(),
        }
    }
}

struct ScheduledJob {
    job: Arc<Job>,
    state: JobState,
    /// The end of the wait after adding a finalizer. Work is put off until then, and never dropped.
    not_before: Time,
    stalls: u32,
}

enum JobState {
    Idle(Box<History>),
    /// A running job collects what changes meanwhile, and for an object, its new resource version.
    Running(Vec<(Cause, Option<String>)>),
}

pub struct Scheduler {
    ids: HashMap<Arc<Job>, JobId>,
    entries: HashMap<JobId, ScheduledJob>,
    pub queue: Queue,
    read_index: ReadIndex,
    last_id: u64,
}

impl Scheduler {
    pub fn new(concurrency: usize) -> Self {
        Self {
            ids: HashMap::new(),
            entries: HashMap::new(),
            queue: Queue::new(concurrency),
            read_index: ReadIndex::default(),
            last_id: 0,
        }
    }

    pub fn id_of(&self, job: &Job) -> Option<JobId> {
        self.ids.get(job).copied()
    }

    pub fn job(&self, id: JobId) -> &Job {
        &self.entries[&id].job
    }

    /// Returns the matching jobs in the order in which they were made.
    pub fn ids_where(&self, wanted: impl Fn(&Job) -> bool) -> Vec<JobId> {
        let mut ids: Vec<_> =
            self.ids.iter().filter(|(job, _)| wanted(job)).map(|(_, id)| *id).collect();
        ids.sort();
        ids
    }

    pub fn ensure(&mut self, job: Job) -> JobId {
        self.id_of(&job).unwrap_or_else(|| {
            self.last_id += 1;
            let id = JobId(self.last_id);
            let job = Arc::new(job);
            self.ids.insert(job.clone(), id);
            let state = JobState::Idle(Box::default());
            self.entries
                .insert(id, ScheduledJob { job, state, not_before: Time::default(), stalls: 0 });
            id
        })
    }

    pub fn track(&mut self, id: JobId, read: &Dependency) {
        self.read_index.add(id, read);
    }

    pub fn readers_of_kind(&self, kind: &GroupKind) -> impl Iterator<Item = JobId> + use<> {
        self.read_index.readers_of_kind(kind).into_iter()
    }

    pub fn may_rely_on(&self, kind: &GroupKind, watch: &ScopeFilter) -> bool {
        self.read_index.may_rely_on(kind, watch)
    }

    pub fn readers_of_source(&self, request: Option<&FetchRequest>) -> BTreeSet<JobId> {
        self.read_index.readers_of_source(request)
    }

    pub fn readers_of(
        &self,
        kind: &GroupKind,
        object: &CachedObject,
    ) -> impl Iterator<Item = JobId> + use<> {
        self.read_index.readers_of(kind, object).into_iter()
    }

    /// Makes a job due. A running job is woken when it ends, and `version` then tells its own
    /// writes from those of others.
    pub fn wake(&mut self, id: JobId, now: Time, cause: Cause, version: Option<&str>) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        match &mut entry.state {
            JobState::Running(changes) => changes.push((cause, version.map(str::to_owned))),
            JobState::Idle(_) => self.queue.push(&entry.job, id, now.max(entry.not_before), cause),
        }
    }

    /// Returns what has woken a running job, from this position on. `None` is anything but an
    /// object.
    pub fn changes(&self, id: JobId, from: usize) -> Vec<Option<ObjectKey>> {
        let JobState::Running(changes) = &self.entries[&id].state else { return Vec::new() };
        let object = |(cause, _): &(Cause, _)| match cause {
            Cause::Changed(key) => Some(ObjectKey::clone(key)),
            _ => None,
        };
        changes[from..].iter().map(object).collect()
    }

    /// Lifts a delay that was meant for an object that is gone.
    pub fn clear_delay(&mut self, id: JobId) {
        self.entries.entry(id).and_modify(|entry| entry.not_before = Time::default());
    }

    pub fn start(&mut self, now: Time) -> Option<(JobId, Arc<Job>, Cause, Box<History>)> {
        let (id, cause) = self.queue.take(now)?;
        let entry = self.entries.get_mut(&id)?;
        let JobState::Idle(history) =
            std::mem::replace(&mut entry.state, JobState::Running(Vec::new()))
        else {
            unreachable!("a running job is never queued");
        };
        Some((id, entry.job.clone(), cause, history))
    }

    pub fn finish_pass(
        &mut self,
        id: JobId,
        history: Box<History>,
        pass: &Pass,
        next: &FollowUp,
        now: Time,
    ) {
        self.read_index.retain(id, &pass.reads);
        let timed_out =
            pass.failure.as_ref().is_some_and(|error| error.kind == CallErrorKind::Timeout);
        let changes = self.stop(id, history, Some(timed_out));
        let entry = self.entries.get_mut(&id).expect("a running job stays");
        entry.stalls = 0;
        entry.not_before = now + next.pause;

        let sent = pass.writes.iter().filter(|_| pass.sent);
        let own: HashSet<_> = sent
            .map(|write| (write.target.key(), write.after.as_ref().map(|o| o.resource_version())))
            .collect();
        let is_own_write = |(cause, version): &&(Cause, Option<String>)| match cause {
            Cause::Changed(key) => own.contains(&(ObjectKey::clone(key), version.as_deref())),
            _ => false,
        };
        let at_once = match changes.iter().find(|change| !is_own_write(change)) {
            Some((cause, _)) => Some(cause.clone()),
            None => (next.requeue_on_own_write && !changes.is_empty()).then_some(Cause::OwnWrite),
        };
        for (due, cause) in at_once.map(|cause| (now, cause)).into_iter().chain(next.due.clone()) {
            self.wake(id, due, cause, None);
        }
    }

    /// Ends a job that made no call. One whose store could not answer is tried again.
    pub fn finish_without_pass(
        &mut self,
        id: JobId,
        history: Box<History>,
        answered: bool,
        now: Time,
    ) {
        let changes = self.stop(id, history, None);
        let entry = self.entries.get_mut(&id).expect("a running job stays");
        let failures = entry.stalls;
        entry.stalls = if answered { 0 } else { failures.saturating_add(1) };
        if let Some((cause, _)) = changes.into_iter().next() {
            self.wake(id, now, cause, None);
        } else if !answered {
            self.wake(id, now + back_off(failures, id.0), Cause::BackOff, None);
        }
    }

    /// Ends and forgets a job whose subject is gone, unless something has happened since.
    pub fn finish_and_forget(&mut self, id: JobId, now: Time) {
        self.read_index.retain(id, &HashSet::new());
        self.clear_delay(id);
        match self.stop(id, Box::default(), None).into_iter().next() {
            Some((cause, _)) => self.wake(id, now, cause, None),
            None => {
                if let Some(entry) = self.entries.remove(&id) {
                    self.ids.remove(&entry.job);
                }
            }
        }
    }

    fn stop(
        &mut self,
        id: JobId,
        history: Box<History>,
        timed_out: Option<bool>,
    ) -> Vec<(Cause, Option<String>)> {
        let entry = self.entries.get_mut(&id).expect("a running job stays");
        self.queue.done(&entry.job.plugin, id, timed_out);
        match std::mem::replace(&mut entry.state, JobState::Idle(history)) {
            JobState::Running(changes) => changes,
            JobState::Idle(_) => unreachable!("only a running job is finished"),
        }
    }
}
