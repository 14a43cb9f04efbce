//! The rule for kinds that have none of their own: read the conventions that most operators follow.
//!
//! Each part of the status gives a signal, and the worst one decides. So one sign of trouble is
//! enough to withhold `Healthy`, which always needs a signal of its own.

mod conditions;
mod counts;
mod phases;

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{is_blank, summary};
use crate::verdict::State::{self, Degraded, Healthy, Progressing, Suspended};
use crate::verdict::{Health, worst};
use crate::words::split;

/// Booleans in a status, each with what it means when it is false.
const FLAGS: [(&str, State); 3] =
    [("ready", Progressing), ("readyToUse", Progressing), ("healthy", Degraded)];

pub fn suspension(object: &Object) -> Option<Health> {
    let fields = ["suspend", "suspended", "paused", "pause"];
    let field = fields.into_iter().find(|field| object["spec"][field] == true)?;
    Some(Suspended.because(format!("spec.{field} is set")))
}

/// Returns whether a field of a status gives a signal, once it is written.
pub fn tells_health(field: &str) -> bool {
    let lists: [&[&str]; 4] =
        [&["conditions"], &conditions::NESTED_LISTS, &phases::FIELDS, &counts::READY_REPLICAS];
    lists.iter().any(|list| list.contains(&field)) || FLAGS.iter().any(|(flag, _)| *flag == field)
}

pub fn by_status(object: &Object) -> Health {
    let status = &object["status"];
    if is_blank(status) {
        return Health::never_reported();
    }
    let mut signals: Vec<_> = (conditions::signals(object))
        .chain(phases::of_object(object))
        .chain(by_errors(status))
        .chain(by_flags(status))
        .chain(counts::of_replicas(object))
        .collect();
    let mut parts = phases::of_parts(object);
    // A summary knows how many parts the whole can spare.
    if summary(object).is_none() {
        parts.extend(counts::of_parts(status));
    }
    // A healthy part says little about an object that has conditions or a phase of its own.
    let has_own_state =
        ["conditions"].iter().chain(&phases::FIELDS).any(|field| !status[field].is_null());
    signals.extend(parts.into_iter().filter(|part| part.state != Healthy || !has_own_state));
    match worst(signals.into_iter()) {
        Some(health) if health.state == Progressing => {
            phases::paused_part(object).unwrap_or(health)
        }
        Some(health) => health,
        None => phases::last_failure(status)
            .or_else(|| phases::paused_part(object))
            .unwrap_or_else(|| match has_own_state || conditions::are_nested(status) {
                true => Health::undeclared(),
                false => Health::never_reported(),
            }),
    }
}

/// Reads `error`, `failureMessage` and the other spellings of those.
fn by_errors(status: &Value) -> impl Iterator<Item = Health> {
    status.as_object().into_iter().flatten().filter_map(|(field, value)| {
        let words = split(field);
        let (noun, rest) = words.split_first()?;
        let is_error = ["err", "error", "failure"].contains(&noun.as_str())
            && rest
                .iter()
                .all(|word| ["message", "msg", "reason", "text"].contains(&word.as_str()));
        let message = value.as_str().or(value["message"].as_str())?;
        (is_error && !message.is_empty()).then(|| Degraded.because(message))
    })
}

fn by_flags(status: &Value) -> impl Iterator<Item = Health> {
    FLAGS.into_iter().filter_map(|(field, otherwise)| {
        let holds = status[field].as_bool()?;
        Some(if holds { Healthy } else { otherwise }.because(format!("status.{field} is {holds}")))
    })
}
