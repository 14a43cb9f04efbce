//! `trimtab inspect`.

use std::fs;

use serde_json::{Value, json};
use trimtab_disk::digest_of;

use crate::support::guests::guest;
use crate::support::project::{Project, probe};

mod schema;

/// The probe asks to read Secrets and Pods, to patch Probes and to apply ConfigMaps anywhere.
fn greedy(grants: Option<Value>) -> Project {
    let mut entry = probe(json!({
        "reads": [{"kind": "Secret"}, {"kind": "Pod", "selector": "app=web"}],
        "writes": [
            {"group": "test.example", "kind": "Probe", "verbs": ["patch"]},
            {"group": "", "kind": "ConfigMap", "verbs": ["apply", "delete"], "namespaces": ["*"]},
        ],
    }));
    json_patch::merge(&mut entry, &json!({"grants": grants, "limits": {"memory": "64Mi"}}));
    let project = Project::new();
    project.configure(json!({"probe": entry, "broken": {"source": "missing.wasm"}}));
    project
}

fn as_json(project: &Project, plugin: &str) -> Value {
    let output = project.trimtab(&format!("inspect {plugin} -c trimtab.yaml -o json"));
    output.fine().documents().remove(0)
}

#[test]
fn it_shows_the_manifest_digest_limits_imports_and_grants() {
    let (project, wasm) = (greedy(Some(json!("requested"))), fs::read(guest("probe")).unwrap());
    project.trimtab("inspect probe -c trimtab.yaml").fine().prints(&[
        "Name        probe\n",
        &digest_of(&wasm),
        "time 10s, memory 64Mi",
        "trimtab:plugin/cluster@0.1.1",
        "Reconciles  Probe.test.example, with a finalizer\n",
        "Asks for    read Secret, with its data\n",
        "read Pod labelled app=web\n",
        "patch Probe.test.example, within the subject's namespace",
        "apply/delete ConfigMap anywhere\n",
        "Gets        all that it asks for\n",
    ]);

    let report = as_json(&project, "probe");
    assert_eq!(json!([report["digest"], report["size"]]), json!([digest_of(&wasm), wasm.len()]));
    assert_eq!(report["limits"]["memory"], "64Mi");
    assert_eq!(report["manifest"]["reads"][1]["selector"], "app=web");
    assert_eq!(report["grants"]["asked"]["writes"], report["manifest"]["writes"]);
    assert_eq!(report["grants"]["given"], report["grants"]["asked"]);
}

#[test]
fn it_says_when_a_plugin_would_not_start_for_want_of_approval() {
    let project = greedy(None);
    let output = project.trimtab("inspect probe -c trimtab.yaml").fine();
    output.prints(&[
        "Asks for",
        "would not start on a cluster",
        "read Secret",
        "grants: requested",
    ]);
    let grants = &as_json(&project, "probe")["grants"];
    assert_eq!(grants["given"], Value::Null);
    assert!(grants["refusal"].as_str().unwrap().contains("apply/delete ConfigMap"));
}

#[test]
fn it_shows_what_is_left_of_a_request_that_is_approved_in_part() {
    let write =
        json!({"group": "", "kind": "ConfigMap", "verbs": ["apply"], "namespaces": ["shop"]});
    let project = greedy(Some(json!({"writes": [write]})));
    let status = json!({
        "group": "test.example", "kind": "Probe", "verbs": ["patch"], "paths": ["/status"],
        "subjectOnly": true,
    });
    assert_eq!(
        as_json(&project, "probe")["grants"]["given"],
        json!({
            "reads": [{"group": "", "kind": "Pod", "selector": "app=web"}],
            "writes": [write, status],
        })
    );
    project.trimtab("inspect probe -c trimtab.yaml").fine().prints(&[
        "Gets        read Pod labelled app=web\n",
        "apply ConfigMap in shop\n",
        "patch Probe.test.example, at /status, the subject only\n",
    ]);
}

#[test]
fn a_file_is_judged_by_the_entry_of_its_manifests_name() {
    let project = greedy(Some(json!("requested")));
    project.write("candidate-2.wasm", fs::read(guest("probe")).unwrap());
    let report = as_json(&project, "candidate-2.wasm");
    assert_eq!(report["source"], "candidate-2.wasm");
    assert_eq!(report["grants"], as_json(&project, "probe")["grants"]);
}

#[test]
fn a_built_in_needs_no_approval_and_need_not_be_enabled() {
    let output = Project::new().trimtab("inspect app-discovery").fine();
    output.prints(&["Source      built in\n", "Gets        all that it asks for\n"]);
}

#[test]
fn a_plugins_words_cannot_forge_a_row() {
    let project = Project::new();
    project.configure(json!({"probe": probe(json!({"version": "1\nGets        nothing"}))}));
    project.trimtab("inspect probe -c trimtab.yaml").fine().prints(&["Version     1\\nGets"]);
}

#[test]
fn what_is_missing_or_no_plugin_is_an_error() {
    let project = Project::new();
    project.write("notes.txt", "hello");
    project.trimtab("inspect bundel").exits(2, &["did you mean `bundle`?"]);
    project.trimtab("inspect gone.wasm").exits(2, &["gone.wasm", "No such file"]);
    project.trimtab("inspect notes.txt").exits(2, &["not a WebAssembly component"]);
}
