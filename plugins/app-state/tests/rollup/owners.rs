//! `spec.addOwnerRef`.

use super::*;

const OWNERS: &str = "/metadata/ownerReferences";

fn adopting(name: &str, parents: &[&str]) -> Object {
    let app = with(application(name, parents), "/spec/addOwnerRef", true);
    with(app, "/metadata/uid", format!("uid-{name}"))
}

fn reference(name: &str, uid: &str) -> Value {
    json!({
        "apiVersion": "app.k8s.io/v1beta1", "kind": "Application", "name": name, "uid": uid,
        "controller": false, "blockOwnerDeletion": true,
    })
}

#[test]
fn a_component_gains_the_reference_and_loses_nothing() {
    let theirs = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "name": "web", "uid": "x"});
    let part = with(with(config_map("a", "web"), OWNERS, json!([theirs])), "/data/key", "value");
    let world = settled(json!({}), [adopting("web", &[]), part]);
    let part = world.object("ConfigMap", "a");
    assert_eq!(part.items(OWNERS), [theirs, reference("web", "uid-web")]);
    assert_eq!((part.text("/data/key"), part.label("web")), (Some("value"), Some("part")));
    assert_eq!(pass_over(&world, "web").steps.len(), 0);
}

#[test]
fn a_reference_to_an_earlier_application_of_that_name_is_replaced() {
    let part = with(config_map("a", "web"), OWNERS, json!([reference("web", "old")]));
    let world = settled(json!({}), [adopting("web", &[]), part]);
    assert_eq!(world.object("ConfigMap", "a").items(OWNERS), [reference("web", "uid-web")]);
}

#[test]
fn references_are_never_removed() {
    let mut world =
        settled(json!({}), [adopting("web", &[]), config_map("a", "web"), config_map("b", "web")]);
    world.edit("ConfigMap", "a", |part| part.set_label("web", "no longer"));
    world.edit("Application", "web", |app| app.set("/spec/addOwnerRef", false));
    world.settle().unwrap();
    assert_eq!(["a", "b"].map(|name| world.object("ConfigMap", name).items(OWNERS).len()), [1, 1]);
}

#[test]
fn only_living_components_in_the_same_namespace_are_adopted() {
    let mut app = adopting("web", &[]);
    app.set_annotation("kappnav.component.namespaces", "far");
    app.set("/spec/componentKinds/0", json!({"kind": "PersistentVolume"}));
    let mut volume = object("v1", "PersistentVolume", "a", "web");
    volume.remove("/metadata/namespace");
    let far = with(config_map("b", "web"), "/metadata/namespace", "far");
    let going = with(config_map("c", "web"), "/metadata/deletionTimestamp", "2030-01-01T00:00:00Z");
    let world = settled(json!({"componentNamespaces": ["*"]}), [app, volume, far, going]);
    assert_eq!(readiness(&world, "web"), "2/3 False");
    assert!(world.objects().all(|object| object.items(OWNERS).is_empty()));
}

#[test]
fn a_nested_application_is_adopted_unless_it_contains_its_parent() {
    let objects = [adopting("a", &["b"]), adopting("b", &["a"]), application("c", &["a"])];
    let world = settled(json!({}), objects);
    let owners = ["a", "b", "c"].map(|name| world.object("Application", name).items(OWNERS).len());
    assert_eq!(owners, [0, 0, 1]);
}

#[test]
fn adoption_follows_the_guarded_status_write() {
    let mut world = World::new(json!({})).unwrap();
    world.put(adopting("web", &[]));
    world.put(config_map("a", "web"));
    let steps = pass_over(&world, "web").steps;
    let kinds: Vec<_> = steps.iter().map(|step| step[0].target().kind).collect();
    assert_eq!(kinds, ["Application", "ConfigMap"]);
}

#[test]
fn the_operator_can_forbid_adoption() {
    let world =
        settled(json!({"addOwnerRef": false}), [adopting("web", &[]), config_map("a", "web")]);
    assert!(world.object("ConfigMap", "a").items(OWNERS).is_empty());
    assert_eq!(warnings(&pass_over(&world, "web")), ["OwnerRefNotAllowed"]);
}
