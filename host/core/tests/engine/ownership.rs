//! Whose an object is, and what follows from that.

use trimtab_contract::GroupKind;
use trimtab_contract::adoption::ADOPT_FROM_ANNOTATION;

use crate::support::*;

fn owner() -> Manifest {
    manifest([may(&[Verb::Apply, Verb::Adopt, Verb::Create, Verb::Delete], "ConfigMap")])
}

fn child() -> Object {
    config_map("child").with("/data", json!({"a": "1", "b": "2"}))
}

/// Returns a world in which the subject `p` keeps `child` applied.
fn installed() -> World {
    let world = World::new([probe("p")]);
    world.run(doing(owner(), [apply(child(), Tracked)])).fine();
    world
}

#[test]
fn drift_is_repaired_at_once_and_fields_of_others_are_no_drift() {
    let world = installed();
    world.writer.take_sent();
    world.edit(&child(), "/data/theirs", "3");
    world.settle().fine();
    assert_eq!(world.writer.take_sent(), [""; 0]);

    world.edit(&child(), "/data/a", "drifted");
    world.settle().fine();
    assert_eq!(world.get(&child())["data"], json!({"a": "1", "b": "2", "theirs": "3"}));
}

#[test]
fn what_is_not_ours_is_overwritten_only_by_adoption() {
    let world = World::new([probe("p"), child().with("/data/a", "theirs")]);
    world.run(doing(owner(), [apply(child(), Tracked)])).fails("(NotOwned)");
    assert_eq!(world.get(&child())["data"]["a"], "theirs");
    world.run(doing(owner(), [adopt(child())])).fine();
    assert_eq!(world.get(&child())["data"]["a"], "1");
}

#[test]
fn nothing_is_adopted_from_another_tool_or_controller() {
    let job = json!([{"kind": "Job", "name": "x", "uid": "1", "controller": true}]);
    for (field, value, name) in [
        ("/metadata/annotations", json!({"meta.helm.sh/release-name": "x"}), "Helm"),
        ("/metadata/annotations", json!({"argocd.argoproj.io/tracking-id": "x"}), "Argo CD"),
        ("/metadata/labels", json!({"kustomize.toolkit.fluxcd.io/name": "x"}), "Flux"),
        ("/metadata/ownerReferences", job, "Job x"),
    ] {
        let world = World::new([probe("p"), config_map("child").with(field, value)]);
        world.run(doing(owner(), [adopt(child())])).fails("(NotOwned)").fails(name);
    }
}

#[test]
fn an_adoption_that_names_the_other_tools_owner_takes_the_object_and_its_markers_off() {
    let markers = json!({"meta.helm.sh/release-name": "x", "meta.helm.sh/release-namespace": "n"});
    let world =
        World::new([probe("p"), config_map("child").with("/metadata/annotations", markers)]);
    let from =
        |list: &str| child().with("/metadata/annotations", json!({ADOPT_FROM_ANNOTATION: list}));
    let right = r#"[{"helmRelease": "n/x"}]"#;
    for (action, cause) in [
        (adopt(from(r#"[{"helmRelease": "m/x"}, {"argocd": "n/x"}]"#)), "Helm release n/x"),
        (apply(from(right), Tracked), "Helm release n/x"),
        (adopt(from("n/x")), "is not a JSON list of owners"),
    ] {
        world.run(doing(owner(), [action])).fails(cause);
    }
    world.run(doing(owner(), [adopt(from(right))])).fine();
    let annotations = world.get(&child()).at("/metadata/annotations").clone();
    assert_eq!(Vec::from_iter(annotations.as_object().unwrap().keys()), ["trimtab.dev/owner"]);
}

#[test]
fn another_subjects_object_is_adopted_only_once_that_subject_is_gone() {
    let world = installed();
    world.put(probe("q"));
    let adopting = plugin(owner(), |call| {
        if call.subject.name() == "q" {
            call.step([adopt(child().with("/data/a", "mine"))]);
        }
    });
    world.run(adopting).fails("belongs to Probe default/p");
    world.delete(&probe("p"));
    world.settle().fine();
    assert_eq!(world.get(&child())["data"]["a"], "mine");
}

#[test]
fn only_what_is_ours_is_deleted_and_a_copied_mark_is_void() {
    let installed = installed();
    let mark = installed.get(&child())["metadata"]["annotations"].clone();
    // A restore from backup gives every object a new UID.
    let restored = installed.objects().into_iter().map(|old| {
        let uid = format!("new-{}", old.uid());
        old.with("/metadata/uid", uid)
    });
    let others = [config_map("copy").with("/metadata/annotations", mark), config_map("plain")];
    let objects: Vec<_> = restored.chain(others).collect();
    let left_by = |manifest| {
        let world = World::new(objects.clone());
        let deletes = ["child", "copy", "plain", "absent"].map(|name| delete(&config_map(name)));
        world.run(doing(manifest, deletes)).fine();
        world.names()
    };
    assert_eq!(left_by(owner()), ["copy", "plain", "p"]);
    assert_eq!(left_by(manifest([may(&[Verb::DeleteUnowned], "ConfigMap")])), ["p"]);
}

#[test]
fn deleting_or_releasing_an_object_of_a_kind_that_is_gone_succeeds() {
    let gone = object("gone.example/v1", "Gone", "a");
    World::new([probe("p")]).run(doing(anything(), [delete(&gone), release(&gone)])).fine();
}

#[test]
fn a_subject_owns_what_it_applied_until_it_releases_it() {
    let world = installed();
    world.put(config_map("plain"));
    let owned = || world.read(&owner(), Read::Owned(GroupKind::new("", "ConfigMap"))).unwrap();
    assert_eq!(owned(), json!([world.get(&child())]));
    world.run(doing(owner(), [release(&child())])).fine();
    assert_eq!(owned(), json!([]));
    assert_eq!(world.names(), ["child", "plain", "p"]);
}

#[test]
fn a_shared_object_is_every_subjects_and_a_tracked_one_is_the_first_ones() {
    let subjects = || World::new([probe("p"), probe("q")]);
    subjects().run(doing(owner(), [apply(child(), Shared)])).fine();
    let passes = subjects().run(doing(owner(), [apply(child(), Tracked)]));
    passes.fails("q: the write").fails("belongs to Probe default/p");
}

#[test]
fn a_dependent_that_becomes_tracked_loses_its_owner_reference() {
    let world = World::new([probe("p")]);
    let owners_as = |ownership| {
        world.run(doing(owner(), [apply(child(), ownership)])).fine();
        world.get(&child())["metadata"]["ownerReferences"].clone()
    };
    assert_eq!(owners_as(Dependent)[0]["uid"], world.get(&probe("p")).uid());
    assert_eq!(owners_as(Tracked), Value::Null);
}

#[test]
fn a_dependent_must_be_in_its_subjects_namespace() {
    let elsewhere = apply(child().with("/metadata/namespace", "other"), Dependent);
    World::new([probe("p")]).run(doing(anything(), [elsewhere])).fails("make it tracked");
}

#[test]
fn a_plugin_that_includes_paused_subjects_is_called_for_them_and_cannot_write_to_them() {
    let world = World::new([probe("p").with("/metadata/annotations/trimtab.dev~1paused", "true")]);
    let mut manifest = anything();
    manifest.reconciles[0].include_paused = true;
    world.run(doing(manifest, [merge(&probe("p"), json!({"status": {"a": 1}}))])).fails("(Paused)");
}

#[test]
fn a_paused_object_is_neither_reconciled_nor_written() {
    const PAUSED: &str = "/metadata/annotations/trimtab.dev~1paused";
    let world = World::new([probe("p").with(PAUSED, "true")]);
    assert_eq!(world.run(doing(owner(), [apply(child(), Tracked)])).subjects(), [""; 0]);

    let world = installed();
    world.edit(&child(), PAUSED, "true");
    world.edit(&child(), "/data/a", "by hand");
    world.settle().fails("(Paused)");
    assert_eq!(world.get(&child())["data"]["a"], "by hand");
}

#[test]
fn a_name_that_only_rbac_kinds_allow_is_written_and_deleted_like_any_other() {
    let role = object("rbac.authorization.k8s.io/v1", "Role", "read only? #1");
    let roles = || manifest([Grant::new(role.group(), "Role").verbs([Verb::Apply, Verb::Delete])]);
    let world = World::new([probe("p")]);
    world.run(doing(roles(), [apply(role.clone(), Tracked)])).fine();
    assert_eq!(world.names(), ["read only? #1", "p"]);
    world.run(doing(roles(), [delete(&role)])).fine();
    assert_eq!(world.names(), ["p"]);
}
