//! The rule for kinds that have none of their own: read the conventions that most operators follow.
//!
//! Each part of the status gives a signal, and the worst one decides. So one sign of trouble is
//! enough to withhold `Healthy`, which always needs a signal of its own.

mod conditions;
mod phases;

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{is_blank, stale};
use crate::verdict::State::{Degraded, Healthy, Progressing, Suspended};
use crate::verdict::{Health, worst};

pub fn assess(object: &Object) -> Health {
    suspension(object).or_else(|| stale(object)).unwrap_or_else(|| by_status(object))
}

pub fn suspension(object: &Object) -> Option<Health> {
    let fields = ["suspend", "suspended", "paused", "pause"];
    let field = fields.into_iter().find(|field| object["spec"][field] == true)?;
    Some(Suspended.because(format!("spec.{field} is set")))
}

pub fn by_status(object: &Object) -> Health {
    let status = &object["status"];
    if is_blank(status) {
        return Health::never_reported();
    }
    let mut signals: Vec<_> = (conditions::signals(object))
        .chain(phases::of_object(object))
        .chain(by_flags(status))
        .chain(by_replicas(object))
        .collect();
    // A healthy part says little about an object that has conditions or a phase of its own.
    let has_own_state =
        ["conditions"].iter().chain(&phases::FIELDS).any(|field| !status[field].is_null());
    let parts = phases::of_parts(object).into_iter();
    signals.extend(parts.filter(|part| part.state != Healthy || !has_own_state));
    worst(signals.into_iter()).unwrap_or_else(|| {
        match has_own_state || conditions::are_nested(status) {
            true => Health::undeclared(),
            false => Health::never_reported(),
        }
    })
}

fn by_flags(status: &Value) -> impl Iterator<Item = Health> {
    let errors = ["error", "errMsg", "errorMessage", "failureMessage"].into_iter();
    let errors = errors.filter_map(|field| {
        let message = status[field].as_str().or(status[field]["message"].as_str())?;
        (!message.is_empty()).then(|| Degraded.because(message))
    });
    let flags = [("ready", Progressing), ("readyToUse", Progressing), ("healthy", Degraded)];
    errors.chain(flags.into_iter().filter_map(|(field, otherwise)| {
        let holds = status[field].as_bool()?;
        Some(if holds { Healthy } else { otherwise }.because(format!("status.{field} is {holds}")))
    }))
}

fn by_replicas(object: &Object) -> Option<Health> {
    let number = |field: &str| object["status"][field].as_i64();
    let wanted = (object["spec"]["replicas"].as_i64())
        .or(number("desiredNumberScheduled"))
        .or(number("replicas"))?;
    let ready = ["readyReplicas", "availableReplicas", "numberReady"].into_iter().find_map(number);
    let (ready, updated) = (ready?, number("updatedReplicas").unwrap_or(i64::MAX));
    if number("replicas").is_some_and(|all| updated < all) {
        return Some(Progressing.because("some replicas are not updated yet"));
    }
    let have = ready.min(updated);
    let state = if have < wanted { Progressing } else { Healthy };
    Some(state.because(format!("{have}/{wanted} replicas ready")))
}
