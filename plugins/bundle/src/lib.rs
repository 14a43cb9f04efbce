//! Installs a Bundle's applications in waves, and prunes them. Start at `reconcile::reconcile`.
//!
//! A pass keeps nothing but the Bundle's status. It reads the [`spec`], puts the applications in
//! [`order`], [renders](rendering) them into a [`catalog`], and works out what may be
//! [installed](install) or [pruned](prune) now, and which [`hooks`] are due. Whatever has to wait is
//! left to the pass that the awaited change starts.

mod adoption;
mod after;
mod after_cycles;
mod app_status;
mod applied;
mod apply_order;
mod blockers;
mod catalog;
mod context;
mod dependents;
mod digest;
mod emptied;
mod fate;
mod finding;
mod generated;
mod health;
mod hooks;
mod immutable;
mod install;
mod inventory;
mod keep;
mod kinds;
mod leftovers;
mod live;
mod old_crd;
mod order;
mod orphaning;
mod other_bundles;
mod preset;
mod preset_subject;
mod prune;
mod reconcile;
mod removal;
mod removal_order;
mod render;
mod rendered;
mod rendering;
mod replace;
mod report;
mod revision;
mod rollout;
mod size;
mod source;
mod spec;
mod stages;
mod status;
mod sync_state;
mod values;

use trimtab_health::Rules;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ANY, Cluster};

use crate::kinds::BundleKind;
use crate::preset::{Config, Presets};
use crate::rendering::Rendering;
use crate::source::ReadSecrets;

pub struct Bundles {
    presets: Presets,
    rules: Rules,
    kinds: Vec<BundleKind>,
    read_secrets: Option<Grant>,
    crd: Object,
}

impl Plugin for Bundles {
    type Config = Config;

    fn new(mut config: Config) -> Result<Self> {
        let crd = trimtab_yaml::objects(include_str!("crd.yaml")).next();
        let crd =
            crd.and_then(|document| document.ok()).expect("crd.yaml is one object").value.into();
        let kinds = config.kinds().map_err(Failure::invalid)?;
        let read_secrets = config.read_secrets.as_ref().map(ReadSecrets::grant).transpose()?;
        let rules = Rules::compile(std::mem::take(&mut config.health_rules))
            .map_err(|error| Failure::invalid(format!("healthRules{error}")))?;
        let presets = Presets::new(config).map_err(Failure::invalid)?;
        Ok(Self { presets, rules, kinds, read_secrets, crd })
    }

    fn manifest(&self) -> Manifest {
        let verbs = [Verb::Apply, Verb::Adopt, Verb::Delete, Verb::Bind];
        let detach = Grant::any_kind().namespaces([ANY]).verbs([Verb::Patch]);
        let manifest = Manifest::new("bundle", env!("CARGO_PKG_VERSION"));
        let manifest = self.kinds.iter().fold(manifest, |manifest, kind| {
            manifest
                .reconciles(kind.subjects())
                .writes(kind.status())
                .crd(kind.crd(self.crd.clone()))
        });
        let manifest = manifest
            .reads(Grant::any_kind())
            .writes(Grant::any_kind().namespaces([ANY]).verbs(verbs))
            .writes(detach.paths([dependents::FINALIZERS, dependents::OWNERS]))
            .writes(Grant::new("", "Secret").namespaces([ANY]).verbs([Verb::Create]))
            .fetches()
            .refuse_ungranted();
        let manifest = self.read_secrets.clone().into_iter().fold(manifest, Manifest::reads);
        self.presets.subjects().fold(manifest, |manifest, (_, preset_subject)| {
            match manifest.reconciles.contains(&preset_subject.subjects()) {
                true => manifest,
                false => manifest.reconciles(preset_subject.subjects()),
            }
        })
    }

    fn reconcile(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        match BundleKind::of(subject).is_some() {
            true => reconcile::reconcile(self, subject, pass),
            false => preset_subject::reconcile(self.presets.subjects(), subject, pass),
        }
    }

    fn finalize(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        match BundleKind::of(subject).is_some() {
            true => reconcile::uninstall(self, subject, pass),
            false => preset_subject::finalize(self.presets.subjects(), subject, pass),
        }
    }

    fn compute(&self, input: &str, cluster: Cluster) -> String {
        Rendering::compute(self, input, cluster)
    }
}

trimtab_sdk::export!(Bundles);
