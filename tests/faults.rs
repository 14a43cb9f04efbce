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
