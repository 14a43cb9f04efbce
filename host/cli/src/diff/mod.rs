//! What plugins would write in their next pass over every subject. Nothing is sent.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{Object, ObjectKey, ObjectRef, Time};
use trimtab_core::engine::{EngineOptions, Pass, PassInput, Subject};
use trimtab_core::plugin::Plugin;
use trimtab_core::store::StoreReader;

mod apply;
mod asks;
mod candidate;
mod plan;
mod report;

pub use candidate::{Candidate, Comparison};
pub use plan::Plan;
pub use report::{DiffSummary, write_comparison, write_plans};

/// A pass mostly waits for its first reads, so there are more of these than cores.
static THREADS: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(8).build().expect("threads can start"));

/// An object's `metadata.managedFields`, which stores do not keep with it, in an object.
pub type ManagedFields<'a> = &'a (dyn Fn(&ObjectRef) -> Result<Object, ReadError> + Sync);

pub struct Preview<'a> {
    pub store: Arc<dyn StoreReader>,
    pub managed_fields: ManagedFields<'a>,
    /// Only subjects in this namespace.
    pub namespace: Option<String>,
    pub now: Time,
}

/// One plugin's next pass over each of its subjects.
pub struct Plans {
    pub plugin: Arc<Plugin>,
    pub by_subject: Vec<(ObjectKey, Plan)>,
    /// Why some subjects may be missing.
    pub unlisted: Vec<String>,
}

impl Preview<'_> {
    pub fn plans(&self, plugin: &Arc<Plugin>) -> Plans {
        let (subjects, unlisted) = self.subjects(plugin);
        let subjects: Vec<_> = subjects.into_values().collect();
        let plans =
            subjects.par_iter().map(|subject| (subject.key.clone(), self.plan(plugin, subject)));
        let by_subject = THREADS.install(|| plans.collect());
        Plans { plugin: plugin.clone(), by_subject, unlisted }
    }

    fn subjects(&self, plugin: &Plugin) -> (BTreeMap<ObjectKey, Subject>, Vec<String>) {
        let options =
            EngineOptions { namespace: self.namespace.clone(), ..EngineOptions::default() };
        let (mut subjects, mut unlisted) = (BTreeMap::new(), Vec::new());
        for kind in plugin.subject_kinds() {
            match plugin.list_subjects(&*self.store, &kind, &options) {
                Ok(found) => subjects.extend(found.into_iter().map(|s| (s.key.clone(), s))),
                Err(error) => unlisted.push(format!("cannot list {kind}: {error}")),
            }
        }
        (subjects, unlisted)
    }

    fn plan(&self, plugin: &Arc<Plugin>, subject: &Subject) -> Plan {
        let leaving = plugin.is_leaving(&subject.key.group_kind(), &subject.object);
        let input =
            PassInput { subject: subject.clone(), leaving, now: self.now, refusals: Vec::new() };
        Plan::of(&Pass::dry_run(self.store.clone(), plugin.clone(), input), self.managed_fields)
    }
}
