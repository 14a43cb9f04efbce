//! The rule for Pods. A Pod that is meant to end is not healthy until it has.

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{condition, text, true_condition};
use crate::verdict::Health;
use crate::verdict::State::{Degraded, Healthy, Progressing, Unknown};

pub fn assess(pod: &Object) -> Health {
    let keeps_running = keeps_running(pod);
    if keeps_running && let Some(stuck) = containers(pod).find_map(stuck) {
        return stuck;
    }
    match text(&pod["status"]["phase"]) {
        "Succeeded" => Healthy.because("completed"),
        "Failed" => {
            let message = pod.text("/status/message").map(str::to_owned);
            let exited = || containers(pod).find_map(|status| exit(status, "state"));
            Degraded.because(message.or_else(exited).unwrap_or_else(|| "failed".into()))
        }
        "Running" if !keeps_running => Progressing.because("waiting to complete"),
        "Running" if true_condition(pod, "Ready").is_some() => Healthy.because("running"),
        "Running" => match containers(pod).find_map(|status| exit(status, "lastState")) {
            Some(crash) => Degraded.because(crash),
            None => Progressing.because("running, but not ready"),
        },
        "Pending" | "" => match condition(pod, "PodScheduled").filter(|placed| placed.is_false()) {
            Some(unplaced) => unplaced.means(Progressing),
            None => Progressing.because("waiting to start"),
        },
        other => Unknown.because(format!("phase is {other}")),
    }
}

/// Some operators restart their servers' Pods themselves. Argo CD's annotation marks such a Pod,
/// and has no effect on a hook.
fn keeps_running(pod: &Object) -> bool {
    let is_hook = ["argocd.argoproj.io/hook", "helm.sh/hook"]
        .into_iter()
        .any(|key| pod.annotation(key).is_some());
    matches!(text(&pod["spec"]["restartPolicy"]), "Always" | "")
        || (pod.annotation("argocd.argoproj.io/ignore-restart-policy") == Some("true") && !is_hook)
}

fn containers(pod: &Object) -> impl Iterator<Item = &Value> {
    let unfinished = |status: &&Value| status["state"]["terminated"]["exitCode"] != 0;
    let init = pod.items("/status/initContainerStatuses").iter().filter(unfinished);
    init.chain(pod.items("/status/containerStatuses"))
}

fn stuck(container: &Value) -> Option<Health> {
    let reason = container["state"]["waiting"]["reason"].as_str()?;
    let is_fault = reason.starts_with("Err")
        || reason.starts_with("Invalid")
        || reason.ends_with("Error")
        || reason.ends_with("BackOff");
    is_fault.then(|| Degraded.because(format!("container {}: {reason}", text(&container["name"]))))
}

fn exit(container: &Value, state: &str) -> Option<String> {
    let code = container[state]["terminated"]["exitCode"].as_i64()?;
    // A clean exit is a fault only in a container that then had to be restarted.
    (code != 0 || state == "lastState")
        .then(|| format!("container {} exited with code {code}", text(&container["name"])))
}
