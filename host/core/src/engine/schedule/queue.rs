//! Orders jobs by the time they are due, in a queue for each plugin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use trimtab_contract::Time;

use super::{Cause, JobId};

/// The time at which a job is due, and then its order of arrival.
type QueuePosition = (Time, u64);

#[derive(Default)]
struct PluginQueue {
    waiting: BTreeMap<QueuePosition, (JobId, Cause)>,
    running: usize,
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
    pub fn push(&mut self, plugin: &Arc<str>, id: JobId, due: Time, cause: Cause) {
        if self.positions.get(&id).is_some_and(|(queued, _)| *queued <= due) {
            return;
        }
        self.cancel(plugin, id);
        self.counter += 1;
        self.positions.insert(id, (due, self.counter));
        self.queues
            .entry(plugin.clone())
            .or_default()
            .waiting
            .insert((due, self.counter), (id, cause));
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
        let (_, (id, cause)) = queue.waiting.pop_first()?;
        self.counter += 1;
        queue.last_served = self.counter;
        queue.running += 1;
        self.positions.remove(&id);
        Some((id, cause))
    }

    /// Ends a job that `take` gave out. `timed_out` is `None` if it made no call.
    pub fn done(&mut self, plugin: &str, timed_out: Option<bool>) {
        if let Some(queue) = self.queues.get_mut(plugin) {
            queue.running -= 1;
            queue.timed_out = timed_out.unwrap_or(queue.timed_out);
        }
    }

    /// Returns when `take` will next give a job, if nothing else happens.
    pub fn next_due(&self) -> Option<Time> {
        self.queues.values().filter_map(|queue| queue.next_due(self.concurrency)).min()
    }

    pub fn waiting(&self) -> impl Iterator<Item = (Time, JobId, &Cause)> {
        let waiting = self.queues.values().flat_map(|queue| &queue.waiting);
        waiting.map(|((due, _), (id, cause))| (*due, *id, cause))
    }

    pub fn due_of(&self, plugin: &str, id: JobId) -> Option<(Time, &Cause)> {
        let position = self.positions.get(&id)?;
        Some((position.0, &self.queues.get(plugin)?.waiting.get(position)?.1))
    }

    /// Returns, for each plugin, how many jobs are due and how many are running.
    pub fn depths(&self, now: Time) -> impl Iterator<Item = (&str, usize, usize)> {
        let due = move |queue: &PluginQueue| queue.waiting.range(..=(now, u64::MAX)).count();
        self.queues.iter().map(move |(plugin, queue)| (&**plugin, due(queue), queue.running))
    }
}

impl PluginQueue {
    fn next_due(&self, concurrency: usize) -> Option<Time> {
        let has_room = self.running < if self.timed_out { 1 } else { concurrency };
        self.waiting.keys().next().filter(|_| has_room).map(|(due, _)| *due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::from_unix_ms(10);

    fn queue(concurrency: usize, jobs: &[(&str, u64, u64)]) -> Queue {
        let mut queue = Queue::new(concurrency);
        for &(plugin, id, due) in jobs {
            queue.push(&plugin.into(), JobId(id), Time::from_unix_ms(due), Cause::Timer);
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
    fn a_job_waits_once_and_the_earliest_time_wins() {
        let mut queue = queue(9, &[("a", 1, 50), ("a", 1, 5), ("a", 1, 7), ("a", 2, 11)]);
        assert_eq!(drain(&mut queue), [1]);
        assert_eq!(queue.next_due(), Some(Time::from_unix_ms(11)));
    }

    #[test]
    fn a_plugin_that_ran_out_of_time_gets_one_thread() {
        let mut queue = queue(2, &[1, 2, 3, 4, 5].map(|id| ("a", id, 0)));
        assert_eq!(drain(&mut queue), [1, 2]);
        queue.done("a", Some(true));
        queue.done("a", Some(true));
        assert_eq!(drain(&mut queue), [3]);
        queue.done("a", Some(false));
        assert_eq!(drain(&mut queue), [4, 5]);
    }
}
