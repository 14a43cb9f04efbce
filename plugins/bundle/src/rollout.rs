//! Takes a Bundle's applications in order, and lets each go as far as those before it allow.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use trimtab_sdk::{Action, Event, Object, ObjectKey};

use crate::after::Predecessors;
use crate::after_cycles::CycleSearch;
use crate::app_status::Progress;
use crate::blockers::{Awaited, Blockers};
use crate::context::Context;
use crate::install::Installer;
use crate::order::Ranked;
use crate::preset::Presets;
use crate::status::Record;

#[derive(Default)]
pub struct Rollout<'a> {
    pub actions: Vec<Action>,
    /// The old objects that must go at once, each with the apply that takes its place.
    pub superseded: Vec<(ObjectKey, Action)>,
    pub events: Vec<Event>,
    pub progress: BTreeMap<&'a str, Progress>,
    /// The applications with an object whose new version is on its way.
    pub changing: BTreeSet<&'a str>,
    pub held: Vec<Object>,
    /// Whether an apply is left to the next pass.
    pub postponed: bool,
}

impl<'a> Rollout<'a> {
    /// `records` has an entry for each of the applications.
    pub fn plan(
        context: &Context,
        presets: &Presets,
        applications: &'a [Ranked],
        records: &mut [Record],
    ) -> Self {
        let mut rollout = Self::default();
        let mut blockers = Blockers::default();
        let mut predecessors = Predecessors::new(context.bundle, context.cluster);
        let cycles = LazyCell::new(|| CycleSearch::new(context.bundle, presets, context.cluster));
        let mut records: BTreeMap<_, _> =
            records.iter_mut().map(|record| (record.name.clone(), record)).collect();
        for Ranked { application, .. } in applications {
            let name = application.name.as_str();
            let contents = context.catalog.contents.get(name);
            let elsewhere = match contents {
                Some(Ok(_)) => predecessors.awaited_by(application),
                _ => BTreeSet::new(),
            };
            let may_be_in_a_cycle = !elsewhere.is_empty();
            let awaited = blockers.awaited_by(application, elsewhere);
            let progress = match (contents, records.remove(name)) {
                (Some(Err(error)), _) => Progress::Unknown(error.message().to_owned()),
                (Some(Ok(keys)), Some(record)) => {
                    let mut plan = Installer::new(context, application, record)
                        .plan(keys, !awaited.is_empty());
                    let awaited = if plan.upgrading { awaited.clone() } else { Awaited::default() };
                    if plan.upgrading && may_be_in_a_cycle {
                        plan.findings.extend(cycles.find(application));
                    }
                    rollout.actions.append(&mut plan.actions);
                    rollout.superseded.append(&mut plan.superseded);
                    rollout.events.append(&mut plan.events);
                    rollout.held.append(&mut plan.held);
                    rollout.changing.extend(plan.changing.then_some(name));
                    rollout.postponed |= plan.postponed;
                    let (objects, ready, landed) = (keys.len(), plan.ready, plan.landed);
                    Progress::Wanted { objects, ready, landed, awaited, findings: plan.findings }
                }
                _ => Progress::Unwanted { listed: true },
            };
            let is_ready = progress.is_healthy() && !context.catalog.is_behind(name);
            blockers.record(application, is_ready, awaited);
            rollout.progress.insert(name, progress);
        }
        rollout
    }
}
