use serde_json::{Value, json};

use super::{apply, changed_lines, config_map, delete, manifest, project};
use crate::support::project::{Output, Project, probe, probed};

fn diff(project: &Project, objects: &[Value], flags: &str) -> Output {
    project.write_objects("objects.jsonl", objects);
    project.trimtab(&format!("diff -c trimtab.yaml -f objects.jsonl {flags}"))
}

/// The objects after a run with the first actions, and with the second ones in the script.
fn about_to_change(project: &Project, first: Value, second: Value) -> Vec<Value> {
    let settled = project.run(&[probed("one", json!({"steps": [first]}))], "-o json").fine();
    let mut objects = settled.items();
    let subject = objects.iter_mut().find(|object| object["kind"] == "Probe").unwrap();
    subject["spec"]["steps"] = json!([second]);
    objects
}

#[test]
fn deletions_come_first_and_changes_alone_are_no_failure() {
    let project = project(manifest());
    let creates =
        json!({"steps": [[apply(&config_map("new", json!({"a": "1"})))]], "finalizer": "hold"});
    let objects = [
        probed("a", creates),
        probed("z", json!({"steps": [[delete("old"), delete("absent")]]})),
        config_map("old", json!({"b": "2"})),
    ];
    diff(&project, &objects, "").fine().hides("absent").prints(&[
        "delete ConfigMap default/old (plugin probe, for Probe default/z)",
        "-  b: \"2\"",
        "create ConfigMap default/new",
        "+  a: \"1\"",
        "update Probe default/a (plugin probe)",
        "+  - trimtab.dev/probe",
        "partial: this is only the next pass",
        "2 subjects: 1 deletion, 1 creation, 1 update",
    ]);
    diff(&project, &objects, "--brief --exit-code").exits(1, &[]).hides("@@");
}

#[test]
fn what_has_settled_shows_no_change() {
    let project = project(manifest());
    let actions = json!([apply(&config_map("child", json!({"a": "1"})))]);
    let objects = about_to_change(&project, actions.clone(), actions);
    assert_eq!(diff(&project, &objects, "--exit-code").fine().stdout, "1 subject: no changes\n");
}

#[test]
fn a_field_that_the_plugin_stops_sending_is_removed_and_one_of_others_stays() {
    let project = project(manifest());
    let [first, second] = [json!({"a": "1", "b": "2"}), json!({"a": "1"})]
        .map(|data| json!([apply(&config_map("child", data))]));
    let mut objects = about_to_change(&project, first, second);
    objects.iter_mut().find(|o| o["kind"] == "ConfigMap").unwrap()["data"]["theirs"] = json!("3");
    assert_eq!(changed_lines(&diff(&project, &objects, "").fine().stdout), ["-b: \"2\""]);
}

#[test]
fn secret_values_show_nowhere_and_neither_does_their_hash() {
    let project = project(manifest());
    let actions = |password: &str| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": password}});
        json!([apply(&secret)])
    };
    let mut second = actions("new-hunter2");
    let copy = config_map("copy", json!({"url": "db://new-hunter2@host"}));
    second.as_array_mut().unwrap().push(apply(&copy));
    let output =
        diff(&project, &about_to_change(&project, actions("old-hunter2"), second), "").fine();
    let output = output.prints(&["db://***@host", "(before)", "(after)"]);
    output.hides("hunter2").hides("bmV3LWh1bnRlcjI").hides("b2xkLWh1bnRlcjI").hides("hash");
}

#[test]
fn a_failing_subject_is_reported_beside_the_others() {
    let objects = [
        probed("broken", json!({"misdeed": {"failInvalid": "no such size"}})),
        probed("sound", json!({"increment": "/status/count"})),
    ];
    let texts = ["fail Probe default/broken (plugin probe)", "no such size", "1 failure, 1 update"];
    diff(&project(manifest()), &objects, "").exits(1, &[]).prints(&texts);
}

#[test]
fn an_observing_plugin_is_shown_and_a_paused_one_is_not() {
    let (project, objects) =
        (Project::new(), [probed("one", json!({"increment": "/status/count"}))]);
    let in_mode = |mode: &str| {
        let mut entry = probe(json!({}));
        entry["mode"] = json!(mode);
        project.configure(json!({"probe": entry}));
        diff(&project, &objects, "")
    };
    in_mode("observe").fine().prints(&["(plugin probe, if it were active)", "1 update"]);
    in_mode("paused").exits(0, &["plugin probe is paused"]).prints(&["no changes"]);
}

#[test]
fn with_neither_files_nor_a_cluster_it_is_bad_usage() {
    Project::new().trimtab("diff").exits(2, &["cannot read the kubeconfig"]);
}
