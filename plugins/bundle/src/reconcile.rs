//! One pass over a Bundle.
//!
//! It has three steps: confirm that what the inventory is about to forget is gone, write the
//! status, and write the objects. So the inventory always covers what exists, and a refused object
//! holds up neither the status nor any other object.

use std::time::Duration;

use trimtab_health::State;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{DELETIONS_AHEAD_METRIC, Measure, conditions};

use crate::app_status::{AppStatus, Progress};
use crate::applied::Applied;
use crate::catalog::Catalog;
use crate::context::Context;
use crate::finding::Fault;
use crate::health::Assessor;
use crate::order::Ranked;
use crate::other_bundles::OtherBundles;
use crate::rollout::Rollout;
use crate::size::Size;
use crate::source::SourceError;
use crate::spec::{DeletionPolicy, Spec};
use crate::status::{Record, Status};
use crate::{Bundles, applied, hooks, inventory, leftovers, orphaning, report, revision};

const SPLIT_IT: &str = "Nothing is applied or pruned. Move some of its objects to another Bundle";

/// How a pass leaves the inventory.
enum Advance {
    Listing,
    Emptied,
    /// The inventory cannot hold what is wanted, so nothing was planned.
    TooLarge(String),
}

pub fn reconcile(plugin: &Bundles, bundle: &Object, pass: &mut Pass) -> Result<()> {
    // A status that is restored from a backup may be that of a Bundle that was being deleted.
    let mut before = Status::of(bundle)?;
    before.orphaning = false;
    let Bundles { presets, rules, .. } = plugin;
    let resolved = Spec::of(bundle).and_then(|spec| Ok((presets.resolve(&spec)?, spec.suspend)));
    let rejection = match resolved {
        Err(cause) => Some(("InvalidSpec", cause)),
        Ok((_, true)) => None,
        Ok((applications, false)) => {
            pass.hold_finalizer();
            match advance(plugin, bundle, &before, &applications, false, pass)? {
                Advance::TooLarge(cause) => Some(("TooLarge", format!("{cause}. {SPLIT_IT}"))),
                Advance::Listing | Advance::Emptied => return Ok(()),
            }
        }
    };
    let (cluster, refusals, mut status) = (pass.cluster(), pass.refusals(), before.clone());
    let (catalog, others) = (&Catalog::default(), &OtherBundles::new(bundle, presets, cluster));
    let (before, health) = (&before, Assessor::new(rules, cluster));
    let (listed, new_spec) = Default::default();
    let context =
        Context { bundle, before, listed, catalog, others, cluster, health, refusals, new_spec };
    let ended_hooks = hooks::wind_up(&context, &mut status.applications);
    match rejection {
        Some((reason, cause)) => reject(bundle, &status, reason, &cause, pass)?,
        None => {
            let message = "spec.suspend is set, so nothing is applied or pruned";
            status.write(bundle, &Condition::new("Ready", None, "Suspended", message), pass)?;
            let applications = status.applications.iter().map(|it| (it, State::Suspended));
            report::set_gauges(bundle, State::Suspended, applications, pass);
            pass.report(Report::new(bundle.reference(), State::Suspended, message))?;
        }
    }
    pass.then();
    ended_hooks.into_iter().for_each(|action| pass.act(action));
    Ok(())
}

pub fn uninstall(plugin: &Bundles, bundle: &Object, pass: &mut Pass) -> Result<()> {
    let mut before = Status::of(bundle)?;
    let is_empty = before.is_empty();
    before.orphaning |= orphaning::is_requested(bundle);
    let spec = match Spec::of(bundle) {
        Ok(spec) => spec,
        Err(_) if is_empty || before.orphaning => Spec::default(),
        // The mistake may be a misspelt `deletionPolicy: Orphan`.
        Err(cause) => return reject(bundle, &before, "InvalidSpec", &cause, pass),
    };
    let mut applications = plugin.presets.resolve(&spec).unwrap_or_else(|_| {
        // Removal needs only the inventory, but an opt-in may have been withdrawn.
        before.applications.iter_mut().for_each(|record| record.allow_delete.clear());
        Vec::new()
    });
    for Ranked { application, .. } in &mut applications {
        (application.enabled, application.suspend) = (false, false);
    }
    let orphan = before.orphaning
        || spec.deletion_policy == DeletionPolicy::Orphan
        || !bundle.is_deleting()
        || (!is_empty && orphaning::is_losing_its_crd(bundle, pass.cluster())?);
    if let Advance::Emptied = advance(plugin, bundle, &before, &applications, orphan, pass)? {
        pass.release_finalizer();
    }
    Ok(())
}

/// Says what is wrong with the Bundle, and touches no object.
fn reject(
    bundle: &Object,
    status: &Status,
    reason: &str,
    cause: &str,
    pass: &mut Pass,
) -> Result<()> {
    if bundle.name().is_empty() {
        return Err(Failure::invalid(cause));
    }
    if conditions::find(bundle, "Ready").is_none_or(|ready| ready["message"] != cause) {
        pass.warn(reason, cause);
    }
    status.write(bundle, &Condition::new("Ready", false, reason, cause), pass)?;
    report::count_pass(bundle, true, pass);
    let applications = status.applications.iter().map(|record| (record, State::Unknown));
    report::set_gauges(bundle, State::Degraded, applications, pass);
    pass.retry(cause);
    pass.report(Report::new(bundle.reference(), State::Degraded, cause))
}

/// Does what can be done now.
fn advance(
    plugin: &Bundles,
    bundle: &Object,
    before: &Status,
    applications: &[Ranked],
    orphan: bool,
    pass: &mut Pass,
) -> Result<Advance> {
    let Bundles { presets, rules, .. } = plugin;
    let (cluster, refusals) = (pass.cluster(), pass.refusals());
    let others = &OtherBundles::new(bundle, presets, cluster);
    let listed = applications.iter().map(|ranked| &ranked.application);
    let mut catalog = match Catalog::render(plugin, bundle, listed.clone(), before, cluster) {
        Ok(catalog) => catalog,
        Err(cause) => return Ok(Advance::TooLarge(cause)),
    };
    catalog.fail_emptied(before);
    let has_leftovers = |record| catalog.leftovers(record).next().is_some();
    if !orphan && before.applications.iter().any(has_leftovers) {
        catalog.read_kept(bundle, listed.clone(), before, cluster);
    }
    let catalog = &catalog;
    let mut records = inventory::build(before, applications, catalog);
    let size = Size::of(bundle, &records);
    if let Err(cause) = size.check(before, &records) {
        return Ok(Advance::TooLarge(cause));
    }
    report::warn_of_strays(&inventory::strays(before, &records, cluster), pass);

    let new_spec = bundle.at("/status/observedGeneration").as_i64() != bundle.generation();
    let health = Assessor::new(rules, cluster);
    let listed = listed.map(|application| (application.name.as_str(), application)).collect();
    let context =
        &Context { bundle, before, listed, catalog, others, cluster, health, refusals, new_spec };
    hooks::inherit(&mut records, before, catalog);
    let rollout = Rollout::plan(context, presets, applications, &mut records);
    let mut removal = leftovers::plan(context, &rollout, &mut records, orphan);
    let Rollout { actions, superseded, mut events, mut progress, postponed, .. } = rollout;
    if removal.deletions_ahead > 0 {
        pass.measure(DELETIONS_AHEAD_METRIC, &[], Measure::Set(removal.deletions_ahead as f64));
    }
    let successors = superseded.into_iter().map(|(_, apply)| apply).collect();
    let actions = [removal.ended_hooks, actions, removal.actions, successors];
    let actions: Vec<_> = actions.into_iter().flatten().collect();
    events.append(&mut removal.events);
    if postponed && !new_spec {
        pass.requeue_after(Duration::ZERO);
    }

    let summarise = |mut record: Record| {
        record.inventory.retain(|target| !removal.forgotten.contains(&target.key()));
        record.removing = removal.removing.contains(&record.name);
        let progress = progress.remove(record.name.as_str());
        let leftovers = removal.findings.remove(&record.name).unwrap_or_default();
        let progress = progress.unwrap_or(Progress::Unwanted { listed: false });
        let mut app = AppStatus::new(record, progress, leftovers);
        revision::note(&mut app.record, before, catalog, new_spec);
        if context.is_suspended(&app.record.name) {
            app.suspend();
        }
        app
    };
    let mut apps: Vec<_> = records.into_iter().map(summarise).collect();
    // An upgrade leaves a status that release 0.1 wrote as it is.
    if !size.has_room_for_versions() || apps.iter().all(|app| applied::is_as_it_was(&app.record)) {
        apps.iter_mut().for_each(|app| app.record.applied = Applied::default());
    }
    let after = Status::new(
        apps.iter().filter(|app| app.listed).map(|app| app.record.clone()).collect(),
        inventory::kept(&before.kept, removal.kept, catalog, cluster),
        before.orphaning,
    );
    let ready = report::readiness(bundle, &after.applications);

    // A back-off would slow the applications that can still move, so it starts when none does.
    let invalid =
        catalog.source_errors().any(|(_, error)| matches!(error, SourceError::Invalid(_)));
    let mut findings = apps.iter().flat_map(|app| &app.findings);
    if actions.is_empty() && (invalid || findings.any(|f| f.fault == Some(Fault::Unreadable))) {
        pass.retry(&ready.message);
    }
    if orphaning::is_requested(bundle) {
        // The garbage collector is about to change the Bundle. The status would then conflict and
        // end the pass, and the next one would not know that the objects are to stay.
        actions.into_iter().chain(removal.confirmations).for_each(|action| pass.act(action));
        after.write(bundle, &ready, pass)?;
    } else {
        removal.confirmations.into_iter().for_each(|action| pass.act(action));
        pass.then();
        after.write(bundle, &ready, pass)?;
        pass.then();
        actions.into_iter().for_each(|action| pass.act(action));
    }
    report::emit_removals(events, pass);
    report::publish(bundle, before, &apps, pass)?;
    Ok(if after.is_empty() { Advance::Emptied } else { Advance::Listing })
}
