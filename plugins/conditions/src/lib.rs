//! Keeps default conditions and derives others with CEL. Start at [`ConditionsPlugin`].
//!
//! `config` is what users write, and `rule` is that, checked and compiled. A pass evaluates the
//! rule's `predicates` on the object as stored, then runs `update` and writes the difference.

use std::collections::BTreeMap;

use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::prelude::*;

use self::config::Config;
use self::report::{ConditionsReport, tree};
use self::rule::Rule;

mod check;
mod config;
mod derived;
mod external;
mod paralus;
mod predicates;
mod presets;
mod report;
mod rule;
mod scope;
mod target;
mod timer;
mod update;

pub struct ConditionsPlugin {
    /// An object follows the first rule that covers it.
    rules: Vec<Rule>,
}

impl Plugin for ConditionsPlugin {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let rules = config.into_rules().enumerate().map(|(index, rule)| {
            let name = rule.name.as_ref().or(rule.kind.as_ref());
            let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
            Rule::new(rule)
                .map_err(|error| Failure::invalid(format!("rules[{index}]{name}: {error}")))
        });
        Ok(Self { rules: rules.collect::<Result<_>>()? })
    }

    fn manifest(&self) -> Manifest {
        let manifest = Manifest::new("conditions", env!("CARGO_PKG_VERSION"));
        self.rules.iter().fold(manifest, |manifest, rule| rule.add_to_manifest(manifest))
    }

    fn reconcile(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        // A direct call may hand over an object that no rule covers. Nothing is written to it.
        let covering = self.rules.iter().find(|rule| rule.target.covers(subject));
        let reporting = || self.rules.iter().find(|rule| rule.target.reports_on(subject));
        let Some(rule) = covering.or_else(reporting) else {
            let stored = Conditions::read(subject, Dialect::Kubernetes)?;
            let near = self.rules.iter().find_map(|rule| rule.target.near_miss(subject));
            let hint = near.map(|kind| format!("; one is for {kind}")).unwrap_or_default();
            let tree = tree(subject, &stored, format!("no rule covers it{hint}"), None);
            return pass.report(ConditionsReport {
                tree,
                predicates: BTreeMap::new(),
                next_action: None,
            });
        };

        let mut conditions = rule.read(subject)?;
        let mut scope = scope::Scope::new(subject, rule.recheck_every.map(|_| pass.now()));
        let (predicates, next_action) = predicates::evaluate(
            &rule.predicates,
            &rule.actions,
            &rule.external,
            &conditions,
            &mut scope,
            pass,
        )?;
        if covering.is_some() {
            update::update(rule, subject, &mut conditions, &mut scope, pass)?;
            pass.edit(subject, |edited| conditions.write(edited));
        }
        let message = next_action.map(|action| format!("next action: {action}"));
        let tree = tree(subject, &conditions, message.unwrap_or_default(), Some(rule));
        pass.report(ConditionsReport { tree, predicates, next_action })
    }
}

trimtab_sdk::export!(ConditionsPlugin);
