//! Blocking work, on a few threads for each plugin, so that a slow plugin delays no other.
//!
//! A busy thread takes its next job itself. A semaphore before tokio's blocking pool would cost two
//! thread switches a request.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::http::ApiError;

const MAX_WAITING: usize = 128;
/// After this long, an API server that called a webhook has given up.
const MAX_WAIT: Duration = Duration::from_secs(10);
const RETIRE_AFTER: Duration = Duration::from_secs(60);

/// Tells work whether its caller has gone.
pub type IsAbandoned<'a> = &'a dyn Fn() -> bool;
type LaneJob = Box<dyn FnOnce() + Send>;

pub struct Lanes {
    threads_each: usize,
    by_name: Mutex<HashMap<String, Arc<Lane>>>,
}

#[derive(Default)]
struct Lane {
    state: Mutex<LaneState>,
    job_added: Condvar,
}

#[derive(Default)]
struct LaneState {
    /// The jobs by their tickets' numbers, which rise.
    waiting: BTreeMap<u64, LaneJob>,
    last_number: u64,
    threads: usize,
}

/// A job's place in a lane. Dropping it frees that place, and the request that the job holds.
struct Ticket {
    lane: Arc<Lane>,
    number: u64,
}

impl Lanes {
    pub fn new(threads_each: usize) -> Self {
        Self { threads_each, by_name: Mutex::default() }
    }

    /// Runs work on a thread of the named lane. Work whose caller has gone before its turn is
    /// skipped.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: &str,
        work: impl FnOnce(IsAbandoned) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (answer, mut answered) = oneshot::channel();
        let job = move || {
            let result = work(&|| answer.is_closed());
            _ = answer.send(result);
        };
        let ticket = self.named(lane).add(Box::new(job), self.threads_each)?;
        let result = match timeout(MAX_WAIT, &mut answered).await {
            Ok(result) => result,
            Err(_) if ticket.withdraw() => {
                let why = format!("the request waited more than {MAX_WAIT:?} for its turn");
                return Err(ApiError::unavailable(why));
            }
            Err(_) => answered.await,
        };
        result.map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "trimtab panicked"))?
    }

    fn named(&self, name: &str) -> Arc<Lane> {
        let mut lanes = self.by_name.lock();
        lanes.get(name).cloned().unwrap_or_else(|| lanes.entry(name.into()).or_default().clone())
    }
}

impl Lane {
    fn add(self: Arc<Self>, job: LaneJob, threads: usize) -> Result<Ticket, ApiError> {
        let mut state = self.state.lock();
        if state.waiting.len() >= MAX_WAITING {
            let why = format!("{MAX_WAITING} requests are waiting already");
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        if state.threads < threads {
            let lane = self.clone();
            let spawned =
                std::thread::Builder::new().name("call".into()).spawn(move || lane.work());
            spawned
                .map_err(|why| ApiError::unavailable(format!("cannot start a thread: {why}")))?;
            state.threads += 1;
        }
        state.last_number += 1;
        let number = state.last_number;
        state.waiting.insert(number, job);
        drop(state);
        self.job_added.notify_one();
        Ok(Ticket { lane: self, number })
    }

    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some((_, job)) = state.waiting.pop_first() {
                MutexGuard::unlocked(&mut state, || _ = catch_unwind(AssertUnwindSafe(job)));
            } else if self.job_added.wait_for(&mut state, RETIRE_AFTER).timed_out()
                && state.waiting.is_empty()
            {
                state.threads -= 1;
                return;
            }
        }
    }
}

impl Ticket {
    /// Takes the job out of the lane, and returns whether it was still waiting.
    fn withdraw(&self) -> bool {
        let job = self.lane.state.lock().waiting.remove(&self.number);
        job.is_some()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.withdraw();
    }
}
