//! The report of a pass.

use std::collections::BTreeMap;

use serde::Serialize;
use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::prelude::*;

use crate::rule::Rule;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConditionsReport<'a> {
    #[serde(flatten)]
    pub tree: Report,
    pub predicates: BTreeMap<&'a str, Value>,
    pub next_action: Option<&'a str>,
}

/// Returns the object's tree, with a child for each condition. Its state is that of its summary
/// condition.
pub fn tree(
    subject: &Object,
    conditions: &Conditions,
    message: String,
    rule: Option<&Rule>,
) -> Report {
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
