//! Plays a case under one schedule.
//!
//! Faults take no time: back-off is skipped and the clock moves only with the case. So a plugin's
//! timers fire when the case says, whatever went wrong before.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use trimtab_contract::Time;

use super::schedule::{Dice, Lag, Schedule};
use super::state::State;
use super::store::FaultyStore;
use crate::cases::format::{Action, Case, Step};
use crate::cases::run::Failing;
use crate::cases::world::World;
use crate::engine::{Engine, Plugin, Worked};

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
    dice: Dice,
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
            dice: schedule.dice.clone(),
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
            self.store.catch_up(false, &mut self.dice);
            if round % MAX_STALE_ROUNDS == 0 {
                self.store.catch_up(true, &mut self.dice);
            }
            let mut tickets: Vec<_> = std::iter::from_fn(|| self.engine.take()).collect();
            if tickets.is_empty() && !self.store.catch_up(true, &mut self.dice) {
                return Ok(());
            }
            if self.shuffles {
                self.dice.shuffle(&mut tickets);
            }
            for ticket in tickets {
                let worked = self.engine.work(ticket);
                if std::mem::take(&mut self.store.progress.lock().crashed) {
                    self.store.relist();
                    self.engine = self.world.start(self.store.clone(), self.world.clock.clone());
                    self.failing = Failing::default();
                    break;
                }
                if let Worked::Pass { churn: Some(churn), .. } = &worked {
                    // A write that keeps being refused is no churn, so this is never a retry's doing.
                    bail!("nothing settles: {churn}");
                }
                self.failing.note(&worked);
                self.store.catch_up(false, &mut self.dice);
            }
        }
        ensure!(self.engine.take().is_none(), "nothing settles: the plugin keeps being called");
        Ok(())
    }
}
