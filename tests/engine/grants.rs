//! Reads and writes within the grants go through. One write beyond them stops the whole outcome.

use serde_json::{Value, json};

use super::*;
use crate::support::project::probed;

/// Runs `action` after a harmless first step, beside the ConfigMap `there`.
fn attempt(grants: &[Value], action: Value) -> Output {
    let script = json!({"stamp": "/status/at", "steps": [[action]]});
    let there = object(
        "ConfigMap",
        "there",
        json!({"data": {"a": "1", "b": "2"}, "metadata": {"labels": {"mine": "yes"}}}),
    );
    run(&writing(grants), &[probed("p", script), there], "-o json")
}

#[track_caller]
fn assert_denied(grants: &[Value], action: Value, cause: &str) {
    let output =
        attempt(grants, action).exits(1, &["plugin probe failed on Probe default/p", cause]);
    assert_eq!(output.item("Probe", "p")["status"], Value::Null, "an earlier step was written");
    assert_eq!(output.items().len(), 2);
}

#[test]
fn a_write_needs_its_kind_verb_and_name() {
    let new = || apply(config_map("new", json!({})), "tracked");
    attempt(&[may(&["apply"], "ConfigMap")], new()).fine();
    assert_denied(
        &[may(&["apply"], "Secret")],
        new(),
        "no grant allows `apply` on ConfigMap default/new",
    );
    assert_denied(&[may(&["patch"], "ConfigMap")], new(), "no grant allows `apply`");
    assert_denied(
        &[with(may(&["apply"], "ConfigMap"), "names", ["other"])],
        new(),
        "no grant allows",
    );
    assert_denied(
        &[may(&["apply"], "ConfigMap")],
        with(new(), "adopt", true),
        "no grant allows `adopt`",
    );
}

#[test]
fn a_read_wider_than_the_grants_is_denied_and_never_narrowed() {
    let manifest =
        json!({"reads": [{"kind": "ConfigMap", "namespaces": ["default"], "selector": "mine"}]});
    let find = |namespace: Value, selector: &str| json!({"find": {"group": "", "kind": "ConfigMap", "namespace": namespace, "selector": selector}});
    let reads = json!([
        find(json!("default"), "mine=yes"),
        {"get": target("ConfigMap", "mine")},
        find(json!("default"), ""),
        find(Value::Null, "mine"),
        {"get": target("ConfigMap", "theirs")},
        {"get": target("Service", "mine")},
    ]);
    let objects = [
        probed("p", json!({"reads": reads, "publish": "/status/report"})),
        object("ConfigMap", "mine", json!({"metadata": {"labels": {"mine": "yes"}}})),
        object("ConfigMap", "theirs", json!({})),
    ];
    let answers = published(&run(&manifest, &objects, "-o json").fine(), "p")["reads"].take();
    assert_eq!(answers[0]["Ok"], json!([answers[1]["Ok"]]));
    assert_eq!(answers[1]["Ok"]["metadata"]["name"], "mine");
    for denied in &answers.as_array().unwrap()[2..] {
        assert!(denied["Err"]["denied"].is_string(), "{denied}");
    }
}
