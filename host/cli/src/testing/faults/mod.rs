//! `--faults`: plays a case again and again with things going wrong, and compares where it ends up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use trimtab_core::plugin::Plugin;

use self::driver::Driver;
use self::schedule::Schedule;
use self::state::{Difference, State};
use super::matching::shown;
use super::{Case, Finding, quietly};

mod driver;
mod schedule;
mod state;
mod store;

/// A plugin that polls gets this long to mend what a fault left.
const GRACE: Duration = Duration::from_secs(600);
const MAX_TRACE_LINES: usize = 40;

#[derive(Clone, Copy)]
pub struct Options {
    pub seed: u64,
    /// How many random mixtures follow the single faults.
    pub rounds: usize,
    /// Only the schedule of this number, counted from 1.
    pub only: Option<usize>,
}

pub enum Verdict {
    /// With the number of schedules.
    Survived(usize),
    /// With the number of the schedule, unless it took no fault.
    Failed(Option<usize>, Box<Finding>),
}

/// The states after each step of the runs that have no faults.
struct Baseline<'a> {
    case: &'a Case,
    plugins: &'a [Arc<Plugin>],
    usual: Vec<State>,
    /// It shows which fields hold UIDs and resource versions.
    skewed: Vec<State>,
    /// For each step that can come early, the run in which it came at once. It shows which fields
    /// depend on the plugin's having seen the state between the two steps.
    merged: BTreeMap<usize, Vec<State>>,
}

/// For a case that passes without faults.
pub fn run(case: &Case, plugins: &[Arc<Plugin>], options: Options) -> Result<Verdict> {
    let undisturbed = |schedule: &Schedule| -> Result<_> {
        let (mut driver, mut writes) = (Driver::new(case, plugins, schedule)?, Vec::new());
        let states = case.steps.iter().map(|step| {
            quietly(|| driver.play(step))?;
            writes.push(driver.store.progress.lock().place.1);
            Ok(driver.state())
        });
        let states = states.collect::<Result<Vec<_>>>()?;
        let progress = std::mem::take(&mut *driver.store.progress.lock());
        Ok((states, writes, progress))
    };
    let (usual, writes, progress) = match undisturbed(&Schedule::default()) {
        Ok(run) => run,
        Err(error) => {
            let finding = Finding::new("", format!("once failures are retried, {error:#}"));
            return Ok(Verdict::Failed(None, finding.into()));
        }
    };
    if let Some(finding) = unexpected_orphan(case, plugins, &usual)? {
        return Ok(Verdict::Failed(None, finding.into()));
    }
    let skewed = undisturbed(&Schedule { skewed: true, ..Schedule::default() })?.0;
    let pairs = case.steps.windows(2).filter(|pair| pair.iter().all(|step| step.changes_objects()));
    let merged = pairs.filter_map(|pair| {
        let (states, _, progress) = undisturbed(&Schedule::merging(pair[1].index)).ok()?;
        Some((progress.early?, states))
    });
    let baseline = Baseline { case, plugins, usual, skewed, merged: merged.collect() };

    let early: BTreeSet<_> = baseline.merged.keys().copied().collect();
    let rng = |round| schedule::rng(options.seed, round);
    let schedules = schedule::all(case, &writes, &progress.kinds, &early, rng, options.rounds);
    let mut chosen: Vec<_> = (1..).zip(&schedules).collect();
    chosen.retain(|(number, _)| options.only.is_none_or(|only| only == *number));
    let count = schedules.len();
    ensure!(options.only.is_none() || !chosen.is_empty(), "the case has only {count} schedules");
    Ok(match baseline.first_failure(&chosen) {
        Some((number, finding)) => Verdict::Failed(Some(number), finding.into()),
        None => Verdict::Survived(chosen.len()),
    })
}

/// An orphan is there on purpose if the case gives or expects it.
fn unexpected_orphan(
    case: &Case,
    plugins: &[Arc<Plugin>],
    usual: &[State],
) -> Result<Option<Finding>> {
    let given = Driver::new(case, plugins, &Schedule::default())?;
    let at_start = given.state().orphans;
    let Some(last) = usual.last() else { return Ok(None) };
    Ok(last.orphans.iter().find_map(|(key, owner)| {
        let mut steps =
            case.steps.iter().filter(|step| usual[step.index].orphans.contains_key(key));
        let expected = steps.clone().flat_map(|step| &step.expect).flat_map(|it| &it.objects);
        let mut expected = expected.map(|object| given.world.key_of(&object.clone().into()));
        let step =
            steps.next().filter(|_| !at_start.contains_key(key) && !expected.any(|k| k == *key))?;
        let message = format!("after {step}, {key} is orphaned: its owner, {owner}, is gone");
        let notes =
            vec!["delete or release it, or list it under `objects` if it is meant to stay".into()];
        Some(Finding { notes, ..Finding::new(step.at(""), message) })
    }))
}

impl Baseline<'_> {
    /// The failure of the lowest number, however the threads happen to run.
    fn first_failure(&self, schedules: &[(usize, &Schedule)]) -> Option<(usize, Finding)> {
        schedules.par_iter().find_map_first(|(number, schedule)| {
            Some((*number, quietly(|| self.try_out(schedule))?))
        })
    }

    fn try_out(&self, schedule: &Schedule) -> Option<Finding> {
        let mut driver = Driver::new(self.case, self.plugins, schedule).expect("it ran before");
        for step in &self.case.steps {
            let mut difference = match driver.play(step) {
                Ok(()) => self.difference(&driver, step.index),
                Err(error) => Some(Difference { message: format!("{error:#}"), objects: None }),
            };
            let Some(Difference { message, objects }) = difference.take() else { continue };
            let secrets = driver.world.secrets();
            let mut notes = std::mem::take(&mut driver.store.progress.lock().trace);
            if let Some(excess) = notes.len().checked_sub(MAX_TRACE_LINES).filter(|n| *n > 1) {
                let half = MAX_TRACE_LINES / 2;
                notes.splice(half..half + excess, [format!("  ({excess} more)")]);
            }
            let until = driver.world.clock.now() + GRACE;
            while driver.next_timer(until).unwrap_or(false) {
                // Its clock is now ahead of the case's, so later steps cannot be compared.
                self.difference(&driver, step.index)?;
            }
            let diff = objects.map(|[usual, found]| shown(&usual, &found, &secrets));
            let message = format!("with {schedule}, after {step}, {message}");
            return Some(Finding { diff, notes, ..Finding::new(step.at(""), message) });
        }
        None
    }

    fn difference(&self, driver: &Driver, step: usize) -> Option<Difference> {
        let early = driver.store.progress.lock().early;
        if early == Some(step + 1) {
            return None;
        }
        let merged = early.and_then(|early| self.merged.get(&early));
        let others: Vec<_> =
            merged.into_iter().chain([&self.skewed]).map(|run| &run[step]).collect();
        driver.state().difference(&self.usual[step], &others)
    }
}
