//! Reads health from lists of conditions.

use std::collections::BTreeSet;

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{Condition, SUMMARIES, conditions_in, text, unobserved};
use crate::verdict::State::{Degraded, Healthy, Progressing, Suspended};
use crate::verdict::{Health, State, worst};
use crate::words::{awaits_consent, is_failure, is_plain_negation, meaning, predicate, split};

/// Conditions that the whole object needs, but that do not say that it works.
const PREREQUISITES: [&str; 5] = ["Accepted", "Programmed", "Reconciled", "ResolvedRefs", "Synced"];

/// Conditions that are waited for even when the summary is true. `Progressing` is not among them,
/// because it stays true for good on a Deployment and on the kinds that copy it.
#[rustfmt::skip]
const CHANGES: [&str; 9] = [
    "Creating", "Deleting", "Disrupting", "Draining", "Reconciling", "Restarting", "Terminating",
    "Updating", "Upgrading",
];

/// Fields of a status that hold one list of conditions for each parent or port.
pub const NESTED_LISTS: [&str; 3] = ["parents", "ancestors", "listeners"];

pub fn are_nested(status: &Value) -> bool {
    NESTED_LISTS.iter().any(|field| status[field].is_array())
}

/// Returns one signal for each list of conditions.
pub fn signals(object: &Object) -> impl Iterator<Item = Health> {
    let status = &object["status"];
    let nested = NESTED_LISTS.iter().filter_map(|field| status[field].as_array()).flatten();
    let nested = nested.filter(|holder| holder["conditions"].is_array());
    // A controller may leave behind its entry for a parent that the spec no longer names.
    let is_stale =
        |holder: &Value| conditions_in(&holder["conditions"]).any(|c| c.is_stale(object));
    let caught_up = nested.clone().filter(|holder| !is_stale(holder));
    let caught_up: BTreeSet<_> = caught_up.filter_map(|h| h["controllerName"].as_str()).collect();
    let nested = nested
        .filter(move |h| !(is_stale(h) && caught_up.contains(text(&h["controllerName"]))))
        .map(|holder| by_list(object, &holder["conditions"]).unwrap_or_else(Health::undeclared));
    by_list(object, &status["conditions"]).into_iter().chain(nested)
}

fn by_list(object: &Object, list: &Value) -> Option<Health> {
    let all = latest(list);
    let named = |type_: &str| all.iter().find(|c| c.type_.eq_ignore_ascii_case(type_));
    let summary = SUMMARIES.into_iter().find_map(named);
    // Operators often restamp only the conditions that change, so one fresh condition will do.
    let mut stamped = all.iter().filter(|c| c.observed_generation().is_some()).peekable();
    let all_stale = stamped.peek().is_some() && stamped.all(|c| c.is_stale(object));
    if all_stale || summary.is_some_and(|summary| summary.is_stale(object)) {
        return Some(unobserved());
    }
    // Crossplane's runtime, which writes this reason in any group, always goes on to write `Ready`.
    let ready_follows = named("Synced").is_some_and(|synced| synced.reason == "ReconcileSuccess");
    let awaited = (summary.is_none() && ready_follows).then(Health::undeclared);
    let under_way =
        |c: &Condition| c.is_true() && meaning(&predicate(c.type_)) == Some(Progressing);
    let context =
        Context { ready: summary.is_some_and(Condition::is_true), busy: all.iter().any(under_way) };
    let signal = |condition: &Condition| Some(condition.means(context.state_of(condition)?));
    worst(summary.into_iter().chain(&all).filter_map(signal).chain(awaited))
}

/// Some operators append to the list and never rewrite it. The last entry of a type stands.
fn latest(list: &Value) -> Vec<Condition<'_>> {
    let (mut all, mut seen) = (conditions_in(list).collect::<Vec<_>>(), BTreeSet::new());
    all.reverse();
    all.retain(|condition| seen.insert(condition.type_));
    all.reverse();
    all
}

/// `BackupsPaused` is about a part, while `Paused` and `ReconciliationPaused` are about the whole.
fn pauses_a_part(type_: &str) -> bool {
    let words = split(type_.rsplit('/').next().unwrap_or(type_));
    words.len() > 1 && meaning(&words[0]) != Some(Suspended) && !words[0].starts_with("reconcil")
}

fn is_held(condition: &Condition) -> bool {
    [condition.type_, condition.reason, condition.message].into_iter().any(awaits_consent)
}

struct Context {
    /// The summary holds.
    ready: bool,
    /// Some condition tells of work under way.
    busy: bool,
}

impl Context {
    fn state_of(&self, condition: &Condition) -> Option<State> {
        let is_among =
            |types: &[&str]| types.iter().any(|t| t.eq_ignore_ascii_case(condition.type_));
        let decisive = is_among(&SUMMARIES) || is_among(&PREREQUISITES);
        let reason = meaning(condition.reason).filter(|_| !is_plain_negation(condition.reason));
        let predicate = predicate(condition.type_);
        // A true summary outranks any other sign of trouble but an outright failure.
        let outranked = |words: &str| {
            self.ready && !decisive && condition.type_ != "Progressing" && !is_failure(words)
        };
        match (meaning(&predicate), condition.holds) {
            (Some(Degraded), Some(true)) if outranked(&predicate) => None,
            (Some(Suspended), Some(true)) if self.ready && pauses_a_part(condition.type_) => None,
            (Some(state @ (Degraded | Suspended)), Some(true)) => Some(state),
            (Some(Degraded | Suspended), _) => None,
            // What runs may be the reconciliation, as in operators that are built on Ansible.
            _ if !self.ready && condition.is_true() && condition.type_ == "Running" => {
                Some(if condition.reason.starts_with("Success") { Healthy } else { Progressing })
            }
            (Some(Healthy), Some(true)) => Some(Healthy),
            (Some(Progressing), Some(true)) if !self.ready && is_held(condition) => Some(Suspended),
            (Some(Progressing), Some(true)) => {
                let changing = CHANGES.iter().any(|change| condition.type_.ends_with(change));
                ((changing || !self.ready) && reason != Some(Healthy)).then_some(Progressing)
            }
            (_, Some(true)) => None,
            (_, Some(false)) if reason == Some(Degraded) && !outranked(condition.reason) => {
                Some(Degraded)
            }
            (_, None) if decisive && is_failure(condition.reason) => Some(Degraded),
            // When the summary is true, another false condition is as likely to be a feature that
            // is off.
            (Some(Healthy), _) if self.ready && !decisive => None,
            (Some(Healthy), None) => Some(Progressing),
            (Some(Healthy), Some(false)) => {
                let in_message =
                    meaning(condition.message).filter(|_| !is_plain_negation(condition.message));
                Some(match (reason, in_message) {
                    (Some(Suspended), _) => Suspended,
                    _ if condition.message.to_ascii_lowercase().starts_with("error") => Degraded,
                    (Some(Progressing), _) | (_, Some(Progressing)) => Progressing,
                    _ if self.busy => Progressing,
                    _ if decisive || in_message == Some(Degraded) => Degraded,
                    _ => Progressing,
                })
            }
            _ => None,
        }
    }
}
