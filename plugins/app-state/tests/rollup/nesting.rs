//! Applications among an Application's components.

use super::*;

#[test]
fn the_report_leads_to_the_leaf_that_is_not_ready() {
    let objects =
        [application("top", &[]), application("web", &["top"]), deployment("a", "web", 1)];
    let expected = json!({
        "name": "Application shop/top", "state": "Progressing", "message": "0/1 components ready",
        "children": [{
            "name": "Application shop/web", "state": "Progressing", "message": "0/1 components ready",
            "children": [{"name": "Deployment shop/a", "state": "Progressing", "message": "1/2 pods available"}],
        }],
    });
    assert_eq!(pass_over(&settled(json!({}), objects), "top").report, Some(expected));
}

#[test]
fn a_parent_does_not_wait_for_its_childs_status() {
    let objects =
        [application("top", &[]), application("web", &["top"]), deployment("a", "web", 2)];
    let mut world = settled(json!({}), objects);
    world.put(deployment("a", "web", 0));
    world.reconcile("Application", "top").unwrap();
    assert_eq!([readiness(&world, "top"), readiness(&world, "web")], ["0/1 False", "1/1 True"]);
}

#[test]
fn an_application_is_not_its_own_component_but_its_namesake_is() {
    let mut app = application("web", &["web"]);
    app.set_annotation("kappnav.component.namespaces", "far");
    let far = |object| with(object, "/metadata/namespace", "far");
    let objects = [app, far(application("web", &["web"])), far(deployment("a", "web", 2))];
    let world = settled(json!({"componentNamespaces": ["far"]}), objects);
    assert_eq!(readiness(&world, "shop/web"), "2/2 True");
    assert_eq!(readiness(&world, "far/web"), "1/1 True");
}

#[test]
fn a_cycle_fails_and_recovers_with_its_leaves() {
    let objects = [application("a", &["b"]), application("b", &["a"]), deployment("x", "a", 0)];
    let mut world = settled(json!({}), objects);
    assert_eq!([readiness(&world, "a"), readiness(&world, "b")], ["0/2 False", "0/1 False"]);
    world.put(deployment("x", "a", 2));
    world.settle().unwrap();
    assert_eq!([readiness(&world, "a"), readiness(&world, "b")], ["2/2 True", "1/1 True"]);
}

#[test]
fn a_cycle_of_nothing_but_applications_is_not_ready() {
    let world = settled(json!({}), [application("a", &["b"]), application("b", &["a"])]);
    assert_eq!(readiness(&world, "a"), "0/1 False");
}

#[test]
fn a_stack_of_diamonds_is_judged_to_the_bottom_and_drawn_once() {
    const LEVELS: usize = 40;
    let mut world = World::new(json!({})).unwrap();
    world.put(application("left0", &[]));
    for level in 1..=LEVELS {
        let parents = [format!("left{}", level - 1), format!("right{}", level - 1)];
        for side in ["left", "right"] {
            world.put(application(&format!("{side}{level}"), &[&parents[0], &parents[1]]));
        }
    }
    for (available, expected) in [(2, "2/2 True"), (1, "0/2 False")] {
        world.put(config_map("x", &format!("left{LEVELS}")));
        world.put(deployment("y", &format!("right{LEVELS}"), available));
        let report = world.reconcile("Application", "left0").unwrap().report.unwrap().to_string();
        assert_eq!(readiness(&world, "left0"), expected);
        assert!(report.matches("\"name\"").count() <= 4 * LEVELS);
        assert!(report.contains("nested too deeply") && report.contains("shown above"));
    }
}

#[test]
fn a_childs_error_makes_it_an_unknown_component() {
    let child = with(application_of("web", &[("", "Widget")]), "/metadata/labels/top", "part");
    let world = settled(json!({}), [application("top", &[]), child]);
    assert_eq!(world.object("Application", "top")["status"]["components"][0]["status"], "Unknown");
    assert_eq!(readiness(&world, "top"), "0/1 False");
}
