//! Reads health from fields such as `phase` and `state`.

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::text;
use crate::verdict::State::{Degraded, Healthy, Missing, Progressing};
use crate::verdict::{Health, State};
use crate::words::{meaning, split};

/// Fields that hold a word for the state of whatever they are in.
pub const FIELDS: [&str; 6] = ["phase", "Phase", "state", "status", "health", "currentState"];

/// A kind whose name ends in one of these is meant to finish, so `Running` is not its goal.
const RUNS: [&str; 8] =
    ["Backup", "Build", "Job", "Migration", "Restore", "Run", "Task", "Workflow"];

/// A field with one of these words in its name is not about the present.
#[rustfmt::skip]
const NOT_CURRENT: [&str; 12] = [
    "attempts", "desired", "events", "expected", "history", "last", "next", "prev", "previous",
    "recent", "target", "transitions",
];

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
                if split(field).last().is_some_and(|word| FIELDS.contains(&word.as_str())) {
                    parts.push((field, phase.as_str(), status));
                }
            }
            _ => {
                let items = value.as_array().into_iter().flatten();
                let inner = items.chain(current_entries(value).map(|(_, inner)| inner));
                for holder in std::iter::once(value).chain(inner) {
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

fn current_entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    entries.filter(|(key, _)| !split(key).iter().any(|word| NOT_CURRENT.contains(&word.as_str())))
}

fn state_named(phase: &str, kind: &str) -> Option<State> {
    match split(phase).join(" ").as_str() {
        "running" if RUNS.iter().any(|suffix| kind.ends_with(suffix)) => Some(Progressing),
        "unavailable" => Some(Degraded),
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
