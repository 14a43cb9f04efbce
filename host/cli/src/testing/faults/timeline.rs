//! How far one run has got through the case's steps, and the trace of what happened on the way.

use std::sync::Arc;

use parking_lot::Mutex;

use super::schedule::{JobPosition, WritePosition};
use crate::testing::cluster::CaseCluster;
use crate::testing::format::Step;

pub struct Timeline {
    cluster: Arc<CaseCluster>,
    state: Mutex<TimelineState>,
}

#[derive(Default)]
struct TimelineState {
    next_write: WritePosition,
    jobs_in_step: usize,
    deletions: Vec<(JobPosition, WritePosition)>,
    /// The step after the current one, while it may still come early.
    next_step: Option<Step>,
    early_step: Option<usize>,
    trace: Vec<String>,
}

impl TimelineState {
    fn job(&self) -> JobPosition {
        JobPosition { step: self.next_write.step, job: self.jobs_in_step }
    }
}

impl Timeline {
    pub fn new(cluster: Arc<CaseCluster>) -> Self {
        Self { cluster, state: Mutex::default() }
    }

    pub fn begin_step(&self, step: &Step, next_step: Option<&Step>) {
        let mut state = self.state.lock();
        state.next_write = WritePosition { step: step.index, write: 0 };
        state.jobs_in_step = 0;
        state.next_step = next_step.cloned();
    }

    /// Counts a job, and returns its position.
    pub fn count_job(&self) -> JobPosition {
        let mut state = self.state.lock();
        state.jobs_in_step += 1;
        state.job()
    }

    /// Returns the position of the write that is under way, or else of the next.
    pub fn position(&self) -> WritePosition {
        self.state.lock().next_write
    }

    /// Counts a write that has ended.
    pub fn count_write(&self, deleted: bool) {
        let mut state = self.state.lock();
        if deleted {
            let deletion = (state.job(), state.next_write);
            state.deletions.push(deletion);
        }
        state.next_write.write += 1;
    }

    /// Returns where the host has deleted an object.
    pub fn deletions(&self) -> Vec<(JobPosition, WritePosition)> {
        self.state.lock().deletions.clone()
    }

    pub fn writes_in_step(&self) -> usize {
        self.state.lock().next_write.write
    }

    /// Lets the next step happen now, if it can. At most one step of a run comes early.
    pub fn run_next_step_early(&self, when: &str) {
        let mut state = self.state.lock();
        if let Some(next) = state.next_step.take().filter(|_| state.early_step.is_none())
            && self.cluster.act_early(&next)
        {
            state.early_step = Some(next.index);
            state.trace.push(format!("{next}, {when}"));
        }
    }

    /// Returns the index of the step that came early, if one did.
    pub fn early_step(&self) -> Option<usize> {
        self.state.lock().early_step
    }

    /// Adds a line to the trace. It is shown unmasked, so it must never quote a plugin.
    pub fn trace(&self, line: impl ToString) {
        self.state.lock().trace.push(line.to_string());
    }

    pub fn take_trace(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().trace)
    }
}
