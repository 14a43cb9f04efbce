//! The rules for Kubernetes' own kinds.

mod pod;
mod workload;

use serde_json::Value;
use trimtab_contract::{Object, kinds};

use crate::status::{condition, conditions_in, count, is_blank, stale, text, true_condition};
use crate::verdict::State::{Degraded, Healthy, Progressing};
use crate::verdict::{Health, State};

/// Returns `None` for a custom kind.
pub fn assess(object: &Object) -> Option<Health> {
    Some(match (object.group(), object.kind()) {
        ("", "ConfigMap" | "Secret") => Health::healthy(),
        ("apps" | "extensions", "Deployment") => workload::deployment(object),
        ("apps", "StatefulSet") => workload::stateful_set(object),
        ("apps" | "extensions", "DaemonSet") => workload::daemon_set(object),
        ("apps" | "extensions", "ReplicaSet") | ("", "ReplicationController") => {
            workload::replica_set(object)
        }
        ("batch", "Job") => workload::job(object),
        ("batch", "CronJob") => workload::cron_job(object),
        ("", "Pod") => pod::assess(object),
        ("", "Service") if object["spec"]["type"] == "LoadBalancer" => load_balancer(object),
        ("networking.k8s.io" | "extensions", "Ingress") => load_balancer(object),
        ("", "PersistentVolumeClaim") => claim(object),
        ("", "PersistentVolume") => volume(object),
        ("", "Node") => by_condition(object, "Ready", Degraded),
        ("apiregistration.k8s.io", "APIService") => by_condition(object, "Available", Progressing),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        // A server gives these kinds a status at once. In a file they have none, and hold nothing
        // up.
        ("autoscaling", "HorizontalPodAutoscaler") | ("policy", "PodDisruptionBudget")
            if is_blank(&object["status"]) =>
        {
            Health::never_reported()
        }
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler(object),
        ("policy", "PodDisruptionBudget") => disruption_budget(object),
        ("certificates.k8s.io", "CertificateSigningRequest") => signing_request(object),
        // Any other built-in kind works as soon as it exists.
        (group, kind) if kinds::is_built_in(group, kind) => Health::healthy(),
        _ => return None,
    })
}

fn by_condition(object: &Object, type_: &str, otherwise: State) -> Health {
    condition(object, type_).map_or_else(Health::awaiting_status, |condition| {
        condition.means(if condition.is_true() { Healthy } else { otherwise })
    })
}

fn load_balancer(object: &Object) -> Health {
    if object.items("/status/loadBalancer/ingress").is_empty() {
        return Progressing.because("waiting for a load balancer");
    }
    Health::healthy()
}

fn claim(object: &Object) -> Health {
    match text(&object["status"]["phase"]) {
        "Bound" => Healthy.because("bound"),
        "Lost" => Degraded.because("its volume is lost"),
        "Pending" | "" => Progressing.because("waiting for a volume"),
        other => State::Unknown.because(format!("phase is {other}")),
    }
}

fn volume(object: &Object) -> Health {
    match text(&object["status"]["phase"]) {
        "Failed" => Degraded.because(object.text("/status/message").unwrap_or("phase is Failed")),
        _ => Health::healthy(),
    }
}

fn definition(object: &Object) -> Health {
    let established = condition(object, "Established");
    let refused = condition(object, "NamesAccepted").filter(|names| names.is_false());
    match refused.or_else(|| true_condition(object, "NonStructuralSchema")) {
        Some(fault) => fault.means(Degraded),
        None if established.is_some_and(|c| c.is_false() && c.reason != "Installing") => {
            by_condition(object, "Established", Degraded)
        }
        None => by_condition(object, "Established", Progressing),
    }
}

fn autoscaler(object: &Object) -> Health {
    // `autoscaling/v1` has no field for conditions, so the server keeps them in an annotation.
    let annotated = object.annotation("autoscaling.alpha.kubernetes.io/conditions");
    let annotated: Option<Value> = annotated.and_then(|list| serde_json::from_str(list).ok());
    let all = || conditions_in(annotated.as_ref().unwrap_or(&object["status"]["conditions"]));
    let failed = all().find(|condition| {
        condition.reason.starts_with("Failed") || condition.reason == "InvalidSelector"
    });
    let able = all().find(|condition| {
        matches!(condition.type_, "AbleToScale" | "ScalingLimited") && condition.is_true()
    });
    match (failed, able) {
        (Some(failed), _) => failed.means(Degraded),
        (None, Some(able)) => able.means(Healthy),
        (None, None) => Progressing.because("waiting to scale"),
    }
}

/// A budget that is short of Pods does its job, which is to refuse evictions. Its Pods have their
/// own workload to answer for them, and that may be waiting for the budget.
fn disruption_budget(object: &Object) -> Health {
    if let Some(stale) = stale(object) {
        return stale;
    }
    let allowed = condition(object, "DisruptionAllowed");
    if let Some(failed) = allowed.filter(|allowed| allowed.reason == "SyncFailed") {
        return failed.means(Degraded);
    }
    let (healthy, wanted) = (count(object, "currentHealthy"), count(object, "desiredHealthy"));
    Healthy.because(format!("{healthy} healthy pods, {wanted} needed"))
}

fn signing_request(object: &Object) -> Health {
    match true_condition(object, "Denied").or_else(|| true_condition(object, "Failed")) {
        Some(refusal) => refusal.means(Degraded),
        None if object["status"]["certificate"].is_string() => Healthy.because("issued"),
        None => Progressing.because("waiting for a certificate"),
    }
}
