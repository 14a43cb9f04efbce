//! The plugin, run natively through the SDK's harness.

mod application;
mod configuration;
mod definitions;
mod kappnav;
mod lost;
mod multi_cluster;
mod nesting;
mod owners;
mod properties;

use trimtab_app_state::AppState;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;
use trimtab_sdk::{Outcome, conditions};

type World = Harness<AppState>;

#[track_caller]
fn settled(config: Value, objects: impl IntoIterator<Item = Object>) -> World {
    let mut world = World::new(config).unwrap();
    objects.into_iter().for_each(|object| world.put(object));
    world.settle().unwrap();
    world
}

/// In the namespace `shop`, and labelled as a part of the Application `part_of`.
fn object(api_version: &str, kind: &str, name: &str, part_of: &str) -> Object {
    let metadata = json!({"namespace": "shop", "name": name, "labels": {part_of: "part"}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}).into()
}

fn with(mut object: Object, pointer: &str, value: impl Into<Value>) -> Object {
    object.set(pointer, value);
    object
}

/// It selects the objects of these kinds that are labelled as its parts.
fn application_of(name: &str, kinds: &[(&str, &str)]) -> Object {
    let kinds: Value = kinds.iter().map(|(g, kind)| json!({"group": g, "kind": kind})).collect();
    let spec = json!({"selector": {"matchLabels": {name: "part"}}, "componentKinds": kinds});
    with(object("app.k8s.io/v1beta1", "Application", name, "nothing"), "/spec", spec)
}

/// An Application of the usual kinds that is itself a part of `parents`.
fn application(name: &str, parents: &[&str]) -> Object {
    let kinds = [("apps", "Deployment"), ("", "ConfigMap"), ("app.k8s.io", "Application")];
    let mut application = application_of(name, &kinds);
    parents.iter().for_each(|parent| application.set_label(parent, "part"));
    application
}

fn config_map(name: &str, part_of: &str) -> Object {
    object("v1", "ConfigMap", name, part_of)
}

/// It wants two Pods.
fn deployment(name: &str, part_of: &str, available: u8) -> Object {
    let status = json!({
        "observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "availableReplicas": available,
    });
    let deployment = with(object("apps/v1", "Deployment", name, part_of), "/spec/replicas", 2);
    with(deployment, "/status", status)
}

#[track_caller]
fn condition<'a>(world: &'a World, name: &str, type_: &str) -> &'a Value {
    conditions::find(world.object("Application", name), type_).unwrap()
}

/// Such as `1/2 False`.
#[track_caller]
fn readiness(world: &World, name: &str) -> String {
    let count = world.object("Application", name).text("/status/componentsReady").unwrap();
    format!("{count} {}", condition(world, name, "Ready")["status"].as_str().unwrap())
}

#[track_caller]
fn pass_over(world: &World, name: &str) -> Outcome {
    world.call("Application", name).unwrap()
}

fn warnings(outcome: &Outcome) -> Vec<&str> {
    outcome.events.iter().filter(|event| event.warning).map(|event| &*event.reason).collect()
}
