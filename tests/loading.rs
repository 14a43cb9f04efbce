//! Every command loads a plugin by the same path, and none gives a built-in more than another plugin.

use std::fs;

use serde_json::{Value, json};

use crate::support::cluster::crd;
use crate::support::guests::{guest, repository};
use crate::support::project::{Project, probe, probed};
use crate::support::server::{Server, review};

fn drop_in(project: &Project, file: &str) {
    project.write(&format!("plugins/{file}"), fs::read(guest("probe")).unwrap());
}

#[test]
fn a_reserved_name_is_refused_by_every_command() {
    let project = Project::new();
    let reserved = probe(json!({"name": "trimtab-probe"}));
    project.configure(json!({"trimtab-probe": reserved}));
    project.write_objects("objects.jsonl", &[probed("a", json!({}))]);
    let case = json!({"caseVersion": 1, "plugin": "trimtab-probe", "given": [probed("a", json!({}))], "expect": {"absent": ["ConfigMap a"]}});
    project.write("case.yaml", case.to_string());
    for line in ["run -f objects.jsonl", "inspect trimtab-probe", "test case.yaml"] {
        project.trimtab(&format!("{line} -c trimtab.yaml")).exits(2, &["kept for later built-ins"]);
    }

    project.configure(json!({"probe": probe(json!({"next": {"name": "trimtab-probe"}}))}));
    let candidate = format!("--candidate probe={}", guest("probe-next").display());
    let diff = project.trimtab(&format!("diff -f objects.jsonl -c trimtab.yaml {candidate}"));
    diff.exits(2, &["kept for later built-ins"]);
}

#[test]
fn a_file_with_another_name_takes_the_entry_that_its_manifest_names() {
    let project = Project::new();
    drop_in(&project, "build_7.wasm");
    let mut entry = probe(json!({"version": "7.0.0"}));
    entry.as_object_mut().unwrap().remove("source");
    project.configure(json!({"probe": entry}));
    for wanted in ["probe", "plugins/build_7.wasm"] {
        let line = format!("inspect {wanted} -c trimtab.yaml --plugin-dir plugins -o json");
        assert_eq!(project.trimtab(&line).fine().documents()[0]["manifest"]["version"], "7.0.0");
    }
    project.run(&[probed("a", json!({}))], "--plugin-dir plugins").fine().prints(&["(probe)"]);

    project.configure(json!({"probe": {"enabled": false}}));
    let disabled = project.run(&[probed("a", json!({}))], "--plugin-dir plugins");
    disabled.exits(0, &["no plugin reconciles"]);
}

#[test]
fn an_entry_that_turns_off_its_own_source_leaves_a_dropped_in_version_on() {
    let project = Project::new();
    let teams = repository().join("tests/compatibility/0.1/teams.wasm");
    project.write("plugins/teams-v2.wasm", fs::read(teams).unwrap());
    project.configure(json!({"teams": {"source": "old.wasm", "enabled": false}}));
    let team = json!({"apiVersion": "acme.example/v1", "kind": "Team", "metadata": {"namespace": "shop", "name": "a"}, "spec": {"lead": "x"}});
    project.run(&[team], "--plugin-dir plugins").fine().prints(&["+ ConfigMap shop/a"]);
}

#[test]
fn inspect_shows_a_component_whose_entry_has_the_wrong_name() {
    let project = Project::new();
    project.configure(json!({"mine": probe(json!({"policiesKey": "crds"}))}));
    let shown = project.trimtab("inspect mine -c trimtab.yaml");
    shown.fine().prints(&["probe", "the objects of --policies"]);
}

#[test]
fn any_plugin_may_ask_for_the_objects_of_the_policies_flag() {
    let project = Project::new();
    project.write_objects("given.jsonl", &[crd("given.example", "Widget")]);
    let install = |manifest: Value| {
        project.configure(json!({"policy": {"enabled": false}, "probe": probe(manifest)}));
        project.trimtab("manifests install -c trimtab.yaml --policies given.jsonl")
    };
    // The probe's configuration is its manifest, so what it is given comes back as its definitions.
    install(json!({"policiesKey": "crds"})).fine().prints(&["name: widgets.given.example"]);
    install(json!({})).exits(2, &["--policies is given, but"]);
}

#[test]
fn a_replacement_for_policy_that_was_built_for_0_1_still_gets_the_policies() {
    let project = Project::new();
    project.configure(json!({"policy": probe(json!({"name": "policy"}))}));
    project.write_objects("given.jsonl", &[crd("given.example", "Widget")]);
    let checked = project.trimtab("check -f given.jsonl -c trimtab.yaml --policies given.jsonl");
    // The probe refuses a key that no manifest has, which shows that it was given one.
    checked.exits(2, &["it refuses its configuration", "unknown field `policies`"]);
}

#[test]
fn any_plugin_may_say_that_admitting_nothing_is_no_mistake() {
    let project = Project::new();
    let waiting = probe(json!({"name": "waiting", "mayAdmitNothing": true}));
    project.configure(json!({"probe": probe(json!({})), "waiting": waiting}));
    let server = Server::start(&project, "");
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    let response = server.admit("waiting", &object);
    assert_eq!(response["allowed"], true);
    assert_eq!(response["warnings"], json!(["plugin waiting is configured to judge nothing"]));
    assert_eq!(server.post("/v1/plugins/probe/admit", &review(&object)).0, 404);
}

#[test]
fn a_limit_is_any_kubernetes_quantity() {
    let project = Project::new();
    let limits = |memory: &str| {
        project.configure(json!({"bundle": {"limits": {"memory": memory}}}));
        project.trimtab("inspect bundle -c trimtab.yaml -o json")
    };
    assert_eq!(limits("1.5Gi").fine().documents()[0]["limits"]["memory"], "1536Mi");
    limits("1.5").exits(2, &["trimtab.yaml:1", "`1.5` is not a size"]);
    limits("512m").exits(2, &["trimtab.yaml:1", "`512m` is not a size"]);
}

#[test]
fn a_key_whose_content_is_commented_out_counts_as_absent() {
    let project = Project::new();
    let limits = |entry| {
        project.configure(json!({"bundle": entry}));
        project.trimtab("inspect bundle -c trimtab.yaml -o json").fine().documents()[0]["limits"]
            .clone()
    };
    assert_eq!(limits(json!({"limits": null, "configFiles": null})), limits(json!({})));
}
