use trimtab_sdk::DELETIONS_AHEAD_METRIC;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Measure, Outcome};

use crate::support::*;

#[test]
fn old_objects_stay_until_the_new_ones_are_healthy() {
    let together = |v| one_application(json!([config_map(v), deployment("web", v)]));
    let apart = |v| {
        json!([
            {"name": "a", "resources": [config_map(v)]},
            {"name": "web", "wave": 2, "resources": [deployment("web", v)]},
        ])
    };
    let renamed = |v| json!([{"name": v, "resources": [config_map(v), deployment("web", v)]}]);
    for [old, new] in
        [["v1", "v2"].map(together), ["v1", "v2"].map(apart), ["v1", "v2"].map(renamed)]
    {
        let mut world = World::with(old);
        world.roll_out("web");
        world.want(new);
        assert_eq!((world.ready().0, world.names("ConfigMap")), ("Progressing", vec!["v1", "v2"]));
        let outcomes = world.roll_out("web");
        assert_eq!((world.ready().0, writes(&outcomes)), ("Ready", vec!["-v1".to_owned()]));
        let events = outcomes.iter().flat_map(|outcome| &outcome.events);
        assert_eq!(events.filter(|event| event.reason == "Pruned").count(), 1);
    }
}

#[test]
fn an_application_that_was_stuck_before_the_edit_holds_up_no_prune() {
    let stuck = json!({"name": "stuck", "resources": [deployment("stuck", "v1")]});
    let refused = json!({"name": "refused", "resources": [config_map("theirs")]});
    let mut world = World::new();
    world.put(config_map("default/theirs"));
    world.want(json!([stuck, refused, {"name": "a", "resources": [config_map("old")]}]));
    world.want(json!([stuck, refused]));
    assert!(!world.has("ConfigMap", "old"));
}

#[test]
fn a_disabled_application_goes_without_waiting() {
    let mut world = World::with(one_application(json!([config_map("old")])));
    world.want(json!([
        {"name": "a", "enabled": false},
        {"name": "b", "resources": [deployment("web", "v1")]},
    ]));
    assert!(!world.has("ConfigMap", "old"));
}

#[test]
fn an_object_that_was_never_written_is_not_said_to_be_deleted() {
    let db = json!({"name": "db", "resources": [deployment("db", "v1")]});
    let mut world =
        World::with(json!([db, {"name": "a", "wave": 2, "resources": [config_map("c")]}]));
    assert_eq!(events(&world.want(json!([db]))), ["a is removed"]);
}

#[test]
fn each_pass_that_deletes_tells_how_many_deletions_are_ahead() {
    let mut world = World::with(json!([
        {"name": "a", "resources": [config_map("a"), config_map("b"), namespace("stays")]},
        {"name": "c", "wave": 2, "resources": [config_map("c")]},
    ]));
    let ahead = |outcome: &Outcome| {
        let gauge = outcome.metrics.iter().find(|metric| metric.name == DELETIONS_AHEAD_METRIC);
        gauge.map(|gauge| gauge.value)
    };
    let told: Vec<_> = world.uninstall().iter().filter_map(ahead).collect();
    assert_eq!(told, [Measure::Set(3.0), Measure::Set(2.0)]);
}

#[test]
fn a_large_prune_keeps_within_the_hosts_limit_on_events() {
    let many: Value = (0..1001).map(|n| config_map(&format!("c{n}"))).collect();
    let outcomes = World::with(one_application(many)).uninstall();
    assert!(outcomes.iter().all(|outcome| outcome.events.len() <= 1000));
    assert!(events(&outcomes).contains(&"501 more objects are deleted or released"));
}
