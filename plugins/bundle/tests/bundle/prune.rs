use trimtab_sdk::Next;
use trimtab_sdk::prelude::*;

use crate::support::*;

fn three_in_a_row() -> Value {
    json!([
        {"name": "a", "resources": [config_map("a")]},
        {"name": "b", "dependsOn": ["a"], "resources": [config_map("b")]},
        {"name": "c", "wave": 2, "resources": [config_map("c")]},
    ])
}

fn with_data(allow_delete: Value) -> Value {
    let claim = object("v1", "PersistentVolumeClaim", "shop/data");
    let claim = with(claim, "/status/phase", "Bound");
    let resources = json!([namespace("shop"), crd("Cluster", "v1"), claim, widget("w")]);
    json!([{"name": "a", "allowDelete": allow_delete, "resources": resources}])
}

fn all_protected_kinds() -> Value {
    json!(["Namespace", "CustomResourceDefinition", "PersistentVolumeClaim"])
}

fn set_finalizers(world: &mut World, name: &str, finalizers: Value) {
    world.edit("ConfigMap", name, |object| object.set("/metadata/finalizers", finalizers));
}

#[test]
fn disabled_dropped_and_deleted_applications_go_in_reverse_order() {
    let disabled = ["a", "b", "c"].map(|name| {
        json!({"name": name, "enabled": false, "resourcesFrom": [{"configMap": {"name": "gone"}}]})
    });
    for applications in [Some(json!(disabled)), Some(json!([])), None] {
        let mut world = World::with(three_in_a_row());
        let outcomes = match applications.clone() {
            Some(applications) => world.want(applications),
            None => world.uninstall(),
        };
        assert_eq!(writes(&outcomes), ["-c", "-b", "-a"]);
        let told = ["c", "b", "a"].map(|name| {
            [format!("{name}: ConfigMap default/{name} is deleted"), format!("{name} is removed")]
        });
        assert_eq!(events(&outcomes), told.concat());
        assert!(world.names("ConfigMap").is_empty());
        match applications {
            Some(_) => assert_eq!(world.ready(), ("Ready", "0/0 applications ready")),
            None => assert!(!world.has("Bundle", "platform")),
        }
    }
}

#[test]
fn removal_waits_until_an_object_is_really_gone() {
    let mut world = World::with(three_in_a_row());
    set_finalizers(&mut world, "c", json!(["acme.example/backup"]));
    assert_eq!(writes(&world.uninstall()), ["-c"]);
    assert_eq!(world.ready().0, "Deleting");
    assert!(world.state("c").1.ends_with("held by acme.example/backup"));
    set_finalizers(&mut world, "c", json!([]));
    world.delete("ConfigMap", "c");
    world.run();
    assert_eq!(world.objects().count(), 0);
}

#[test]
fn old_objects_are_pruned_only_once_the_new_ones_have_landed() {
    let mut world = World::with(json!([{"name": "a", "resources": [config_map("old")]}]));
    world.put(config_map("default/new"));
    world.want(json!([{"name": "a", "resources": [config_map("new")]}]));
    assert!(world.has("ConfigMap", "old"));
    world.delete("ConfigMap", "new");
    assert_eq!(writes(&world.run()), ["+new", "-old"]);
    assert_eq!(world.record("a")["inventory"].as_array().unwrap().len(), 1);
}

#[test]
fn an_object_that_moves_is_not_deleted_even_if_its_new_application_waits() {
    let mut world = World::with(json!([{"name": "a", "resources": [config_map("moved")]}]));
    let uid = world.object("ConfigMap", "moved").uid().to_owned();
    world.want(json!([
        {"name": "db", "resources": [deployment("db", "v1")]},
        {"name": "b", "wave": 2, "resources": [config_map("moved"), config_map("more")]},
    ]));
    assert_eq!(world.state("b").0, "Waiting");
    assert_eq!(world.object("ConfigMap", "moved").uid(), uid);
    world.uninstall();
    assert_eq!(world.objects().count(), 0);
}

#[test]
fn identity_has_the_group_but_not_the_version_or_an_ignored_namespace() {
    let scaler = |version| object(version, "HorizontalPodAutoscaler", "web");
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "role");
    let application = |namespace: &str, version: &'static str, event: &str| {
        let scaler = with(scaler(version), "/metadata/namespace", "shop");
        let resources = json!([scaler, role, object(event, "Event", "shop/event")]);
        json!([{"name": "a", "namespace": namespace, "resources": resources}])
    };
    let mut world = World::with(application("one", "autoscaling/v1", "v1"));
    let outcomes = world.want(application("two", "autoscaling/v2", "events.k8s.io/v1"));
    assert_eq!(writes(&outcomes), ["+web +event", "-event"]);
    assert_eq!(world.object("Event", "event").group(), "events.k8s.io");
}

#[test]
fn an_object_is_pruned_after_its_version_has_stopped_being_served() {
    let mut world = World::new();
    world.put(crd("Cluster", "v1"));
    world.want(json!([{"name": "a", "resources": [widget("w")]}]));
    world.put(crd("Cluster", "v2"));
    world.edit("Widget", "w", |widget| widget.set("/apiVersion", "acme.example/v2"));
    world.uninstall();
    assert!(!world.has("Widget", "w") && !world.has("Bundle", "platform"));
}

#[test]
fn what_is_absent_or_no_longer_ours_counts_as_removed() {
    let mut world = World::with(three_in_a_row());
    world.delete("ConfigMap", "a");
    world.delete("ConfigMap", "b");
    world.put(config_map("default/b"));
    world.uninstall();
    assert_eq!(Vec::from_iter(world.objects().map(Object::name)), ["b"]);
}

#[test]
fn what_seems_gone_is_deleted_once_more_before_the_inventory_forgets_it() {
    let mut world = World::with(json!([{"name": "a", "resources": [config_map("c")]}]));
    world.delete("ConfigMap", "c");
    world.set_spec("platform", json!({}));
    let steps = world.call("Bundle", "platform").unwrap().steps.concat();
    assert!(matches!(steps[..], [Action::Delete { .. }, Action::MergePatch { .. }]), "{steps:?}");
}

#[test]
fn a_kind_that_cannot_be_read_is_reported_and_stays_in_the_inventory() {
    let mut world = World::with(json!([
        {"name": "a", "resources": [config_map("c")]},
        {"name": "sibling", "resources": [object("v1", "Secret", "s")]},
    ]));
    world.set_unavailable("", "ConfigMap", true);
    let outcomes = world.uninstall();
    assert!(matches!(outcomes.last().unwrap().next, Next::Retry(_)));
    assert!(world.state("a").0 == "Failed" && world.state("a").1.contains("unavailable"));
    assert!(!world.has("Secret", "s"));
    world.set_unavailable("", "ConfigMap", false);
    world.run();
    assert_eq!(world.objects().count(), 0);
}

#[test]
fn protected_kinds_are_released_and_taken_back_by_the_same_bundle_only() {
    let mut world = World::with(with_data(json!([])));
    assert_eq!(writes(&world.want(json!([]))), ["-w", "~data", "~shop ~widgets.acme.example"]);
    assert_eq!(world.objects().count(), 4);

    world.set_spec("other", json!({"applications": with_data(json!([]))}));
    world.run();
    assert_eq!(world.object("Bundle", "other").at("/status/applications/0/state"), "Failed");
    world.delete("Bundle", "other");
    world.want(with_data(json!([])));
    assert_eq!(world.ready().0, "Ready");
}

#[test]
fn a_copy_of_a_released_object_is_not_taken_back() {
    let mut world = World::with(with_data(json!([])));
    world.uninstall();
    let original = world.object("PersistentVolumeClaim", "data").clone();
    world.put(with(original.into(), "/metadata/name", "copy"));
    let claim = object("v1", "PersistentVolumeClaim", "shop/copy");
    world.want(json!([{"name": "a", "resources": [claim]}]));
    assert_eq!(world.record("a")["refusals"][0]["reason"], "NotOwned");
}

#[test]
fn the_opt_in_to_deletion_outlives_the_application_but_can_be_withdrawn() {
    let mut world = World::with(with_data(all_protected_kinds()));
    assert_eq!(writes(&world.want(json!([]))), ["-w", "-data", "-shop -widgets.acme.example"]);

    world.want(with_data(all_protected_kinds()));
    world.set_spec("platform", json!({"applications": with_data(json!([]))}));
    world.uninstall();
    assert_eq!(world.objects().count(), 3);
}

#[test]
fn a_namespace_or_crd_that_is_still_needed_is_not_deleted() {
    let needs = json!({"name": "user", "resources": [config_map("shop/c"), widget("theirs")]});
    for bundle in ["platform", "other"] {
        let mut world = World::with(with_data(all_protected_kinds()));
        world.set_spec(bundle, json!({"applications": [needs]}));
        world.run();
        if bundle == "other" {
            world.uninstall();
        }
        assert!(!world.has("PersistentVolumeClaim", "data"));
        assert!(world.has("Namespace", "shop"), "{bundle}");
        assert!(world.has("CustomResourceDefinition", "widgets.acme.example"), "{bundle}");
    }
}

#[test]
fn a_namespace_is_deleted_after_what_earlier_waves_put_in_it() {
    let mut world = World::with(json!([{"name": "b", "resources": [namespace("shop")]}]));
    world.want(json!([
        {"name": "a", "resources": [config_map("shop/c")]},
        {"name": "b", "wave": 2, "allowDelete": ["Namespace"], "resources": [namespace("shop")]},
    ]));
    assert_eq!(writes(&world.want(json!([]))), ["-c", "-shop"]);
}

#[test]
fn two_bundles_or_applications_may_need_the_same_namespace() {
    let application = |name: &str| {
        let labelled = with(namespace("shop"), "/metadata/labels/chart", name);
        let resources = json!([labelled, config_map(&format!("shop/{name}"))]);
        json!({"name": name, "adopt": true, "allowDelete": ["Namespace"], "resources": resources})
    };
    let mut world = World::with(json!([application("a"), application("b")]));
    world.set_spec("other", json!({"applications": [application("c")]}));
    world.run();
    assert_eq!(world.ready().0, "Ready");
    assert_eq!(world.object("Bundle", "other").at("/status/conditions/0/status"), "True");
    assert_eq!(world.object("Namespace", "shop").label("chart"), Some("a"));
    world.uninstall();
    assert!(world.has("Namespace", "shop"));
    assert_eq!(world.names("ConfigMap"), ["c"]);
}

#[test]
fn a_namespace_made_by_hand_is_used_and_never_deleted() {
    let mut world = World::new();
    world.put(namespace("shop"));
    world.want(with_data(all_protected_kinds()));
    assert_eq!(world.ready().0, "Ready");
    world.uninstall();
    assert_eq!(Vec::from_iter(world.objects().map(Object::name)), ["shop"]);
}

#[test]
fn orphan_releases_everything_and_a_misspelt_policy_deletes_nothing() {
    let mut world = World::with(three_in_a_row());
    world.set_spec("platform", json!({"deletionPolcy": "Orphan"}));
    assert!(writes(&world.uninstall()).is_empty());
    assert_eq!(world.ready().0, "InvalidSpec");
    world.set_spec("platform", json!({"deletionPolicy": "Orphan"}));
    assert_eq!(writes(&world.run()), ["~a ~b ~c"]);
    assert_eq!(Vec::from_iter(world.objects().map(Object::name)), ["a", "b", "c"]);
}

#[test]
fn a_suspended_bundle_whose_preset_is_gone_can_still_be_deleted() {
    let mut world = World::with(three_in_a_row());
    world.set_spec("platform", json!({"preset": "gone", "suspend": true}));
    world.uninstall();
    assert_eq!(world.objects().count(), 0);
}
