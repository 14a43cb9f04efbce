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

fn there() -> Value {
    target("ConfigMap", "there")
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
fn a_namespaced_subjects_writes_stay_at_home_unless_asked() {
    let elsewhere =
        apply(object("ConfigMap", "new", json!({"metadata": {"namespace": "other"}})), "tracked");
    let namespace = apply(object("Namespace", "new", json!({})), "tracked");
    let any = json!({"group": "*", "kind": "*", "verbs": ["apply"]});
    for action in [elsewhere, namespace] {
        assert_denied(
            std::slice::from_ref(&any),
            action.clone(),
            "outside the subject's namespace",
        );
        assert_denied(
            &[with(any.clone(), "namespaces", ["third"])],
            action.clone(),
            "no grant allows",
        );
        attempt(&[with(any.clone(), "namespaces", ["*"])], action).fine();
    }
}

#[test]
fn a_patch_stays_within_its_paths_and_its_selector() {
    let grant = [with(may(&["patch"], "ConfigMap"), "paths", ["/data/a"])];
    let output = attempt(&grant, merge(there(), json!({"data": {"a": "3", "b": "2"}}))).fine();
    assert_eq!(output.item("ConfigMap", "there")["data"], json!({"a": "3", "b": "2"}));
    let moved = json!({"action": "json-patch", "target": there(), "body": [{"op": "move", "from": "/data/b", "path": "/data/a"}]});
    assert_denied(&grant, moved, "a change to /data/b of ConfigMap default/there");

    let grant = [with(may(&["patch"], "ConfigMap"), "selector", "mine=yes")];
    attempt(&grant, merge(there(), json!({"data": {"a": "3"}}))).fine();
    assert_denied(
        &grant,
        merge(there(), json!({"metadata": {"labels": null}})),
        "no grant allows `patch`",
    );
}

#[test]
fn a_patch_of_what_an_earlier_step_creates_is_checked_first_too() {
    let grants = writing(&[
        may(&["apply"], "ConfigMap"),
        with(may(&["patch"], "ConfigMap"), "paths", ["/data/a"]),
    ]);
    let steps = json!([
        [apply(config_map("new", json!({})), "tracked")],
        [merge(target("ConfigMap", "new"), json!({"data": {"b": "1"}}))]
    ]);
    let output =
        run(&grants, &[probed("p", json!({"steps": steps}))], "-o json").exits(1, &["/data/b"]);
    assert_eq!(output.item("ConfigMap", "new"), Value::Null);
}

#[test]
fn what_the_host_keeps_is_beyond_any_grant() {
    for (metadata, cause) in [
        (
            json!({"annotations": {MARK: "{}"}}),
            "no plugin may change /metadata/annotations/trimtab.dev~1owner",
        ),
        (json!({"name": "other"}), "no plugin may change /metadata/name"),
        (json!({"finalizers": ["trimtab.dev/bundle"]}), "finalizers"),
    ] {
        assert_denied(
            &[may(&["patch"], "ConfigMap")],
            merge(there(), json!({"metadata": metadata})),
            cause,
        );
    }
}

#[test]
fn owner_references_are_granted_by_name() {
    let owned = json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": "1"}]}});
    let (patch, whole) =
        (merge(there(), owned.clone()), apply(object("ConfigMap", "new", owned), "tracked"));
    let with_paths = |paths: &[&str]| {
        [may(&["apply"], "ConfigMap"), with(may(&["patch"], "ConfigMap"), "paths", paths)]
    };
    for action in [patch, whole] {
        let any_path = [may(&["apply", "patch"], "ConfigMap")];
        assert_denied(&any_path, action.clone(), "/metadata/ownerReferences");
        assert_denied(&with_paths(&["/metadata"]), action.clone(), "/metadata/ownerReferences");
        attempt(&with_paths(&["/metadata/ownerReferences"]), action).fine();
    }
}

#[test]
fn binding_a_role_needs_a_grant_that_names_it() {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let grants = [
        json!({"group": RBAC, "kind": "RoleBinding", "verbs": ["apply"]}),
        json!({"group": RBAC, "kind": "ClusterRole", "names": ["view"], "verbs": ["bind"]}),
    ];
    let binding = |role: &str| {
        let rest = json!({"apiVersion": format!("{RBAC}/v1"), "roleRef": {"kind": "ClusterRole", "name": role}});
        apply(object("RoleBinding", "b", rest), "dependent")
    };
    attempt(&grants, binding("view")).fine();
    assert_denied(&grants, binding("cluster-admin"), "`bind` on ClusterRole cluster-admin");
}

#[test]
fn a_finalizer_must_be_asked_for() {
    let manifest = json!({"reconciles": [{"group": "test.example", "kind": "Probe"}]});
    run(&manifest, &[probed("p", json!({"finalizer": "hold"}))], "")
        .exits(1, &["asks for no finalizer"]);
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

#[test]
fn an_object_whose_kind_an_earlier_step_brings_is_checked_first_too() {
    let grants = writing(&[
        json!({"group": "apiextensions.k8s.io", "kind": "*", "namespaces": ["*"], "verbs": ["apply"]}),
        json!({"group": "late.example", "kind": "Late", "selector": "mine", "verbs": ["apply"]}),
    ]);
    let late = object("Late", "a", json!({"apiVersion": "late.example/v1"}));
    let steps =
        [crate::support::cluster::crd("late.example", "Late"), late].map(|o| [apply(o, "tracked")]);
    let output = run(&grants, &[probed("p", json!({"steps": steps}))], "-o json");
    assert_eq!(output.exits(1, &["no grant allows `apply` on Late"]).items().len(), 1);
}

#[test]
fn one_object_is_read_through_whichever_selector_covers_it() {
    let labelled =
        |name: &str| object("ConfigMap", name, json!({"metadata": {"labels": {"app": name}}}));
    let grants =
        ["app=a", "app=b"].map(|selector| json!({"kind": "ConfigMap", "selector": selector}));
    let reads = ["a", "b", "c"].map(|name| json!({"get": target("ConfigMap", name)}));
    let subject = probed("p", json!({"reads": reads, "publish": "/status/report"}));
    let objects = [subject, labelled("a"), labelled("b"), labelled("c")];
    let answers =
        published(&run(&json!({"reads": grants}), &objects, "-o json").fine(), "p")["reads"].take();
    let names = [0, 1, 2].map(|index| answers[index]["Ok"]["metadata"]["name"].as_str());
    assert_eq!(names, [Some("a"), Some("b"), None]);
    assert!(answers[2].to_string().contains("absent or outside"));
}

#[test]
fn a_release_is_a_patch_that_the_right_to_delete_does_not_cover() {
    let release = || json!({"action": "release", "target": there()});
    attempt(&[may(&["apply"], "ConfigMap")], release()).fine();
    assert_denied(&[may(&["delete"], "ConfigMap")], release(), "no grant allows `apply`");
}
