//! The Reports of `audit: true`.

use std::time::Duration;

use trimtab_sdk::{Next, Object};

use super::*;

fn auditing(resource: &str, policy: Value, more: &[Value], most: usize) -> Harness<Policies> {
    let policy = matching(rule("", &[resource], &["CREATE"]), policy);
    let objects = [&bound("p", policy, json!({}))[..], more].concat();
    Harness::new(json!({"policies": objects, "audit": true, "maxReports": most})).unwrap()
}

fn object(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "shop"}})
}

fn reports(harness: &Harness<Policies>) -> Vec<&Object> {
    harness.objects().filter(|it| it.group() == "openreports.io").collect()
}

#[test]
fn the_cap_holds_over_several_groups() {
    let mut harness = auditing("configmaps", json!({}), &[], 67);
    (0..100).for_each(|at| harness.put(object("ConfigMap", &format!("map-{at}"))));
    harness.settle().unwrap();
    assert_eq!(reports(&harness).len(), 67);
}

#[test]
fn a_report_on_a_secret_quotes_nothing_that_was_computed_from_it() {
    let validations = json!([
        {"expression": "object.data.a == ''", "message": "fixed", "messageExpression": "'is ' + object.data.a"},
        {"expression": "{'a': true}[object.data.a]"},
    ]);
    let mut harness = auditing("secrets", json!({"validations": validations}), &[], 9);
    let mut secret = object("Secret", "db");
    secret["data"] = json!({"a": "aHVudGVyMg=="});
    harness.put(secret);
    harness.settle().unwrap();
    let report = reports(&harness)[0];
    assert_eq!(
        (report.items("/results").len(), report.text("/results/0/message")),
        (2, Some("fixed"))
    );
    assert!(!report.to_string().contains("aHVudGVy"), "{}", **report);
}

#[test]
fn an_excused_object_gets_its_cluster_report_when_the_exception_expires() {
    let mut harness = auditing("nodes", json!({}), &[exceptions::exception(json!({}))], 9);
    harness.put(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}));
    let Next::After(wait) = harness.reconcile("Node", "a").unwrap().next else {
        panic!("no timer")
    };
    harness.advance(wait - Duration::from_secs(1));
    harness.settle().unwrap();
    assert!(reports(&harness).is_empty());
    harness.advance(Duration::from_secs(1));
    harness.settle().unwrap();
    assert_eq!(reports(&harness)[0].kind(), "ClusterReport");
}
