//! The harness carries out what a call stages, in the order of its steps.

use trimtab_sdk::prelude::*;
use trimtab_sdk::{Algorithm, EndpointWrite, Generated, Method, Response};

use crate::{config_map, teams};

fn object(api_version: &str, kind: &str, name: &str) -> Object {
    let metadata = json!({"namespace": "shop", "name": name, "labels": {"app": "web"}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}).into()
}

#[test]
fn a_budget_stops_an_eviction_and_the_steps_after_it() {
    let mut harness = teams!(|_, pass| {
        for pod in ["a", "b"] {
            pass.evict(object("v1", "Pod", pod).reference(), None);
        }
        pass.then();
        pass.scale(object("apps/v1", "Deployment", "web").reference(), 0);
        Ok(())
    });
    let mut budget = object("policy/v1", "PodDisruptionBudget", "web");
    budget.set("/spec/selector/matchLabels/app", "web");
    budget.set("/status/disruptionsAllowed", 1);
    let pods = ["a", "b"].map(|name| object("v1", "Pod", name));
    for object in pods.into_iter().chain([budget, object("apps/v1", "Deployment", "web")]) {
        harness.put(object);
    }
    harness.settle().unwrap();
    assert!(harness.find("Pod", "a").is_none() && harness.find("Pod", "b").is_some());
    assert!(harness.object("Deployment", "web")["spec"].is_null());

    harness.edit("PodDisruptionBudget", "web", |it| it.set("/status/disruptionsAllowed", 1));
    harness.settle().unwrap();
    assert!(harness.find("Pod", "b").is_none());
    assert_eq!(harness.object("Deployment", "web")["spec"]["replicas"], 0);
}

#[test]
fn only_missing_values_are_generated_and_half_a_key_pair_is_refused() {
    let mut harness = teams!(|_, pass| {
        let text = |key: &str| Generated::Text { key: key.into(), length: 8, alphabet: None };
        let (private_key, public_key) = ("id".into(), "id.pub".into());
        let pair = Generated::KeyPair { private_key, public_key, algorithm: Algorithm::Ed25519 };
        pass.generate(object("v1", "Secret", "keys").reference(), [text("old"), text("new"), pair]);
        pass.report(pass.refusals().first().map(|refusal| &refusal.reason))
    });
    let reason = |outcomes: Vec<trimtab_sdk::Outcome>| outcomes.last().unwrap().report.clone();
    assert_eq!(reason(harness.settle().unwrap()), Some(json!("NotFound")));

    let mut secret = object("v1", "Secret", "keys");
    secret.set("/data/old", "b2xk");
    harness.put(secret);
    harness.settle().unwrap();
    assert_eq!(
        harness.object("Secret", "keys")["data"],
        json!({"old": "b2xk", "new": "cmFuZG9t", "id": "cmFuZG9t", "id.pub": "cmFuZG9t"})
    );
    harness.edit("Secret", "keys", |secret| _ = secret.remove("/data/id"));
    assert_eq!(reason(harness.settle().unwrap()), Some(json!("Invalid")));
}

#[test]
fn a_response_reaches_only_the_pass_after_its_write_and_a_failure_stops_later_steps() {
    let mut harness = teams!(|team, pass| {
        match pass.cluster().response_to("make").filter(Response::is_success) {
            Some(made) => _ = pass.edit(team, |team| team.set("/status/id", made.body)),
            None if team["status"].is_null() => {
                pass.send(EndpointWrite::new("dns", Method::Post, "/records").named("make"));
                pass.then();
                pass.apply(config_map("sent"));
            }
            None => {}
        }
        Ok(())
    });
    let response = |status| Response { status, headers: Vec::new(), body: "r1".into() };
    harness.respond_to("make", response(503));
    harness.reconcile("Team", "web").unwrap();
    assert!(harness.find("ConfigMap", "sent").is_none());

    harness.respond_to("make", response(201));
    harness.settle().unwrap();
    assert_eq!(harness.object("Team", "web")["status"]["id"], "r1");
    assert!(harness.find("ConfigMap", "sent").is_some());
    assert_eq!(harness.sent().len(), 2);
}
