//! The `paralus` preset: its defaults, predicates, cool-downs and next actions.

use std::time::Duration;

use trimtab_sdk::Next;
use trimtab_sdk::prelude::*;

use crate::{Bench, START, at, report};

pub const REST: &str = "/spec/clusterData/cluster_status/conditions";
pub const PROTOBUF: &str = "/spec/clusterData/clusterStatus/conditions";
const STATUS: &str = "/status/conditions";

pub fn object(kind: &str, path: &str, conditions: Value) -> Object {
    let mut object = Object::from(
        json!({"apiVersion": "infra.k8smgmt.io/v3", "kind": kind, "metadata": {"name": "orders"}}),
    );
    object.set(path, conditions);
    object
}

fn bench(kind: &str, path: &str, conditions: Value) -> Bench {
    let mut bench = Bench::new(json!({"presets": ["paralus"]})).unwrap();
    bench.put(object(kind, path, conditions));
    bench
}

fn settled(kind: &str, path: &str, conditions: Value) -> Vec<Value> {
    let mut bench = bench(kind, path, conditions);
    bench.settle().unwrap();
    bench.object(kind, "orders").items(path).to_vec()
}

fn entry(type_: &str, status: &str, age: u64) -> Value {
    json!({"type": type_, "status": status, "lastUpdated": {"seconds": START - age}})
}

/// The names of the predicates that are true.
fn holding(bench: &Bench, kind: &str) -> String {
    let report = report(bench, kind);
    let holding = report["predicates"].as_object().unwrap().iter().filter(|(_, v)| **v == true);
    holding.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn defaults_are_types_1_to_10_stamped_with_the_time_of_the_pass() {
    let mut bench = bench("Cluster", REST, json!([]));
    bench.advance(Duration::from_secs(7));
    bench.settle().unwrap();
    let types = "Approve CheckIn NodeSync Register NamespaceSync Ready AuxiliaryTaskSync \
                 BootstrapAgent Delete Health";
    let expected = types.split(' ').map(|name| {
        json!({"type": format!("Cluster{name}"), "status": "NotSet", "reason": "pending",
            "lastUpdated": {"seconds": START + 7}})
    });
    assert_eq!(bench.object("Cluster", "orders").items(REST), expected.collect::<Vec<_>>());
}

#[test]
fn with_no_spec_every_predicate_is_false_until_the_defaults_are_stored() {
    let mut bench = bench("Cluster", "/spec", Value::Null);
    assert_eq!(report(&bench, "Cluster")["predicates"].as_object().unwrap().len(), 19);
    assert_eq!(holding(&bench, "Cluster"), "");
    bench.settle().unwrap();
    assert_eq!(holding(&bench, "Cluster"), "IsClusterDeleteNotSet");
}

#[test]
fn each_cluster_predicate_tests_its_own_type_and_status() {
    let cases = "Register Success Registerd, Approve Success Approved, CheckIn Success CheckedIn, \
        NodeSync Success NodeSynced, NamespaceSync Success NamespaceSynced, Ready Success Ready, \
        BootstrapAgent Success BootstrapAgentCreated, Delete Success Deleted, \
        Register Pending RegisterPending, BootstrapAgent Pending BootstrapAgentPending, \
        Delete Pending DeletePending, BootstrapAgent Retry BootstrapAgentRetry, \
        Delete Retry DeleteRetry, Delete NotSet DeleteNotSet, Health Healthy Healthy, \
        Health Unhealthy Unhealthy, Health Disconnected Disconnected";
    for case in cases.split(", ") {
        let [type_, status, name] = case.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let bench = bench("Cluster", REST, json!([entry(&format!("Cluster{type_}"), status, 0)]));
        assert_eq!(holding(&bench, "Cluster"), format!("IsCluster{name}"));
    }
}

#[test]
fn namespaces_have_their_predicates_and_reasons() {
    let all = |status: &str| {
        let entries =
            (0..4).map(|n| json!({"type": n, "status": status, "reason": format!("r{n}")}));
        let bench = bench("ClusterNamespace", STATUS, entries.collect());
        let answers = report(&bench, "ClusterNamespace")["predicates"].take();
        let reasons = ["Converge", "Ready"].map(|n| &answers[format!("Namespace{n}FailedReason")]);
        (holding(&bench, "ClusterNamespace"), json!(reasons))
    };
    let good = "IsNamespaceAssigned IsNamespaceConverged IsNamespaceDeleted IsNamespaceReady";
    assert_eq!(all("Success"), (good.into(), json!(["", ""])));
    let bad = "IsNamespaceConvergeFailed IsNamespaceReadyFailed";
    assert_eq!(all("Failed"), (bad.into(), json!(["r1", "r2"])));
}

#[test]
fn a_retry_cools_down_strictly_after_60s_and_is_requeued_until_then() {
    for type_ in ["ClusterBootstrapAgent", "ClusterDelete"] {
        let state = |entry: Value| {
            let outcome = bench("Cluster", REST, json!([entry])).call("Cluster", "orders").unwrap();
            let cooled = &outcome.report.unwrap()["predicates"][format!("Is{type_}CooledDown")];
            (cooled.as_bool().unwrap(), outcome.next)
        };
        let after = |ms| Next::After(Duration::from_millis(ms));
        assert_eq!(state(entry(type_, "Retry", 15)), (false, after(45_000)));
        assert_eq!(state(entry(type_, "Retry", 60)), (false, after(1)));
        assert_eq!(state(entry(type_, "Retry", 61)), (true, Next::OnChange));
        assert_eq!(state(entry(type_, "Failed", 61)), (false, Next::OnChange));
        assert_eq!(state(json!({"type": type_, "status": "Retry"})), (true, Next::OnChange));
    }
}

#[test]
fn deleting_comes_first_and_blocks_creating_while_it_lasts() {
    let action = |agent: (&str, u64), delete: (&str, u64)| {
        let agent = entry("ClusterBootstrapAgent", agent.0, agent.1);
        let bench =
            bench("Cluster", REST, json!([agent, entry("ClusterDelete", delete.0, delete.1)]));
        report(&bench, "Cluster")["nextAction"].take()
    };
    assert_eq!(action(("Pending", 0), ("NotSet", 0)), "CreateBootstrapAgent");
    assert_eq!(action(("Retry", 61), ("NotSet", 0)), "CreateBootstrapAgent");
    assert_eq!(action(("Retry", 59), ("NotSet", 0)), Value::Null);
    assert_eq!(action(("Pending", 0), ("Pending", 0)), "Delete");
    assert_eq!(action(("Pending", 0), ("Retry", 61)), "Delete");
    for status in ["Retry", "InProgress", "Success"] {
        assert_eq!(action(("Pending", 0), (status, 0)), Value::Null);
    }
    let alone = bench("Cluster", REST, json!([entry("ClusterBootstrapAgent", "Pending", 0)]));
    assert_eq!(report(&alone, "Cluster")["nextAction"], "CreateBootstrapAgent");
}

#[test]
fn the_first_entry_of_a_type_is_read_and_kept() {
    let entries = json!([entry("ClusterReady", "Failed", 5), entry("ClusterReady", "Success", 9)]);
    assert_eq!(holding(&bench("Cluster", REST, entries.clone()), "Cluster"), "");
    let list = settled("Cluster", REST, entries.clone());
    assert_eq!((list.len(), &list[0]), (10, &entries[0]));
}

#[test]
fn each_spelling_is_kept_and_an_unknown_name_is_refused() {
    let list = settled("Cluster", PROTOBUF, json!([{"type": "ClusterApprove"}]));
    assert_eq!(
        list[1],
        json!({"type": "ClusterCheckIn", "reason": "pending", "lastUpdated": at(START)})
    );
    let list = settled("ClusterNamespace", STATUS, json!([{"status": "Success"}]));
    assert_eq!(list.iter().map(|e| e["type"].clone()).collect::<Value>(), json!([null, 1, 2, 3]));

    let bench = bench("Cluster", REST, json!([{"type": "ClusterRedy"}]));
    let failure = bench.call("Cluster", "orders").unwrap_err().to_string();
    assert!(failure.ends_with("did you mean `ClusterReady`?"), "{failure}");
}

#[test]
fn a_namespace_of_another_group_is_reported_on_and_not_written() {
    let mut bench = Bench::new(json!({"presets": ["paralus"]})).unwrap();
    let mut namespace = object("ClusterNamespace", STATUS, json!([{"status": "Success"}]));
    namespace.set("/apiVersion", "acme.example/v1");
    bench.put(namespace);
    assert_eq!(holding(&bench, "ClusterNamespace"), "IsNamespaceAssigned");
    assert!(bench.call("ClusterNamespace", "orders").unwrap().steps.is_empty());
}

#[test]
fn a_rule_can_extend_the_preset() {
    let rule = json!({"extends": "paralus-cluster", "conditions": [
        {"type": "ClusterHealth", "stale": {"after": "5m", "then": {"status": "Disconnected"}}},
        {"type": "ClusterBootstrapAgent", "coolDown": {"after": "10s", "then": {}}},
        {"type": "ClusterReady", "allOf": ["ClusterHealth"]},
    ]});
    let mut bench = Bench::new(json!({"rules": [rule]})).unwrap();
    let entries =
        [entry("ClusterHealth", "Healthy", 300), entry("ClusterBootstrapAgent", "Retry", 11)];
    bench.put(object("Cluster", REST, json!(entries)));
    bench.settle().unwrap();
    assert_eq!(
        holding(&bench, "Cluster"),
        "IsClusterBootstrapAgentPending IsClusterDeleteNotSet IsClusterDisconnected"
    );
    let ready = bench.object("Cluster", "orders").items(REST).last().unwrap();
    assert_eq!(ready["status"], "Failed");
    assert_eq!(ready["reason"], "ClusterHealth is Disconnected");
}
