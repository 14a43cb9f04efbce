//! The hooks of an install and an upgrade.

use trimtab_sdk::prelude::*;

use crate::charts::*;
use crate::support::*;

/// A Job for each of Helm's phases, named after it.
pub fn chart(version: &str) -> Value {
    let phases = [
        "pre-install",
        "post-install",
        "pre-upgrade",
        "post-upgrade",
        "pre-delete",
        "post-delete",
        "pre-rollback",
        "post-rollback",
        "test",
        "test-success",
    ];
    let hooks = phases.map(|phase| hook(job(phase, version), phase));
    hooks.into_iter().chain([settings("web", version)]).collect()
}

fn migrating(version: &str) -> Value {
    let migration = hook(job("migrate", version), "pre-install, pre-upgrade");
    one_application(json!([migration, settings("web", version)]))
}

#[test]
fn each_phase_runs_around_its_own_operation_and_tests_and_rollbacks_never_do() {
    let mut world = served(one_application(chart("1")));
    assert_eq!((world.running(), world.version("web")), (vec!["pre-install"], None));
    world.says("a", "Progressing", &["Job default/pre-install: pre-install hook"]);
    world.end("pre-install", "Complete");
    assert_eq!((world.running(), world.version("web")), (vec!["post-install"], Some("1")));
    assert_eq!(world.ready().0, "Progressing");
    world.end("post-install", "Complete");
    assert_eq!(world.ready().0, "Ready");

    world.want(one_application(chart("2")));
    assert_eq!((world.running(), world.version("web")), (vec!["pre-upgrade"], Some("1")));
    assert_eq!(world.complete_all(), ["pre-upgrade", "post-upgrade"]);
    assert_eq!((world.ready().0, world.version("web")), ("Ready", Some("2")));
    assert_eq!(world.names("Job"), ["post-install", "post-upgrade", "pre-install", "pre-upgrade"]);

    world.want(one_application(chart("1")));
    assert_eq!(
        (world.ready().0, world.version("web"), world.running()),
        ("Ready", Some("1"), vec![])
    );
    assert!(world.call("Bundle", "platform").unwrap().steps.is_empty());
}

#[test]
fn hooks_run_by_weight_and_then_by_name_after_what_they_use() {
    let weighed = |object, weight| {
        annotated(hook(object, "pre-install"), json!({"helm.sh/hook-weight": weight}))
    };
    let account = with_policy(weighed(object("v1", "ServiceAccount", "z"), "2"), "hook-succeeded");
    let jobs = [("d", "-5"), ("c", "2"), ("b", "2"), ("a", "10")]
        .map(|(name, weight)| weighed(job(name, "1"), weight));
    let mut world = served(one_application(jobs.into_iter().chain([account]).collect()));
    assert!(!world.has("ServiceAccount", "z"));
    for (ended, next) in [("d", "b"), ("b", "c"), ("c", "a")] {
        world.end(ended, "Complete");
        assert_eq!((world.running(), world.has("ServiceAccount", "z")), (vec![next], true));
    }
    world.end("a", "Complete");
    assert_eq!((world.ready().0, world.has("ServiceAccount", "z")), ("Ready", false));
}

#[test]
fn helpers_that_serve_two_phases_are_made_for_each_and_go_after_it() {
    let passing =
        |object, phases| with_policy(hook(object, phases), "before-hook-creation,hook-succeeded");
    let chart = |version| {
        one_application(json!([
            passing(
                object("v1", "ServiceAccount", "certs"),
                "pre-install,pre-upgrade,post-install,post-upgrade"
            ),
            passing(job("create", "1"), "pre-install,pre-upgrade"),
            passing(job("patch", "1"), "post-install,post-upgrade"),
            workload("web", version),
        ]))
    };
    let mut world = World::like_a_server(json!({}));
    for version in ["1", "2"] {
        world.want(chart(version));
        assert_eq!(
            (world.running(), world.names("ServiceAccount")),
            (vec!["create"], vec!["certs"])
        );
        world.end("create", "Complete");
        assert_eq!((world.names("Job"), world.names("ServiceAccount")), (vec![], vec![]));
        world.roll_out("web");
        assert_eq!(
            (world.running(), world.names("ServiceAccount")),
            (vec!["patch"], vec!["certs"])
        );
        world.end("patch", "Complete");
        assert_eq!((world.ready().0, world.objects().count()), ("Ready", 2));
    }
}

#[test]
fn a_job_that_is_deleted_as_soon_as_it_ends_does_not_run_again() {
    let mut world = served(migrating("1"));
    let complete = json!([{"type": "Complete", "status": "True"}]);
    world.edit("Job", "migrate", |job| job.set("/status/conditions", complete));
    world.delete("Job", "migrate");
    world.run();
    assert_eq!((world.ready().0, world.names("Job")), ("Ready", vec![]));
}

#[test]
fn a_run_is_in_the_status_before_its_job_is_made() {
    let mut world = World::like_a_server(json!({}));
    world.set_spec("platform", json!({"applications": migrating("1")}));
    world.reconcile("Bundle", "platform").unwrap();
    assert_eq!(world.record("a")["hooks"]["runs"][0]["state"], "Running");
    assert!(!world.has("Job", "migrate"));
}

#[test]
fn a_failed_hook_holds_what_follows_until_it_is_retried_mended_or_skipped() {
    let failed = || {
        let later = json!({"name": "b", "wave": 2, "resources": [settings("later", "1")]});
        let mut world = served(migrating("1"));
        world.complete_all();
        world.want(json!([migrating("2")[0], later]));
        world.end("migrate", "Failed");
        world.delete("Job", "migrate");
        world.run();
        world.says(
            "a",
            "Failed",
            &["pre-upgrade hook: failed", "as the test says", "bundle.trimtab.dev/retry"],
        );
        assert_eq!(
            (world.names("Job"), world.version("web"), world.version("later")),
            (vec![], Some("1"), None)
        );
        world
    };
    let mut world = failed();
    world.annotate("bundle.trimtab.dev/retry", "1");
    assert_eq!(world.complete_all(), ["migrate"]);
    assert_eq!((world.ready().0, world.version("later")), ("Ready", Some("1")));

    let mut world = failed();
    world.want(migrating("3"));
    assert_eq!((world.complete_all().len(), world.version("web")), (1, Some("3")));

    let mut world = failed();
    world.annotate("bundle.trimtab.dev/skip-hooks", "other, a");
    assert_eq!((world.ready().0, world.names("Job")), ("Ready", vec![]));
}

#[test]
fn a_failed_job_goes_only_if_its_policy_says_so() {
    for (policy, stays) in [("hook-failed", false), ("hook-succeeded", true)] {
        let mut world = served(one_application(json!([with_policy(
            hook(job("j", "1"), "pre-install"),
            policy
        )])));
        world.end("j", "Failed");
        assert_eq!((world.ready().0, world.has("Job", "j")), ("Failed", stays));
    }
}

#[test]
fn a_new_revision_during_an_install_is_an_upgrade_that_still_owes_the_post_install_hooks() {
    let with_workload = |version| {
        let mut resources = chart(version);
        resources.as_array_mut().unwrap().push(workload("server", version));
        one_application(resources)
    };
    let mut world = served(with_workload("1"));
    assert_eq!(world.complete_all(), ["pre-install"]);
    world.want(with_workload("2"));
    assert_eq!(world.complete_all(), ["pre-upgrade"]);
    world.roll_out("server");
    assert_eq!((world.complete_all(), world.ready().0), (vec!["post-install".to_owned()], "Ready"));
}

#[test]
fn only_a_change_to_the_objects_is_a_new_revision() {
    let listing = |test: &str, comment: &str| {
        let mut resources = migrating("1")[0]["resources"].take();
        resources.as_array_mut().unwrap().push(hook(job(test, "1"), "test"));
        json!([{"name": "a", "values": {"unused": comment}, "resources": resources}])
    };
    let mut world = served(listing("test-abcde", "one"));
    world.complete_all();
    world.want(listing("test-fghij", "two"));
    world.delete("ConfigMap", "web");
    world.run();
    assert_eq!(
        (world.ready().0, world.running(), world.version("web")),
        ("Ready", vec![], Some("1"))
    );
}

#[test]
fn a_hook_waits_for_the_applications_namespace_and_definitions() {
    let resources = json!([
        namespace("shop"),
        crd("Cluster", "v1"),
        widget("w"),
        hook(job("shop/j", "1"), "pre-install")
    ]);
    let mut world = World::new();
    let outcomes = world.want(one_application(resources));
    assert_eq!(writes(&outcomes), ["+shop +widgets.acme.example", "+j"]);
    assert_eq!((world.complete_all().len(), world.ready().0), (1, "Ready"));
}

#[test]
fn argo_cds_hooks_and_waves_order_an_application() {
    let argo = |object, hook: Option<&str>, wave: &str| {
        annotated(
            object,
            json!({"argocd.argoproj.io/hook": hook, "argocd.argoproj.io/sync-wave": wave}),
        )
    };
    let unnamed = with(job("", "1"), "/metadata", json!({"generateName": "migrate-"}));
    let mut world = served(one_application(json!([
        argo(unnamed, Some("PreSync"), "0"),
        argo(workload("db", "1"), None, "-1"),
        argo(job("seed", "1"), Some("Sync"), "0"),
        argo(settings("web", "1"), None, "1"),
        argo(job("x", "1"), Some("PostSync"), "0"),
        argo(job("y", "1"), Some("PostSync"), "0"),
        argo(job("skipped", "1"), Some("Skip"), "0"),
        argo(job("alarm", "1"), Some("SyncFail"), "0"),
    ])));
    assert!(!world.has("Deployment", "db"));
    assert!(matches!(&world.complete_all()[..], [only] if only.starts_with("migrate-")));
    world.roll_out("db");
    assert_eq!((world.running(), world.version("web")), (vec!["seed"], None));
    assert_eq!(world.complete_all(), ["seed", "x+y"]);
    assert_eq!(world.ready().0, "Ready");
}

#[test]
fn a_renamed_application_runs_no_hook() {
    let mut world = served(one_application(chart("1")));
    world.complete_all();
    world.want(json!([{"name": "renamed", "resources": chart("1")}]));
    assert_eq!((world.ready().0, world.running()), ("Ready", vec![]));
    world.uninstall();
    assert_eq!(world.running(), ["pre-delete"]);
}

#[test]
fn a_bundle_that_has_lost_its_status_runs_no_hook() {
    let mut world = served(migrating("1"));
    world.complete_all();
    world.delete("Job", "migrate");
    world.edit("Bundle", "platform", |bundle| _ = bundle.remove("/status"));
    world.run();
    assert_eq!((world.ready().0, world.names("Job")), ("Ready", vec![]));
}

#[test]
fn what_is_no_object_with_a_name_is_refused_with_its_cause() {
    let twice = ["1", "2"].map(|image| hook(job("j", image), "pre-install"));
    for (resources, cause) in [
        (
            json!([with(job("", "1"), "/metadata", json!({"generateName": "j-"}))]),
            "generateName is only for hooks",
        ),
        (json!([{"Pulled": "registry.example/chart:1", "Digest": "sha256:0"}]), "Helm's `Pulled:`"),
        (json!(twice), "Job default/j is defined twice for one phase"),
    ] {
        World::with(one_application(resources)).says("a", "Failed", &[cause]);
    }
}

#[test]
fn a_new_revision_waits_for_a_running_hook_unless_that_cannot_start() {
    for (state, is_replaced) in [
        (json!({"running": {}}), false),
        (json!({"waiting": {"reason": "ImagePullBackOff"}}), true),
    ] {
        let mut world = served(migrating("1"));
        let uid = world.uid("Job", "migrate");
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "migrate", "uid": uid});
        let pod =
            with(object("v1", "Pod", "default/p"), "/metadata/ownerReferences", json!([owner]));
        world.put(with(
            pod,
            "/status/containerStatuses",
            json!([{"name": "main", "state": state}]),
        ));
        world.want(migrating("2"));
        assert_eq!(world.uid("Job", "migrate") != uid, is_replaced);
        world.complete_all();
        assert_eq!((world.ready().0, world.version("web")), ("Ready", Some("2")));
    }
}

#[test]
fn going_back_to_objects_that_were_pruned_runs_the_hooks_after_them_and_no_migration() {
    let mut whole = chart("1");
    whole.as_array_mut().unwrap().push(settings("feature", "1"));
    let mut world = served(one_application(whole.clone()));
    world.complete_all();
    world.want(one_application(chart("2")));
    world.complete_all();
    world.want(one_application(whole));
    assert_eq!((world.complete_all(), world.ready().0), (vec!["post-upgrade".to_owned()], "Ready"));
}

#[test]
fn a_suspended_or_invalid_bundle_lets_a_deleted_hook_go_and_knows_its_result() {
    for field in [json!({"suspend": true}), json!({"preset": "unknown"})] {
        let mut world = served(migrating("1"));
        world.set_spec("platform", with(field, "/applications", migrating("1")));
        world.end("migrate", "Complete");
        world.delete("Job", "migrate");
        world.run();
        assert!(!world.has("Job", "migrate"));
        world.want(migrating("1"));
        assert_eq!((world.ready().0, world.names("Job")), ("Ready", vec![]));
    }
}

#[test]
fn under_an_account_a_hook_has_no_finalizer_and_still_runs_once() {
    let mut world = World::like_a_server(json!({}));
    let spec = json!({"serviceAccountName": "default/deployer", "applications": migrating("1")});
    world.set_spec("platform", spec);
    world.run();
    assert_eq!(world.object("Job", "migrate").finalizers().count(), 0);
    world.delete("Job", "migrate");
    world.run();
    world.says("a", "Failed", &["deleted before its result was known"]);
    assert!(!world.has("Job", "migrate"));
}

#[test]
fn under_a_crd_with_no_room_for_runs_the_objects_wait_for_a_hook_that_follows_them() {
    let definition = |fields: Value| {
        let applications = json!({"items": {"properties": fields}});
        let status = json!({"properties": {"applications": applications}});
        let version = json!({"name": "v1alpha1", "served": true, "storage": true, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"properties": {"status": status}}}});
        let names = json!({"kind": "Bundle", "plural": "bundles"});
        let spec = json!({"group": "trimtab.dev", "names": names, "scope": "Cluster", "versions": [version]});
        let crd =
            object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "bundles.trimtab.dev");
        with(crd, "/spec", spec)
    };
    let seeding = json!([hook(job("seed", "1"), "post-install"), settings("web", "1")]);
    let objects_written = |fields| {
        let mut world = World::new();
        world.put(definition(fields));
        world.set_spec("platform", json!({"applications": one_application(seeding.clone())}));
        let written = writes(&[world.reconcile("Bundle", "platform").unwrap()]);
        (written, world.state("a").1.contains("needs the current Bundle CRD"))
    };
    assert_eq!(objects_written(json!({"name": {}})), (vec![], true));
    assert_eq!(objects_written(json!({"name": {}, "revision": {}})), (vec!["+web".into()], false));
}
