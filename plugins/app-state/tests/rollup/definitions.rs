//! Components whose definition says that they will report.

use super::*;

fn with_a_new_widget(config: Value) -> World {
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
        config,
        [definition.into(), widget, application_of("web", &[("acme.example", "Widget")])],
    )
}

#[test]
fn a_component_that_will_report_is_waited_for() {
    let narrow = json!({"componentKinds": [
        {"group": "acme.example", "kind": "Widget"},
        {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition"},
    ]});
    for config in [json!({}), narrow] {
        let mut world = with_a_new_widget(config);
        assert_eq!(readiness(&world, "web"), "0/1 False");
        let ready = json!([{"type": "Ready", "status": "True"}]);
        world.edit("Widget", "a", |widget| widget.set("/status/conditions", ready));
        world.settle().unwrap();
        assert_eq!(readiness(&world, "web"), "1/1 True");
    }
}

#[test]
fn without_a_grant_for_definitions_a_component_speaks_for_itself() {
    let config = json!({"componentKinds": [{"group": "acme.example", "kind": "Widget"}]});
    assert_eq!(readiness(&with_a_new_widget(config), "web"), "1/1 True");
}

#[test]
fn an_outage_of_definitions_makes_nothing_ready() {
    let mut world = with_a_new_widget(json!({}));
    world.set_unavailable("apiextensions.k8s.io", "CustomResourceDefinition", true);
    _ = world.reconcile("Application", "web");
    assert_ne!(condition(&world, "web", "Ready")["status"], "True");
}
