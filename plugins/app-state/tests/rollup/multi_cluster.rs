//! Rancher's MultiClusterApp.

use super::*;

const KIND: &str = "MultiClusterApp";

/// `"Installed=True Deployed=False"` as a list of conditions.
fn parse(conditions: &str) -> Value {
    let pairs = conditions.split_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.map(|(type_, status)| json!({"type": type_, "status": status})).collect()
}

pub fn parent(projects: &[&str], conditions: &str) -> Object {
    let target = |project| json!({"projectName": format!("c:{project}"), "appName": "app"});
    let parent = object("management.cattle.io/v3", KIND, "mesh", "nothing");
    let parent = with(parent, "/spec/targets", projects.iter().map(target).collect::<Value>());
    with(parent, "/status/conditions", parse(conditions))
}

pub fn app(project: &str, conditions: &str) -> Object {
    let metadata = json!({"namespace": project, "name": "app", "labels": {"mcapp": "mesh"}});
    let status = json!({"conditions": parse(conditions)});
    json!({"apiVersion": "project.cattle.io/v3", "kind": "App", "metadata": metadata, "status": status}).into()
}

const ACTIVE: &str = "Installed=True Deployed=True";
const DEPLOYING: &str = "Installed=True";
const INSTALLING: &str = "Deployed=True";

/// The targets' states, then the conditions.
fn summary(world: &World) -> String {
    let parent = world.object(KIND, "mesh");
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let states = parent.items("/spec/targets").iter().map(|target| text(&target["state"]));
    let conditions = parent.items("/status/conditions").iter();
    let conditions = conditions.map(|c| format!("{}={}", text(&c["type"]), text(&c["status"])));
    states.chain(conditions).collect::<Vec<_>>().join(" ")
}

fn outcome_of(objects: impl IntoIterator<Item = Object>) -> (String, Outcome) {
    let world = settled(json!({}), objects);
    (summary(&world), world.call(KIND, "mesh").unwrap())
}

#[test]
fn the_least_advanced_target_sets_the_conditions() {
    for (one, other, expected) in [
        (ACTIVE, ACTIVE, "active active Deployed=True Installed=True"),
        (DEPLOYING, ACTIVE, "deploying active Deployed=Unknown"),
        (INSTALLING, DEPLOYING, "installing deploying Installed=Unknown"),
        (DEPLOYING, INSTALLING, "deploying installing Installed=Unknown"),
    ] {
        let (summary, again) =
            outcome_of([parent(&["a", "b"], ""), app("a", one), app("b", other)]);
        assert_eq!((&*summary, again.steps.len(), again.events.len()), (expected, 0, 0));
    }
}

#[test]
fn no_targets_is_active() {
    assert_eq!(outcome_of([parent(&[], "")]).0, "Deployed=True Installed=True");
}

#[test]
fn conditions_move_as_ranchers_ui_expects() {
    let both = "Installed=Unknown Deployed=Unknown";
    for (before, target, after) in [
        ("Deployed=Unknown", INSTALLING, "installing Deployed=True Installed=Unknown"),
        ("Installed=Unknown", DEPLOYING, "deploying Installed=True Deployed=Unknown"),
        (both, INSTALLING, "installing Installed=Unknown Deployed=Unknown"),
        (both, DEPLOYING, "deploying Installed=Unknown Deployed=Unknown"),
        ("Installed=False", DEPLOYING, "deploying Installed=False Deployed=Unknown"),
    ] {
        assert_eq!(outcome_of([parent(&["a"], before), app("a", target)]).0, after);
    }
}

#[test]
fn only_a_change_of_status_is_stamped_and_messages_stay() {
    let old = with(parent(&["a"], "Installed=Unknown"), "/status/conditions/0/message", "old");
    let world = settled(json!({}), [old, app("a", DEPLOYING)]);
    let expected = [
        json!({"type": "Installed", "status": "True", "message": "old", "lastUpdateTime": "2030-01-01T00:00:00Z"}),
        json!({"type": "Deployed", "status": "Unknown"}),
    ];
    assert_eq!(world.object(KIND, "mesh").items("/status/conditions"), expected);
}

#[test]
fn an_upgrade_holds_the_conditions_but_not_the_targets() {
    let held =
        with(parent(&["a", "b"], "Installed=Unknown"), "/status/conditions/0/message", "upgrading");
    let apps = || [app("a", ACTIVE), app("b", ACTIVE)];
    let (summary, outcome) = outcome_of(apps().into_iter().chain([held.clone()]));
    assert_eq!(summary, "active active Installed=Unknown");
    assert_eq!(outcome.report.unwrap()["message"], "2/2 targets active; upgrading");
    let unnamed = with(held, "/spec/targets/0/appName", "");
    assert_eq!(
        outcome_of(apps().into_iter().chain([unnamed])).0,
        "installing active Installed=Unknown"
    );
}

#[test]
fn a_target_whose_app_has_gone_is_installing_again() {
    let mut world = settled(json!({}), [parent(&["a"], ""), app("a", ACTIVE)]);
    world.delete("App", "app");
    world.settle().unwrap();
    assert_eq!(summary(&world), "installing Deployed=True Installed=Unknown");
}

#[test]
fn a_bad_target_is_reported_and_the_others_are_still_written() {
    let parent = with(parent(&["a", "b", "c"], ""), "/spec/targets/0/projectName", "no-colon");
    let parent = with(parent, "/spec/targets/1/state", "active");
    let foreign = with(app("b", ACTIVE), "/metadata/labels/mcapp", "other");
    let (summary, outcome) = outcome_of([parent, foreign, app("c", ACTIVE)]);
    assert_eq!(summary, "- installing active Installed=Unknown");
    assert_eq!(warnings(&outcome), ["InvalidTarget"; 2]);
}

#[test]
fn a_failed_app_shows_in_an_event_and_the_report() {
    let failed = with(app("a", "Installed=False"), "/status/conditions/0/message", "no such chart");
    let (summary, outcome) = outcome_of([parent(&["a"], ""), failed]);
    assert_eq!(summary, "installing Installed=Unknown");
    assert_eq!(
        outcome.events[0].message,
        "target c:a: Installed is False on App a/app: no such chart"
    );
    assert_eq!(outcome.report.unwrap()["state"], "Degraded");
}

#[test]
fn nothing_is_written_while_apps_cannot_be_read() {
    let mut world = settled(json!({}), [parent(&["a"], ""), app("a", ACTIVE)]);
    world.set_unavailable("project.cattle.io", "App", true);
    assert!(matches!(world.call(KIND, "mesh"), Err(Failure::Transient(_))));
}

#[test]
fn a_parent_that_is_being_deleted_is_left_alone() {
    let going = with(parent(&["a"], ""), "/metadata/deletionTimestamp", "2030-01-01T00:00:00Z");
    assert_eq!(outcome_of([going, app("a", ACTIVE)]).1.steps.len(), 0);
}
