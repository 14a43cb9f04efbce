//! Writes that never hold are slowed on a cluster, and end a run on files.

use crate::support::*;

fn child() -> Object {
    config_map("child").with("/data/a", "ours")
}

/// Returns a world in which `p` keeps `child` applied, and a second repair counts as a loop.
fn installed() -> World {
    let options = EngineOptions { repeat_limit: 2, ..EngineOptions::default() };
    let world = World::with_options(options, [probe("p")]);
    world.run(doing(anything(), [apply(child(), Tracked)])).fine();
    world
}

#[test]
fn a_field_that_keeps_being_changed_back_is_repaired_after_a_growing_delay() {
    let world = installed();
    let mut delays = Vec::new();
    for _ in 0..6 {
        world.edit(&child(), "/data/a", "theirs");
        world.settle().fine();
        let delay = world.next_pass("p").map(|(delay, _)| delay).unwrap_or_default();
        world.advance(delay);
        assert_eq!(world.get(&child())["data"]["a"], "ours");
        delays.push(delay.as_secs());
    }
    assert_eq!(delays, [0, 0, 0, 1, 2, 4]);
}

/// Returns a world in which `child` is held back, and `p` copies `source` to `copy` in a later step.
fn contested() -> World {
    let options = EngineOptions { repeat_limit: 2, ..EngineOptions::default() };
    let world =
        World::with_options(options, [probe("p"), config_map("source").with("/data/v", "1")]);
    let manifest = anything().reads(Grant::new("", "ConfigMap"));
    world.run(plugin(manifest, |call| {
        let source = call.read(get(&config_map("source"))).unwrap();
        call.step([apply(child(), Tracked)]);
        call.step([apply(config_map("copy").with("/data", source[0]["data"].clone()), Tracked)]);
    }));
    for _ in 0..4 {
        world.edit(&child(), "/data/a", "theirs");
        world.settle().fine();
    }
    assert_eq!(world.get(&child())["data"]["a"], "theirs");
    world.writer.take_sent();
    world
}

#[test]
fn a_contested_object_does_not_hold_up_the_repair_of_another() {
    let world = contested();
    world.delete(&config_map("copy"));
    world.settle().fine();
    assert_eq!(world.writer.take_sent(), ["apply copy"]);
}

#[test]
fn an_edit_runs_at_once_and_brings_the_contested_write_forward_a_few_times() {
    let world = contested();
    let sent = (2..9).map(|version| {
        world.edit(&config_map("source"), "/data/v", version.to_string());
        world.settle().fine();
        let sent = world.writer.take_sent().join(", ");
        world.edit(&child(), "/data/a", "theirs");
        sent
    });
    let sent: Vec<_> = sent.collect();
    assert_eq!(sent[..5], ["apply child, apply copy"; 5]);
    assert_eq!(sent[5..], ["apply copy"; 2]);
}

#[test]
fn a_restless_plugin_waits_for_its_own_echo_but_not_for_an_edit() {
    let options = EngineOptions { repeat_limit: 2, ..EngineOptions::default() };
    let world = World::with_options(options, [probe("p")]);
    world.run(plugin(anything(), Reconcile::count));
    assert_eq!(world.next_pass("p"), Some((Duration::from_secs(1), Cause::OwnWrite)));
    world.edit(&probe("p"), "/spec", "edited");
    assert_eq!(world.settle().subjects(), ["p"]);
    assert_eq!(world.next_pass("p"), Some((Duration::from_secs(2), Cause::OwnWrite)));
}

#[test]
fn an_occasional_repair_is_never_slowed() {
    let world = installed();
    for _ in 0..6 {
        world.edit(&child(), "/data/a", "theirs");
        assert_eq!(world.step().unwrap().1, None);
        world.advance(Duration::from_secs(120));
    }
}

#[test]
fn a_loop_is_named_and_its_delay_does_not_outlive_the_subject() {
    let world = installed();
    let [first, second] = [(); 2].map(|()| {
        world.delete(&child());
        world.step().unwrap().1
    });
    assert_eq!(first, None);
    assert_eq!(second.unwrap().to_string(), "ConfigMap default/child keeps being deleted");

    world.delete(&probe("p"));
    world.put(probe("p"));
    assert_eq!(world.settle().subjects(), ["p"]);
}

#[test]
fn a_plugin_that_answers_its_own_writes_never_settles() {
    let world = World::new([probe("p")]);
    world.load([plugin(anything(), Reconcile::count)]);
    assert_eq!(
        world.settle_as_on_files().unwrap_err().to_string(),
        "nothing settled: plugin probe keeps changing /status/count of Probe default/p"
    );
}

#[test]
fn plugins_that_fight_are_both_named() {
    let world = World::new([probe("p"), config_map("c")]);
    world.load(["left", "right"].map(|side| {
        let mut manifest = anything();
        manifest.name = side.into();
        doing(manifest, [merge(&config_map("c"), json!({"data": {"side": side}}))])
    }));
    assert_eq!(
        world.settle_as_on_files().unwrap_err().to_string(),
        "nothing settled: plugins left and right keep changing /data/side of ConfigMap default/c"
    );
}
