use trimtab_sdk::prelude::*;

use crate::{Bench, OPT_IN, PART_OF, names, object, settled, warnings, workload};

const APP: &str = "Application";
const MARKER: &str = "kappnav.app.auto-created";

fn opted_in(name: &str, annotations: &[(&str, &str)]) -> Object {
    workload("Deployment", name, json!({OPT_IN: "true"}), annotations)
}

fn application(name: &str, labels: Value) -> Object {
    let mut application = object("app.k8s.io/v1beta1", APP, name, labels);
    application.set(
        "/spec",
        json!({"descriptor": {"type": "shop"}, "selector": {"matchLabels": {"x": "y"}}}),
    );
    application
}

fn kinds(bench: &Bench, name: &str) -> String {
    let kinds = bench.object(APP, name).items("/spec/componentKinds").iter();
    let kinds = kinds.map(|kind| format!("{}/{}", kind["group"], kind["kind"]).replace('"', ""));
    kinds.collect::<Vec<_>>().join(" ")
}

#[test]
fn labels_decide_which_applications_are_made() {
    let made = |without_opt_in: bool, labels: Value, annotations: &[(&str, &str)]| {
        let source = workload("StatefulSet", "db", labels, annotations);
        names(&settled(json!({"partOfWithoutOptIn": without_opt_in}), [source]), APP).join(" ")
    };
    let named = &[("name", "Orders")];
    assert_eq!(made(true, json!({OPT_IN: "true"}), &[]), "db");
    assert_eq!(made(true, json!({OPT_IN: "false"}), named), "");
    assert_eq!(made(true, json!({OPT_IN: "false", PART_OF: "shop"}), &[]), "shop");
    assert_eq!(made(true, json!({PART_OF: "shop"}), named), "orders shop");
    assert_eq!(made(true, json!({PART_OF: ""}), &[]), "");
    assert_eq!(made(false, json!({PART_OF: "shop"}), named), "");
    assert_eq!(made(false, json!({OPT_IN: "true", PART_OF: "shop"}), &[]), "db shop");
}

#[test]
fn the_named_form_has_defaults_that_annotations_replace() {
    let annotations = [
        ("name", "My Shop"),
        ("version", "2.1+7"),
        ("label", "tier"),
        ("labels-values", "a, b c,,a"),
    ];
    let bench = settled(json!({}), [opted_in("web", &[]), opted_in("api", &annotations)]);

    let plain = bench.object(APP, "shop/web");
    let labels = json!({MARKER: "true", "app": "web",
        "app.kubernetes.io/name": "web", "app.kubernetes.io/version": "1.0.0"});
    assert_eq!(plain["metadata"]["labels"], labels);
    assert_eq!(plain["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
    assert_eq!(
        kinds(&bench, "web"),
        "apps/Deployment apps/StatefulSet /Service networking.k8s.io/Ingress /ConfigMap"
    );

    let custom = bench.object(APP, "my.shop");
    assert_eq!(custom.label("tier"), Some("my.shop"));
    assert_eq!(custom.label("app.kubernetes.io/version"), Some("2.1.7"));
    let requirement = json!({"key": "tier", "operator": "In", "values": ["a", "b.c"]});
    assert_eq!(custom["spec"]["selector"], json!({"matchExpressions": [requirement]}));
}

#[test]
fn the_part_of_form_selects_the_original_value_and_has_no_owner() {
    let source =
        |name, annotations| workload("Deployment", name, json!({PART_OF: "My_Shop"}), annotations);
    let bench = settled(
        json!({}),
        [source("a", &[("labels-values", "x,y")]), source("b", &[("name", "b")])],
    );
    let application = bench.object(APP, "shop/my.shop");
    assert_eq!(application.label(PART_OF), Some("my.shop"));
    assert_eq!(application["spec"]["selector"], json!({"matchLabels": {PART_OF: "My_Shop"}}));
    assert!(application.items("/metadata/ownerReferences").is_empty());
    assert_eq!(bench.object(APP, "b").at("/spec/selector/matchLabels/app"), "my.shop");
}

#[test]
fn kinds_may_have_groups_and_unknown_ones_are_reported() {
    let list = "\nJob\r, acme.example/Widget, core/Pod, Widget, Job, Ser vice";
    let bench = settled(json!({}), [opted_in("web", &[("kinds", list)])]);
    assert_eq!(kinds(&bench, "web"), "batch/Job acme.example/Widget /Pod");
    let warnings = warnings(&bench, "Deployment", "web");
    assert!(warnings.len() == 2 && warnings[0].contains("`Widget`"), "{warnings:?}");
}

#[test]
fn default_kinds_follow_the_kappnav_object_and_wait_while_it_cannot_be_read() {
    let mut kappnav = object("kappnav.operator.kappnav.io/v1", "Kappnav", "kappnav", json!({}));
    kappnav.set("/spec/autoCreateKinds", json!([{"group": "apps", "kind": "Deployment"}]));
    let mut bench = settled(json!({"kappnavNamespace": "shop"}), [kappnav, opted_in("web", &[])]);
    assert_eq!(kinds(&bench, "web"), "apps/Deployment");

    bench.edit("Kappnav", "kappnav", |kappnav| kappnav.set("/spec/autoCreateKinds", json!([])));
    bench.settle().unwrap();
    assert_eq!(kinds(&bench, "web").split(' ').count(), 5);

    bench.set_unavailable("kappnav.operator.kappnav.io", "Kappnav", true);
    assert!(matches!(bench.call(APP, "web"), Err(Failure::Transient(_))));
}

#[test]
fn an_update_replaces_labels_kinds_and_selector_and_nothing_else() {
    let old = application("web", json!({MARKER: "true", "old": "label"}));
    let bench = settled(json!({}), [old, opted_in("web", &[])]);
    let application = bench.object(APP, "web");
    assert_eq!(application.label("old"), None);
    assert_eq!(application["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
    assert_eq!(application.at("/spec/descriptor/type"), "shop");
}

#[test]
fn an_application_without_the_marker_is_never_touched() {
    let mut bench = settled(json!({}), [application("web", json!({MARKER: "false"}))]);
    let before = bench.object(APP, "web").clone();
    bench.put(opted_in("web", &[]));
    bench.settle().unwrap();
    assert!(warnings(&bench, "Deployment", "web")[0].starts_with("NameTaken"));
    bench.delete("Deployment", "web");
    bench.settle().unwrap();
    assert!(bench.call(APP, "web").unwrap().steps.is_empty());
    assert_eq!(*bench.object(APP, "web"), before);
}

#[test]
fn the_most_specific_source_wins_and_the_overruled_are_named() {
    let sources = [
        workload("Deployment", "a", json!({PART_OF: "shop"}), &[]),
        opted_in("b", &[("name", "shop")]),
        opted_in("c", &[("name", "shop"), ("version", "3")]),
        opted_in("d", &[("name", "shop"), ("version", "4")]),
    ];
    let bench = settled(json!({}), sources);
    assert_eq!(bench.object(APP, "shop").label("app.kubernetes.io/version"), Some("3"));
    let report = bench.call(APP, "shop").unwrap().report.unwrap();
    let children = report["children"].as_array().unwrap();
    let states: Vec<_> = children.iter().map(|child| &child["state"]).collect();
    assert_eq!(states, ["Source", "Overruled", "Overruled", "Source"]);
    assert_eq!(
        warnings(&bench, APP, "shop")[0],
        "Overruled: Deployment shop/d differs from Deployment shop/c, which wins"
    );
}

#[test]
fn an_application_goes_with_its_last_source_of_any_kind() {
    let set = workload("StatefulSet", "web", json!({OPT_IN: "true"}), &[]);
    let mut bench = settled(json!({}), [opted_in("web", &[]), set]);
    bench.delete("Deployment", "web");
    bench.settle().unwrap();
    assert_eq!(names(&bench, APP), ["web"]);

    bench.edit("StatefulSet", "web", |set| set.set_annotation(&format!("{OPT_IN}.name"), "new"));
    bench.settle().unwrap();
    assert_eq!(names(&bench, APP), ["new"]);

    bench.edit("StatefulSet", "web", |set| set.set_label(OPT_IN, "false"));
    bench.settle().unwrap();
    assert!(names(&bench, APP).is_empty());
}

#[test]
fn an_orphan_goes_whoever_made_it_and_other_namespaces_do_not_count() {
    let mut elsewhere = opted_in("web", &[]);
    elsewhere.set("/metadata/namespace", "other");
    let bench = settled(json!({}), [application("web", json!({MARKER: "true"})), elsewhere]);
    assert!(bench.find(APP, "shop/web").is_none() && bench.find(APP, "other/web").is_some());
}

#[test]
fn nothing_is_deleted_while_a_listing_is_incomplete() {
    for kind in ["Deployment", "StatefulSet"] {
        let mut bench = settled(json!({}), []);
        bench.put(application("web", json!({MARKER: "true"})));
        bench.set_unavailable("apps", kind, true);
        assert!(matches!(bench.call(APP, "web"), Err(Failure::Transient(_))));
    }
}

#[test]
fn the_manifest_asks_only_for_what_is_switched_on() {
    let config =
        json!({"kindActionMappings": false, "partOfWithoutOptIn": false, "namespaces": ["a"]});
    let bench = settled(config, [opted_in("web", &[])]);
    let Manifest { reconciles, reads, writes, .. } = bench.manifest();
    let kinds: Vec<_> = reads.iter().map(|grant| grant.resource.as_deref().unwrap()).collect();
    assert_eq!(kinds, ["deployments", "statefulsets", "applications", "kappnavs"]);
    assert!(reconciles.iter().all(|subjects| subjects.namespaces == ["a"]));
    assert!(writes.iter().all(|grant| grant.selector.to_string() == format!("{MARKER}=true")));
    let limited: Vec<_> = writes.iter().filter(|grant| !grant.paths.is_empty()).collect();
    assert!(limited.len() == 1 && limited[0].verbs == [Verb::Patch]);
    assert!(bench.call("Deployment", "web").unwrap().steps.is_empty());
}
