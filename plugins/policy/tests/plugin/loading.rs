//! What is refused at load, and what the manifest asks for.

use super::*;

fn manifest(objects: &[Value]) -> Value {
    serde_json::to_value(load(objects).unwrap().manifest()).unwrap()
}

fn refusal(objects: &[Value]) -> String {
    load(objects).err().expect("it loaded").to_string()
}

#[test]
fn with_no_bound_policy_it_asks_for_nothing() {
    let empty = Harness::<Policies>::new(json!({})).unwrap();
    assert!(empty.manifest().admits.is_empty() && empty.manifest().reads.is_empty());
    let [policy, _] = bound("p", json!({}), json!({}));
    let unbound = load(&[policy, json!({"apiVersion": "v1", "kind": "Service"})]).unwrap();
    assert!(unbound.manifest().admits.is_empty() && unbound.manifest().reads.is_empty());
    assert_eq!(unbound.manifest().rules, ["p"]);
}

#[test]
fn a_refusal_names_the_policy_the_field_and_the_cause() {
    for (spec, cause) in [
        (
            validating("true &&\n user.name == 'a'"),
            "spec.validations[0].expression: line 2, column 2: unknown variable `user`",
        ),
        (
            validating("params.max > 1"),
            "spec.validations[0].expression: `params` needs spec.paramKind",
        ),
        (
            validating("request.user == 'a'"),
            "spec.validations[0].expression: `request` has no field `user`",
        ),
        (
            json!({"validation": []}),
            "spec.validation: unknown field `validation`; did you mean `validations`?",
        ),
        (json!({"validations": null}), "spec: validations or auditAnnotations are needed"),
        (
            json!({"matchConstraints": {"resourceRules": [rule("", &["pods"], &["create"])]}}),
            "spec.matchConstraints.resourceRules[0].operations: `create` is not one of",
        ),
    ] {
        let refusal = refusal(&bound("p", spec, json!({})));
        assert!(
            refusal.starts_with(&format!("ValidatingAdmissionPolicy `p`: {cause}")),
            "{refusal}"
        );
    }
}

#[test]
fn what_looks_like_a_policy_is_never_ignored() {
    let object = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "p"}});
    let misspelt = object("admissionregistration.k8s.io/v1", "ValidatingPolicy");
    assert!(refusal(&[misspelt]).starts_with("ValidatingPolicy `p`: this kind is not supported"));
    assert!(refusal(&[object("v1", "ValidatingAdmissionPolicy")]).contains("apiVersion must be"));
}

#[test]
fn a_policy_may_be_repeated_but_not_contradicted() {
    let first = bound("p", json!({}), json!({}));
    assert_eq!(manifest(&[first.clone(), first.clone()].concat()), manifest(&first));
    let second = bound("p", json!({"failurePolicy": "Ignore"}), json!({}));
    assert!(refusal(&[first, second].concat()).contains("`p` is given twice"));
}

#[test]
fn it_admits_only_what_a_policy_and_its_binding_both_match() {
    let wide = json!({"matchConstraints": {"resourceRules": [rule("*", &["*/*"], &["CREATE", "UPDATE"])]}});
    let narrow = json!({"matchResources": {
        "resourceRules": [rule("apps", &["deployments/scale"], &["UPDATE", "DELETE"])],
        "objectSelector": {"matchLabels": {"tier": "web"}},
    }});
    let core = |resources| json!({"matchConstraints": {"resourceRules": [rule("", resources, &["CREATE"])]}});
    let objects = [
        bound("a", wide, narrow),
        bound("b", core(&["pods", "pods/exec"]), json!({})),
        bound("c", core(&["*"]), json!({})),
    ];
    assert_eq!(
        manifest(&objects.concat())["admits"],
        json!([
            {"group": "", "resources": ["*", "pods/exec"], "operations": ["CREATE"], "versions": ["v1"]},
            {"group": "apps", "resources": ["deployments/scale"], "operations": ["UPDATE"], "selector": "tier=web", "versions": ["v1"]},
        ])
    );
}

#[test]
fn it_admits_the_scope_and_the_namespaces_that_both_select() {
    let within = |scope: &str, key: &str| {
        let mut rule = rule("", &["*"], &["CREATE"]);
        (rule["scope"], rule["apiVersions"]) = (json!(scope), json!(["*"]));
        json!({"resourceRules": [rule], "namespaceSelector": {"matchLabels": {key: "x"}}})
    };
    let admits = |ours, theirs| {
        let policy = json!({"matchConstraints": within(ours, "a")});
        manifest(&bound("p", policy, json!({"matchResources": within(theirs, "b")})))["admits"]
            .clone()
    };
    let both = json!([{"group": "", "resources": ["*"], "operations": ["CREATE"], "scope": "Namespaced", "namespaceSelector": "a=x,b=x"}]);
    assert_eq!(admits("*", "Namespaced"), both);
    assert_eq!(admits("Namespaced", "*"), both);
    assert_eq!(admits("Cluster", "Namespaced"), Value::Null);
}

#[test]
fn its_webhook_may_be_ignored_only_where_nothing_can_deny() {
    let kind = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let warns = |if_none| json!({"validationActions": ["Warn"], "paramRef": {"name": "a", "parameterNotFoundAction": if_none}});
    let annotates = json!({"auditAnnotations": [{"key": "a", "valueExpression": "'a'"}]});
    for (policy, binding, is_ignored) in [
        (json!({"failurePolicy": "Ignore"}), json!({}), false),
        (json!({}), json!({"validationActions": ["Warn", "Audit"]}), true),
        (annotates, json!({"validationActions": ["Audit"]}), false),
        (json!({"paramKind": kind}), warns("Deny"), false),
        (json!({"paramKind": kind}), warns("Allow"), true),
        (json!({"paramKind": kind, "failurePolicy": "Ignore"}), warns("Deny"), true),
    ] {
        let objects = bound("p", policy, binding);
        let ignored = manifest(&objects)["admits"][0]["failurePolicy"] == "Ignore";
        assert_eq!(ignored, is_ignored, "{objects:?}");
    }
}

#[test]
fn it_reads_namespaces_only_for_more_than_their_names() {
    let reads = |policy, binding| manifest(&bound("p", policy, binding))["reads"].clone();
    let selecting =
        |key: &str| json!({"matchResources": {"namespaceSelector": {"matchLabels": {key: "a"}}}});
    let namespaces = json!([{"group": "", "kind": "Namespace", "resource": "namespaces"}]);
    assert_eq!(reads(json!({}), selecting("kubernetes.io/metadata.name")), Value::Null);
    assert_eq!(reads(json!({}), selecting("env")), namespaces);
    assert_eq!(
        reads(json!({"validations": [{"expression": "namespaceObject != null"}]}), json!({})),
        namespaces
    );
}

#[test]
fn it_reads_only_the_parameters_that_are_not_configured() {
    let kind = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}});
    let mut objects =
        bound("p", kind, json!({"paramRef": {"name": "limits", "namespace": "infra"}})).to_vec();
    assert_eq!(
        manifest(&objects)["reads"],
        json!([{"group": "", "kind": "ConfigMap", "resource": "configmaps", "namespaces": ["infra"], "names": ["limits"]}])
    );
    objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "limits"}}));
    assert_eq!(manifest(&objects)["reads"], Value::Null);
}

#[test]
fn it_reads_secrets_only_if_a_policy_matches_them_and_reaches_their_values() {
    let reads = |resource, expression| {
        let policy = json!({
            "matchConstraints": {"resourceRules": [rule("", &[resource], &["CREATE"])]},
            "validations": [{"expression": expression}],
        });
        manifest(&bound("p", policy, json!({})))["reads"][0]["kind"] == "Secret"
    };
    assert!(reads("secrets", "has(object.data.key)"));
    assert!(reads("*/*", "object == oldObject"));
    assert!(!reads("secrets", "object.metadata.name != 'a'"));
    assert!(!reads("configmaps", "has(object.data.key)"));
}

#[test]
fn a_namespace_may_be_repeated_but_not_contradicted() {
    let namespace = |env| {
        let metadata = json!({"name": "shop", "labels": {"env": env}});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    };
    assert!(load(&["test", "test"].map(namespace)).is_ok());
    assert!(refusal(&["test", "live"].map(namespace)).contains("`shop` is given twice"));
}

#[test]
fn the_order_of_the_configured_objects_changes_nothing() {
    let policy = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "validations": [{"expression": "false", "messageExpression": "params.metadata.name"}],
    });
    let named = |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "shop", "name": name}});
    let mut objects = [
        bound("a", policy, json!({"paramRef": {"selector": {}}})),
        bound("b", json!({}), json!({})),
        ["x", "y"].map(|name| named("ConfigMap", name)),
    ]
    .concat();
    let expected = manifest(&objects);
    for _ in 0..objects.len() {
        objects.rotate_left(1);
        assert_eq!(manifest(&objects), expected);
        let denials = denials(&load(&objects).unwrap(), &named("Pod", "web"));
        assert_eq!(denials, ["x", "y", "failed expression: false"]);
    }
}

#[test]
fn each_bad_object_has_a_line_of_the_refusal_or_is_left_out_on_request() {
    let objects = [
        bound("a", validating("1 +"), json!({})),
        bound("b", json!({}), json!({"validationActions": []})),
        bound("good", json!({}), json!({})),
        mutating("c", "true", json!({})),
    ]
    .concat();
    let refusal = refusal(&objects);
    let subjects: Vec<_> = refusal.lines().map(|line| line.split('`').nth(1).unwrap()).collect();
    assert_eq!(subjects, ["a", "b", "c"]);

    let rest = Harness::new(json!({"policies": objects, "skipInvalid": true})).unwrap();
    assert_eq!(denials(&rest, &pod(json!({}))).len(), 1);
    let left_out = rest.manifest().warnings.iter().filter(|it| it.message.ends_with("left out"));
    assert_eq!(left_out.filter(|it| it.refused).count(), 3);
}

#[test]
fn a_mutating_webhook_is_called_again_only_if_every_policy_allows_it() {
    let again = mutating("a", "Object{}", json!({"reinvocationPolicy": "IfNeeded"}));
    let entry = |objects: &[Value]| manifest(objects)["admits"].clone();
    let mut expected =
        json!([{"group": "", "resources": ["pods"], "operations": ["CREATE"], "mutates": true}]);
    assert_eq!(entry(&again), expected);
    expected[0]["reinvocationPolicy"] = json!("Never");
    assert_eq!(entry(&[again, mutating("b", "Object{}", json!({}))].concat()), expected);
}
