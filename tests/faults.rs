//! `trimtab test --faults` catches planted bugs, and passes what is correct.

use serde_json::{Value, json};

use crate::support::guests::{guest, repository};
use crate::support::project::{Output, Project};

const TEST: &str = "test --plugin-dir build case.json";

pub fn planted() -> Project {
    let project = Project::new();
    project.write("build/planted.wasm", std::fs::read(guest("planted")).unwrap());
    project
}

fn widget(child: &str) -> Value {
    let metadata = json!({"name": "w"});
    json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": metadata, "spec": {"child": child}})
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

/// A project with the case, once its corrected twin has passed under faults.
fn with_bug(bug: &str, mut case: Value) -> Project {
    let project = planted();
    let config = json!({"bug": bug, "mended": true});
    json_patch::merge(&mut case, &json!({"caseVersion": 1, "plugin": "planted", "config": config}));
    project.write("case.json", case.to_string());
    project.trimtab(&format!("{TEST} --faults")).fine().prints(&["fault schedules"]);
    case["config"]["mended"] = false.into();
    project.write("case.json", case.to_string());
    project
}

/// Only faults bring the bug out, and the printed command brings it out again.
#[track_caller]
fn is_caught(bug: &str, case: Value, texts: &[&str]) {
    let project = with_bug(bug, case);
    project.trimtab(TEST).fine();
    let first = project.trimtab(&format!("{TEST} --faults")).exits(1, &[]).prints(texts);
    let (_, rest) = first.stdout.split_once("to repeat it: trimtab ").unwrap();
    assert_eq!(project.trimtab(rest.lines().next().unwrap()).exits(1, &[]).stdout, first.stdout);
}

#[test]
fn a_child_that_is_created_before_it_is_recorded_is_caught() {
    let expect = json!({"objects": [config_map("b")], "absent": ["ConfigMap a"]});
    let case =
        json!({"given": [widget("a")], "steps": [{"apply": [widget("b")], "expect": expect}]});
    let story =
        ["ConfigMap default/a is left over", "create ConfigMap default/a", "crashes", "is down"];
    is_caught("unrecorded-child", case, &story);
}

#[test]
fn trust_in_a_stale_read_is_caught() {
    let mut found = widget("a");
    found["status"] = json!({"recorded": "found"});
    let step = json!({"apply": [config_map("a"), widget("a")], "expect": {"objects": [found]}});
    let story = ["stale reads of ConfigMap", "-  recorded: found", "+  recorded: missing"];
    is_caught("stale-read", json!({"steps": [step]}), &story);
}

#[test]
fn a_missed_deletion_is_caught() {
    let step = json!({"delete": ["Widget w"], "expect": {"absent": ["ConfigMap a"]}});
    let case = json!({"given": [widget("a")], "steps": [step]});
    is_caught("missed-deletion", case, &["ConfigMap default/a is orphaned"]);
}

#[test]
fn giving_up_on_a_lost_reply_is_caught() {
    let case = json!({"given": [widget("a")], "expect": {"objects": [config_map("a")]}});
    is_caught("lost-reply", case, &["+  recorded: failed", "the reply is lost"]);
}

fn retired_widget() -> Value {
    let mut retired = widget("a");
    retired["spec"]["retired"] = true.into();
    retired
}

#[test]
fn a_deletion_on_a_watch_that_is_a_step_late_is_caught() {
    let last = json!({"apply": [retired_widget()], "expect": {"objects": [config_map("a")]}});
    let case = json!({"given": [widget("a")], "steps": [{"apply": [config_map("pin")]}, last]});
    let story = [
        "a watch of ConfigMap that is a step late",
        "ConfigMap default/a was deleted, and without faults it stays",
        "now hears that ConfigMap default/pin changed",
    ];
    let test = format!("{TEST} --faults --rounds 0");
    with_bug("stored-verdict", case).trimtab(&test).exits(1, &[]).prints(&story);
}

#[test]
fn a_deletion_is_caught_though_the_object_is_made_again() {
    let step = json!({"apply": [retired_widget()], "expect": {"objects": [config_map("a")]}});
    let case = json!({"given": [widget("a")], "steps": [step]});
    is_caught("start-afresh", case, &["default/a was deleted", "create ConfigMap default/a"]);
}

#[test]
fn a_bundle_survives_a_safe_move_and_a_prune_that_is_taken_back() {
    let source = |names: &[&str]| {
        let documents: Vec<_> = names.iter().map(|name| config_map(name).to_string()).collect();
        let mut source = config_map("source");
        source["data"] = json!({"all.yaml": documents.join("\n---\n")});
        source
    };
    let bundle = |inline: Value| {
        let from = json!([{"configMap": {"name": "source"}}]);
        let spec =
            json!({"applications": [{"name": "web", "resources": inline, "resourcesFrom": from}]});
        json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle", "metadata": {"name": "shop"}, "spec": spec})
    };
    let all = source(&["a", "b", "c", "moved"]);
    let case = json!({
        "caseVersion": 1,
        "plugin": "bundle",
        "given": [bundle(json!([config_map("moved")])), source(&["a", "b", "c"])],
        "steps": [
            {"apply": [all]},
            {"apply": [bundle(json!([]))]},
            {"apply": [source(&["moved"])], "expect": {"absent": ["ConfigMap b"]}},
            {"apply": [all], "expect": {"objects": [config_map("b"), config_map("moved")]}},
        ],
    });
    let project = Project::new();
    project.write("case.json", case.to_string());
    project.trimtab("test case.json --faults").fine().prints(&["fault schedules"]);
}

#[test]
fn stamping_the_time_on_every_pass_is_caught_even_without_faults() {
    let case = json!({"given": [widget("a")], "expect": {"objects": [widget("a")]}});
    let story = ["a second pass", "2030-01-01T00:00:00Z", "2030-01-01T00:00:01Z"];
    with_bug("time-stamp", case).trimtab(TEST).exits(1, &[]).prints(&story);
}

#[test]
fn each_built_in_passes_its_cases_under_faults() {
    for name in ["app-discovery", "app-state", "bundle", "conditions", "policy"] {
        let cases = repository().join("plugins").join(name).join("cases");
        Output::of(Project::new().command(&["test", "--faults"]).arg(cases), "").fine();
    }
}
