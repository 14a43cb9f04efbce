//! What the engine does with outcomes, seen through `trimtab run` and the probe.
//!
//! These tests depend on a real component or on the command's output. The engine's own rules are
//! tested far more cheaply in `host/core/tests/engine`.

use serde_json::{Value, json};

use crate::support::project::{Output, Project, probe};

mod grants;
mod ownership;
mod scheduling;
mod secrets;

pub const MARK: &str = "trimtab.dev/owner";

pub fn object(kind: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, &rest);
    object
}

pub fn config_map(name: &str, data: Value) -> Value {
    object("ConfigMap", name, json!({"data": data}))
}

pub fn target(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "name": name})
}

pub fn apply(object: Value, ownership: &str) -> Value {
    json!({"action": "apply", "object": object, "ownership": ownership, "adopt": false, "force": true})
}

fn with(mut action: Value, key: &str, value: impl Into<Value>) -> Value {
    action[key] = value.into();
    action
}

pub fn merge(target: Value, body: Value) -> Value {
    json!({"action": "merge-patch", "target": target, "body": body})
}

pub fn delete(target: Value) -> Value {
    json!({"action": "delete", "target": target, "foreground": false})
}

/// A manifest with these writes, besides patching its subjects.
pub fn writing(writes: &[Value]) -> Value {
    let subjects = json!({"group": "test.example", "kind": "Probe", "verbs": ["patch"]});
    json!({"writes": ([writes, &[subjects]].concat())})
}

pub fn may(verbs: &[&str], kind: &str) -> Value {
    json!({"kind": kind, "verbs": verbs})
}

fn run(manifest: &Value, objects: &[Value], flags: &str) -> Output {
    let project = Project::new();
    project.configure(json!({"probe": probe(manifest.clone())}));
    project.run(objects, flags)
}

/// The final objects of a run, with one subject's script replaced, as the input of another.
fn rescripted(earlier: &Output, subject: &str, script: Value) -> Vec<Value> {
    edited(earlier, "Probe", subject, |probe| probe["spec"] = script)
}

fn edited(earlier: &Output, kind: &str, name: &str, edit: impl FnOnce(&mut Value)) -> Vec<Value> {
    let mut items = earlier.items();
    edit(
        items
            .iter_mut()
            .find(|item| item["kind"] == kind && item["metadata"]["name"] == name)
            .unwrap(),
    );
    items
}

/// The report that a subject's script had published in `/status/report`.
fn published(output: &Output, subject: &str) -> Value {
    serde_json::from_str(output.item("Probe", subject)["status"]["report"].as_str().unwrap())
        .unwrap()
}
