//! How a new version of a plugin would act otherwise than the current one.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use trimtab_contract::ObjectKey;

use super::plan::Change;
use super::{Plan, Preview, THREADS};
use crate::engine::grants::{Approval, Grants};
use crate::engine::{Plugin, read_manifest};
use crate::input;
use crate::loader::Source;
use crate::loader::{Loaded, Stakes};
use crate::parallel::in_parallel;
use crate::runtime::{Guest, Runtime};
use crate::store::Stored;

pub struct Candidate {
    pub current: Arc<Plugin>,
    pub new: Arc<Plugin>,
    /// Why the configuration would refuse it. It is then compared with all that it asks for.
    pub unapproved: Option<String>,
}

pub struct Comparison {
    pub candidate: Candidate,
    /// Of either version.
    pub subjects: usize,
    /// The subjects on which the two differ.
    pub differences: Vec<Difference>,
    pub unlisted: BTreeSet<String>,
}

/// A version that does not take the object as a subject has no plan. Changes that both would make
/// are in neither plan.
pub struct Difference {
    pub subject: ObjectKey,
    pub current: Option<Plan>,
    pub new: Option<Plan>,
}

impl Candidate {
    /// Loads a component with the current version's configuration, limits and approval.
    pub fn load(
        runtime: &Arc<Runtime>,
        current: &Loaded,
        file: &Path,
        stakes: Stakes,
    ) -> Result<Self> {
        let Loaded { plugin, settings, config, .. } = current;
        let name = plugin.name();
        let load = || {
            let wasm = input::read_file(file)?.into();
            let guest = Guest::load(runtime, name, wasm, config, settings.limits)?;
            let manifest = read_manifest(&guest)?;
            ensure!(manifest.name == name, "its manifest names it `{}`", manifest.name);
            // In a built-in's place, it has none of a built-in's default approval.
            let approval = stakes.approval(&Source::Configured(file.into()), settings);
            let unapproved = Grants::new(&manifest, approval).err().map(|why| format!("{why:#}"));
            let approval = if unapproved.is_some() { &Approval::Requested } else { approval };
            let new = Arc::new(Plugin::new(guest, manifest, approval, settings.mode)?);
            Ok(Self { current: plugin.clone(), new, unapproved })
        };
        load().with_context(|| format!("cannot load {} as plugin {name}", file.display()))
    }
}

impl Preview<'_> {
    /// The two passes over a subject run back to back, so that they see nearly the same cluster.
    pub fn compare(&self, candidate: Candidate) -> Comparison {
        let versions = [&candidate.current, &candidate.new].map(|p| (p, self.subjects(p)));
        let keys: BTreeSet<_> = versions.iter().flat_map(|(_, (all, _))| all.keys()).collect();
        let keys = Vec::from_iter(keys);
        let differences = in_parallel(THREADS, &keys, |key| {
            let [current, new] = versions.each_ref().map(|(plugin, (subjects, _))| {
                subjects.get(key).map(|subject| self.plan(plugin, subject))
            });
            Difference::between(ObjectKey::clone(key), current, new)
        });
        let (subjects, differences) = (keys.len(), differences.into_iter().flatten().collect());
        let unlisted = versions.into_iter().flat_map(|(_, (_, unlisted))| unlisted).collect();
        Comparison { candidate, subjects, differences, unlisted }
    }
}

impl Difference {
    fn between(
        subject: ObjectKey,
        mut current: Option<Plan>,
        mut new: Option<Plan>,
    ) -> Option<Self> {
        if let (Some(current), Some(new)) = (&mut current, &mut new) {
            current.changes.retain(|key, ours| {
                let result = |change: &Change| change.after.as_deref().map(Stored::comparable);
                let is_same = |theirs: &Change| result(ours) == result(theirs);
                let both_do_it = new.changes.get(key).is_some_and(is_same);
                if both_do_it {
                    new.changes.remove(key);
                }
                !both_do_it
            });
            if current.changes.is_empty()
                && new.changes.is_empty()
                && current.problems == new.problems
            {
                return None;
            }
            new.secrets.extend(current.secrets.clone());
        }
        Some(Self { subject, current, new })
    }
}
