//! Plays a case under one schedule.
//!
//! Faults take no time: back-off is skipped and the clock moves only with the case. So a plugin's
//! timers fire when the case says, whatever went wrong before.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use trimtab_contract::{ObjectKey, Time};
use trimtab_core::engine::{Engine, JobResult};
use trimtab_core::plugin::Plugin;
use trimtab_faults::{FaultyWriter, LaggingReader};

use super::plan::ScheduledFaults;
use super::schedule::{FaultSchedule, Lag, SeededRng};
use super::state::ClusterState;
use super::timeline::Timeline;
use super::watches::Watches;
use crate::testing::cluster::CaseCluster;
use crate::testing::format::{Case, Step, StepAction};
use crate::testing::step_result::FailingSubjects;

/// The most rounds at one instant. A round is the passes that are due at its start.
const MAX_ROUNDS: usize = 2000;
/// A watch catches up in the end, even while a plugin is busy with what it still shows: making a
/// dependent of a deleted subject, say, which the garbage collector takes each time.
const MAX_STALE_ROUNDS: usize = 12;
/// How often in a row a failing subject that still writes is tried again.
const MAX_RETRIES: usize = 20;

pub struct ScheduleRunner<'a> {
    case: &'a Case,
    pub cluster: Arc<CaseCluster>,
    pub timeline: Arc<Timeline>,
    pub watches: Watches,
    reader: Arc<LaggingReader>,
    writer: Arc<FaultyWriter>,
    engine: Arc<Engine>,
    failing: FailingSubjects,
    schedule: FaultSchedule,
    /// The UID of each object when the current step began.
    uids: BTreeMap<ObjectKey, String>,
    rng: SeededRng,
}

impl<'a> ScheduleRunner<'a> {
    pub fn new(case: &'a Case, plugins: &[Arc<Plugin>], schedule: &FaultSchedule) -> Result<Self> {
        let cluster = Arc::new(CaseCluster::new(case, plugins)?);
        if schedule.shifts_uids {
            cluster.shift_uids();
        }
        cluster.services.0.lock().failing_read = schedule.failing_read;
        let timeline = Arc::new(Timeline::new(cluster.clone()));
        let reader = Arc::new(LaggingReader::new(cluster.store.clone()));
        let faults = schedule.faults.clone();
        let plan = ScheduledFaults { reader: reader.clone(), timeline: timeline.clone(), faults };
        let writer = FaultyWriter::new(cluster.writer(), reader.clone(), Arc::new(plan));
        let writer = Arc::new(writer);
        Ok(Self {
            engine: cluster.start_engine(reader.clone(), writer.clone(), cluster.clock.clone()),
            failing: FailingSubjects::default(),
            watches: Watches::new(reader.clone(), timeline.clone(), schedule),
            schedule: schedule.clone(),
            uids: BTreeMap::new(),
            rng: schedule.rng.clone(),
            case,
            cluster,
            timeline,
            reader,
            writer,
        })
    }

    /// Plays a step until all is quiet. An error says why it cannot happen or does not settle.
    pub fn play(&mut self, step: &Step) -> Result<()> {
        self.timeline.begin_step(step, self.case.steps.get(step.index + 1));
        let objects = self.cluster.store.objects().into_iter();
        self.uids = objects.map(|(key, object)| (key, object.uid().to_owned())).collect();
        if self.timeline.early_step() != Some(step.index) {
            self.timeline.trace(step);
            self.cluster
                .act(step)
                .map_err(|error| error.context(format!("{step} cannot happen")))?;
        }
        if self.schedule.merged_step == Some(step.index + 1) {
            self.timeline.run_next_step_early("before the host hears of the last");
        }
        if let Lag::AcrossStep { kind, step: late_step } = &self.schedule.lag
            && *late_step == step.index
        {
            let when = format!("while changes to {kind} have yet to arrive");
            self.watches.held = Some(kind.clone());
            self.settle()?;
            self.timeline.run_next_step_early(&when);
            self.settle()?;
            self.watches.release();
        }
        self.settle()?;
        if let StepAction::Advance(time) = step.action {
            let until = self.cluster.clock.now() + time;
            while self.next_timer(until)? {}
            self.cluster.clock.advance_to(until);
        }
        Ok(())
    }

    /// Moves on to the next timer, if one is due by `until`.
    pub fn next_timer(&mut self, until: Time) -> Result<bool> {
        let Some(due) = self.engine.next_due().filter(|due| *due <= until) else {
            return Ok(false);
        };
        self.cluster.clock.advance_to(due);
        self.settle().map(|()| true)
    }

    pub fn state(&self) -> ClusterState {
        ClusterState::of(&self.cluster, &self.failing, &self.uids)
    }

    fn restart(&mut self) {
        self.reader.relist();
        let clock = self.cluster.clock.clone();
        self.engine = self.cluster.start_engine(self.reader.clone(), self.writer.clone(), clock);
        self.failing = FailingSubjects::default();
    }

    fn settle(&mut self) -> Result<()> {
        self.work()?;
        for _ in 0..MAX_RETRIES {
            let before = self.timeline.writes_in_step();
            self.engine.skip_back_off();
            self.work()?;
            if self.timeline.writes_in_step() == before {
                break;
            }
        }
        Ok(())
    }

    fn work(&mut self) -> Result<()> {
        for round in 1..=MAX_ROUNDS {
            self.watches.catch_up(false, &mut self.rng);
            if round % MAX_STALE_ROUNDS == 0 {
                self.watches.release();
                self.watches.catch_up(true, &mut self.rng);
            }
            let mut due_jobs: Vec<_> = std::iter::from_fn(|| self.engine.take()).collect();
            if due_jobs.is_empty() && !self.watches.catch_up(true, &mut self.rng) {
                return Ok(());
            }
            if self.schedule.lag == Lag::Random {
                self.rng.shuffle(&mut due_jobs);
            }
            for due_job in due_jobs {
                if Some(self.timeline.count_job()) == self.schedule.overtaken_pass {
                    // The pass reads from the cache, which does not hear of the step in time.
                    self.timeline.run_next_step_early("after the plugin has read");
                }
                let result = self.engine.work(due_job);
                if self.writer.take_crash() {
                    self.restart();
                    break;
                }
                if let JobResult::Pass { write_loop: Some(write_loop), .. } = &result {
                    // A write that keeps being refused is no write loop, so a retry cannot cause
                    // this.
                    bail!("nothing settles: {write_loop}");
                }
                self.failing.note(&result);
                self.watches.catch_up(false, &mut self.rng);
            }
        }
        ensure!(self.engine.take().is_none(), "nothing settles: the plugin keeps being called");
        Ok(())
    }
}
