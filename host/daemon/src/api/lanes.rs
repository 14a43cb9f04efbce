//! Blocking work, on a few threads for each plugin, so that a slow plugin delays no other.
//!
//! A busy thread takes its next job itself. A semaphore before tokio's blocking pool would cost two
//! thread switches a request.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::http::ApiError;

const MAX_WAITING: usize = 128;
/// After this long, an API server that called a webhook has given up.
const MAX_WAIT: Duration = Duration::from_secs(10);
const RETIRE_AFTER: Duration = Duration::from_secs(60);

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
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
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
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (answer, answered) = oneshot::channel();
        let queued = Instant::now();
        let job = move || {
            if queued.elapsed() > MAX_WAIT {
                let why = format!("the request waited more than {MAX_WAIT:?} for its turn");
                _ = answer.send(Err(ApiError::unavailable(why)));
            } else if !answer.is_closed() {
                _ = answer.send(work());
            }
        };
        self.named(lane).add(Box::new(job), self.threads_each)?;
        let panicked = |_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "trimtab panicked");
        answered.await.map_err(panicked)?
    }

    fn named(&self, name: &str) -> Arc<Lane> {
        let mut lanes = self.by_name.lock();
        lanes.get(name).cloned().unwrap_or_else(|| lanes.entry(name.into()).or_default().clone())
    }
}

impl Lane {
    fn add(self: Arc<Self>, job: Box<dyn FnOnce() + Send>, threads: usize) -> Result<(), ApiError> {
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
        state.waiting.push_back(job);
        drop(state);
        self.job_added.notify_one();
        Ok(())
    }

    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some(job) = state.waiting.pop_front() {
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
