use std::time::Duration;

use trimtab_sdk::Next;
use trimtab_sdk::prelude::*;

use crate::{Bench, START, at, config, database, report, says, settled};

fn rule() -> Value {
    json!({"conditions": [
        {"type": "BackedUp", "default": {"message": "no backup yet"}},
        {"type": "Scaled", "expression": "object.status.ready >= object.spec.replicas",
            "whenFalse": {"reason": "TooFew", "messageExpression": "string(object.status.ready) + ' up'"}},
        {"type": "Ready", "allOf": ["Scaled", "BackedUp"], "noneOf": ["Degraded"]},
    ]})
}

#[test]
fn a_default_never_replaces_what_is_there() {
    assert_eq!(says(&settled(rule(), json!({})), "BackedUp"), "Unknown Pending no backup yet");
    let status = json!({"conditions": [{"type": "BackedUp", "status": "False"}]});
    assert_eq!(says(&settled(rule(), status), "BackedUp"), "False");
}

#[test]
fn an_expression_gives_true_false_or_its_error() {
    let scaled = |status| says(&settled(rule(), status), "Scaled");
    assert_eq!(scaled(json!({"ready": 3})), "True Scaled");
    assert_eq!(scaled(json!({"ready": 1})), "False TooFew 1 up");
    let unknown = scaled(json!({}));
    assert!(unknown.starts_with("Unknown EvaluationFailed") && unknown.contains("ready"));
}

#[test]
fn a_summary_names_what_holds_it_back() {
    let ready = |count: u32, conditions: Value| {
        says(&settled(rule(), json!({"ready": count, "conditions": conditions})), "Ready")
    };
    let backed_up = json!({"type": "BackedUp", "status": "True"});
    assert_eq!(ready(3, json!([backed_up])), "True Ready");
    assert_eq!(ready(3, json!([])), "Unknown Waiting BackedUp is Unknown: no backup yet");
    assert_eq!(ready(1, json!([])), "False NotReady Scaled is False: 1 up");
    let degraded = json!({"type": "Degraded", "status": "True"});
    assert_eq!(ready(3, json!([backed_up, degraded])), "False NotReady Degraded is True");
}

#[test]
fn the_report_is_a_tree_of_the_conditions() {
    let report = report(&settled(rule(), json!({"ready": 1})), "Database");
    assert_eq!(report["name"], "Database shop/orders");
    assert_eq!(report["state"], "NotReady");
    assert_eq!(report["message"], "Scaled is False: 1 up");
    let scaled = json!({"name": "Scaled", "state": "False", "message": "TooFew: 1 up"});
    assert_eq!(report["children"][1], scaled);
}

#[test]
fn an_expression_cannot_see_its_own_condition_and_so_cannot_flip() {
    let rule = json!({"conditions": [
        {"type": "acme.example/backed-up", "expression": "size(conditions) == 0"},
        {"type": "Later", "expression": "conditions['acme.example/backed-up'].status == 'True'"},
    ]});
    let bench = settled(rule, json!({}));
    assert_eq!(says(&bench, "acme.example/backed-up"), "True BackedUp");
    assert_eq!(says(&bench, "Later"), "True Later");
}

#[test]
fn a_rule_that_reads_the_clock_is_rechecked() {
    let rule = json!({"recheckEvery": "1m", "conditions": [
        {"type": "Valid", "expression": "now < timestamp(object.status.expires)"}]});
    let mut bench = settled(rule, json!({"expires": at(START + 30)}));
    assert_eq!(says(&bench, "Valid"), "True Valid");
    let minute = Duration::from_secs(60);
    assert_eq!(bench.call("Database", "orders").unwrap().next, Next::After(minute));
    bench.advance(minute);
    bench.settle().unwrap();
    assert_eq!(says(&bench, "Valid"), "False NotValid");
}

#[test]
fn the_generation_is_recorded_only_with_a_status_subresource() {
    let rule =
        json!({"observedGeneration": true, "conditions": [{"type": "Up", "expression": "true"}]});
    let mut bench = settled(rule, json!({}));
    let observed = |bench: &Bench| {
        bench.object("Database", "orders").at("/status/conditions/0/observedGeneration").as_i64()
    };
    assert_eq!(observed(&bench), None);

    bench.put(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "databases.acme.example"},
        "spec": {"group": "acme.example", "names": {"kind": "Database"},
            "versions": [{"name": "v1", "subresources": {"status": {}}}]},
    }));
    bench.edit("Database", "orders", |database| database.set("/spec/replicas", 5));
    bench.settle().unwrap();
    assert_eq!(observed(&bench), Some(3));
}

#[test]
fn another_path_and_dialect_can_be_chosen() {
    let rule = json!({"dialect": "rancher", "path": "/status/checks",
        "conditions": [{"type": "Up", "expression": "true"}]});
    let bench = settled(rule, json!({}));
    let entry =
        json!({"type": "Up", "status": "True", "reason": "Up", "lastUpdateTime": at(START)});
    assert_eq!(bench.object("Database", "orders")["status"], json!({"checks": [entry]}));
}

#[test]
fn duplicates_of_a_type_that_the_rule_does_not_name_stay() {
    let warnings =
        ["a", "b"].map(|text| json!({"type": "Warning", "status": "True", "message": text}));
    let bench = settled(rule(), json!({"conditions": warnings}));
    assert_eq!(bench.object("Database", "orders").items("/status/conditions")[..2], warnings);
}

#[test]
fn what_is_not_a_list_is_never_overwritten() {
    let mut bench = Bench::new(config(rule())).unwrap();
    bench.put(database(json!({"conditions": "fine"})));
    let failure = bench.call("Database", "orders").unwrap_err();
    assert_eq!(failure, Failure::invalid("/status/conditions is not a list"));
}

#[test]
fn predicates_test_get_and_evaluate_and_a_failed_test_chooses_no_action() {
    let rule = json!({
        "predicates": {
            "Down": {"type": "Up", "status": false},
            "Why": {"type": "Up", "get": "message"},
            "Size": {"expression": "object.spec.replicas * 2"},
            "Broken": {"expression": "object.spec.missing"},
        },
        "actions": [{"name": "Stop", "when": "predicates.Broken"}, {"name": "Go", "when": "true"}],
    });
    let status = json!({"conditions": [{"type": "Up", "status": "False", "message": "disk"}]});
    let outcome = settled(rule, status).call("Database", "orders").unwrap();
    let report = outcome.report.unwrap();
    assert_eq!(
        report["predicates"],
        json!({"Down": true, "Why": "disk", "Size": 6, "Broken": null})
    );
    assert_eq!(report["nextAction"], Value::Null);
    assert_eq!(outcome.events.iter().filter(|event| event.warning).count(), 2);
}
