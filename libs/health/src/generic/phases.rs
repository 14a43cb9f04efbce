//! Reads health from fields such as `phase` and `state`.

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{current_entries, holders, text};
use crate::verdict::State::{Degraded, Healthy, Missing, Progressing, Suspended};
use crate::verdict::{Health, State};
use crate::words::{awaits_consent, is_failure, meaning, split};

/// Fields that hold a word for the state of whatever they are in.
pub const FIELDS: [&str; 6] = ["phase", "Phase", "state", "status", "health", "currentState"];

/// A kind whose name ends in one of these is meant to finish, so `Running` is not its goal.
const RUNS: [&str; 8] =
    ["Backup", "Build", "Job", "Migration", "Restore", "Run", "Task", "Workflow"];

pub fn of_object(object: &Object) -> impl Iterator<Item = Health> {
    let status = &object["status"];
    FIELDS.into_iter().filter_map(move |field| {
        let holder = if status[field].is_object() { &status[field] } else { status };
        let phase = status[field].as_str().or_else(|| words_in(&status[field]).next())?;
        Some(explain(state_named(phase, object.kind())?, field, phase, holder))
    })
}

/// Returns the signals of other fields that hold a state, such as `backupStatus` or
/// `members[0].phase`.
pub fn of_parts(object: &Object) -> Vec<Health> {
    let status = &object["status"];
    let mut parts = Vec::new();
    for (field, value) in current_entries(status).filter(|(field, _)| *field != "conditions") {
        match value {
            Value::String(_) if FIELDS.contains(&field) => {}
            Value::String(phase) => {
                if holds_state(field) {
                    parts.push((field, phase.as_str(), status));
                }
            }
            _ => {
                for holder in holders(value) {
                    parts.extend(words_in(holder).map(|phase| (field, phase, holder)));
                }
            }
        }
    }
    let signals = parts.into_iter().filter_map(|(field, phase, holder)| {
        // A part that is stopped, absent or unknown is often one that is not in use.
        let state = state_named(phase, object.kind())?;
        matches!(state, Healthy | Progressing | Degraded)
            .then(|| explain(state, field, phase, holder))
    });
    signals.collect()
}

/// Returns `Suspended` if a part is paused, as a rollout is at one of its steps.
pub fn paused_part(object: &Object) -> Option<Health> {
    let status = &object["status"];
    let parts = current_entries(status).map(|(_, part)| part);
    std::iter::once(status).chain(parts).find_map(|holder| {
        current_entries(holder).find_map(|(field, value)| {
            let phase = value.as_str().filter(|_| holds_state(field))?;
            // A part that is stopped may only be one that has not started.
            let paused =
                split(phase).last().is_some_and(|word| word == "paused" || word == "suspended");
            (paused && meaning(phase) == Some(Suspended))
                .then(|| explain(Suspended, field, phase, holder))
        })
    })
}

/// Returns `Degraded` if the last thing that the controller tried has failed.
pub fn last_failure(status: &Value) -> Option<Health> {
    status.as_object()?.iter().filter(|(field, _)| field.starts_with("last")).find_map(
        |(field, value)| {
            let (phase, holder) = match value.as_str() {
                Some(phase) => (holds_state(field).then_some(phase)?, status),
                None => (words_in(value).next()?, value),
            };
            is_failure(phase).then(|| explain(Degraded, field, phase, holder))
        },
    )
}

fn holds_state(field: &str) -> bool {
    split(field).last().is_some_and(|word| FIELDS.contains(&word.as_str()))
}

fn state_named(phase: &str, kind: &str) -> Option<State> {
    match split(phase).join(" ").as_str() {
        "running" if RUNS.iter().any(|suffix| kind.ends_with(suffix)) => Some(Progressing),
        "unavailable" => Some(Degraded),
        "enabled" => Some(Healthy),
        "disabled" => Some(Suspended),
        _ if awaits_consent(phase) => Some(Suspended),
        "not found" => Some(Missing),
        // As a phase, a warning is trouble. As a condition it may stay for the life of the object.
        words => meaning(phase).or_else(|| words.contains("warn").then_some(Degraded)),
    }
}

fn words_in(holder: &Value) -> impl Iterator<Item = &str> {
    FIELDS.iter().filter_map(|field| holder[field].as_str())
}

fn explain(state: State, field: &str, phase: &str, holder: &Value) -> Health {
    let message = [&holder["message"], &holder["reason"]].map(text);
    state.because(match message.into_iter().find(|message| !message.is_empty()) {
        Some(message) => format!("status.{field} is {phase}: {message}"),
        None => format!("status.{field} is {phase}"),
    })
}
