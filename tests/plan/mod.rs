//! `trimtab plan`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::project::{Output, Project};

pub mod audit_log;
mod chart;
mod foresight;

/// Plans with these objects laid over the cluster.
fn plan(project: &Project, kubeconfig: &Path, objects: &[Value], flags: &str) -> Output {
    project.write_objects("change.jsonl", objects);
    let files = if objects.is_empty() { "" } else { "-f change.jsonl" };
    let kubeconfig = kubeconfig.display();
    project.trimtab(&format!("plan -c trimtab.yaml --kubeconfig {kubeconfig} {files} {flags}"))
}

fn bundle(name: &str, applications: Value) -> Value {
    json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": name},
        "spec": {"applications": applications},
    })
}

fn object(kind: &str, name: &str, mut rest: Value) -> Value {
    let identity = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut rest, &identity);
    rest
}

fn job(name: &str, image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}})
}

/// Returns each change of a plan as its action, kind and name.
fn actions(plan: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let parts = [&change["action"], &change["object"]["kind"], &change["object"]["name"]];
        parts.map(|part| part.as_str().unwrap()).join(" ")
    };
    plan["changes"].as_array().unwrap().iter().map(line).collect()
}
