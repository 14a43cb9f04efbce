//! Keeps default conditions and derives others with CEL.
//!
//! `config` is what users write, and `rule` is that, checked and compiled. A pass answers the
//! rule's `predicates` about the object as stored, then runs `update` and writes the difference.

use std::collections::BTreeMap;

use serde::Serialize;
use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::prelude::*;

use self::config::Config;
use self::rule::Rule;

mod config;
mod derived;
mod paralus;
mod predicates;
mod rule;
mod scope;
mod target;
mod timer;
mod update;

pub struct ConditionsPlugin {
    /// The first that covers an object is its rule.
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Findings<'a> {
    #[serde(flatten)]
    tree: Report,
    predicates: BTreeMap<&'a str, Value>,
    next_action: Option<&'a str>,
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
        self.rules.iter().fold(manifest, |manifest, rule| rule.ask(manifest))
    }

    fn reconcile(&self, subject: &Object, pass: &mut Pass) -> Result<()> {
        // Only `trimtab call` hands over an object that no rule covers. Nothing is written to it.
        let covering = self.rules.iter().find(|rule| rule.target.covers(subject));
        let reporting = || self.rules.iter().find(|rule| rule.target.reports_on(subject));
        let Some(rule) = covering.or_else(reporting) else {
            let stored = Conditions::read(subject, Dialect::Kubernetes)?;
            let tree = tree(subject, &stored, "no rule covers it".into(), None);
            return pass.report(Findings { tree, predicates: BTreeMap::new(), next_action: None });
        };

        let mut conditions = rule.read(subject)?;
        let mut scope = scope::Scope::new(rule, subject, pass.now());
        let (predicates, next_action) = predicates::answer(rule, &conditions, &mut scope, pass)?;
        if covering.is_some() {
            update::update(rule, subject, &mut conditions, &mut scope, pass)?;
            pass.edit(subject, |edited| conditions.write(edited));
        }
        let message = next_action.map(|action| format!("next action: {action}"));
        let tree = tree(subject, &conditions, message.unwrap_or_default(), Some(rule));
        pass.report(Findings { tree, predicates, next_action })
    }
}

trimtab_sdk::export!(ConditionsPlugin);

/// The object, with a child for each condition. Its state is that of its summary condition.
fn tree(subject: &Object, conditions: &Conditions, message: String, rule: Option<&Rule>) -> Report {
    let dialect = rule.map_or(Dialect::Kubernetes, |rule| rule.dialect);
    let summary = conditions.get(rule.map_or("Ready", |rule| &rule.summary));
    let summary = summary.map(|entry| &entry.condition);
    let state = match summary.and_then(|condition| dialect.holds(&condition.status)) {
        Some(true) => "Ready",
        Some(false) => "NotReady",
        None => "Unknown",
    };
    let message = match summary {
        Some(summary) if message.is_empty() => summary.message.clone(),
        _ => message,
    };
    let mut tree = Report::new(subject.key(), state, message);
    tree.children.extend(conditions.iter().map(|entry| {
        let Condition { type_, status, reason, message } = &entry.condition;
        // A reason that only repeats the type says nothing.
        let reason = if reason == type_ { "" } else { reason };
        let separator = if reason.is_empty() || message.is_empty() { "" } else { ": " };
        Report::new(type_, status, format!("{reason}{separator}{message}"))
    }));
    tree
}
