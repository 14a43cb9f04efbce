//! The status that Kubernetes' own controllers give an object when all goes well.

use serde_json::{Value, json};
use trimtab_contract::Object;

/// This address is from the range that is reserved for documentation.
const ADDRESS: &str = "192.0.2.1";

/// Gives an object a healthy status. That depends on nothing but the object, so doing it twice
/// changes nothing.
pub(super) fn assume_ready(object: &mut Object) {
    if let Some(status) = healthy_status(object) {
        json_patch::merge(object, &json!({"status": status}));
    }
}

fn healthy_status(object: &Object) -> Option<Value> {
    let generation = object.generation();
    let replicas = object.at("/spec/replicas").as_u64().unwrap_or(1);
    let since = object.at("/metadata/creationTimestamp");
    let condition = |type_: &str, reason: &str| json!({"type": type_, "status": "True", "reason": reason, "lastTransitionTime": since});
    let replicated = |mut status: Value| {
        status["observedGeneration"] = generation.into();
        for count in ["replicas", "readyReplicas", "availableReplicas"] {
            status[count] = replicas.into();
        }
        status
    };
    let has_address = !object.items("/status/loadBalancer/ingress").is_empty();
    let load_balancer = || json!({"loadBalancer": {"ingress": [{"ip": ADDRESS}]}});
    Some(match (object.group(), object.kind()) {
        ("apps" | "extensions", "Deployment") => replicated(json!({
            "updatedReplicas": replicas,
            "unavailableReplicas": null,
            "conditions": [
                condition("Available", "MinimumReplicasAvailable"),
                condition("Progressing", "NewReplicaSetAvailable"),
            ],
        })),
        ("apps", "StatefulSet") => {
            let revision = format!("{}-{}", object.name(), generation.unwrap_or(1));
            replicated(json!({
                "currentReplicas": replicas,
                "updatedReplicas": replicas,
                "currentRevision": revision,
                "updateRevision": revision,
            }))
        }
        ("apps" | "extensions", "ReplicaSet") | ("", "ReplicationController") => {
            replicated(json!({"fullyLabeledReplicas": replicas, "conditions": null}))
        }
        ("apps" | "extensions", "DaemonSet") => {
            let nodes = object.at("/status/desiredNumberScheduled").as_u64().unwrap_or(1);
            json!({
                "observedGeneration": generation,
                "desiredNumberScheduled": nodes,
                "currentNumberScheduled": nodes,
                "updatedNumberScheduled": nodes,
                "numberReady": nodes,
                "numberAvailable": nodes,
                "numberUnavailable": null,
                "numberMisscheduled": 0,
            })
        }
        ("", "Pod") => json!({
            "phase": if object.at("/spec/restartPolicy").as_str().is_none_or(|p| p == "Always") {
                "Running"
            } else {
                "Succeeded"
            },
            "conditions": [condition("Ready", "ContainersReady")],
            "containerStatuses": null,
        }),
        ("batch", "Job") if object.at("/spec/suspend") != true => json!({
            "startTime": since,
            "completionTime": since,
            "active": null,
            "succeeded": object.at("/spec/completions").as_u64().unwrap_or(1),
            "conditions": [condition("Complete", "CompletionsReached")],
        }),
        ("", "Service") if object.at("/spec/type") == "LoadBalancer" && !has_address => {
            load_balancer()
        }
        ("networking.k8s.io" | "extensions", "Ingress") if !has_address => load_balancer(),
        ("", "PersistentVolumeClaim") => json!({"phase": "Bound"}),
        ("apiregistration.k8s.io", "APIService") => {
            json!({"conditions": [condition("Available", "Passed")]})
        }
        ("autoscaling", "HorizontalPodAutoscaler") => json!({"conditions": [
            condition("AbleToScale", "ReadyForNewScale"),
            condition("ScalingActive", "ValidMetricFound"),
        ]}),
        ("policy", "PodDisruptionBudget") => json!({
            "observedGeneration": generation,
            "expectedPods": 1,
            "currentHealthy": 1,
            "desiredHealthy": 1,
            "disruptionsAllowed": 0,
        }),
        _ => return None,
    })
}
