use trimtab_sdk::prelude::*;
use trimtab_sdk::{Finalizer, Next};

use crate::charts::{hook, job};
use crate::support::*;

fn db_then_web(image: &str) -> Value {
    json!([
        {"name": "web", "wave": 2, "resources": [deployment("web", image)]},
        {"name": "db", "resources": [deployment("db", image)]},
    ])
}

#[test]
fn a_wave_waits_until_the_one_before_is_healthy() {
    let mut world = World::new();
    assert_eq!(events(&world.want(db_then_web("v1"))), ["installing db (wave 1)"]);
    assert_eq!(world.names("Deployment"), ["db"]);
    assert_eq!(world.state("web"), ("Waiting", "waits for db"));
    assert_eq!(world.ready().0, "Progressing");

    assert_eq!(events(&world.roll_out("db")), ["db is ready", "installing web (wave 2)"]);
    assert_eq!(events(&world.roll_out("web")), ["web is ready"]);
    assert_eq!(world.ready(), ("Ready", "2/2 applications ready"));
    assert!(world.call("Bundle", "platform").unwrap().steps.is_empty());
}

#[test]
fn an_upgrade_waits_for_the_new_version_to_be_healthy() {
    let mut world = World::with(db_then_web("v1"));
    world.roll_out("db");
    world.roll_out("web");
    assert_eq!(writes(&world.want(db_then_web("v2"))), ["+db"]);
    assert_eq!(world.object("Bundle", "platform")["status"]["observedGeneration"], 2);
    assert_eq!(writes(&world.roll_out("db")), ["+web"]);
}

#[test]
fn a_dependency_holds_through_an_application_that_is_ready() {
    let chain = |version: &str| {
        json!([
            {"name": "a", "dependsOn": ["b"], "resources": [config_map(version)]},
            {"name": "b", "dependsOn": ["c"]},
            {"name": "c", "resources": [deployment("c", version)]},
            {"name": "free", "resources": [config_map("free")]},
        ])
    };
    let mut world = World::with(chain("v1"));
    assert_eq!((world.state("b").0, world.state("a")), ("Ready", ("Waiting", "waits for c")));
    assert_eq!(world.names("ConfigMap"), ["free"]);
    assert_eq!(writes(&world.roll_out("c")), ["+v1"]);
}

#[test]
fn a_suspended_object_holds_later_waves() {
    let mut applications = db_then_web("v1");
    applications[1]["resources"][0]["spec"]["paused"] = true.into();
    let mut world = World::with(applications);
    world.roll_out("db");
    assert_eq!(world.state("web"), ("Waiting", "waits for db"));
}

#[test]
fn a_bad_spec_is_reported_and_touches_nothing() {
    let cases = [
        (json!([{"name": "a"}, {"name": "a"}]), "[1]: the name `a` is used twice"),
        (json!([{"name": "a", "dependsOn": ["a"]}]), "cycle: a -> a"),
        (
            json!([
                {"name": "a", "dependsOn": ["b"]},
                {"name": "b", "dependsOn": ["c"]},
                {"name": "c", "dependsOn": ["b"]},
            ]),
            "cycle: b -> c -> b",
        ),
        (json!([{"name": "a", "dependsOn": ["b"]}, {"name": "b", "wave": 2}]), "the later wave 2"),
        (
            json!([{"name": "web", "dependsOn": ["cahce"]}, {"name": "cache"}]),
            "unknown application `cahce` (known: cache, web); did you mean `cache`?",
        ),
        (json!([{"name": "a", "resource": []}]), "did you mean `resources`?"),
        (json!([{"name": "a", "wave": "one"}]), "spec.applications[0].wave: invalid type"),
        (json!([{"wave": 1}]), "missing field `name`"),
        (json!([{"name": "a", "ignoreFields": [{"kind": "A", "paths": ["/metadata"]}]}]), "name"),
    ];
    for (applications, cause) in cases {
        let mut world = World::with(json!([{"name": "old", "resources": [config_map("old")]}]));
        let outcomes = world.want(applications);
        let (reason, message) = world.ready();
        assert!(reason == "InvalidSpec" && message.contains(cause), "{message}");
        assert_eq!((writes(&outcomes).len(), events(&outcomes).len()), (0, 1));
        assert!(matches!(outcomes[0].next, Next::Retry(_)));
        assert_eq!(
            world.record("old")["inventory"],
            json!([{
                "apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "old",
            }])
        );
    }
}

#[test]
fn an_empty_bundle_is_ready_and_other_kinds_are_ignored() {
    let mut world = World::new();
    world.put(object("trimtab.dev/v1alpha1", "Bundle", "platform"));
    world.put(config_map("default/other"));
    world.run();
    assert_eq!(world.ready().0, "Ready");
    assert_eq!(world.call("ConfigMap", "other").unwrap(), Default::default());
    world.put(json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle"}));
    assert_eq!(world.call("Bundle", ""), Err(Failure::invalid("metadata.name is missing")));
}

#[test]
fn the_finalizer_and_the_inventory_are_written_before_the_objects() {
    let mut world = World::new();
    world.set_spec("platform", json!({"applications": db_then_web("v1")}));
    let outcome = world.call("Bundle", "platform").unwrap();
    assert_eq!(outcome.finalizer, Finalizer::Hold);
    let [status, objects] = &outcome.steps[..] else { panic!("{:?}", outcome.steps) };
    let [Action::MergePatch { body, .. }] = &status[..] else { panic!("{status:?}") };
    assert_eq!(body["status"]["applications"][0]["inventory"][0]["name"], "db");
    assert!(matches!(objects[..], [Action::Apply { ownership: Ownership::Tracked, .. }]));
}

#[test]
fn namespaces_and_crds_go_first_and_webhooks_last() {
    let hook = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hook");
    let resources =
        json!([hook, widget("w"), config_map("c"), crd("Namespaced", "v1"), namespace("shop")]);
    let mut world = World::new();
    let outcomes = world.want(json!([{"name": "a", "namespace": "shop", "resources": resources}]));
    assert_eq!(writes(&outcomes), ["+shop +widgets.acme.example", "+c +w", "+hook"]);
    assert_eq!(world.state("a"), ("Ready", "5 objects"));
}

#[test]
fn an_object_waits_for_a_kind_or_a_namespace_from_elsewhere() {
    let mut world = World::new();
    let outcomes = world.want(json!([
        {"name": "a", "resources": [widget("w"), config_map("shop/c")]},
        {"name": "b", "resources": [namespace("shop")]},
    ]));
    assert_eq!(writes(&outcomes), ["+shop", "+c"]);
    assert!(world.state("a").1.ends_with("waits for acme.example/v1 Widget to be served"));
    world.put(crd("Cluster", "v1"));
    world.run();
    assert_eq!(
        world.record("a")["inventory"][1],
        json!({
            "apiVersion": "acme.example/v1", "kind": "Widget", "name": "w",
        })
    );
    assert_eq!(world.ready().0, "Ready");
}

#[test]
fn objects_are_applied_as_written_with_a_default_namespace() {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "stray/role");
    let resources = json!([config_map("a"), config_map("own/b"), role]);
    let mut world = World::new();
    let outcomes = world.want(json!([{"name": "a", "namespace": "shop", "resources": resources}]));
    let applied = outcomes[0].actions().filter_map(|action| match action {
        Action::Apply { object, .. } => Some(object["metadata"].clone()),
        _ => None,
    });
    let expected = json!([
        {"namespace": "own", "name": "b"}, {"namespace": "shop", "name": "a"}, {"name": "role"},
    ]);
    assert_eq!(applied.collect::<Value>(), expected);
}

#[test]
fn refusals_are_all_reported_and_hold_only_later_waves() {
    let mut world = World::new();
    world.put(config_map("default/theirs-1"));
    world.put(config_map("default/theirs-2"));
    world.want(json!([
        {"name": "b", "resources": [config_map("theirs-2")]},
        {"name": "a", "resources": [config_map("theirs-1"), config_map("beside")]},
        {"name": "c", "resources": [namespace("c"), config_map("c/sibling")]},
        {"name": "later", "wave": 2, "resources": [config_map("later")]},
    ]));
    assert_eq!(world.names("ConfigMap"), ["sibling", "beside", "theirs-1", "theirs-2"]);
    assert_eq!(world.record("a")["refusals"][0]["reason"], "NotOwned");
    assert_eq!(world.record("a")["refusals"][0]["target"]["kind"], "ConfigMap");
    let (reason, message) = world.ready();
    assert!(reason == "Failed" && message.starts_with("a: ") && message.contains(". b: "));

    let outcome = world.call("Bundle", "platform").unwrap();
    let counted = outcome.metrics.iter().map(|metric| {
        let labels: Vec<_> = metric.labels.iter().map(|(_, value)| value.as_str()).collect();
        match metric.value {
            trimtab_sdk::Measure::Set(level) => {
                format!("{} {} {level}", metric.name, labels.join(" "))
            }
            _ => format!("{} {}", metric.name, labels.join(" ")),
        }
    });
    assert_eq!(
        counted.collect::<Vec<_>>(),
        [
            "bundle_application_passes platform a failure",
            "bundle_application_passes platform b failure",
            "bundle_application_passes platform c success",
            "bundle_application_passes platform later success",
            "bundle_passes platform failure",
            "bundle_state platform 5",
            "bundle_application_state platform a 5",
            "bundle_application_state platform b 5",
            "bundle_application_state platform c 0",
            "bundle_application_state platform later 2",
        ]
    );

    world.delete("ConfigMap", "theirs-1");
    world.delete("ConfigMap", "theirs-2");
    world.run();
    assert_eq!((world.ready().0, &world.record("a")["refusals"]), ("Ready", &Value::Null));
}

#[test]
fn adoption_is_opt_in_and_never_from_another_bundle() {
    let application =
        |adopt| json!([{"name": "a", "adopt": adopt, "resources": [config_map("c")]}]);
    let mut world = World::new();
    world.put(config_map("default/c"));
    world.want(application(false));
    world.uninstall();
    assert!(world.has("ConfigMap", "c"));

    world.want(application(true));
    assert_eq!(world.ready().0, "Ready");
    world.set_spec("rival", json!({"applications": application(true)}));
    world.run();
    assert_eq!(world.object("Bundle", "rival").at("/status/applications/0/state"), "Failed");
    world.uninstall();
    assert_eq!(world.object("Bundle", "rival").at("/status/applications/0/state"), "Ready");
}

#[test]
fn drift_is_repaired_except_in_ignored_fields() {
    let ignored = json!([
        {"kind": "Deployment", "name": "scaled", "paths": ["/spec/replicas"]},
        {"group": "apps", "kind": "Deployment", "paths": ["/spec/template/spec/containers/*/image"]},
    ]);
    let resources = json!([deployment("scaled", "v1"), deployment("fixed", "v1")]);
    let mut world =
        World::with(json!([{"name": "a", "ignoreFields": ignored, "resources": resources}]));
    for name in ["scaled", "fixed"] {
        world.edit("Deployment", name, |deployment| deployment.set("/spec/replicas", 5));
    }
    assert_eq!(writes(&world.run()), ["+fixed"]);
    let at = |name, pointer| world.object("Deployment", name).at(pointer).clone();
    assert_eq!([at("scaled", "/spec/replicas"), at("fixed", "/spec/replicas")], [5, 1]);
    assert_eq!(at("fixed", "/spec/template/spec/containers"), json!([{}]));
}

#[test]
fn a_secrets_key_is_ignored_under_either_of_its_names() {
    for (field, path) in [("/stringData", "/data/key"), ("/data", "/stringData/key")] {
        let secret = with(object("v1", "Secret", "s"), field, json!({"key": "AAAA"}));
        let ignored = json!([{"kind": "Secret", "paths": [path]}]);
        let world =
            World::with(json!([{"name": "a", "ignoreFields": ignored, "resources": [secret]}]));
        let secret = world.object("Secret", "s");
        assert!(secret.at("/data/key").is_null() && secret.at("/stringData/key").is_null());
    }
}

#[test]
fn an_item_of_a_list_cannot_be_ignored() {
    let ignored = json!([{"kind": "Deployment", "paths": ["/spec/template/spec/containers/0"]}]);
    let resources = [deployment("web", "v1")];
    let world =
        World::with(json!([{"name": "a", "ignoreFields": ignored, "resources": resources}]));
    let (state, message) = world.state("a");
    assert!(state == "Failed" && message.contains("name the list, or a field"), "{message}");
}

#[test]
fn a_job_does_not_clean_itself_up_only_to_be_run_again() {
    let spec = json!({"ttlSecondsAfterFinished": 0, "backoffLimit": 1});
    let job = with(object("batch/v1", "Job", "migrate"), "/spec", spec);
    let world = World::with(json!([{"name": "a", "resources": [job]}]));
    assert_eq!(world.object("Job", "migrate")["spec"], json!({"backoffLimit": 1}));
}

#[test]
fn a_suspended_bundle_writes_only_its_status() {
    let mut world = World::with(json!([{"name": "a", "resources": [config_map("old")]}]));
    let applications = json!([{"name": "a", "resources": [config_map("new")]}]);
    world.set_spec("platform", json!({"suspend": true, "applications": applications}));
    assert!(writes(&world.run()).is_empty());
    assert_eq!(world.ready().0, "Suspended");
    assert_eq!(writes(&world.want(applications)), ["+new", "-old"]);
}

#[test]
fn the_report_shows_only_objects_that_are_not_healthy() {
    let mut applications = db_then_web("v1");
    applications[1]["resources"] = json!([deployment("db", "v1"), config_map("fine")]);
    let report = World::with(applications).call("Bundle", "platform").unwrap().report.unwrap();
    let report: Report = serde_json::from_value(report).unwrap();
    assert_eq!((&*report.name, &*report.state), ("Bundle platform", "Progressing"));
    let [db, web] = &report.children[..] else { panic!("{report:?}") };
    assert_eq!(db.message, "1/2 objects ready");
    assert_eq!(Vec::from_iter(db.children.iter().map(|c| &*c.name)), ["Deployment default/db"]);
    assert_eq!(*web, Report::new("web", "Progressing", "waits for db"));
}

/// An API server silently drops a field that the schema lacks.
#[test]
fn every_field_is_in_the_schema_with_a_description() {
    fn check(value: &Value, schema: &Value, path: &str) {
        match value {
            _ if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
            Value::Object(fields) if let Some(each) = schema.get("additionalProperties") => {
                fields.values().for_each(|field| check(field, each, path))
            }
            Value::Object(fields) => {
                let known = schema["properties"].as_object().unwrap();
                assert!(fields.keys().all(|key| known.contains_key(key)), "{path}: {value}");
                for (key, field) in fields {
                    assert!(known[key]["description"].is_string(), "{path}.{key}");
                    check(field, &known[key], &format!("{path}.{key}"));
                }
            }
            Value::Array(items) => {
                items.iter().for_each(|item| check(item, &schema["items"], path))
            }
            Value::String(_) => {
                assert_eq!(schema["type"], "string", "{path}");
                assert!(schema["enum"].as_array().is_none_or(|all| all.contains(value)), "{path}");
            }
            Value::Number(_) => assert_eq!(schema["type"], "integer", "{path}"),
            _ => assert_eq!(schema["type"], "boolean", "{path}"),
        }
    }
    let mut world = World::configured(json!({"presets": [{"name": "base"}]}));
    world.put(config_map("default/theirs"));
    let ignored = json!({"group": "", "kind": "A", "namespace": "b", "name": "c", "paths": ["/d"]});
    world.set_spec("platform", json!({
        "preset": "base", "deletionPolicy": "Orphan", "suspend": false,
        "applications": [
            {"name": "a", "allowDelete": ["Namespace"], "resources": [config_map("theirs")]},
            {
                "name": "hooked",
                "resources": [hook(job("j", "1"), "post-install"), hook(job("k", "1"), "pre-delete")],
            },
            {
                "suspend": true, "after": [{"bundle": "a", "application": "b"}],
                "adoptFrom": [{"helmRelease": "a"}, {"flux": "a/b"}, {"argocd": "a"}],
                "replace": [{"group": "", "kind": "A", "namespace": "b", "name": "c"}],
                "name": "b", "enabled": false, "wave": 2, "dependsOn": ["a"], "namespace": "shop",
                "values": {"x": 1}, "adopt": true, "ignoreFields": [ignored],
                "resourcesFrom": [{"configMap": {"namespace": "shop", "name": "c"}}],
            },
        ],
    }));
    world.run();
    assert!(world.record("a")["refusals"].is_array());
    let sources = json!([{"configMap": "a/b", "digest": "c", "keys": ["d"], "emptyKeys": ["e"]}]);
    let inventory = world.record("a")["inventory"].clone();
    world.edit("Bundle", "platform", |bundle| {
        let rare = json!({"name": "c", "sources": sources, "prunesAfter": ["a"], "removing": true});
        bundle["status"]["applications"][1] = rare;
        bundle.set("/status/kept", inventory);
        bundle.set("/status/orphaning", true);
    });
    let schema = world.manifest().crds[0].at("/spec/versions/0/schema/openAPIV3Schema/properties");
    for part in ["spec", "status"] {
        check(&world.object("Bundle", "platform")[part], &schema[part], part);
    }
}
