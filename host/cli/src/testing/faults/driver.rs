//! Plays a case under one schedule.
//!
//! Faults take no time: back-off is skipped and the clock moves only with the case. So a plugin's
//! timers fire when the case says, whatever went wrong before.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use trimtab_contract::Time;
use trimtab_core::engine::{Engine, JobResult};
use trimtab_core::plugin::Plugin;

use super::schedule::{Lag, Schedule, SeededRng};
use super::state::State;
use super::store::FaultyStore;
use crate::testing::format::{Action, Case, Step};
use crate::testing::run::Failing;
use crate::testing::world::World;

/// At one instant. A round is the passes that are due at its start.
const MAX_ROUNDS: usize = 2000;
/// A watch catches up in the end, even while a plugin is busy with what it still shows: making a
/// dependent of a deleted subject, say, which the garbage collector takes each time.
const MAX_STALE_ROUNDS: usize = 12;
/// How often in a row a failing subject that still writes is tried again.
const MAX_RETRIES: usize = 20;

pub struct Driver<'a> {
    case: &'a Case,
    pub world: Arc<World>,
    pub store: Arc<FaultyStore>,
    engine: Arc<Engine>,
    failing: Failing,
    merged_step: Option<usize>,
    shuffles: bool,
    rng: SeededRng,
}

impl<'a> Driver<'a> {
    pub fn new(case: &'a Case, plugins: &[Arc<Plugin>], schedule: &Schedule) -> Result<Self> {
        let world = Arc::new(World::new(case, plugins)?);
        if schedule.skewed {
            world.skew();
        }
        let store = Arc::new(FaultyStore::new(world.clone(), schedule.clone()));
        store.relist();
        Ok(Self {
            engine: world.start(store.clone(), world.clock.clone()),
            failing: Failing::default(),
            merged_step: schedule.merged_step,
            shuffles: schedule.lag == Lag::Random,
            rng: schedule.rng.clone(),
            case,
            world,
            store,
        })
    }

    /// Plays a step until all is quiet. An error says why it cannot happen or does not settle.
    pub fn play(&mut self, step: &Step) -> Result<()> {
        let has_happened = {
            let mut progress = self.store.progress.lock();
            progress.place = (step.index, 0);
            progress.next = self.case.steps.get(step.index + 1).cloned();
            progress.early == Some(step.index)
        };
        if !has_happened {
            self.store.say(step);
            self.world.act(step).map_err(|error| error.context(format!("{step} cannot happen")))?;
        }
        if self.merged_step == Some(step.index + 1) {
            self.store.hurry("before the host hears of the last");
        }
        self.settle()?;
        if let Action::Advance(time) = step.action {
            let until = self.world.clock.now() + time;
            while self.next_timer(until)? {}
            self.world.clock.advance_to(until);
        }
        Ok(())
    }

    /// Moves on to the next timer, if one is due by `until`.
    pub fn next_timer(&mut self, until: Time) -> Result<bool> {
        let Some(due) = self.engine.next_due().filter(|due| *due <= until) else {
            return Ok(false);
        };
        self.world.clock.advance_to(due);
        self.settle().map(|()| true)
    }

    pub fn state(&self) -> State {
        State::of(&self.world.store, &self.failing)
    }

    fn settle(&mut self) -> Result<()> {
        self.work()?;
        for _ in 0..MAX_RETRIES {
            let before = self.store.progress.lock().place;
            self.engine.skip_back_off();
            self.work()?;
            if self.store.progress.lock().place == before {
                break;
            }
        }
        Ok(())
    }

    fn work(&mut self) -> Result<()> {
        for round in 1..=MAX_ROUNDS {
            self.store.catch_up(false, &mut self.rng);
            if round % MAX_STALE_ROUNDS == 0 {
                self.store.catch_up(true, &mut self.rng);
            }
            let mut due_jobs: Vec<_> = std::iter::from_fn(|| self.engine.take()).collect();
            if due_jobs.is_empty() && !self.store.catch_up(true, &mut self.rng) {
                return Ok(());
            }
            if self.shuffles {
                self.rng.shuffle(&mut due_jobs);
            }
            for due_job in due_jobs {
                let result = self.engine.work(due_job);
                if std::mem::take(&mut self.store.progress.lock().crashed) {
                    self.store.relist();
                    self.engine = self.world.start(self.store.clone(), self.world.clock.clone());
                    self.failing = Failing::default();
                    break;
                }
                if let JobResult::Pass { write_loop: Some(write_loop), .. } = &result {
                    // A write that keeps being refused is no churn, so this is never a retry's doing.
                    bail!("nothing settles: {write_loop}");
                }
                self.failing.note(&result);
                self.store.catch_up(false, &mut self.rng);
            }
        }
        ensure!(self.engine.take().is_none(), "nothing settles: the plugin keeps being called");
        Ok(())
    }
}
