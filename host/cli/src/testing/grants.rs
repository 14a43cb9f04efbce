//! Plays a case again with the grants that the configuration gives, as a controller would run it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_core::grants::Approval;
use trimtab_core::observer::{CallObserver, CallRecord, CallSummary};
use trimtab_core::plugin::Plugin;
use trimtab_load::LoadedPlugin;

use super::format::Case;
use super::run::{quietly, run};
use crate::problems::{Problem, ProblemReason};

/// Returns where a case that has passed goes beyond its plugins' `grants`.
pub fn beyond_grants(case: &Case, loaded: &[LoadedPlugin]) -> Result<Vec<Problem>> {
    if case.call.is_some() || loaded.iter().all(|it| it.spec.grants == Approval::Requested) {
        return Ok(Vec::new());
    }
    // What is denied even with every grant is the manifest's limit, and not the configuration's.
    let always = denials(case, loaded, |_| &Approval::Requested)?;
    let with_grants = denials(case, loaded, |plugin| &plugin.spec.grants)?;
    let problems = with_grants.difference(&always).map(|why| {
        let mut problem = Problem::new(
            ProblemReason::NotGranted,
            format!("with the configuration's `grants`, {why}"),
        );
        problem.origin = Some(case.file.origin("plugin"));
        problem
    });
    Ok(problems.collect())
}

/// Plays the case, and returns what was denied, or else why it failed.
fn denials(
    case: &Case,
    loaded: &[LoadedPlugin],
    approval: impl Fn(&LoadedPlugin) -> &Approval,
) -> Result<BTreeSet<String>> {
    let observer = Arc::new(Denials::default());
    let mut plugins = Vec::new();
    for one in loaded {
        match Plugin::new(one.guest.clone(), one.plugin.manifest.clone(), approval(one)) {
            Ok(plugin) => {
                let fetcher = one.plugin.fetcher.clone();
                plugins.push(Arc::new(Plugin {
                    observer: Some(observer.clone()),
                    fetcher,
                    ..plugin
                }))
            }
            Err(why) => {
                return Ok([format!("plugin {} would not start: {why:#}", one.spec.name)].into());
            }
        }
    }
    let findings = quietly(|| run(case, &plugins, &mut Vec::new(), &mut Vec::new()))?;
    let mut denials = std::mem::take(&mut *observer.0.lock());
    denials.extend(findings.first().map(|finding| finding.message.to_string()));
    Ok(denials)
}

/// A plugin may go on after a denial, so the case's result alone does not show one.
#[derive(Default)]
struct Denials(Mutex<BTreeSet<String>>);

impl CallObserver for Denials {
    fn wants(&self, _: &CallSummary) -> bool {
        true
    }

    fn observe(&self, CallRecord { summary, reads, secrets, .. }: CallRecord) {
        let errors = reads.into_iter().filter_map(|(_, answer)| answer.err());
        let denied = errors.filter(|error| matches!(error, ReadError::Denied(_)));
        let reasons: Vec<_> = denied.map(|error| secrets.mask(error.to_string())).collect();
        let reasons = if reasons.is_empty() { summary.problems } else { reasons };
        self.0.lock().extend(reasons.iter().map(|why| format!("{}: {why}", summary.object)));
    }
}
