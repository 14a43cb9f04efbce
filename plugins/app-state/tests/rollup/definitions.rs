//! Components whose definition says that they will report.

use super::*;

fn with_a_new_widget() -> World {
    let ready =
        json!({"name": "Ready", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.acme.example"},
        "spec": {
            "group": "acme.example", "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "additionalPrinterColumns": [ready]}],
        },
    });
    let widget = object("acme.example/v1", "Widget", "a", "web");
    settled(
        json!({}),
        [definition.into(), widget, application_of("web", &[("acme.example", "Widget")])],
    )
}

#[test]
fn a_component_that_will_report_is_waited_for() {
    let mut world = with_a_new_widget();
    assert_eq!(readiness(&world, "web"), "0/1 False");
    let ready = json!([{"type": "Ready", "status": "True"}]);
    world.edit("Widget", "a", |widget| widget.set("/status/conditions", ready));
    world.settle().unwrap();
    assert_eq!(readiness(&world, "web"), "1/1 True");
}

#[test]
fn an_outage_of_definitions_makes_nothing_ready() {
    let mut world = with_a_new_widget();
    world.set_unavailable("apiextensions.k8s.io", "CustomResourceDefinition", true);
    _ = world.reconcile("Application", "web");
    assert_ne!(condition(&world, "web", "Ready")["status"], "True");
}
