//! The `policy` plugin through the commands, with the API server as the judge where it can be one.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, eventually};
use crate::support::project::{Output, Project};
use crate::support::server::policy;

mod audit;
mod files;
mod mutation;
mod standards;

const UNPRIVILEGED: &str =
    "object.spec.containers.all(c, !c.?securityContext.privileged.orValue(false))";

fn pod(name: &str, spec: Value) -> Value {
    let mut whole = json!({"automountServiceAccountToken": false, "containers": [{"name": "web", "image": "web:1"}]});
    json_patch::merge(&mut whole, &spec);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": whole})
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn deployment(name: &str, pod_spec: Value) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod(name, pod_spec)["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

fn privileged() -> Value {
    json!({"containers": [{"name": "web", "image": "web:1", "securityContext": {"privileged": true}}]})
}

fn exception(name: &str, policy: &str, objects: Value, expires: &str) -> Value {
    let spec =
        json!({"policies": [policy], "objects": [objects], "reason": "agreed", "expires": expires});
    json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "PolicyException", "metadata": {"name": name}, "spec": spec})
}

fn plural(object: &Value) -> String {
    trimtab_contract::kinds::guess_plural(object["kind"].as_str().unwrap())
}

/// Returns the status code and the answer of a creation that stores nothing.
fn dry_run(cluster: &Cluster, namespace: &str, object: &Value) -> (u16, Value) {
    let api_version = object["apiVersion"].as_str().unwrap();
    let root = if api_version == "v1" { "api" } else { "apis" };
    let path =
        format!("/{root}/{api_version}/namespaces/{namespace}/{}?dryRun=All", plural(object));
    cluster.request("POST", &path, Some(object))
}

fn violations(output: &Output) -> Vec<Value> {
    output.documents()[0]["violations"].as_array().unwrap().clone()
}
