//! kAppNav's status annotations.

use super::*;

const VALUE: &str = "kappnav.status.value";

fn on() -> Value {
    json!({"kappnav": {"enabled": true}})
}

fn settings(data: Value) -> Object {
    with(
        with(config_map("kappnav-config", "nothing"), "/metadata/namespace", "kappnav"),
        "/data",
        data,
    )
}

fn value<'a>(world: &'a World, kind: &str, name: &str) -> &'a str {
    world.object(kind, name).annotation(VALUE).unwrap_or("none")
}

/// One Deployment reads `Warning`, and one `Problem`.
fn troubled() -> Vec<Object> {
    vec![application("web", &[]), deployment("a", "web", 1), deployment("b", "web", 0)]
}

fn verdict(config: Value, extra: impl IntoIterator<Item = Object>) -> String {
    value(&settled(config, troubled().into_iter().chain(extra)), "Application", "web").to_owned()
}

#[test]
fn nothing_is_annotated_unless_asked_for() {
    for config in [json!({}), json!({"kappnav": {"enabled": false}})] {
        let world = settled(config, troubled());
        assert!(world.objects().all(|object| object["metadata"]["annotations"].is_null()));
    }
}

#[test]
fn components_get_three_annotations_and_applications_one() {
    let world = settled(on(), troubled());
    let annotations = |kind, name| &world.object(kind, name)["metadata"]["annotations"];
    assert_eq!(*annotations("Application", "web"), json!({VALUE: "Problem"}));
    let expected = json!({
        VALUE: "Warning",
        "kappnav.status.flyover": "Desired: 2, Available: 1",
        "kappnav.status.flyover.nls": r#"["Desired: 2, Available: 1"]"#,
    });
    assert_eq!(*annotations("Deployment", "a"), expected);
}

#[test]
fn a_flyover_follows_the_spec_even_if_the_value_stays() {
    let mut world = settled(on(), troubled());
    world.edit("Deployment", "a", |deployment| deployment.set("/spec/replicas", 5));
    world.settle().unwrap();
    let flyover = world.object("Deployment", "a").annotation("kappnav.status.flyover");
    assert_eq!(flyover, Some("Desired: 5, Available: 1"));
}

#[test]
fn leaves_follow_the_shipped_mappings() {
    let pod = |status| with(object("v1", "Pod", "x", "web"), "/status", status);
    let pulling = json!([{"state": {"waiting": {"reason": "ErrImagePull"}}}]);
    for (part, expected) in [
        (
            with(deployment("x", "web", 0), "/spec/replicas", 0),
            ["Warning", "Desired: 0, Available: 0"],
        ),
        (deployment("x", "web", 2), ["Normal", "Desired: 2, Available: 2"]),
        (deployment("x", "web", 3), ["Unknown", "Desired: 2, Available: 3"]),
        (
            object("apps.openshift.io/v1", "DeploymentConfig", "x", "web"),
            ["Problem", "Desired: 1, Available: 0"],
        ),
        (pod(json!({"phase": "Succeeded"})), ["Normal", "Succeeded"]),
        (
            pod(json!({"phase": "Pending", "containerStatuses": pulling})),
            ["Warning", "ErrImagePull"],
        ),
        (pod(json!({"phase": "Failed"})), ["Problem", "Failed"]),
        (object("apps/v1", "StatefulSet", "x", "web"), ["Normal", "Exists"]),
    ] {
        let world =
            settled(on(), [application_of("web", &[(part.group(), part.kind())]), part.clone()]);
        let part = world.object(part.kind(), "x");
        assert_eq!(
            [VALUE, "kappnav.status.flyover"].map(|key| part.annotation(key).unwrap()),
            expected
        );
    }
}

#[test]
fn unmapped_kinds_can_be_judged_by_their_health() {
    let objects = [
        application_of("web", &[("apps", "StatefulSet")]),
        object("apps/v1", "StatefulSet", "x", "web"),
    ];
    let world = settled(json!({"kappnav": {"enabled": true, "useHealth": true}}), objects);
    assert_eq!(value(&world, "Application", "web"), "Warning");
}

#[test]
fn precedence_comes_from_the_configuration_or_else_from_the_config_map() {
    let stored = || [settings(json!({"app-status-precedence": r#"["Warning", "Problem"]"#}))];
    assert_eq!(verdict(on(), stored()), "Warning");
    let given = json!({"kappnav": {"enabled": true, "precedence": ["Problem", "Warning"]}});
    assert_eq!(verdict(given, stored()), "Problem");
    assert_eq!(
        verdict(json!({"kappnav": {"enabled": true, "configNamespace": "x"}}), stored()),
        "Problem"
    );
}

#[test]
fn values_outside_the_precedence_do_not_count() {
    let data = json!({"app-status-precedence": r#"["Normal"]"#, "status-unknown": "Grey"});
    assert_eq!(verdict(on(), [settings(data.clone())]), "Grey");
    assert_eq!(verdict(on(), [settings(data), config_map("c", "web")]), "Normal");
}

#[test]
fn a_faulty_config_map_stops_the_annotations_but_not_the_status() {
    let faulty = settings(json!({"app-status-precedence": "Problem, Warning"}));
    let world = settled(on(), troubled().into_iter().chain([faulty]));
    assert_eq!(
        (value(&world, "Application", "web"), &*readiness(&world, "web")),
        ("none", "0/2 False")
    );
    assert_eq!(warnings(&pass_over(&world, "web")), ["InvalidKappnavConfig"]);
}

#[test]
fn app_namespaces_limits_what_is_annotated_and_searched() {
    assert_eq!(verdict(on(), [settings(json!({"app-namespaces": "a, b"}))]), "none");
    let mut app = application("web", &[]);
    app.set_annotation("kappnav.component.namespaces", "a,b");
    let far =
        |name, available| with(deployment(name, "web", available), "/metadata/namespace", name);
    let objects = [app, far("a", 1), far("b", 0), settings(json!({"app-namespaces": "shop, a"}))];
    let world = settled(with(on().into(), "/componentNamespaces", json!(["*"])).into(), objects);
    let values = [("Application", "web"), ("Deployment", "a"), ("Deployment", "b")];
    assert_eq!(
        values.map(|(kind, name)| value(&world, kind, name)),
        ["Warning", "Warning", "none"]
    );
}

#[test]
fn a_source_of_an_automatic_application_is_annotated_by_itself() {
    let mut source = deployment("a", "nothing", 0);
    source.set_label("kappnav.app.auto-create", "false");
    let world = settled(on(), [source, deployment("b", "nothing", 0)]);
    assert_eq!(["a", "b"].map(|name| value(&world, "Deployment", name)), ["Problem", "none"]);
}

#[test]
fn only_a_truly_empty_application_taints_its_parent() {
    let diamond = [
        application("top", &[]),
        application("left", &["top"]),
        application("right", &["top"]),
        application("bottom", &["left", "right"]),
        config_map("a", "bottom"),
    ];
    let mut world = settled(on(), diamond);
    assert_eq!(value(&world, "Application", "top"), "Normal");
    world.put(application("empty", &["right"]));
    world.settle().unwrap();
    let values = ["top", "left", "right"].map(|name| value(&world, "Application", name));
    assert_eq!(values, ["Unknown", "Normal", "Unknown"]);
}

#[test]
fn a_kind_that_is_not_served_is_dropped_but_one_that_is_unavailable_is_unknown() {
    let app = application_of("web", &[("", "ConfigMap"), ("", "Widget"), ("apps", "Deployment")]);
    let mut world = settled(on(), [app, config_map("a", "web")]);
    assert_eq!(value(&world, "Application", "web"), "Normal");
    world.set_unavailable("apps", "Deployment", true);
    world.settle().unwrap();
    assert_eq!(value(&world, "Application", "web"), "Unknown");
}

#[test]
fn relabelling_a_leaf_recomputes_its_old_and_new_ancestors() {
    let apps = [application("top", &[]), application("old", &["top"]), application("new", &[])];
    let leaves = [config_map("a", "old"), deployment("b", "old", 0)];
    let mut world = settled(on(), apps.into_iter().chain(leaves));
    world.put(deployment("b", "new", 0));
    world.settle().unwrap();
    assert_eq!(
        ["top", "new"].map(|name| value(&world, "Application", name)),
        ["Normal", "Problem"]
    );
}

#[test]
fn a_deployments_replica_set_is_left_to_inherit_its_annotations() {
    let owners = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "a", "uid": "1"}]);
    let set =
        with(object("apps/v1", "ReplicaSet", "a", "web"), "/metadata/ownerReferences", owners);
    let world = settled(on(), [application_of("web", &[("apps", "ReplicaSet")]), set]);
    assert_eq!(value(&world, "ReplicaSet", "a"), "none");
}
