//! PolicyExceptions.

use std::time::Duration;

use super::*;

pub fn exception(changes: Value) -> Value {
    let mut spec = json!({"policies": ["p*"], "objects": [{"name": "*"}], "reason": "agreed", "expires": "2100-01-01"});
    json_patch::merge(&mut spec, &changes);
    json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "PolicyException", "metadata": {"name": "e"}, "spec": spec})
}

fn excepting(changes: Value) -> Result<Harness<Policies>> {
    let objects = [&bound("p", json!({}), json!({}))[..], &[exception(changes)]].concat();
    Harness::new(json!({"policies": objects, "podTemplates": true}))
}

#[test]
fn one_says_the_same_of_a_workload_and_of_its_pods() {
    let mut replica = pod(json!({}));
    replica["metadata"] = json!({
        "namespace": "shop", "generateName": "web-5d8-", "labels": {"app": "web", "pod-template-hash": "5d8"},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d8", "controller": true}],
    });
    for (objects, is_covered) in [
        (json!({"kind": "Deployment", "namespace": "shop", "name": "web"}), true),
        (json!({"kind": "Pod", "name": "web-*"}), true),
        (json!({"namespace": "s*p"}), true),
        (json!({"selector": {"matchLabels": {"app": "web"}}}), true),
        (json!({"selector": {"matchLabels": {"team": "a"}}}), false),
        (json!({"kind": "Deployment", "name": "we"}), false),
        (json!({"kind": "StatefulSet", "name": "web"}), false),
        (json!({"namespace": "lab", "name": "web"}), false),
    ] {
        let harness = excepting(json!({"objects": [objects]})).unwrap();
        let verdicts =
            [&deployment(json!({})), &replica].map(|it| creation(&harness, it).is_allowed());
        assert_eq!(verdicts, [is_covered; 2], "{objects}");
    }
}

#[test]
fn one_that_has_expired_excuses_nothing_and_says_so() {
    let mut harness = excepting(json!({})).unwrap();
    assert_eq!(Coverage::take_from(&mut creation(&harness, &pod(json!({})))).excepted, ["e"]);
    harness.advance(Duration::from_secs(200 * 365 * 86_400));
    let verdict = creation(&harness, &pod(json!({})));
    assert!(!verdict.is_allowed());
    assert_eq!(
        messages(&verdict, Severity::Warn),
        ["the exception `e` expired at 2100-01-01T00:00:00Z"]
    );
}

#[test]
fn one_keeps_a_mutation_from_its_objects() {
    let sets = mutating("p", "Object{spec: Object.spec{hostPID: true}}", json!({}));
    assert!(creation(&load(&sets).unwrap(), &pod(json!({}))).patch.is_some());
    let excepted = load(&[&sets[..], &[exception(json!({}))]].concat()).unwrap();
    assert!(creation(&excepted, &pod(json!({}))).patch.is_none());
}

#[test]
fn one_that_is_incomplete_is_refused_and_one_that_names_nothing_is_reported() {
    for (changes, cause) in [
        (json!({"expires": null}), "missing field `expires`"),
        (json!({"expires": "soon"}), "spec.expires"),
        (json!({"reason": " "}), "spec.reason"),
        (json!({"objects": [{}]}), "spec.objects[0]: it is empty"),
        (json!({"objects": [{"names": ["a"]}]}), "did you mean `name`?"),
    ] {
        let refusal = excepting(changes).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    for changes in [json!({"policies": ["other"]}), json!({"objects": [{"kind": "pods"}]})] {
        assert!(
            excepting(changes).unwrap().manifest().warnings[0].message.contains("covers nothing")
        );
    }
}
