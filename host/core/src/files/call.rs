//! One call whose outcome is checked and shown, and not applied.

use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::kinds::Kind;
use trimtab_contract::outcome::{Finalizer, Next, Outcome};
use trimtab_contract::staged::Staged;
use trimtab_contract::{Object, Time, split_api_version};

use crate::engine::{Pass, PassInput, Subject};
use crate::plugin::Plugin;
use crate::store::{CachedObject, StoreReader};

/// Calls a plugin for an object of any kind, whether or not the store holds it.
pub fn call(
    store: Arc<dyn StoreReader>,
    plugin: &Arc<Plugin>,
    kind: &Arc<Kind>,
    object: Object,
    now: Time,
) -> Pass {
    let version = split_api_version(object.api_version()).1.to_owned();
    let subject = Subject::new(kind, &version, Arc::new(CachedObject::new(object)));
    let leaving = plugin.is_leaving(&kind.id, &subject.object);
    Pass::dry_run(store, plugin.clone(), PassInput { subject, leaving, now, refusals: Vec::new() })
}

/// Returns what `trimtab call` prints for a pass.
pub fn call_json(pass: &Pass) -> Value {
    let failed = |failure| json!({"failure": failure});
    let mut line =
        pass.failure.as_ref().map_or_else(|| outcome_json(&pass.outcome(), &pass.staged), failed);
    line["subject"] = json!(pass.input.subject.reference);
    line
}

/// Returns an outcome as JSON. Recordings hold this form, so a key that is added must be left out
/// while it has its default.
pub fn outcome_json(outcome: &Outcome, staged: &[Staged]) -> Value {
    let mut line = json!({
        "steps": outcome.steps,
        "events": outcome.events,
        "requeueAfterMs": null,
        "report": outcome.report,
    });
    match &outcome.next {
        Next::OnChange => {}
        Next::After(delay) => line["requeueAfterMs"] = json!(delay.as_millis() as u64),
        Next::Retry(why) => line["retry"] = json!(why),
    }
    if outcome.finalizer != Finalizer::Keep {
        line["finalizer"] = json!(outcome.finalizer);
    }
    if !staged.is_empty() {
        line["staged"] = json!(staged);
    }
    if !outcome.metrics.is_empty() {
        line["metrics"] = json!(outcome.metrics);
    }
    line
}
