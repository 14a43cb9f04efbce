//! Components that are gone while a Bundle lists them.

use trimtab_sdk::Measure;

use super::*;

fn bundle(record: Value) -> Object {
    let status = json!({"applications": [record]});
    json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle", "metadata": {"name": "platform"}, "status": status}).into()
}

fn listing(parts: &[Object]) -> Value {
    json!({"name": "web", "inventory": parts.iter().map(Object::reference).collect::<Vec<_>>()})
}

fn parts() -> [Object; 2] {
    [deployment("front", "web", 2), config_map("settings", "web")]
}

fn installed(record: Value) -> World {
    let applications = [application("web", &["all"]), application("all", &[]), bundle(record)];
    let world = settled(json!({}), parts().into_iter().chain(applications));
    assert_eq!(readiness(&world, "web"), "2/2 True");
    world
}

fn without_front(mut world: World) -> World {
    world.delete("Deployment", "front");
    world.settle().unwrap();
    world
}

#[test]
fn it_keeps_its_application_and_the_parents_unready_until_it_is_back() {
    let mut world = without_front(installed(listing(&parts())));
    assert_eq!([readiness(&world, "web"), readiness(&world, "all")], ["1/2 False", "0/1 False"]);
    let outcome = pass_over(&world, "web");
    assert_eq!(outcome.actions().count(), 0);
    assert!(outcome.report.unwrap().to_string().contains("the Bundle platform lists it"));
    assert_eq!(
        (&*outcome.metrics[0].name, outcome.metrics[0].value),
        ("application_state", Measure::Set(3.0))
    );

    world.put(deployment("front", "web", 2));
    world.settle().unwrap();
    assert_eq!([readiness(&world, "web"), readiness(&world, "all")], ["2/2 True", "1/1 True"]);
    assert_eq!(pass_over(&world, "web").metrics[0].value, Measure::Set(0.0));
}

#[test]
fn it_is_forgotten_once_the_bundle_lists_it_no_more() {
    let mut world = without_front(installed(listing(&parts())));
    world.put(bundle(listing(&parts()[1..])));
    world.settle().unwrap();
    assert_eq!(readiness(&world, "web"), "1/1 True");
}

#[test]
fn a_hook_or_an_object_with_other_labels_is_not_lost() {
    let mut with_hook = listing(&parts());
    with_hook["hooks"] = json!({"runs": [{"target": parts()[0].reference()}]});
    assert_eq!(readiness(&without_front(installed(with_hook)), "web"), "1/1 True");

    let mut world = installed(listing(&parts()));
    world.put(deployment("front", "another", 2));
    world.settle().unwrap();
    assert_eq!(readiness(&world, "web"), "1/1 True");
}
