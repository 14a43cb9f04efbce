//! The mistakes that the manifest warns of.

use super::*;

const VALIDATION: &str = "ValidatingAdmissionPolicy `p`: spec.validations[0].expression";

fn warnings(objects: &[Value]) -> Vec<String> {
    let harness = load(objects).unwrap();
    let mark = |refused| if refused { "refused: " } else { "" };
    harness
        .manifest()
        .warnings
        .iter()
        .map(|it| format!("{}{}", mark(it.refused), it.message))
        .collect()
}

/// Returns what follows the position in each warning.
fn causes(objects: &[Value]) -> Vec<String> {
    warnings(objects).iter().map(|it| it.rsplit(": ").next().unwrap().to_owned()).collect()
}

#[test]
fn what_the_api_server_refuses_is_named_and_still_evaluated() {
    let policy =
        json!({"validations": [{"expression": "true &&\n size('a') == '1'", "message": "a\nb"}]});
    let objects = bound("p", policy, json!({}));
    assert_eq!(
        warnings(&objects),
        [
            "refused: ValidatingAdmissionPolicy `p`: spec.validations[0].message: must not contain line breaks".into(),
            format!("refused: {VALIDATION}: line 2, column 12: found no matching overload for '==' applied to (int, string)"),
        ]
    );
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}});
    assert_eq!(denials(&load(&objects).unwrap(), &pod), ["a\nb"]);
}

#[test]
fn a_misspelt_field_is_found_wherever_the_value_came_from() {
    let meant = "undefined field `priviledged`; did you mean `privileged`?";
    let variable = "object.spec.containers + object.spec.?initContainers.orValue([])";
    let objects = |expression| {
        let mut policy = validating(expression);
        policy["variables"] = json!([{"name": "all", "expression": variable}]);
        bound("p", policy, json!({}))
    };
    assert_eq!(
        warnings(&objects("has(object.spec.containers[0].securityContext.priviledged)")),
        [format!("{VALIDATION}: line 1, column 1: {meant}")]
    );
    for expression in [
        "variables.all.all(c, !has(c.securityContext.priviledged) || !c.securityContext.priviledged)",
        "variables.all.exists(i, c, c.?securityContext.?priviledged.orValue(false))",
        "variables.all.filter(c, true).map(c, c.securityContext).all(s, s['priviledged'])",
        "variables.all.first().optMap(c, c.securityContext).priviledged.hasValue()",
        "[object, oldObject].all(o, (true ? o.spec : null).containers[0].securityContext.priviledged)",
    ] {
        assert_eq!(causes(&objects(expression)), [meant], "{expression}");
    }
}

#[test]
fn a_field_is_missing_only_if_no_matched_kind_can_have_it() {
    for (group, resources, expression, missing) in [
        (
            "*",
            &["pods", "deployments"][..],
            "has(object.spec.template) && has(object.spec.containers)",
            None,
        ),
        ("*", &["pods", "deployments"], "has(object.spec.schedule)", Some("schedule")),
        ("", &["pods"], "object.metadata.labels.anything == object.spec.nodeSelector.other", None),
        ("", &["pods"], "has(object.spec.containers.image)", Some("image")),
        (
            "",
            &["pods"],
            "(object.spec.containers + object.spec.volumes).all(x, has(x.hostPath))",
            None,
        ),
        ("", &["pods"], "[object.spec, dyn({'a': 1})].all(x, has(x.a))", None),
        ("", &["pods", "pods/exec"], "has(object.command)", None),
        ("apps", &["deployments/status"], "has(object.status.phase)", Some("phase")),
        ("apps", &["controllerrevisions"], "has(object.data.anything)", None),
        ("*", &["*"], "has(object.anything)", None),
        ("other.example", &["things"], "has(object.spec.anything)", None),
        ("other.example", &["things"], "has(object.metadata.owner)", Some("owner")),
    ] {
        let policy = matching(rule(group, resources, &["CREATE"]), validating(expression));
        let expected = Vec::from_iter(missing.map(|name| format!("undefined field `{name}`")));
        assert_eq!(causes(&bound("p", policy, json!({}))), expected, "{expression}");
    }
}

#[test]
fn a_configured_crd_gives_the_fields_of_objects_and_parameters() {
    let mut policy = validating("has(object.spec.pubilc) || has(params.spec.size)");
    policy["paramKind"] = json!({"apiVersion": "shop.example/v1", "kind": "Bucket"});
    let objects =
        bound("p", matching(rule("shop.example", &["buckets"], &["*"]), policy), json!({}));
    let mut spec = json!({"type": "object", "properties": {"public": {"type": "boolean"}}});
    assert_eq!(
        causes(&[&objects[..], &[bucket_crd(&["v1"], spec.clone())]].concat()),
        ["undefined field `pubilc`; did you mean `public`?", "undefined field `size`"]
    );
    spec["x-kubernetes-preserve-unknown-fields"] = json!(true);
    assert_eq!(causes(&[&objects[..], &[bucket_crd(&["v1"], spec)]].concat()), [""; 0]);
}

#[test]
fn a_resource_that_is_not_served_is_named_with_what_was_meant() {
    for (groups, version, resource, cause) in [
        (
            &["apps"][..],
            "v1",
            "deployment",
            Some(r#"`deployment` is not served in ["apps"]; did you mean `deployments`?"#),
        ),
        (&["*"], "*", "Pod", Some(r#"`Pod` is not served in ["*"]; did you mean `pods`?"#)),
        (&[""], "v1", "deployments", Some(r#"`deployments` is not in [""]; did you mean "apps"?"#)),
        (
            &["batch"],
            "v1beta1",
            "cronjobs",
            Some(r#"`cronjobs` is not served at ["v1beta1"]; did you mean `v1`?"#),
        ),
        (&["app"], "v1", "*", Some(r#"nothing is served in ["app"]; did you mean `apps`?"#)),
        (&["", "apps"], "v1", "deployments/scale", None),
        (&["apps", "other.example"], "v1", "rollouts", None),
        (&["*"], "v1", "rollouts", None),
        (&["*"], "v1alpha1", "*", None),
        (&[""], "v1", "bindings", None),
    ] {
        let rule = json!({"apiGroups": groups, "apiVersions": [version], "resources": [resource], "operations": ["*"]});
        let field = "ValidatingAdmissionPolicy `p`: spec.matchConstraints.resourceRules[0]";
        assert_eq!(
            warnings(&bound("p", matching(rule, json!({})), json!({}))),
            Vec::from_iter(cause.map(|cause| format!("{field}: {cause}")))
        );
    }
}

#[test]
fn policies_and_bindings_that_miss_each_other_are_both_reported() {
    assert_eq!(
        warnings(&bound("limits", json!({}), json!({"policyName": "limit"}))),
        [
            "ValidatingAdmissionPolicyBinding `limits` has no effect: no policy `limit` is loaded; did you mean `limits`?",
            "ValidatingAdmissionPolicy `limits` has no effect: it has no binding",
        ]
    );
}

#[test]
fn another_engines_policy_is_reported_unless_it_is_a_parameter() {
    let object = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}});
    let labels = json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Labels"});
    let others = [
        object("kyverno.io/v1", "ClusterPolicy"),
        object("policies.kyverno.io/v1", "MutatingPolicy"),
        object("constraints.gatekeeper.sh/v1beta1", "Labels"),
        object("notkyverno.io/v1", "ClusterPolicy"),
    ];
    assert_eq!(
        warnings(&[&bound("p", json!({"paramKind": labels}), json!({}))[..], &others].concat()),
        [
            "ClusterPolicy `x` has no effect: Kyverno's older ClusterPolicy is out of scope and not supported; migrate it to a ValidatingPolicy, which loads as it is",
            "MutatingPolicy `x` has no effect: it is of policies.kyverno.io, and only Kubernetes' admission policies and Kyverno's ValidatingPolicy are evaluated",
        ]
    );
}
