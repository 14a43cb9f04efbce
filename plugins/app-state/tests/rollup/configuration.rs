//! Settings, the grants that follow from them, and users' health rules.

use super::*;

fn refusal(config: Value) -> String {
    World::new(config).err().unwrap().to_string()
}

fn widget_rule(checks: Value) -> Value {
    json!({"healthRules": [{"group": "acme.example", "kind": "Widget", "checks": checks}]})
}

#[test]
fn the_narrowest_configuration_asks_for_little() {
    let config = json!({
        "componentKinds": [{"kind": "ConfigMap"}], "addOwnerRef": false, "multiClusterApps": false,
    });
    let mut world = World::new(config).unwrap();
    let manifest = world.manifest();
    assert_eq!(manifest.reads, [Grant::new("", "ConfigMap")]);
    assert_eq!(
        manifest.writes,
        [Grant::status("app.k8s.io", "Application").resource("applications")]
    );
    assert_eq!(manifest.reconciles.len(), 1);

    world.put(application_of("web", &[("v1", "ConfigMap"), ("v1", "Secret")]));
    world.put(config_map("a", "web"));
    let outcome = world.reconcile("Application", "web").unwrap();
    assert_eq!(
        (&*readiness(&world, "web"), warnings(&outcome)),
        ("1/1 Unknown", vec!["KindNotAllowed"])
    );
}

#[test]
fn every_write_is_a_patch_to_named_paths() {
    let world = World::new(json!({"kappnav": {"enabled": true}})).unwrap();
    for grant in &world.manifest().writes {
        assert!(grant.verbs == [Verb::Patch] && !grant.paths.is_empty(), "{grant:?}");
    }
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let check = |when| json!({"state": "Healthy", "when": when});
    for (config, expected) in [
        (json!({"addOwnerRefs": true}), "addOwnerRefs"),
        (json!({"kappnav": {}}), "enabled"),
        (json!({"kappnav": {"enabled": true, "precedence": []}}), "kappnav.precedence"),
        (json!({"componentKinds": [{"group": "apps/v1", "kind": "Deployment"}]}), "as \"apps\""),
        (widget_rule(json!([])), "healthRules[0].checks (the rule for Widget)"),
        (widget_rule(json!([{"state": "Fine"}])), "Fine"),
        (
            json!({"healthRules": [{"group": "core", "kind": "ConfigMap", "checks": [check("true")]}]}),
            "write `group: \"\"`",
        ),
        (
            json!({"healthRules": [{"group": "apps", "kind": "deployment", "checks": [check("true")]}]}),
            "as `Deployment`",
        ),
        (widget_rule(json!([{"state": "Healthy"}, check("true")])), "only the last check"),
        (
            widget_rule(json!([check("true"), check("1 + widget")])),
            "checks[1].when (the rule for Widget): line 1, column 5",
        ),
    ] {
        let refusal = refusal(config);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn the_first_check_that_holds_decides() {
    let config = widget_rule(json!([
        {"state": "Degraded", "when": "object.status.heat > 90", "message": "too hot",
         "messageExpression": "'too hot in ' + object.status.room"},
        {"state": "Healthy", "when": "object.status.heat > 20"},
    ]));
    for (status, state, message) in [
        (json!({"heat": 99, "room": "A"}), "Degraded", "too hot in A"),
        (json!({"heat": 99}), "Degraded", "too hot"),
        (json!({"heat": 50}), "Healthy", ""),
        (
            json!({"heat": 50, "observedGeneration": 0}),
            "Progressing",
            "waiting for its controller to see",
        ),
        (json!({"heat": 5}), "Progressing", "no check"),
        (json!({"cold": 5}), "Unknown", "checks[0] of its health rule failed"),
        (json!(null), "Progressing", "waiting for its controller to report"),
    ] {
        let widget = with(object("acme.example/v1", "Widget", "a", "web"), "/status", status);
        let world =
            settled(config.clone(), [widget, application_of("web", &[("acme.example", "Widget")])]);
        let report = world.call("Widget", "a").unwrap().report.unwrap();
        assert_eq!(report["state"], state, "{report}");
        assert!(report["message"].as_str().unwrap_or_default().starts_with(message), "{report}");
        assert_eq!(readiness(&world, "web") == "1/1 True", state == "Healthy");
    }
}

#[test]
fn a_rule_overrides_a_built_in_kind_and_sees_the_whole_component() {
    let config = json!({"healthRules": [
        {"kind": "*", "checks": [{"state": "Degraded"}]},
        {"kind": "ConfigMap", "checks": [{"state": "Healthy", "when": "object.data.done == 'yes'"}]},
    ]});
    let part = |name, done| with(config_map(name, "web"), "/data/done", done);
    let app = application_of("web", &[("", "ConfigMap"), ("", "Service")]);
    let world = settled(
        config,
        [app, part("a", "yes"), part("b", "no"), object("v1", "Service", "c", "web")],
    );
    assert_eq!(readiness(&world, "web"), "1/3 False");
}
