use trimtab_sdk::prelude::*;

use crate::{Bench, config, database, report, says};

fn refusal(config: Value) -> String {
    Bench::new(config).err().expect("a refusal").to_string()
}

#[test]
fn with_no_configuration_it_asks_for_nothing_and_only_reports() {
    let mut bench = Bench::new(json!({})).unwrap();
    assert_eq!(*bench.manifest(), Manifest::new("conditions", env!("CARGO_PKG_VERSION")));
    bench.put(database(json!({"conditions": [{"type": "Ready", "status": "True"}]})));
    assert!(bench.call("Database", "orders").unwrap().steps.is_empty());
    assert_eq!(report(&bench, "Database")["state"], "Ready");
}

#[test]
fn it_asks_to_write_only_the_list_and_only_if_it_will() {
    let rule = json!({"namespaces": ["shop"], "selector": "tier=prod", "path": "/status/checks",
        "conditions": [{"type": "Ready", "default": {}}]});
    let bench = Bench::new(config(rule)).unwrap();
    let expected = json!([{"group": "acme.example", "kind": "Database", "resource": "databases",
        "namespaces": ["shop"], "selector": "tier=prod", "verbs": ["patch"],
        "paths": ["/status/checks"]}]);
    assert_eq!(json!(bench.manifest().writes), expected);
    assert!(bench.manifest().reads.is_empty());

    let bench = Bench::new(config(json!({"predicates": {"Up": {"type": "Ready"}}}))).unwrap();
    assert!(bench.manifest().writes.is_empty());
}

#[test]
fn the_first_rule_that_covers_an_object_is_its_rule() {
    let rule = |selector: &str, reason: &str| {
        json!({"group": "acme.example", "kind": "Database", "selector": selector,
            "conditions": [{"type": "Ready", "expression": "true", "whenTrue": {"reason": reason}}]})
    };
    let rules = [rule("tier=prod", "First"), rule("", "Second"), rule("", "Third")];
    let mut bench = Bench::new(json!({"rules": rules})).unwrap();
    bench.put(database(json!({})));
    bench.settle().unwrap();
    assert_eq!(says(&bench, "Ready"), "True Second");
}

#[test]
fn a_bad_expression_is_refused_with_its_rule_and_position() {
    let rule = json!({"name": "sizes", "conditions": [{"type": "Big", "expression": "true &&\n objcet.big"}]});
    let error = refusal(config(rule));
    assert!(
        error.starts_with("rules[0] (sizes): condition Big: expression: line 2, column 2:"),
        "{error}"
    );
    let error = refusal(config(json!({"actions": [{"name": "Go", "when": "1 +"}]})));
    assert!(error.starts_with("rules[0] (Database): action Go: when: line 1, column"), "{error}");
}

#[test]
fn a_kind_that_cannot_be_served_is_refused_with_its_right_spelling() {
    let rule = |group: &str, kind: &str| json!({"rules": [{"group": group, "kind": kind}]});
    for (group, kind, expected) in [
        ("apps", "deployment", "kind: write `deployment` as `Deployment`"),
        ("networking.k8s.io", "ingresses", "kind: write `ingresses` as `Ingress`"),
        ("", "Configmap", "kind: write `Configmap` as `ConfigMap`"),
        ("", "Servcie", "has no Servcie; did you mean `Service`?"),
        ("", "Deployment", "write `group: \"apps\"` and `kind: Deployment`"),
        ("core", "pod", "write `group: \"\"` and `kind: Pod`"),
        ("Acme.example", "Database", "in lower case"),
        ("acme.example", "Database.acme.example", "a group goes in `group`"),
    ] {
        let error = refusal(rule(group, kind));
        assert!(error.ends_with(expected), "{error}");
    }
    for (group, kind) in [
        ("acid.zalan.do", "postgresql"),
        ("admissionregistration.k8s.io", "MutatingAdmissionPolicy"),
        ("serving.knative.dev", "Service"),
    ] {
        assert!(Bench::new(rule(group, kind)).is_ok(), "{kind}");
    }
}

#[test]
fn the_report_on_an_object_with_no_rule_names_a_near_miss() {
    let message = |group: &str, kind: &str| {
        let rule = json!({"group": group, "kind": kind, "selector": "tier=prod"});
        let mut bench = Bench::new(json!({"rules": [rule]})).unwrap();
        bench.put(database(json!({})));
        report(&bench, "Database")["message"].take()
    };
    for (group, kind) in [("acme.example", "DataBase"), ("acme.exmaple", "Database")] {
        assert_eq!(message(group, kind), format!("no rule covers it; one is for {kind}.{group}"));
    }
    for kind in ["Database", "Queue"] {
        assert_eq!(message("acme.example", kind), "no rule covers it");
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let condition = |mut fields: Value| {
        fields["type"] = "A".into();
        config(json!({"conditions": [fields]}))
    };
    let cases = [
        (json!({"presets": ["paralis"]}), "did you mean `paralus`"),
        (json!({"rules": [{"kind": "Database"}]}), "needs a `group`"),
        (json!({"rules": [{"group": "apps"}]}), "needs a `kind`"),
        (json!({"rules": [{"group": "apps/v1", "kind": "Deployment"}]}), "goes in `version`"),
        (config(json!({"conditons": []})), "did you mean `conditions`"),
        (config(json!({"path": "status.conditions"})), "not a JSON pointer"),
        (config(json!({"path": "/metadata/finalizers"})), "cannot be kept in /metadata"),
        (config(json!({"path": "/spec/c", "observedGeneration": true})), "under /status"),
        (config(json!({"conditions": [{"type": "A"}, {"type": "A"}]})), "listed twice"),
        (config(json!({"dialect": "paralus-cluster", "summary": "Up"})), "unknown type `Up`"),
        (config(json!({"predicates": {"P": {"type": "A", "get": "cooledDown"}}})), "no `coolDown`"),
        (config(json!({"predicates": {"P": {"status": "True"}}})), "predicate P: give"),
        (
            config(json!({"predicates": {"IsUp": {"type": "Up"}},
                "actions": [{"name": "Go", "when": "predicates.isUp"}]})),
            "action Go: when: unknown predicate `isUp`; did you mean `IsUp`?",
        ),
        (condition(json!({"default": {"status": "Yes"}})), "default: status: unknown status"),
        (condition(json!({"default": {"reason": "not yet"}})), "one CamelCase word"),
        (condition(json!({"allOf": ["A"]})), "A must be listed before"),
        (condition(json!({"allOf": ["B"], "expression": "true"})), "not both"),
        (condition(json!({"expression": "true", "default": {}})), "takes no `default`"),
        (condition(json!({"expression": "now > now"})), "only with `recheckEvery`"),
        (condition(json!({"whenTrue": {}})), "need `expression`"),
        (condition(json!({"stale": {"after": "10ms"}})), "at least 1s"),
        (
            condition(json!({"coolDown": {"after": "1m", "then": {"status": false}}})),
            "go on running",
        ),
    ];
    for (config, expected) in cases {
        let error = refusal(config);
        assert!(error.contains(expected), "{error}");
    }
}
