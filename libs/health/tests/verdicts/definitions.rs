use trimtab_health::{Definition, assess_with};

use super::*;

const WIDGET: &str = "acme.example/Widget";
const READY: &str = r#".status.conditions[?(@.type=="Ready")].status"#;

/// The version `v1` of a definition, with a status subresource.
fn version(columns: &[&str], fields: &[&str]) -> Value {
    let columns: Value = columns.iter().map(|path| json!({"jsonPath": path})).collect();
    let fields: Value = fields.iter().map(|field| (*field, json!({}))).collect();
    json!({
        "name": "v1", "subresources": {"status": {}}, "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": {"properties": {"status": {"properties": fields}}}},
    })
}

fn is_settled(object: &Object, version: &Value) -> bool {
    let definition = json!({"spec": {"versions": [version]}});
    assess_with(object, || serde_json::from_value(definition)).unwrap().is_settled()
}

#[test]
fn a_new_object_is_waited_for_if_its_definition_declares_health() {
    let new = object(WIDGET, json!({}), json!(null));
    for (waits, version) in [
        (true, version(&[READY], &[])),
        (true, version(&[".status.phase"], &[])),
        (true, version(&[".status.health.status"], &[])),
        (true, version(&[], &["conditions"])),
        (true, version(&[], &["ready"])),
        (true, version(&[], &["observedGeneration"])),
        (true, and(version(&[READY], &[]), json!({"subresources": null}))),
        (false, version(&[], &[])),
        (false, version(&[".spec.state", ".status.url"], &["bindings"])),
        (false, and(version(&[], &["conditions"]), json!({"subresources": {}}))),
        (false, and(version(&[READY], &[]), json!({"name": "v2"}))),
        (false, json!({"name": "v1"})),
    ] {
        assert_eq!(is_settled(&new, &version), !waits, "{version}");
    }
}

#[test]
fn a_report_is_waited_for_until_it_has_what_was_declared() {
    let observed = || json!({"observedGeneration": 2});
    for (waits, status, version) in [
        (false, observed(), version(&[], &["observedGeneration"])),
        (true, observed(), version(&[], &["observedGeneration", "conditions"])),
        (true, conditions("Synced=True"), version(&[READY], &[])),
        (true, json!({"phase": "Created"}), version(&[&READY.replace('"', "'")], &[])),
        (false, conditions("Synced=True Ready=True"), version(&[READY], &[])),
        (false, conditions("Synced=True"), version(&[&READY.replace("Ready", "Synced")], &[])),
        (false, conditions("Accepted=True"), version(&[], &["conditions"])),
    ] {
        let widget = object(WIDGET, json!({}), status);
        assert_eq!(is_settled(&widget, &version), !waits, "{} {version}", *widget);
    }
}

#[test]
fn what_is_known_to_stay_silent_is_not_waited_for() {
    let mut marked = object(WIDGET, json!({}), json!(null));
    marked.set_annotation("trimtab.dev/reports-health", "false");
    for silent in [
        marked,
        object("networking.istio.io/VirtualService", json!({}), json!(null)),
        object("source.toolkit.fluxcd.io/HelmRepository", json!({"type": "oci"}), json!(null)),
    ] {
        assert!(is_settled(&silent, &version(&[READY], &["conditions"])), "{}", *silent);
    }
}

#[test]
fn the_definition_is_read_only_if_it_can_change_the_verdict() {
    for (is_read, kind, status) in [
        (true, WIDGET, json!(null)),
        (false, WIDGET, conditions("Ready=True")),
        (false, WIDGET, json!({"phase": "Failed"})),
        (false, "ConfigMap", json!(null)),
        (false, "policy/PodDisruptionBudget", json!(null)),
    ] {
        let outage = || Err::<Option<Definition>, _>(());
        assert_eq!(
            assess_with(&object(kind, json!({}), status), outage).is_err(),
            is_read,
            "{kind}"
        );
    }
}
