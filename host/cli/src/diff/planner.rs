//! Plans one pass over each of a plugin's subjects, as a dry run.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trimtab_contract::{ObjectKey, Time};
use trimtab_core::engine::{EngineOptions, Pass, PassInput, Subject};
use trimtab_core::plugin::Plugin;
use trimtab_core::store::StoreReader;

use super::plan::{ManagedFieldsLookup, Plan, SchemaLookup};

/// A pass mostly waits for its first reads, so this pool has more threads than there are cores.
pub(super) static THREADS: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(8).build().expect("threads can start"));

pub struct Planner<'a> {
    pub store: Arc<dyn StoreReader>,
    pub managed_fields: ManagedFieldsLookup<'a>,
    pub schemas: SchemaLookup<'a>,
    /// If it is set, only subjects in this namespace are planned.
    pub namespace: Option<String>,
    pub now: Time,
}

/// One plugin's next pass over each of its subjects.
pub struct Plans {
    pub plugin: Arc<Plugin>,
    pub by_subject: Vec<(ObjectKey, Plan)>,
    /// The errors of listing, because of which some subjects may be missing.
    pub unlisted: Vec<String>,
    /// The subjects that get no pass, since they have the pause annotation.
    pub paused: Vec<ObjectKey>,
}

impl Planner<'_> {
    pub fn plans(&self, plugin: &Arc<Plugin>) -> Plans {
        let (subjects, unlisted) = self.subjects(plugin, true);
        let (paused, subjects): (Vec<_>, Vec<_>) =
            subjects.into_values().partition(|subject| subject.object.is_paused());
        let paused = paused.into_iter().map(|subject| subject.key).collect();
        let plans =
            subjects.par_iter().map(|subject| (subject.key.clone(), self.plan(plugin, subject)));
        let by_subject = THREADS.install(|| plans.collect());
        Plans { plugin: plugin.clone(), by_subject, unlisted, paused }
    }

    pub(super) fn subjects(
        &self,
        plugin: &Plugin,
        includes_paused: bool,
    ) -> (BTreeMap<ObjectKey, Subject>, Vec<String>) {
        let options = EngineOptions {
            namespace: self.namespace.clone(),
            includes_paused,
            ..EngineOptions::default()
        };
        let mut subjects = BTreeMap::new();
        let mut unlisted = Vec::new();
        for kind in plugin.subject_kinds() {
            match plugin.list_subjects(&*self.store, &kind, &options) {
                Ok(found) => subjects.extend(found.into_iter().map(|s| (s.key.clone(), s))),
                Err(error) => unlisted.push(format!("cannot list {kind}: {error}")),
            }
        }
        (subjects, unlisted)
    }

    pub(super) fn plan(&self, plugin: &Arc<Plugin>, subject: &Subject) -> Plan {
        let leaving = plugin.is_leaving(&subject.key.group_kind(), &subject.object);
        let input =
            PassInput { subject: subject.clone(), leaving, now: self.now, refusals: Vec::new() };
        let pass = Pass::dry_run(self.store.clone(), plugin.clone(), input);
        Plan::of(&pass, self.managed_fields, self.schemas)
    }
}
