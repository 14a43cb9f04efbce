//! One pass over a Bundle.
//!
//! It has three steps: confirm that what the inventory is about to forget is gone, write the
//! status, and write the objects. So the inventory always covers what exists, and a refused object
//! holds up neither the status nor any other object.

use std::collections::BTreeMap;

use trimtab_health::State;
use trimtab_sdk::conditions;
use trimtab_sdk::prelude::*;

use crate::app_status::{AppStatus, Progress};
use crate::catalog::Catalog;
use crate::finding::{Fault, Finding};
use crate::install::Installer;
use crate::order::{Blockers, Ranked};
use crate::preset::Presets;
use crate::prune::{Leftover, Pruner, Removal};
use crate::report;
use crate::source::SourceError;
use crate::spec::{DeletionPolicy, Spec};
use crate::status::{self, OtherBundles, Record};

pub fn reconcile(presets: &Presets, bundle: &Object, pass: &mut Pass) -> Result<()> {
    let before = status::records(bundle)?;
    let resolved = Spec::of(bundle).and_then(|spec| Ok((presets.resolve(&spec)?, spec.suspend)));
    match resolved {
        Err(cause) => reject(bundle, &before, &cause, pass),
        Ok((_, true)) => {
            let message = "spec.suspend is set, so nothing is applied or pruned";
            status::write(
                bundle,
                &before,
                &Condition::new("Ready", None, "Suspended", message),
                pass,
            )?;
            pass.report(Report::new(bundle.reference(), State::Suspended, message))
        }
        Ok((applications, false)) => {
            pass.hold_finalizer();
            advance(bundle, &before, &applications, false, pass).map(|_| ())
        }
    }
}

pub fn uninstall(presets: &Presets, bundle: &Object, pass: &mut Pass) -> Result<()> {
    let before = status::records(bundle)?;
    let spec = match Spec::of(bundle) {
        Ok(spec) => spec,
        Err(_) if before.iter().all(|record| record.inventory.is_empty()) => Spec::default(),
        // The mistake may be a misspelt `deletionPolicy: Orphan`.
        Err(cause) => return reject(bundle, &before, &cause, pass),
    };
    let (mut applications, before) = match presets.resolve(&spec) {
        Ok(applications) => (applications, before),
        // Removal needs only the inventory, but an opt-in may have been withdrawn.
        Err(_) => {
            let protect = |record| Record { allow_delete: [].into(), ..record };
            (Vec::new(), before.into_iter().map(protect).collect())
        }
    };
    applications.iter_mut().for_each(|ranked| ranked.application.enabled = false);
    let orphan = spec.deletion_policy == DeletionPolicy::Orphan || !bundle.is_deleting();
    if advance(bundle, &before, &applications, orphan, pass)? {
        pass.release_finalizer();
    }
    Ok(())
}

/// Says what is wrong with the spec, and touches no object.
fn reject(bundle: &Object, records: &[Record], cause: &str, pass: &mut Pass) -> Result<()> {
    if bundle.name().is_empty() {
        return Err(Failure::invalid(cause));
    }
    if conditions::find(bundle, "Ready").is_none_or(|ready| ready["message"] != cause) {
        pass.warn("InvalidSpec", cause);
    }
    status::write(bundle, records, &Condition::new("Ready", false, "InvalidSpec", cause), pass)?;
    report::count_pass(bundle, true, pass);
    pass.retry(cause);
    pass.report(Report::new(bundle.reference(), State::Degraded, cause))
}

/// Does what can be done now. Returns whether the inventory is then empty.
fn advance(
    bundle: &Object,
    before: &[Record],
    applications: &[Ranked],
    orphan: bool,
    pass: &mut Pass,
) -> Result<bool> {
    let (cluster, refusals) = (pass.cluster(), pass.refusals());
    let others = &OtherBundles::new(bundle, cluster);
    let listed = applications.iter().map(|ranked| &ranked.application);
    let catalog = Catalog::render(bundle, listed, cluster);
    let records = build_inventory(before, applications, &catalog);

    // An apply that was refused under an earlier spec says nothing about this one.
    let same_spec = bundle.at("/status/observedGeneration").as_i64() == bundle.generation();
    let of_applies = if same_spec { refusals } else { &[] };
    let installer = Installer { others, catalog: &catalog, cluster, refusals: of_applies };
    let (mut actions, mut progress) = install(&installer, applications);
    let pruner =
        Pruner { others, cluster, refusals, wanted: catalog.objects.keys().collect(), orphan };
    let mut removal = prune(&pruner, &catalog, &records, &progress);
    actions.append(&mut removal.actions);

    let gone = removal.gone();
    let summarise = |mut record: Record| {
        record.inventory.retain(|target| !gone.contains(&target.key()));
        let progress = progress.remove(record.name.as_str());
        let leftovers = removal.findings.remove(&record.name).unwrap_or_default();
        AppStatus::new(record, progress.unwrap_or(Progress::Unwanted { listed: false }), leftovers)
    };
    let apps: Vec<_> = records.into_iter().map(summarise).collect();
    let after: Vec<_> =
        apps.iter().filter(|app| app.listed).map(|app| app.record.clone()).collect();
    let ready = report::readiness(bundle, &after);

    // A back-off would slow the applications that can still move, so it starts when none does.
    let invalid =
        catalog.source_errors().any(|(_, error)| matches!(error, SourceError::Invalid(_)));
    let mut findings = apps.iter().flat_map(|app| &app.findings);
    if actions.is_empty() && (invalid || findings.any(|f| f.fault == Some(Fault::Unreadable))) {
        pass.retry(&ready.message);
    }
    removal.confirmations.into_iter().for_each(|action| pass.act(action));
    pass.then();
    status::write(bundle, &after, &ready, pass)?;
    pass.then();
    actions.into_iter().for_each(|action| pass.act(action));
    report::publish(bundle, before, &apps, pass)?;
    Ok(after.iter().all(|record| record.inventory.is_empty()))
}

/// Returns a record for each application of the spec or the status, in the order of installation.
/// Each object, old or wanted, is listed once: under the application that wants it, if any does.
fn build_inventory(before: &[Record], applications: &[Ranked], catalog: &Catalog) -> Vec<Record> {
    let mut records = BTreeMap::new();
    let mut objects = BTreeMap::new();
    for record in before {
        records.insert(&record.name, Record { inventory: Vec::new(), ..record.clone() });
        for target in &record.inventory {
            let owner = catalog.owner_of(&target.key()).map_or(&record.name, |owner| &owner.name);
            objects.insert(target.key(), (owner, target.clone()));
        }
    }
    for Ranked { application, depth } in applications {
        let name = &application.name;
        let installed = before.iter().any(|old| old.name == *name && !old.inventory.is_empty());
        let record = records.entry(name).or_default();
        record.name.clone_from(name);
        record.allow_delete.clone_from(&application.allow_delete);
        // An application is removed at the rank at which it was installed.
        if application.enabled || !installed {
            (record.wave, record.depth) = (application.wave, *depth);
        }
    }
    for (key, wanted) in catalog.objects.iter().filter(|(_, wanted)| wanted.rendered.served) {
        objects.insert(key.clone(), (&wanted.owner.name, wanted.rendered.object.reference()));
    }
    for (owner, target) in objects.into_values() {
        records.entry(owner).or_default().inventory.push(target);
    }
    let mut records: Vec<_> = records.into_values().collect();
    records.sort_by_key(Record::rank);
    records
}

fn install<'a>(
    installer: &Installer,
    applications: &'a [Ranked],
) -> (Vec<Action>, BTreeMap<&'a str, Progress>) {
    let (mut actions, mut all) = (Vec::new(), BTreeMap::new());
    let mut blockers = Blockers::default();
    for Ranked { application, .. } in applications {
        let progress = match installer.catalog.contents.get(application.name.as_str()) {
            None => Progress::Unwanted { listed: true },
            Some(Err(error)) => Progress::Unknown(error.message().to_owned()),
            Some(Ok(keys)) => {
                let awaited = blockers.awaited_by(application);
                let mut plan = installer.plan(application, keys, !awaited.is_empty());
                actions.append(&mut plan.actions);
                let (objects, landed, findings) = (keys.len(), plan.landed, plan.findings);
                Progress::Wanted { objects, landed, awaited, findings }
            }
        };
        let ready = matches!(&progress, Progress::Wanted { findings, .. } if findings.is_empty());
        blockers.record(application, ready);
        all.insert(application.name.as_str(), progress);
    }
    (actions, all)
}

fn prune(
    pruner: &Pruner,
    catalog: &Catalog,
    records: &[Record],
    progress: &BTreeMap<&str, Progress>,
) -> Removal {
    let mut leftovers = Vec::new();
    for record in records {
        let replaced = match progress.get(record.name.as_str()) {
            Some(Progress::Unknown(_)) => continue,
            Some(Progress::Wanted { landed, .. }) => *landed,
            Some(Progress::Unwanted { .. }) | None => true,
        };
        let unwanted = record.inventory.iter().filter(|at| catalog.owner_of(&at.key()).is_none());
        leftovers.extend(unwanted.map(|target| Leftover { target, record, replaced }));
    }
    // Any object may have moved to the application whose sources cannot be read.
    let Some((unknown, _)) = catalog.source_errors().next() else { return pruner.plan(&leftovers) };
    let mut removal = Removal::default();
    for leftover in &leftovers {
        let message = format!("is kept until the sources of `{unknown}` can be read");
        removal.note(leftover, Finding::new(&leftover.target.key(), State::Progressing, message));
    }
    removal
}
