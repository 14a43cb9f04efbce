//! Kyverno's ValidatingPolicy.

use super::*;

fn kyverno(changes: Value) -> Value {
    let mut spec = json!({
        "matchConstraints": {"resourceRules": [rule("", &["pods"], &["CREATE", "UPDATE"])]},
        "validations": [{"expression": "!has(object.spec.hostPID)", "message": "no"}],
    });
    json_patch::merge(&mut spec, &changes);
    json!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": "p"}, "spec": spec})
}

#[test]
fn a_policy_on_pods_alone_is_extended_to_the_controllers_that_it_names() {
    let controllers = |names: Value| json!({"autogen": {"podControllers": {"controllers": names}}});
    let selector = json!({"matchExpressions": [{"key": "other", "operator": "DoesNotExist"}]});
    for (changes, is_extended) in [
        (json!({}), true),
        (controllers(json!(["deployments"])), true),
        (controllers(json!(["jobs"])), false),
        (controllers(json!([])), false),
        (json!({"autogen": {"podControllers": {"enabled": false}}}), false),
        (json!({"matchConstraints": {"namespaceSelector": selector}}), true),
        (json!({"matchConstraints": {"objectSelector": selector}}), false),
    ] {
        let (harness, spec) =
            (load(&[kyverno(changes.clone())]).unwrap(), json!({"hostPID": true}));
        assert_eq!(denials(&harness, &pod(spec.clone())), ["no"]);
        let fields: Vec<_> = creation(&harness, &deployment(spec))
            .violations
            .into_iter()
            .flat_map(|it| it.field)
            .collect();
        assert_eq!(
            fields,
            Vec::from_iter(is_extended.then_some("spec.template.spec.hostPID")),
            "{changes}"
        );
        let manifest = harness.manifest();
        assert_eq!(manifest.untried.iter().all(|it| it.kind != "Deployment"), is_extended);
    }
}

#[test]
fn an_extended_rule_sees_the_templates_of_both_objects_in_the_workloads_namespace() {
    let expression = "object.metadata == {'labels': dyn({'app': 'web'}), 'namespace': dyn('shop')} && \
                      oldObject.spec.hostPID && request.kind.kind == 'Deployment'";
    let harness = load(&[kyverno(validating(&format!("!({expression})")))]).unwrap();
    let update = request("UPDATE", &deployment(json!({})), &deployment(json!({"hostPID": true})));
    assert!(harness.admit(&update).unwrap().violations[0].message.starts_with("failed expression"));
}

#[test]
fn the_name_that_an_extended_rule_misses_is_the_templates() {
    let harness = load(&[kyverno(validating("object.metadata.name == 'web'"))]).unwrap();
    let field = creation(&harness, &deployment(json!({}))).violations.remove(0).field;
    assert_eq!(field.unwrap(), "spec.template.metadata.name");
}

#[test]
fn it_stops_at_the_first_failure_and_has_its_own_actions() {
    let validations =
        json!([{"expression": "has(object.spec.a)"}, {"expression": "object.spec.a"}]);
    for (mut changes, severity) in [
        (json!({}), Severity::Deny),
        (json!({"validationActions": ["Audit"]}), Severity::Audit),
        (
            json!({"validationActions": ["Deny"], "evaluation": {"admission": {"enabled": false}}}),
            Severity::Audit,
        ),
    ] {
        changes["validations"] = validations.clone();
        let verdict = creation(&load_strictly(&[kyverno(changes)]).unwrap(), &pod(json!({})));
        assert_eq!(Vec::from_iter(verdict.violations.iter().map(|it| it.severity)), [severity]);
    }
}

#[test]
fn a_namespaced_one_judges_only_its_namespace() {
    for (namespace, count) in [("shop", 1), ("lab", 0)] {
        let mut policy = kyverno(json!({}));
        (policy["kind"], policy["metadata"]["namespace"]) =
            (json!("NamespacedValidatingPolicy"), json!(namespace));
        assert_eq!(
            denials(&load(&[policy]).unwrap(), &deployment(json!({"hostPID": true}))).len(),
            count
        );
    }
}

#[test]
fn one_that_needs_a_library_of_kyvernos_is_refused_by_name() {
    for (expression, library) in [
        ("resource.List('v1', 'pods', '').items.size() < 9", "resource"),
        ("http.Get('https://a.example').ok", "HTTP"),
        ("image('a').registry() == ''", "image"),
        ("parseServiceAccount('a').Name == ''", "user"),
        ("time.now() > timestamp(0)", "time"),
    ] {
        let refusal = load(&[kyverno(validating(expression))]).err().unwrap().to_string();
        assert!(refusal.starts_with("ValidatingPolicy `p`: spec.validations[0]"), "{refusal}");
        assert!(refusal.contains(&format!("Kyverno's {library} library")), "{refusal}");
    }
}
