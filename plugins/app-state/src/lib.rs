//! Rolls the health of components up into their Application, and keeps the state of Rancher's
//! MultiClusterApps. Start at `application::reconcile`, or at `multi_cluster::reconcile` for the
//! latter. `kappnav` adds kAppNav's status annotations.

mod application;
mod config;
mod definitions;
mod kappnav;
mod manifest;
mod multi_cluster;
mod report;

pub use config::Config;
use trimtab_health::Rules;
use trimtab_sdk::prelude::*;

use crate::definitions::Definitions;
use crate::report::health_report;

pub struct AppState {
    config: Config,
    rules: Rules,
}

impl Plugin for AppState {
    type Config = Config;

    fn new(mut config: Config) -> Result<Self> {
        config.validate()?;
        let rules = Rules::compile(std::mem::take(&mut config.health_rules))
            .map_err(|error| Failure::invalid(format!("healthRules{error}")))?;
        Ok(Self { config, rules })
    }

    fn manifest(&self) -> Manifest {
        manifest::for_config(&self.config)
    }

    fn reconcile(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        if !subject.is_deleting() {
            if subject.is(application::GROUP, application::KIND) {
                return application::reconcile(&self.config, &self.rules, subject, pass);
            }
            if self.config.multi_cluster_apps
                && subject.is(multi_cluster::GROUP, multi_cluster::KIND)
            {
                return multi_cluster::reconcile(subject, pass);
            }
        }
        let mut definitions = Definitions::new(pass.cluster());
        let health = self.rules.assess_with(subject, || definitions.of(subject))?;
        if kappnav::asks_for_status(subject)
            && let Some(kappnav) = kappnav::Kappnav::load(&self.config, pass)?
        {
            pass.edit(subject, |subject| kappnav.annotate_component(subject, &health));
        }
        pass.report(health_report(subject, &health))
    }

    /// This plugin takes no finalizer, so one in its name can only be a leftover.
    fn finalize(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        pass.release_finalizer();
        pass.report(health_report(subject, &self.rules.assess(subject)))
    }
}

trimtab_sdk::export!(AppState);
