//! `--faults`: plays a case again and again with things going wrong, and compares where it ends up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use trimtab_contract::ObjectKey;
use trimtab_core::plugin::Plugin;
use trimtab_core::secrets::Masked;

use self::runner::ScheduleRunner;
use self::schedule::{Activity, FaultSchedule};
use self::state::{ClusterState, Divergence};
use super::finding::CaseFinding;
use super::format::Case;
use super::run::quietly;

mod plan;
mod runner;
mod schedule;
mod state;
mod timeline;
mod watches;

/// A plugin that polls gets this long to repair what a fault left.
const GRACE: Duration = Duration::from_secs(600);
const MAX_TRACE_LINES: usize = 40;

#[derive(Clone, Copy)]
pub struct FaultOptions {
    pub seed: u64,
    /// How many random mixtures follow the single faults.
    pub rounds: usize,
    /// If it is set, only the schedule of this number is played. Numbers start at 1.
    pub only: Option<usize>,
}

pub enum FaultResult {
    Survived {
        schedules: usize,
    },
    Failed {
        /// The number of the schedule, or `None` if the case failed before any fault.
        schedule: Option<usize>,
        finding: Box<CaseFinding>,
    },
}

/// The states after each step of the runs that have no faults.
struct Baseline<'a> {
    case: &'a Case,
    plugins: &'a [Arc<Plugin>],
    usual: Vec<ClusterState>,
    /// The run with other UIDs and resource versions, which shows the fields that hold them.
    shifted: Vec<ClusterState>,
    /// The run in which a step came at once, for each step that can come early. It shows which
    /// fields depend on the plugin's having seen the state between the two steps.
    merged: BTreeMap<usize, Vec<ClusterState>>,
}

/// A run of a whole case in which no write fails.
struct FaultlessRun {
    /// The state after each step.
    states: Vec<ClusterState>,
    activity: Activity,
    early_step: Option<usize>,
}

impl FaultlessRun {
    fn play(case: &Case, plugins: &[Arc<Plugin>], schedule: &FaultSchedule) -> Result<Self> {
        let mut runner = ScheduleRunner::new(case, plugins, schedule)?;
        let mut states = Vec::new();
        let mut writes = Vec::new();
        let mut changed_kinds = Vec::new();
        for step in &case.steps {
            quietly(|| runner.play(step))?;
            writes.push(runner.timeline.writes_in_step());
            changed_kinds.push(std::mem::take(&mut runner.watches.changed_kinds));
            states.push(runner.state());
        }
        let (deletions, reads) =
            (runner.timeline.deletions(), runner.cluster.services.0.lock().reads);
        Ok(Self {
            states,
            activity: Activity { writes, changed_kinds, deletions, reads },
            early_step: runner.timeline.early_step(),
        })
    }
}

/// Plays a case under every schedule. The case must already pass without faults.
pub fn run(case: &Case, plugins: &[Arc<Plugin>], options: FaultOptions) -> Result<FaultResult> {
    let play = |schedule| FaultlessRun::play(case, plugins, &schedule);
    let FaultlessRun { states: usual, activity, .. } = match play(FaultSchedule::default()) {
        Ok(run) => run,
        Err(error) => {
            let finding = CaseFinding::new("", format!("once failures are retried, {error:#}"));
            return Ok(FaultResult::Failed { schedule: None, finding: finding.into() });
        }
    };
    if let Some(finding) = unexpected_orphan(case, plugins, &usual)? {
        return Ok(FaultResult::Failed { schedule: None, finding: finding.into() });
    }
    let shifted = play(FaultSchedule { shifts_uids: true, ..FaultSchedule::default() })?.states;
    let pairs = case.steps.windows(2).filter(|pair| pair.iter().all(|step| step.changes_objects()));
    let merged = pairs.filter_map(|pair| {
        let run = play(FaultSchedule::merging(pair[1].index)).ok()?;
        Some((run.early_step?, run.states))
    });
    let baseline = Baseline { case, plugins, usual, shifted, merged: merged.collect() };

    let early: BTreeSet<_> = baseline.merged.keys().copied().collect();
    let schedules = schedule::all(&activity, &early, options.seed, options.rounds);
    let mut chosen: Vec<_> = (1..).zip(&schedules).collect();
    chosen.retain(|(number, _)| options.only.is_none_or(|only| only == *number));
    let count = schedules.len();
    ensure!(options.only.is_none() || !chosen.is_empty(), "the case has only {count} schedules");
    Ok(match baseline.first_failure(&chosen) {
        Some((number, finding)) => {
            FaultResult::Failed { schedule: Some(number), finding: finding.into() }
        }
        None => FaultResult::Survived { schedules: chosen.len() },
    })
}

/// An orphan is there on purpose if the case gives or expects it.
fn unexpected_orphan(
    case: &Case,
    plugins: &[Arc<Plugin>],
    usual: &[ClusterState],
) -> Result<Option<CaseFinding>> {
    let given = ScheduleRunner::new(case, plugins, &FaultSchedule::default())?;
    let at_start = given.state().orphans;
    let Some(last) = usual.last() else { return Ok(None) };
    Ok(last.orphans.iter().find_map(|(key, owner)| {
        let mut steps =
            case.steps.iter().filter(|step| usual[step.index].orphans.contains_key(key));
        let expected = steps.clone().flat_map(|step| &step.expect).flat_map(|it| &it.objects);
        let mut expected = expected.map(|object| given.cluster.key_of(&object.clone().into()));
        let step =
            steps.next().filter(|_| !at_start.contains_key(key) && !expected.any(|k| k == *key))?;
        let message = format!("after {step}, {key} is orphaned: its owner, {owner}, is gone");
        let notes = vec![Masked::host_words(
            "delete or release it, or list it under `objects` if it is meant to stay",
        )];
        Some(CaseFinding { notes, ..CaseFinding::new(step.at(""), message) })
    }))
}

impl Baseline<'_> {
    /// Returns the failure with the lowest number, however the threads happen to run.
    fn first_failure(&self, schedules: &[(usize, &FaultSchedule)]) -> Option<(usize, CaseFinding)> {
        schedules.par_iter().find_map_first(|(number, schedule)| {
            Some((*number, quietly(|| self.try_schedule(schedule))?))
        })
    }

    fn try_schedule(&self, schedule: &FaultSchedule) -> Option<CaseFinding> {
        let mut runner =
            ScheduleRunner::new(self.case, self.plugins, schedule).expect("it ran before");
        for step in &self.case.steps {
            let played = runner.play(step);
            let (state, early) = (runner.state(), runner.timeline.early_step());
            let lost = self.wrongly_deleted(&state, early, step.index);
            let divergence = match played {
                Ok(()) if let Some(key) = lost => {
                    let message = format!("{key} was deleted, and without faults it stays");
                    Some(Divergence { message: Masked::host_words(message), objects: None })
                }
                Ok(()) => self.divergence(&state, early, step.index),
                Err(error) => Some(Divergence {
                    message: Masked::host_words(format!("{error:#}")),
                    objects: None,
                }),
            };
            let Some(Divergence { message, objects }) = divergence else { continue };
            let secrets = runner.cluster.secrets();
            let mut trace = runner.timeline.take_trace();
            if let Some(excess) = trace.len().checked_sub(MAX_TRACE_LINES).filter(|n| *n > 1) {
                let half = MAX_TRACE_LINES / 2;
                trace.splice(half..half + excess, [format!("  ({excess} more)")]);
            }
            let until = runner.cluster.clock.now() + GRACE;
            // No timer can undo a deletion.
            while lost.is_none() && runner.next_timer(until).unwrap_or(false) {
                // The run's clock is now ahead of the case's, so later steps cannot be compared.
                self.divergence(&runner.state(), runner.timeline.early_step(), step.index)?;
            }
            let diff =
                objects.map(|[usual, found]| secrets.mask_mismatch(usual.into(), found.into()));
            let notes = trace.iter().map(Masked::host_words).collect();
            let message = message.map(|it| format!("with {schedule}, after {step}, {it}"));
            return Some(CaseFinding { diff, notes, ..CaseFinding::quoting(step.at(""), message) });
        }
        None
    }

    /// Returns an object that went in this step, though the runs without faults keep it.
    ///
    /// A step that comes early is judged together with the one before it. A deletion that either
    /// calls for passes, since it may have been on its way when the other landed.
    fn wrongly_deleted<'a>(
        &self,
        state: &'a ClusterState,
        early: Option<usize>,
        step: usize,
    ) -> Option<&'a ObjectKey> {
        let steps = match early {
            Some(early) if (early - 1..=early).contains(&step) => early - 1..=early,
            _ => step..=step,
        };
        let merged = early.and_then(|early| self.merged.get(&early));
        let runs = merged.into_iter().chain([&self.usual, &self.shifted]);
        let faultless = runs.flat_map(|run| &run[steps.clone()]);
        state.deleted.iter().find(|key| faultless.clone().all(|state| state.kept.contains(key)))
    }

    fn divergence(
        &self,
        state: &ClusterState,
        early: Option<usize>,
        step: usize,
    ) -> Option<Divergence> {
        if early == Some(step + 1) {
            return None;
        }
        let merged = early.and_then(|early| self.merged.get(&early));
        let others: Vec<_> =
            merged.into_iter().chain([&self.shifted]).map(|run| &run[step]).collect();
        state.divergence_from(&self.usual[step], &others)
    }
}
