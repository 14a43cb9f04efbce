//! Reads and writes within the grants go through. One write beyond them stops the whole outcome.

use Verb::{Apply, Bind, Delete, Patch};

use crate::support::*;

const RBAC: &str = "rbac.authorization.k8s.io";

fn there() -> Object {
    config_map("there")
        .with("/data", json!({"a": "1", "b": "2"}))
        .with("/metadata/labels/mine", "yes")
}

/// Runs `action` after a harmless first step, beside the ConfigMap `there`.
fn attempt(grants: &[Grant], action: &Action) -> (World, Passes) {
    let world = World::new([probe("p"), there()]);
    let action = action.clone();
    let passes = world.run(plugin(manifest(grants.to_vec()), move |call| {
        call.set_status(json!({"called": true}));
        call.step([action.clone()]);
    }));
    (world, passes)
}

#[track_caller]
fn assert_allowed(grants: &[Grant], action: &Action) -> World {
    let (world, passes) = attempt(grants, action);
    passes.fine();
    world
}

#[track_caller]
fn assert_denied(grants: &[Grant], action: &Action, cause: &str) {
    let (world, passes) = attempt(grants, action);
    assert_eq!(passes.fails(cause).last().failure.as_ref().unwrap().kind, CallErrorKind::Denied);
    assert_eq!(world.writer.take_sent(), [""; 0]);
}

#[test]
fn a_write_needs_its_kind_verb_and_name() {
    let new = apply(config_map("new"), Tracked);
    let applying = || may(&[Apply], "ConfigMap");
    assert_allowed(&[applying()], &new);
    assert_denied(
        &[may(&[Apply], "Secret")],
        &new,
        "no grant allows `apply` on ConfigMap default/new",
    );
    assert_denied(&[may(&[Patch], "ConfigMap")], &new, "no grant allows `apply`");
    assert_denied(&[applying().names(["other"])], &new, "no grant allows");
    assert_denied(&[applying()], &adopt(config_map("new")), "no grant allows `adopt`");
}

#[test]
fn a_namespaced_subjects_writes_stay_in_its_namespace_unless_asked() {
    let any = || Grant::any_kind().verbs([Apply]);
    let elsewhere = config_map("new").with("/metadata/namespace", "other");
    for object in [elsewhere, object("v1", "Namespace", "new")] {
        let action = apply(object, Tracked);
        assert_denied(&[any()], &action, "outside the subject's namespace");
        assert_denied(&[any().namespaces(["third"])], &action, "no grant allows");
        assert_allowed(&[any().namespaces(["*"])], &action);
    }
}

#[test]
fn a_patch_stays_within_its_paths_and_its_selector() {
    let grant = [may(&[Patch], "ConfigMap").paths(["/data/a"])];
    let world = assert_allowed(&grant, &merge(&there(), json!({"data": {"a": "3", "b": "2"}})));
    assert_eq!(world.get(&there())["data"], json!({"a": "3", "b": "2"}));
    let moved = json_patch(&there(), json!([{"op": "move", "from": "/data/b", "path": "/data/a"}]));
    assert_denied(&grant, &moved, "a change to /data/b of ConfigMap default/there");

    let grant = [may(&[Patch], "ConfigMap").matching("mine=yes".parse().unwrap())];
    assert_allowed(&grant, &merge(&there(), json!({"data": {"a": "3"}})));
    let unlabelled = merge(&there(), json!({"metadata": {"labels": null}}));
    assert_denied(&grant, &unlabelled, "no grant allows `patch`");
}

#[test]
fn a_patch_of_what_an_earlier_step_creates_is_checked_first_too() {
    let grants = [may(&[Apply], "ConfigMap"), may(&[Patch], "ConfigMap").paths(["/data/a"])];
    let world = World::new([probe("p")]);
    let passes = world.run(plugin(manifest(grants), |call| {
        call.step([apply(config_map("new"), Tracked)]);
        call.step([merge(&config_map("new"), json!({"data": {"b": "1"}}))]);
    }));
    passes.fails("/data/b");
    assert_eq!(world.names(), ["p"]);
}

#[test]
fn an_object_whose_kind_an_earlier_step_installs_is_checked_first_too() {
    let grants = [
        Grant::new("apiextensions.k8s.io", "*").namespaces(["*"]).verbs([Apply]),
        Grant::new("late.example", "Late").matching("mine".parse().unwrap()).verbs([Apply]),
    ];
    let world = World::new([probe("p")]);
    let passes = world.run(plugin(manifest(grants), |call| {
        call.step([apply(crd("late.example", "Late"), Tracked)]);
        call.step([apply(object("late.example/v1", "Late", "a"), Tracked)]);
    }));
    passes.fails("no grant allows `apply` on Late");
    assert_eq!(world.names(), ["p"]);
}

#[test]
fn a_step_after_one_that_would_be_refused_is_checked_first_too() {
    let world = World::new([probe("p")]);
    let passes = world.run(plugin(manifest([may(&[Patch], "ConfigMap")]), |call| {
        call.count();
        call.step([merge(&config_map("absent"), json!({"data": {"a": "1"}}))]);
        call.step([apply(config_map("new"), Tracked)]);
    }));
    passes.fails("no grant allows `apply`");
    assert_eq!(world.writer.take_sent(), [""; 0]);
}

#[test]
fn what_the_host_keeps_is_beyond_any_grant() {
    for (metadata, cause) in [
        (
            json!({"annotations": {"trimtab.dev/owner": "{}"}}),
            "no plugin may change /metadata/annotations/trimtab.dev~1owner",
        ),
        (json!({"name": "other"}), "no plugin may change /metadata/name"),
        (json!({"finalizers": ["trimtab.dev/bundle"]}), "finalizers"),
    ] {
        let patch = merge(&there(), json!({"metadata": metadata}));
        assert_denied(&[may(&[Patch], "ConfigMap")], &patch, cause);
    }
}

#[test]
fn owner_references_are_granted_by_name() {
    const OWNERS: &str = "/metadata/ownerReferences";
    let owners = json!([{"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": "1"}]);
    let patch = merge(&there(), json!({"metadata": {"ownerReferences": owners}}));
    let whole = apply(config_map("new").with(OWNERS, owners), Tracked);
    let with_path = |path| [may(&[Apply], "ConfigMap"), may(&[Patch], "ConfigMap").paths([path])];
    for action in [patch, whole] {
        assert_denied(&[may(&[Apply, Patch], "ConfigMap")], &action, OWNERS);
        assert_denied(&with_path("/metadata"), &action, OWNERS);
        assert_allowed(&with_path(OWNERS), &action);
    }
}

#[test]
fn binding_a_role_needs_a_grant_that_names_it() {
    let grants = [
        Grant::new(RBAC, "RoleBinding").verbs([Apply]),
        Grant::new(RBAC, "ClusterRole").names(["view"]).verbs([Bind]),
    ];
    let binding = |role: &str| {
        let binding = object(&format!("{RBAC}/v1"), "RoleBinding", "b");
        apply(binding.with("/roleRef", json!({"kind": "ClusterRole", "name": role})), Dependent)
    };
    assert_allowed(&grants, &binding("view"));
    assert_denied(&grants, &binding("cluster-admin"), "`bind` on ClusterRole cluster-admin");
}

#[test]
fn a_release_is_a_patch_that_the_right_to_delete_does_not_cover() {
    assert_allowed(&[may(&[Apply], "ConfigMap")], &release(&there()));
    assert_denied(&[may(&[Delete], "ConfigMap")], &release(&there()), "no grant allows `apply`");
}

#[test]
fn a_listing_wider_than_the_grants_is_denied_and_never_narrowed() {
    let grant = Grant::new("", "ConfigMap").namespaces(["default"]);
    let manifest = manifest([]).reads(grant.matching("mine".parse().unwrap()));
    let world = World::new([probe("p"), there(), config_map("theirs")]);
    let find = |namespace: Option<&str>, selector: &str| {
        let query = Query::new("", "ConfigMap").in_namespace(namespace);
        world.read(&manifest, Read::Find(query.matching(selector.parse().unwrap())))
    };
    assert_eq!(find(Some("default"), "mine=yes"), Ok(json!([world.get(&there())])));
    assert!(matches!(find(Some("default"), ""), Err(ReadError::Denied(_))));
    assert!(matches!(find(None, "mine"), Err(ReadError::Denied(_))));
}

#[test]
fn one_object_is_read_through_whichever_selector_covers_it() {
    let labelled = |name: &str| config_map(name).with("/metadata/labels/app", name);
    let grant = |selector: &str| Grant::new("", "ConfigMap").matching(selector.parse().unwrap());
    let manifest = manifest([]).reads(grant("app=a")).reads(grant("app=b"));
    let world = World::new([probe("p"), labelled("a"), labelled("b"), labelled("c")]);
    let read = |name| world.read(&manifest, get(&config_map(name)));
    for name in ["a", "b"] {
        assert_eq!(read(name).unwrap()[0]["metadata"]["name"], name);
    }
    assert!(read("c").unwrap_err().to_string().contains("absent or outside"));
}
