//! `trimtab diff`.

use serde_json::{Value, json};

use crate::support::project::{Project, probe};

mod candidate;
mod cluster;
mod files;

/// The probe may write these kinds, and read Secrets.
fn manifest() -> Value {
    let verbs = ["apply", "delete", "delete-unowned"];
    json!({
        "reads": [{"kind": "Secret"}],
        "writes": [
            {"group": "test.example", "kind": "Probe", "verbs": ["patch"]},
            {"group": "apps", "kind": "Deployment", "verbs": verbs},
            {"kind": "ConfigMap", "verbs": verbs},
            {"kind": "Secret", "verbs": verbs},
        ],
    })
}

fn project(manifest: Value) -> Project {
    let project = Project::new();
    project.configure(json!({"probe": probe(manifest)}));
    project
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn apply(object: &Value) -> Value {
    json!({"action": "apply", "object": object, "ownership": "tracked", "adopt": false, "force": true})
}

fn delete(name: &str) -> Value {
    let target = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name});
    json!({"action": "delete", "target": target, "foreground": false})
}

/// The lines that a diff adds and removes.
fn changed_lines(stdout: &str) -> Vec<String> {
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    stdout
        .lines()
        .filter(is_change)
        .map(|line| format!("{}{}", &line[..1], line[1..].trim()))
        .collect()
}
