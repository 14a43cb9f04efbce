//! How a new version of a plugin would act otherwise than the current one.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use trimtab_contract::ObjectKey;
use trimtab_core::grants::Approval;
use trimtab_core::store::CachedObject;
use trimtab_load::{FileProvider, LoadedPlugin, Loader};

use super::plan::{Plan, PlannedChange};
use super::planner::{Planner, THREADS};

pub struct Candidate {
    pub current: LoadedPlugin,
    pub new: LoadedPlugin,
    /// The reason why the configuration would refuse the new version, which is then compared as if
    /// it had all that it asks for.
    pub unapproved: Option<String>,
}

pub struct Comparison {
    pub candidate: Candidate,
    /// The number of objects that are subjects of either version.
    pub subjects: usize,
    /// The subjects on which the two differ.
    pub differences: Vec<SubjectDifference>,
    pub unlisted: BTreeSet<String>,
}

/// The two versions' plans for one subject, without the changes that both would make. A version
/// that does not take the object as a subject has no plan.
pub struct SubjectDifference {
    pub subject: ObjectKey,
    pub current: Option<Plan>,
    pub new: Option<Plan>,
}

impl Candidate {
    /// Loads a component with the current version's entry in the configuration.
    pub fn load(
        loader: &Loader,
        provider: &FileProvider,
        current: &LoadedPlugin,
        file: &Path,
    ) -> Result<Self> {
        let name = current.plugin.name();
        let load = || {
            let mut configured = provider.replacement(loader, name, file)?;
            let (new, unapproved) = match loader.approve(configured.clone()) {
                Ok(new) => (new, None),
                Err(why) => {
                    configured.spec.grants = Approval::Requested;
                    (loader.approve(configured)?, Some(format!("{why:#}")))
                }
            };
            anyhow::Ok(Self { current: current.clone(), new, unapproved })
        };
        load().with_context(|| format!("cannot load {} as plugin {name}", file.display()))
    }
}

impl Planner<'_> {
    /// The two passes over a subject run back to back, so that they see nearly the same cluster.
    pub fn compare(&self, candidate: Candidate) -> Comparison {
        let versions = [&candidate.current.plugin, &candidate.new.plugin]
            .map(|p| (p, self.subjects(p, false)));
        let keys: BTreeSet<_> = versions.iter().flat_map(|(_, (all, _))| all.keys()).collect();
        let keys = Vec::from_iter(keys);
        let differences = keys.par_iter().map(|key| {
            let [current, new] = versions.each_ref().map(|(plugin, (subjects, _))| {
                subjects.get(key).map(|subject| self.plan(plugin, subject))
            });
            SubjectDifference::between(ObjectKey::clone(key), current, new)
        });
        let differences = THREADS.install(|| differences.flatten().collect());
        let subjects = keys.len();
        let unlisted = versions.into_iter().flat_map(|(_, (_, unlisted))| unlisted).collect();
        Comparison { candidate, subjects, differences, unlisted }
    }
}

impl SubjectDifference {
    fn between(
        subject: ObjectKey,
        mut current: Option<Plan>,
        mut new: Option<Plan>,
    ) -> Option<Self> {
        if let (Some(current), Some(new)) = (&mut current, &mut new) {
            current.changes.retain(|key, ours| {
                let result =
                    |change: &PlannedChange| change.after.as_deref().map(CachedObject::comparable);
                let is_same = |theirs: &PlannedChange| result(ours) == result(theirs);
                let both_do_it = new.changes.get(key).is_some_and(is_same);
                if both_do_it {
                    new.changes.remove(key);
                }
                !both_do_it
            });
            if current.changes.is_empty()
                && new.changes.is_empty()
                && current.requests == new.requests
                && current.problems == new.problems
            {
                return None;
            }
            new.secrets.extend(current.secrets.clone());
        }
        Some(Self { subject, current, new })
    }
}
