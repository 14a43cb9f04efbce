//! Checks that an outcome makes sense, before anything is looked up for it.

use trimtab_contract::Object;
use trimtab_contract::adoption::{ADOPT_FROM_ANNOTATION, former_owners};
use trimtab_contract::outcome::{Action, IGNORE_FIELDS_ANNOTATION, Measure, Metric, Outcome};
use trimtab_contract::staged::{Staged, StagedAction};

const MAX_EVENTS: usize = 1000;
const MAX_METRICS: usize = 10_000;
const MAX_REQUESTS: usize = 100;
const MAX_LABELS: usize = 8;
const MAX_WORD_BYTES: usize = 128;
const MAX_POINTER_SEGMENTS: usize = 32;

pub fn validate_staged(staged: &[Staged]) -> Result<(), String> {
    let is_request = |it: &&Staged| matches!(it.action, StagedAction::Send(_));
    if staged.iter().filter(is_request).count() > MAX_REQUESTS {
        return Err(format!("it has more than {MAX_REQUESTS} writes to endpoints"));
    }
    staged.iter().try_for_each(|staged| staged.action.check())
}

pub fn validate(outcome: &Outcome) -> Result<(), String> {
    outcome.actions().try_for_each(validate_action)?;
    if outcome.events.len() > MAX_EVENTS || outcome.metrics.len() > MAX_METRICS {
        return Err(format!("it has more than {MAX_EVENTS} events or {MAX_METRICS} metrics"));
    }
    if !outcome.events.iter().all(|event| is_identifier(&event.reason)) {
        return Err("an event's reason must be one word of letters and digits".into());
    }
    outcome.metrics.iter().try_for_each(validate_metric)
}

fn validate_action(action: &Action) -> Result<(), String> {
    let target = action.target();
    if [target.version(), &target.kind, &target.name].iter().any(|part| part.is_empty()) {
        return Err("an action's object needs an apiVersion, a kind and a name".into());
    }
    match action {
        Action::MergePatch { body, .. } if !body.is_object() => {
            Err(format!("the merge patch for {target} is not a JSON object"))
        }
        Action::Create { random_fields, .. } if !random_fields.iter().all(|f| is_fillable(f)) => {
            Err(format!("a random field of {target} is not a JSON pointer outside its metadata"))
        }
        Action::Apply { object, .. } if !has_valid_ignored_fields(object) => Err(format!(
            "the annotation {IGNORE_FIELDS_ANNOTATION} of {target} is not a JSON list of pointers"
        )),
        Action::Apply { object, .. } if former_owners(object).is_err() => Err(format!(
            "the annotation {ADOPT_FROM_ANNOTATION} of {target} is not a JSON list of owners"
        )),
        _ => Ok(()),
    }
}

fn has_valid_ignored_fields(object: &Object) -> bool {
    object.annotation(IGNORE_FIELDS_ANNOTATION).is_none_or(|list| {
        let pointers = serde_json::from_str::<Vec<String>>(list);
        pointers.is_ok_and(|pointers| pointers.iter().all(|pointer| pointer.starts_with('/')))
    })
}

fn is_fillable(pointer: &str) -> bool {
    let segments: Vec<_> = pointer.split('/').collect();
    segments.len() <= MAX_POINTER_SEGMENTS
        && matches!(segments[..], ["", top, ..] if !["apiVersion", "kind", "metadata"].contains(&top))
}

fn validate_metric(Metric { name, labels, value }: &Metric) -> Result<(), String> {
    if !is_identifier(name) || !labels.iter().all(|(key, _)| is_identifier(key)) {
        return Err("a metric's name and label keys must be letters, digits and underscores".into());
    }
    if labels.len() > MAX_LABELS {
        return Err(format!("the metric {name} has more than {MAX_LABELS} labels"));
    }
    match *value {
        Measure::Add(amount) if amount.is_finite() && amount >= 0.0 => Ok(()),
        Measure::Set(level) if level.is_finite() => Ok(()),
        _ => Err(format!("the metric {name} is not a number, or counts down")),
    }
}

fn is_identifier(word: &str) -> bool {
    word.len() <= MAX_WORD_BYTES
        && word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::json::{MAX_DEPTH, depth};

    proptest! {
        #[test]
        fn a_random_field_that_is_accepted_spares_the_identity(
            pointer in "(/|/|kind|metadata|name|data|0|99999999999|~0|~1|é){0,5}(/a){0,140}",
        ) {
            let identity = json!({"apiVersion": "v1", "kind": "K", "metadata": {"name": "a"}});
            let mut object = Object::from(identity.clone());
            object.set("/data", json!([1]));
            let random_fields = vec![pointer.clone()];
            let create = Action::Create { object: object.clone(), ownership: None, random_fields };
            if validate(&Outcome { steps: vec![vec![create]], ..Outcome::default() }).is_ok() {
                object.set(&pointer, "random");
                prop_assert!(["apiVersion", "kind", "metadata"].iter().all(|key| object[*key] == identity[key]));
                prop_assert!(depth(&object) <= MAX_DEPTH);
            }
        }
    }
}
