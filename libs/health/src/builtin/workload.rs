//! The rules for the kinds that run Pods.

use trimtab_contract::{Object, Time};

use crate::status::{condition, count, is_blank, stale, true_condition};
use crate::verdict::Health;
use crate::verdict::State::{Degraded, Healthy, Progressing, Suspended};

pub fn deployment(object: &Object) -> Health {
    if let Some(health) = suspended_by(object, "paused").or_else(|| awaiting_controller(object)) {
        return health;
    }
    let progress = condition(object, "Progressing");
    if let Some(late) = progress.filter(|progress| progress.reason == "ProgressDeadlineExceeded") {
        return late.means(Degraded);
    }
    let updated = count(object, "updatedReplicas");
    let old = count(object, "replicas").saturating_sub(updated);
    short_of(updated, replicas(object), "updated")
        .or_else(|| still_to_stop(old))
        .unwrap_or_else(|| pod_count(count(object, "availableReplicas"), updated, "available"))
}

pub fn stateful_set(object: &Object) -> Health {
    let (wanted, ready) = (replicas(object), count(object, "readyReplicas"));
    // Pods that are about to go are in every count, where they may stand in for ones that stay.
    let surplus = count(object, "replicas").saturating_sub(wanted);
    let must_last = object["spec"]["minReadySeconds"].as_i64().is_some_and(|seconds| seconds > 0);
    let available = if must_last { count(object, "availableReplicas") } else { ready };
    awaiting_controller(object)
        .or_else(|| short_of(ready, wanted, "ready"))
        .or_else(|| stateful_rollout(object, wanted))
        .or_else(|| still_to_stop(surplus))
        .or_else(|| short_of(available, wanted, "available"))
        .unwrap_or_else(|| pod_count(ready, wanted, "ready"))
}

/// Equal revisions do not mean that a rollout is over. They are also equal from the moment that an
/// unfinished one is rolled back, so the Pods are always counted.
fn stateful_rollout(object: &Object, wanted: i64) -> Option<Health> {
    let status = &object["status"];
    let signs = ["updateRevision", "updatedReplicas", "currentReplicas"];
    if updates_on_delete(object) || signs.iter().all(|field| status[field].is_null()) {
        return None;
    }
    let one_revision = status["updateRevision"] == status["currentRevision"];
    let updated = match status["updatedReplicas"].as_i64() {
        None if one_revision => count(object, "currentReplicas"),
        updated => updated.unwrap_or(0),
    };
    let partition = object.at("/spec/updateStrategy/rollingUpdate/partition").as_i64();
    short_of(updated, wanted.saturating_sub(partition.unwrap_or(0)), "updated").or_else(|| {
        let unfinished = partition.is_none() && !one_revision;
        unfinished.then(|| Progressing.because("waiting for its rolling update to finish"))
    })
}

pub fn daemon_set(object: &Object) -> Health {
    let wanted = count(object, "desiredNumberScheduled");
    let updated = count(object, "updatedNumberScheduled");
    awaiting_controller(object)
        .or_else(|| short_of(updated, wanted, "updated").filter(|_| !updates_on_delete(object)))
        .unwrap_or_else(|| pod_count(count(object, "numberAvailable"), wanted, "available"))
}

pub fn replica_set(object: &Object) -> Health {
    awaiting_controller(object)
        .or_else(|| true_condition(object, "ReplicaFailure").map(|failure| failure.means(Degraded)))
        .unwrap_or_else(|| {
            pod_count(count(object, "availableReplicas"), replicas(object), "available")
        })
}

pub fn job(object: &Object) -> Health {
    [("Failed", Degraded), ("Complete", Healthy), ("Suspended", Suspended)]
        .into_iter()
        .find_map(|(type_, state)| Some(true_condition(object, type_)?.means(state)))
        .or_else(|| suspended_by(object, "suspend"))
        .unwrap_or_else(|| Progressing.because("waiting to complete"))
}

pub fn cron_job(object: &Object) -> Health {
    if let Some(suspended) = suspended_by(object, "suspend") {
        return suspended;
    }
    let time = |pointer| object.text(pointer)?.parse::<Time>().ok();
    let idle = object.items("/status/active").is_empty();
    let runs = time("/status/lastSuccessfulTime").zip(time("/status/lastScheduleTime"));
    if idle && runs.is_some_and(|(succeeded, scheduled)| succeeded < scheduled) {
        return Degraded.because("its last run did not succeed");
    }
    Health::healthy()
}

/// These controllers always write `observedGeneration`, so without it they have not looked yet.
fn awaiting_controller(object: &Object) -> Option<Health> {
    let status = &object["status"];
    if is_blank(status) || (object.generation().is_some() && status["observedGeneration"].is_null())
    {
        return Some(Health::awaiting_status());
    }
    stale(object)
}

fn replicas(object: &Object) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn updates_on_delete(object: &Object) -> bool {
    object["spec"]["updateStrategy"]["type"] == "OnDelete"
}

fn short_of(have: i64, wanted: i64, what: &str) -> Option<Health> {
    (have < wanted).then(|| pod_count(have, wanted, what))
}

fn still_to_stop(old: i64) -> Option<Health> {
    (old > 0).then(|| Progressing.because(format!("{old} old pods still to stop")))
}

fn pod_count(have: i64, wanted: i64, what: &str) -> Health {
    let state = if have < wanted { Progressing } else { Healthy };
    state.because(format!("{have}/{wanted} pods {what}"))
}

fn suspended_by(object: &Object, field: &str) -> Option<Health> {
    (object["spec"][field] == true).then(|| Suspended.because(format!("spec.{field} is set")))
}
