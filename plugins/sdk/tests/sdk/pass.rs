use std::time::Duration;

use trimtab_sdk::prelude::*;
use trimtab_sdk::{Next, Outcome};

use crate::{config_map, team, teams};

fn names(outcome: &Outcome) -> Vec<Vec<String>> {
    let names = |step: &Vec<Action>| step.iter().map(|action| action.target().name).collect();
    outcome.steps.iter().map(names).collect()
}

fn apply_and_prune(team: &Object, pass: &mut Pass) -> Result<()> {
    for name in team.read::<Vec<&str>>("/spec/maps")? {
        pass.apply(config_map(name));
    }
    if let Some(name) = team.text("/spec/keep") {
        pass.keep(&config_map(name).reference());
    }
    pass.prune("", "ConfigMap");
    Ok(())
}

#[test]
fn an_edit_sends_only_the_difference() {
    let harness = teams!(|team, pass| {
        let edited = pass.edit(team, |team| team.set("/status/size", 2));
        pass.edit(&edited, |team| team.set("/status/size", 2));
        pass.edit(&edited, |team| _ = team.remove("/spec/maps"));
        Ok(())
    });
    let target = harness.object("Team", "web").reference();
    let patch = |body| Action::MergePatch { target: target.clone(), body };
    let expected = [patch(json!({"status": {"size": 2}})), patch(json!({"spec": {"maps": null}}))];
    assert_eq!(harness.call("Team", "web").unwrap().steps, [expected]);
}

#[test]
fn steps_keep_their_order_and_none_is_empty() {
    let harness = teams!(|_, pass| {
        pass.then();
        pass.apply(config_map("a"));
        pass.apply(config_map("b"));
        pass.then();
        pass.then();
        pass.apply(config_map("c"));
        Ok(())
    });
    assert_eq!(names(&harness.call("Team", "web").unwrap()), [vec!["a", "b"], vec!["c"]]);
}

#[test]
fn pruning_comes_last_and_takes_only_this_subjects_unwanted_objects() {
    let mut harness = teams!(apply_and_prune);
    let mut other = Object::from(team("db"));
    other.set("/spec/maps", json!(["theirs"]));
    harness.put(other);
    harness.settle().unwrap();

    harness.edit("Team", "web", |team| team.set("/spec/maps", json!(["a"])));
    assert_eq!(names(&harness.reconcile("Team", "web").unwrap()), [["a"], ["b"]]);
    let left = harness.objects().filter(|object| object.kind() == "ConfigMap").map(Object::name);
    assert_eq!(left.collect::<Vec<_>>(), ["a", "theirs"]);
}

#[test]
fn what_is_kept_is_not_pruned() {
    let mut harness = teams!(apply_and_prune);
    harness.settle().unwrap();
    harness.edit("Team", "web", |team| team.set("/spec", json!({"maps": [], "keep": "b"})));
    harness.settle().unwrap();
    assert!(harness.find("ConfigMap", "a").is_none() && harness.find("ConfigMap", "b").is_some());
}

#[test]
fn an_incomplete_listing_prunes_nothing() {
    let mut harness = teams!(apply_and_prune);
    harness.settle().unwrap();
    harness.edit("Team", "web", |team| team.set("/spec/maps", json!([])));
    harness.set_unavailable("", "ConfigMap", true);
    assert!(matches!(harness.call("Team", "web"), Err(Failure::Transient(_))));
}

#[test]
fn a_kind_that_is_not_installed_has_nothing_to_prune() {
    let harness = teams!(|_, pass| {
        pass.apply(config_map("a"));
        pass.prune("monitoring.coreos.com", "ServiceMonitor");
        Ok(())
    });
    assert_eq!(names(&harness.call("Team", "web").unwrap()), [["a"]]);
}

#[test]
fn the_earliest_requeue_wins_and_a_retry_beats_it() {
    let harness = teams!(|_, pass| {
        [30, 10, 20].map(Duration::from_secs).into_iter().for_each(|d| pass.requeue_after(d));
        Ok(())
    });
    assert_eq!(harness.call("Team", "web").unwrap().next, Next::After(Duration::from_secs(10)));

    let harness = teams!(|_, pass| {
        pass.retry("not yet");
        pass.requeue_after(Duration::from_secs(1));
        Ok(())
    });
    assert_eq!(harness.call("Team", "web").unwrap().next, Next::Retry("not yet".into()));
}
