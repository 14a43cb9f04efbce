//! Orders jobs by the time they are due, in a queue for each plugin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use trimtab_contract::Time;

use super::{Cause, Job, JobId};
use crate::hash::fingerprint;

/// The time at which a job is due, and then its order of arrival.
type QueuePosition = (Time, u64);

/// A job may overtake this many, if its namespace has no job running. So the watches of the next
/// namespace start while there is other work, and a slow namespace holds up fewer others.
const MAX_OVERTAKEN: usize = 256;

struct WaitingJob {
    id: JobId,
    cause: Cause,
    /// A hash, since a collision only changes the order.
    namespace: u64,
}

#[derive(Default)]
struct PluginQueue {
    waiting: BTreeMap<QueuePosition, WaitingJob>,
    /// The running jobs, each with its namespace.
    running: Vec<(JobId, u64)>,
    /// Whether the plugin's last call ran out of time. If so, it gets one thread until a call ends
    /// in time.
    timed_out: bool,
    last_served: u64,
}

pub struct Queue {
    queues: BTreeMap<Arc<str>, PluginQueue>,
    positions: HashMap<JobId, QueuePosition>,
    concurrency: usize,
    counter: u64,
}

impl Queue {
    /// `concurrency` bounds each plugin's running jobs, so that no plugin can hold up another.
    pub fn new(concurrency: usize) -> Self {
        Self { queues: BTreeMap::new(), positions: HashMap::new(), concurrency, counter: 0 }
    }

    /// Queues a job. It is queued once at most, for the earliest time that was asked for.
    pub fn push(&mut self, job: &Job, id: JobId, due: Time, cause: Cause) {
        if self.positions.get(&id).is_some_and(|(queued, _)| *queued <= due) {
            return;
        }
        self.cancel(&job.plugin, id);
        self.counter += 1;
        self.positions.insert(id, (due, self.counter));
        let namespace = fingerprint(job.namespace());
        let queue = self.queues.entry(job.plugin.clone()).or_default();
        queue.waiting.insert((due, self.counter), WaitingJob { id, cause, namespace });
    }

    pub fn cancel(&mut self, plugin: &str, id: JobId) {
        if let (Some(position), Some(queue)) =
            (self.positions.remove(&id), self.queues.get_mut(plugin))
        {
            queue.waiting.remove(&position);
        }
    }

    /// Takes a due job of the plugin that has gone longest without one.
    pub fn take(&mut self, now: Time) -> Option<(JobId, Cause)> {
        let concurrency = self.concurrency;
        let queue = (self.queues.values_mut())
            .filter(|queue| queue.next_due(concurrency).is_some_and(|due| due <= now))
            .min_by_key(|queue| queue.last_served)?;
        let WaitingJob { id, cause, namespace } = queue.waiting.remove(&queue.next(now)?)?;
        self.counter += 1;
        queue.last_served = self.counter;
        queue.running.push((id, namespace));
        self.positions.remove(&id);
        Some((id, cause))
    }

    /// Ends a job that `take` gave out. `timed_out` is `None` if it made no call.
    pub fn done(&mut self, plugin: &str, id: JobId, timed_out: Option<bool>) {
        if let Some(queue) = self.queues.get_mut(plugin) {
            queue.running.retain(|(running, _)| *running != id);
            queue.timed_out = timed_out.unwrap_or(queue.timed_out);
        }
    }

    /// Returns when `take` will next give a job, if nothing else happens.
    pub fn next_due(&self) -> Option<Time> {
        self.queues.values().filter_map(|queue| queue.next_due(self.concurrency)).min()
    }

    pub fn waiting(&self) -> impl Iterator<Item = (Time, JobId, &Cause)> {
        let waiting = self.queues.values().flat_map(|queue| &queue.waiting);
        waiting.map(|((due, _), job)| (*due, job.id, &job.cause))
    }

    pub fn due_of(&self, plugin: &str, id: JobId) -> Option<(Time, &Cause)> {
        let position = self.positions.get(&id)?;
        Some((position.0, &self.queues.get(plugin)?.waiting.get(position)?.cause))
    }

    /// Returns, for each plugin, how many jobs are due and how many are running.
    pub fn depths(&self, now: Time) -> impl Iterator<Item = (&str, usize, usize)> {
        let due = move |queue: &PluginQueue| queue.waiting.range(..=(now, u64::MAX)).count();
        self.queues.iter().map(move |(plugin, queue)| (&**plugin, due(queue), queue.running.len()))
    }
}

impl PluginQueue {
    fn next(&self, now: Time) -> Option<QueuePosition> {
        let is_busy = |job: &WaitingJob| self.running.iter().any(|(_, it)| *it == job.namespace);
        let mut due = self.waiting.range(..=(now, u64::MAX));
        let elsewhere = due.clone().take(MAX_OVERTAKEN + 1).find(|(_, job)| !is_busy(job));
        elsewhere.or_else(|| due.next()).map(|(position, _)| *position)
    }

    fn next_due(&self, concurrency: usize) -> Option<Time> {
        let has_room = self.running.len() < if self.timed_out { 1 } else { concurrency };
        self.waiting.keys().next().filter(|_| has_room).map(|(due, _)| *due)
    }
}

#[cfg(test)]
mod tests {
    use trimtab_contract::ObjectKey;

    use super::*;
    use crate::engine::schedule::Task;

    const NOW: Time = Time::from_unix_ms(10);

    /// Each job is given as `plugin` or `plugin/namespace`, its ID, and when it is due.
    fn queue(concurrency: usize, jobs: &[(&str, u64, u64)]) -> Queue {
        let mut queue = Queue::new(concurrency);
        for &(place, id, due) in jobs {
            let (plugin, namespace) = place.split_once('/').unwrap_or((place, ""));
            let (group, kind, name) = Default::default();
            let subject = ObjectKey { group, kind, namespace: Some(namespace.into()), name };
            let job = Job { plugin: plugin.into(), task: Task::Reconcile(subject) };
            queue.push(&job, JobId(id), Time::from_unix_ms(due), Cause::Timer);
        }
        queue
    }

    fn drain(queue: &mut Queue) -> Vec<u64> {
        std::iter::from_fn(|| queue.take(NOW)).map(|(id, _)| id.0).collect()
    }

    #[test]
    fn plugins_take_turns() {
        let mut queue =
            queue(9, &[("a", 1, 0), ("a", 2, 0), ("a", 3, 0), ("b", 4, 5), ("b", 5, 5)]);
        assert_eq!(drain(&mut queue), [1, 4, 2, 5, 3]);
    }

    #[test]
    fn a_due_job_overtakes_only_those_of_a_namespace_that_has_one_running() {
        let jobs = [("a/x", 1, 0), ("a/x", 2, 0), ("a/y", 3, 0), ("a/y", 4, 0), ("a/z", 5, 11)];
        assert_eq!(drain(&mut queue(9, &jobs)), [1, 3, 2, 4]);
        let mut in_turn = queue(1, &jobs);
        for id in 1..=4 {
            assert_eq!(drain(&mut in_turn), [id]);
            in_turn.done("a", JobId(id), None);
        }
    }

    #[test]
    fn a_job_waits_once_and_the_earliest_time_wins() {
        let mut queue = queue(9, &[("a", 1, 50), ("a", 1, 5), ("a", 1, 7), ("a", 2, 11)]);
        assert_eq!(drain(&mut queue), [1]);
        assert_eq!(queue.next_due(), Some(Time::from_unix_ms(11)));
    }

    #[test]
    fn a_plugin_that_ran_out_of_time_gets_one_thread() {
        let mut queue = queue(2, &[1, 2, 3, 4, 5].map(|id| ("a", id, 0)));
        assert_eq!(drain(&mut queue), [1, 2]);
        queue.done("a", JobId(1), Some(true));
        queue.done("a", JobId(2), Some(true));
        assert_eq!(drain(&mut queue), [3]);
        queue.done("a", JobId(3), Some(false));
        assert_eq!(drain(&mut queue), [4, 5]);
    }
}
