//! Whose an object is, and what follows from that.

use serde_json::{Value, json};

use super::*;
use crate::support::project::{NOW, probed};

fn owner() -> Value {
    writing(&[may(&["apply", "adopt", "create", "delete"], "ConfigMap")])
}

fn applying(name: &str, action: Value) -> Value {
    probed(name, json!({"steps": [[action]]}))
}

fn child(data: Value) -> Value {
    apply(config_map("child", data), "tracked")
}

fn installed() -> Output {
    run(&owner(), &[applying("p", child(json!({"a": "1", "b": "2"})))], "-o json").fine()
}

#[test]
fn an_apply_repairs_drift_drops_what_it_stops_sending_and_spares_the_rest() {
    let mut objects = edited(&installed(), "ConfigMap", "child", |child| {
        child["data"] = json!({"a": "drifted", "b": "2", "theirs": "3"});
    });
    objects[1]["spec"] = json!({"steps": [[child(json!({"a": "1"}))]]});
    let output = run(&owner(), &objects, "-o json").fine();
    assert_eq!(output.item("ConfigMap", "child")["data"], json!({"a": "1", "theirs": "3"}));
}

#[test]
fn compare_tells_the_four_standings_apart() {
    let wanted = [("child", "2"), ("child", "newer"), ("theirs", "2"), ("nowhere", "2")];
    let reads =
        wanted.map(|(name, b)| json!({"compare": config_map(name, json!({"a": "1", "b": b}))}));
    let mut objects =
        rescripted(&installed(), "p", json!({"reads": reads, "publish": "/status/report"}));
    objects.push(config_map("theirs", json!({})));
    let answers = published(&run(&owner(), &objects, "-o json").fine(), "p")["reads"].take();
    assert_eq!(
        answers,
        json!(["current", "outdated", "foreign", "absent"].map(|s| json!({"Ok": s})))
    );
}

#[test]
fn what_is_not_ours_is_overwritten_only_by_adoption() {
    let theirs = config_map("child", json!({"a": "theirs"}));
    let refused =
        run(&owner(), &[applying("p", child(json!({"a": "1"}))), theirs.clone()], "-o json");
    assert_eq!(refused.exits(1, &["NotOwned"]).item("ConfigMap", "child")["data"]["a"], "theirs");
    let adopting = applying("p", with(child(json!({"a": "1"})), "adopt", true));
    assert_eq!(
        run(&owner(), &[adopting, theirs], "-o json").fine().item("ConfigMap", "child")["data"]["a"],
        "1"
    );
}

#[test]
fn nothing_is_adopted_from_a_live_owner() {
    let adopting = applying("q", with(child(json!({"a": "mine"})), "adopt", true));
    for (metadata, owner_name) in [
        (json!({"annotations": {"meta.helm.sh/release-name": "x"}}), "Helm"),
        (json!({"annotations": {"argocd.argoproj.io/tracking-id": "x"}}), "Argo CD"),
        (json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "x"}}), "Flux"),
        (
            json!({"ownerReferences": [{"kind": "Job", "name": "x", "uid": "1", "controller": true}]}),
            "Job x",
        ),
    ] {
        let theirs = object("ConfigMap", "child", json!({"metadata": metadata}));
        run(&owner(), &[adopting.clone(), theirs], "").exits(1, &["NotOwned", owner_name]);
    }
    let [ours, first] = <[Value; 2]>::try_from(installed().items()).unwrap();
    run(&owner(), &[ours.clone(), first, adopting.clone()], "")
        .exits(1, &["belongs to Probe default/p"]);
    run(&owner(), &[ours, adopting], "").fine().prints(&["~ ConfigMap default/child"]);
}

#[test]
fn only_what_is_ours_is_deleted_and_a_copied_mark_is_void() {
    let installed = installed();
    let mark = &installed.item("ConfigMap", "child")["metadata"]["annotations"];
    let deletes =
        ["child", "copy", "plain", "nowhere"].map(|name| delete(target("ConfigMap", name)));
    let mut objects = rescripted(&installed, "p", json!({"steps": [deletes]}));
    objects.push(object("ConfigMap", "copy", json!({"metadata": {"annotations": mark}})));
    objects.push(config_map("plain", json!({})));
    // As after a restore from backup.
    objects.iter_mut().for_each(|object| object["metadata"]["uid"] = Value::Null);
    let names = |output: Output| -> Vec<_> {
        output.items().iter().map(|item| item["metadata"]["name"].clone()).collect()
    };
    assert_eq!(names(run(&owner(), &objects, "-o json").fine()), ["copy", "plain", "p"]);
    let sweeping = writing(&[may(&["delete-unowned"], "ConfigMap")]);
    assert_eq!(names(run(&sweeping, &objects, "-o json").fine()), ["p"]);
}

#[test]
fn a_dependent_goes_with_its_subject_unless_it_was_released() {
    let actions = [("dependent", "dependent"), ("released", "dependent"), ("tracked", "tracked")]
        .map(|(name, ownership)| apply(config_map(name, json!({})), ownership));
    let first =
        run(&owner(), &[probed("p", json!({"steps": [actions], "finalizer": "hold"}))], "-o json")
            .fine();
    let objects = edited(&first, "Probe", "p", |subject| {
        assert_eq!(subject["metadata"]["finalizers"], json!(["trimtab.dev/probe"]));
        subject["metadata"]["deletionTimestamp"] = json!(NOW);
        subject["spec"]["lastSteps"] =
            json!([[{"action": "release", "target": target("ConfigMap", "released")}]]);
    });
    let left = run(&owner(), &objects, "-o json").fine().items();
    let marked = |item: &Value| {
        (item["metadata"]["name"].clone(), item["metadata"]["annotations"][MARK].is_string())
    };
    assert_eq!(
        left.iter().map(marked).collect::<Vec<_>>(),
        [(json!("released"), false), (json!("tracked"), true)]
    );
}

#[test]
fn a_shared_object_is_every_subjects() {
    let shared = apply(config_map("child", json!({})), "shared");
    let both =
        run(&owner(), &[applying("p", shared.clone()), applying("q", shared)], "-o json").fine();
    let objects =
        [both.item("ConfigMap", "child"), applying("r", delete(target("ConfigMap", "child")))];
    run(&owner(), &objects, "").fine().prints(&["- ConfigMap default/child"]);
    let tracked = [applying("p", child(json!({}))), applying("q", child(json!({})))];
    run(&owner(), &tracked, "")
        .exits(1, &["failed on Probe default/q", "belongs to Probe default/p"]);
}

#[test]
fn a_subject_that_stops_matching_gets_a_last_pass() {
    let mut manifest = owner();
    manifest["reconciles"] =
        json!([{"group": "test.example", "kind": "Probe", "selector": "!off", "finalizer": true}]);
    let script = json!({"finalizer": "hold", "steps": [[child(json!({}))]], "lastSteps": [[delete(target("ConfigMap", "child"))]]});
    let first = run(&manifest, &[probed("p", script)], "-o json").fine();
    let objects =
        edited(&first, "Probe", "p", |subject| subject["metadata"]["labels"] = json!({"off": ""}));
    let left = run(&manifest, &objects, "-o json").fine().items();
    assert_eq!((left.len(), &left[0]["metadata"]["finalizers"]), (1, &Value::Null));
}

#[test]
fn a_paused_object_is_neither_reconciled_nor_written() {
    let paused = json!({"annotations": {"trimtab.dev/paused": "true"}});
    let mut subject = applying("p", child(json!({})));
    json_patch::merge(&mut subject["metadata"], &paused);
    assert_eq!(run(&owner(), &[subject], "-o json").fine().items().len(), 1);

    let objects = edited(&installed(), "ConfigMap", "child", |child| {
        json_patch::merge(child, &json!({"metadata": paused, "data": {"a": "by hand"}}));
    });
    let output = run(&owner(), &objects, "-o json").exits(1, &["(Paused)"]);
    assert_eq!(output.item("ConfigMap", "child")["data"]["a"], "by hand");
}

#[test]
fn a_dependent_that_becomes_tracked_loses_its_owner_reference() {
    let as_ = |ownership| json!({"steps": [[apply(config_map("child", json!({})), ownership)]]});
    let owners =
        |output: &Output| output.item("ConfigMap", "child")["metadata"]["ownerReferences"].clone();
    let first = run(&owner(), &[probed("p", as_("dependent"))], "-o json").fine();
    assert!(owners(&first).is_array());
    assert!(
        owners(&run(&owner(), &rescripted(&first, "p", as_("tracked")), "-o json").fine())
            .is_null()
    );
}

#[test]
fn a_long_chain_of_owners_is_collected() {
    let link = |n: i32| {
        let metadata =
            json!({"uid": n.to_string(), "ownerReferences": [{"uid": (n - 1).to_string()}]});
        object("ConfigMap", &format!("c{n}"), json!({"metadata": metadata}))
    };
    let mut objects: Vec<_> = (0..10_000).map(link).collect();
    objects.push(applying("p", delete(target("ConfigMap", "c0"))));
    let sweeping = writing(&[may(&["delete-unowned"], "ConfigMap")]);
    assert_eq!(run(&sweeping, &objects, "-o json").fine().items().len(), 1);
}

#[test]
fn a_name_that_only_rbac_kinds_allow_is_written_and_deleted_like_any_other() {
    let name = "read only? #1";
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": name}});
    let grant =
        json!({"group": "rbac.authorization.k8s.io", "kind": "Role", "verbs": ["apply", "delete"]});
    let (manifest, subject) = (writing(&[grant]), applying("p", apply(role, "tracked")));
    let installed = run(&manifest, &[subject], "-o json").fine();
    assert!(installed.stdout.contains(name));

    let target =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "name": name});
    let objects = rescripted(&installed, "p", json!({"steps": [[delete(target)]]}));
    assert_eq!(run(&manifest, &objects, "-o json").fine().items().len(), 1);
}
