//! `podTemplates`, and the built-in policies on updates.

use super::*;

fn with_templates(objects: &[Value]) -> Harness<Policies> {
    Harness::new(json!({"policies": objects, "podTemplates": true})).unwrap()
}

#[test]
fn a_template_is_judged_as_the_pod_that_it_becomes() {
    let is_pod = "object.kind == 'Pod' && request.kind.kind == 'Pod' && oldObject == null && \
                  object.spec.enableServiceLinks && object.metadata.ownerReferences[0].kind == 'ReplicaSet'";
    let by_label = json!({"matchResources": {"objectSelector": {"matchLabels": {"app": "web"}}}});
    let harness = with_templates(&bound("p", validating(&format!("!({is_pod})")), by_label));
    let workload = deployment(json!({}));
    let verdict = harness.admit(&request("UPDATE", &workload, &workload)).unwrap();
    assert!(verdict.violations[0].message.starts_with("failed expression"));
    let of_apps = harness.manifest().admits.iter().find(|it| it.group == "apps").unwrap();
    assert_eq!(of_apps.resources, ["daemonsets", "deployments", "statefulsets"]);
    assert!(of_apps.selector.is_empty());
    let untried = Vec::from_iter(harness.manifest().untried.iter().map(|it| &it.kind));
    assert_eq!(untried, ["ReplicaSet", "ReplicationController"]);
}

#[test]
fn a_field_is_named_as_the_template_has_it_though_a_mutation_moved_it() {
    let sidecar = "[JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'side'}}]";
    for (name, field) in [("a", "containers[0].name"), ("side", "containers[side].name")] {
        let forbids = validating(&format!("object.spec.containers.all(c, c.name != '{name}')"));
        let policies = [bound("p", forbids, json!({})), mutating("m", sidecar, json!({}))];
        let workload = deployment(json!({"containers": [{"name": "a"}, {"name": "b"}]}));
        let verdict = creation(&with_templates(&policies.concat()), &workload);
        assert_eq!(verdict.violations[0].field, Some(format!("spec.template.spec.{field}")));
    }
}

#[test]
fn the_pod_is_mutated_first_and_the_workload_is_not() {
    let requires = bound("p", validating("has(object.spec.priorityClassName)"), json!({}));
    let sets = mutating("m", "Object{spec: Object.spec{priorityClassName: 'low'}}", json!({}));
    assert_eq!(denials(&with_templates(&requires), &deployment(json!({}))).len(), 1);
    let verdict = creation(&with_templates(&[requires, sets].concat()), &deployment(json!({})));
    assert_eq!((verdict.violations, verdict.patch), (vec![], None));
}

#[test]
fn a_running_pod_that_breaks_a_standard_may_change_in_all_but_its_images() {
    let level = json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "BuiltInPolicies", "metadata": {"name": "restricted"}});
    let harness = load(&[level]).unwrap();
    assert_eq!(harness.manifest().warnings, []);
    let running = |image| pod(json!({"containers": [{"name": "a", "image": image}]}));
    let allows =
        |new| harness.admit(&request("UPDATE", &new, &running("a:1"))).unwrap().is_allowed();
    assert_eq!([allows(running("a:1")), allows(running("a:2"))], [true, false]);
}
