//! What fields such as `phase` and `state` say.

use serde_json::Value;
use trimtab_contract::Object;

use crate::{Health, State};
use crate::State::{Degraded, Healthy, Progressing};
use crate::status::text;
use crate::words::{meaning, split};

/// Fields that hold a word for the state of whatever they are in.
pub const FIELDS: [&str; 6] = ["phase", "Phase", "state", "status", "health", "currentState"];

/// A kind whose name ends so is meant to finish, and `Running` is not its goal.
const RUNS: [&str; 8] = ["Backup", "Build", "Job", "Migration", "Restore", "Run", "Task", "Workflow"];

/// A field with one of these words in its name is not about the present.
#[rustfmt::skip]
const ANOTHER_TIME: [&str; 12] = [
    "attempts", "desired", "events", "expected", "history", "last", "next", "prev", "previous",
    "recent", "target", "transitions",
];

/// How far below `status` a part may be: `status.replicas[0].state` is at 2.
const PART_DEPTH: usize = 2;

pub fn of_the_whole(object: &Object) -> impl Iterator<Item = Health> {
    let status = &object["status"];
    FIELDS.into_iter().filter_map(move |field| {
        let holder = if status[field].is_object() { &status[field] } else { status };
        let phase = status[field].as_str().or_else(|| word_in(&status[field]))?;
        let is_run = || RUNS.iter().any(|suffix| object.kind().ends_with(suffix));
        let state = match state_named(phase)? {
            Healthy if phase.eq_ignore_ascii_case("running") && is_run() => Progressing,
            state => state,
        };
        Some(state.because(explain(&format!("status.{field}"), phase, holder)))
    })
}

/// Other fields that hold a state, such as `backupStatus` or `members[0].phase`.
pub fn of_the_parts(status: &Value) -> Vec<Health> {
    let mut witnesses = Vec::new();
    for (field, value) in status.as_object().into_iter().flatten() {
        let words = split(field);
        let names_a_state = words.last().is_some_and(|word| FIELDS.contains(&word.as_str()));
        if field == "conditions" || words.iter().any(|word| ANOTHER_TIME.contains(&&**word)) {
            continue;
        }
        match value {
            Value::String(phase) if names_a_state && !FIELDS.contains(&field.as_str()) => {
                witnesses.extend(part(field, phase, status));
            }
            _ => collect(field, value, PART_DEPTH, &mut witnesses),
        }
    }
    witnesses
}

fn collect(field: &str, value: &Value, depth: usize, witnesses: &mut Vec<Health>) {
    let phases = FIELDS.iter().filter_map(|inner| value[inner].as_str());
    witnesses.extend(phases.filter_map(|phase| part(field, phase, value)));
    if depth > 1 {
        let mapped = value.as_object().into_iter().flatten();
        let present = mapped.filter(|(key, _)| !ANOTHER_TIME.iter().any(|w| key.starts_with(w)));
        for inner in value.as_array().into_iter().flatten().chain(present.map(|(_, inner)| inner)) {
            collect(field, inner, depth - 1, witnesses);
        }
    }
}

/// A part that is stopped or unknown is often one that is not in use.
fn part(field: &str, phase: &str, holder: &Value) -> Option<Health> {
    let state = state_named(phase).filter(|state| matches!(state, Healthy | Progressing | Degraded))?;
    Some(state.because(explain(&format!("status.{field}"), phase, holder)))
}

/// As a phase, a warning is trouble. As a condition it often stays for the life of the object.
fn state_named(phase: &str) -> Option<State> {
    let warns = || split(phase).iter().any(|word| word == "warn" || word == "warning");
    meaning(phase).or_else(|| warns().then_some(Degraded))
}

fn word_in(holder: &Value) -> Option<&str> {
    FIELDS.iter().find_map(|field| holder[field].as_str())
}

fn explain(place: &str, phase: &str, holder: &Value) -> String {
    let said = [&holder["message"], &holder["reason"]].map(text);
    match said.into_iter().find(|said| !said.is_empty()) {
        Some(said) => format!("{place} is {phase}: {said}"),
        None => format!("{place} is {phase}"),
    }
}
