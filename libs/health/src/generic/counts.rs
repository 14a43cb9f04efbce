//! Reads health from counts of what is ready.

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{current_entries, holders, text};
use crate::verdict::Health;
use crate::verdict::State::{Degraded, Healthy, Progressing};
use crate::words::split;

pub const READY_REPLICAS: [&str; 3] = ["readyReplicas", "availableReplicas", "numberReady"];

pub fn of_replicas(object: &Object) -> Option<Health> {
    let number = |field: &str| object["status"][field].as_i64();
    let wanted = (object["spec"]["replicas"].as_i64())
        .or(number("desiredNumberScheduled"))
        .or(number("replicas"))?;
    let ready = READY_REPLICAS.into_iter().find_map(number)?;
    let updated =
        number("updatedReplicas").or(number("updatedNumberScheduled")).unwrap_or(i64::MAX);
    if number("replicas").is_some_and(|all| updated < all) {
        return Some(Progressing.because("some replicas are not updated yet"));
    }
    Some(tally(ready.min(updated), wanted, "replicas", &object["status"]))
}

/// Returns the signals of other counts, such as `readyNodes` beside `nodes`, or `shardsReady: 1/2`,
/// in the status and in the parts that it lists.
pub fn of_parts(status: &Value) -> Vec<Health> {
    let mut signals = Vec::new();
    let parts = current_entries(status).flat_map(|(_, value)| holders(value));
    for holder in std::iter::once(status).chain(parts) {
        signals.extend(current_entries(holder).filter_map(|(field, value)| {
            let noun = counted_by(field)?;
            let (ready, wanted) = match text(value).split_once('/') {
                Some((ready, wanted)) => (ready.parse().ok()?, wanted.parse().ok()?),
                None => (value.as_i64()?, total(holder, &noun)?),
            };
            // Before a controller has counted, both numbers are zero.
            (wanted > 0).then(|| tally(ready, wanted, &noun, holder))
        }));
    }
    signals
}

/// Returns `nodes` for `readyNodes` or `nodesReady`.
fn counted_by(field: &str) -> Option<String> {
    let (ready, noun): (Vec<_>, Vec<_>) =
        split(field).into_iter().partition(|word| word == "ready");
    (!ready.is_empty() && noun.len() == 1).then(|| noun.concat())
}

fn total(holder: &Value, noun: &str) -> Option<i64> {
    ["desired", "expected", "total", ""].into_iter().find_map(|prefix| {
        let name = format!("{prefix}{noun}");
        holder.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name))?.1.as_i64()
    })
}

/// A count of failures may cover the object's whole life, so it only explains a shortfall.
fn tally(ready: i64, wanted: i64, noun: &str, holder: &Value) -> Health {
    let message = format!("{ready}/{wanted} {noun} ready");
    if ready >= wanted {
        return Healthy.because(message);
    }
    let failed = current_entries(holder).find_map(|(field, value)| {
        let count = value.as_i64().filter(|count| *count > 0)?;
        let words = split(field);
        ["failed", noun].iter().all(|word| words.iter().any(|w| w == word)).then_some(count)
    });
    match failed {
        Some(failed) => Degraded.because(format!("{message}, and {failed} failed")),
        None => Progressing.because(message),
    }
}
