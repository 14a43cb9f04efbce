//! A rule, checked and compiled at start-up.

use std::collections::BTreeSet;
use std::time::Duration;

use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::patch;
use trimtab_sdk::prelude::*;

use crate::check::{Checked, Checker, within};
use crate::config::{ConditionConfig, RuleConfig};
use crate::derived::Derived;
use crate::external::ExternalCondition;
use crate::predicates::{NextAction, Predicate};
use crate::target::Target;

pub struct Rule {
    pub target: Target,
    pub dialect: Dialect,
    path: Option<String>,
    pub recheck_every: Option<Duration>,
    pub summary: String,
    pub external: Vec<ExternalCondition>,
    /// The derived conditions, in the order of evaluation.
    pub derived: Vec<Derived>,
    pub predicates: Vec<(String, Predicate)>,
    pub actions: Vec<NextAction>,
}

impl Rule {
    pub fn new(config: RuleConfig) -> Checked<Self> {
        let target = Target::new(&config)?;
        let dialect = config.dialect.unwrap_or_default();
        let checker = Checker { dialect, has_clock: config.recheck_every.is_some() };
        within("path", config.path.as_deref().map_or(Ok(()), check_path))?;
        let in_status = config.path.as_ref().is_none_or(|path| patch::is_within(path, "/status"));
        if config.observed_generation && !(dialect == Dialect::Kubernetes && in_status) {
            return Err("observedGeneration: only for Kubernetes conditions under /status".into());
        }
        within("summary", config.summary.as_ref().map_or(Ok(()), |t| dialect.check_type(t)))?;

        let (external, derived) = conditions(config.conditions, checker)?;
        let predicates = config.predicates.into_iter().map(|(name, predicate)| {
            let predicate = Predicate::new(predicate, &external, checker);
            within(format!("predicate {name}"), predicate).map(|predicate| (name, predicate))
        });
        let predicates: Vec<_> = predicates.collect::<Checked<_>>()?;
        let actions = config.actions.into_iter().flatten().map(|action| {
            within(format!("action {}", action.name), NextAction::new(action, &predicates, checker))
        });
        let actions = actions.collect::<Checked<_>>()?;
        Ok(Self {
            target,
            dialect,
            path: config.path,
            recheck_every: config.recheck_every.map(|interval| interval.0),
            summary: config.summary.unwrap_or_else(|| "Ready".into()),
            predicates,
            actions,
            external,
            derived,
        })
    }

    pub fn add_to_manifest(&self, manifest: Manifest) -> Manifest {
        let paths = match &self.path {
            _ if self.external.is_empty() && self.derived.is_empty() => Vec::new(),
            Some(path) => vec![path.clone()],
            None => self.dialect.paths().iter().map(|&path| path.to_owned()).collect(),
        };
        self.target.add_to_manifest(manifest, paths)
    }

    pub fn read(&self, object: &Object) -> Result<Conditions> {
        Ok(match &self.path {
            Some(path) => Conditions::read_at(object, self.dialect, path)?,
            None => Conditions::read(object, self.dialect)?,
        })
    }
}

fn check_path(path: &str) -> Checked<()> {
    if !path.starts_with('/') || patch::segments(path).any(|key| key.is_empty() || key == "*") {
        return Err(format!("`{path}` is not a JSON pointer such as /status/conditions"));
    }
    match ["/metadata", "/apiVersion", "/kind"].iter().find(|root| patch::is_within(path, root)) {
        Some(root) => Err(format!("conditions cannot be kept in {root}")),
        None => Ok(()),
    }
}

fn conditions(
    configs: Vec<ConditionConfig>,
    checker: Checker,
) -> Checked<(Vec<ExternalCondition>, Vec<Derived>)> {
    let derived_types = configs.iter().filter(|config| config.is_derived());
    let mut not_yet_derived: BTreeSet<_> = derived_types.map(|c| c.type_.clone()).collect();
    let mut seen = BTreeSet::new();
    let (mut external, mut derived) = (Vec::new(), Vec::new());
    for config in configs {
        let type_ = config.type_.clone();
        let place = format!("condition {type_}");
        within(&place, checker.dialect.check_type(&type_))?;
        if !seen.insert(type_.clone()) {
            return Err(format!("{place}: listed twice"));
        }
        if config.is_derived() {
            derived.push(within(place, Derived::new(config, &not_yet_derived, checker))?);
            not_yet_derived.remove(&type_);
        } else {
            external.push(within(place, ExternalCondition::new(config, checker))?);
        }
    }
    Ok((external, derived))
}
