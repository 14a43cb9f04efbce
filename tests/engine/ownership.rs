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
    run(&owner(), &[adopting.clone(), theirs.clone()], "")
        .fine()
        .prints(&["~ ConfigMap default/child"]);
    assert_eq!(
        run(&owner(), &[adopting, theirs], "-o json").fine().item("ConfigMap", "child")["data"]["a"],
        "1"
    );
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
