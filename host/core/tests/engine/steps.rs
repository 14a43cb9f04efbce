//! An outcome is written in order, only where it changes something, and never over a newer object.

use trimtab_contract::outcome::Event;
use trimtab_core::store::Operation;

use crate::support::*;

fn new(name: &str) -> Action {
    apply(config_map(name), Tracked)
}

#[test]
fn steps_are_written_in_order_and_each_sees_what_the_earlier_ones_wrote() {
    let world = World::new([probe("p"), config_map("old")]);
    world.load([plugin(anything(), |call| {
        call.step([new("b"), new("a")]);
        call.step([merge(&config_map("b"), json!({"data": {"x": "1"}}))]);
        call.step([delete(&config_map("old"))]);
    })]);
    world.step();
    assert_eq!(world.writer.take_sent(), ["apply b", "apply a", "patch b", "delete old"]);
}

#[test]
fn an_action_that_would_change_nothing_sends_nothing() {
    let existing = config_map("existing").with("/data/x", "1");
    let world = World::new([probe("p"), existing.clone()]);
    let other_data = existing.clone().with("/data/x", "2");
    let actions = [
        new("a"),
        merge(&existing, json!({"data": {"x": "1"}})),
        Action::Create { object: other_data, ownership: None, random_fields: vec![] },
        delete(&config_map("absent")),
        release(&config_map("absent")),
        release(&existing),
    ];
    assert_eq!(world.run(doing(anything(), actions)).fine().subjects(), ["p", "p"]);
    assert_eq!(world.writer.take_sent(), ["apply a"]);
}

#[test]
fn the_status_of_a_patch_goes_last_and_to_the_subresource_where_there_is_one() {
    let world = World::new([probe("p"), config_map("c")]);
    let both = json!({"status": {"a": 1}, "data": {"b": "2"}});
    let actions = [merge(&probe("p"), both.clone()), merge(&config_map("c"), both)];
    world.run(doing(anything(), actions)).fine();
    assert_eq!(world.writer.take_sent(), ["patch p", "patch-status p", "patch c"]);
    assert_eq!(world.get(&probe("p"))["status"], json!({"a": 1}));
}

#[test]
fn a_refusal_lets_its_own_step_finish_and_stops_the_later_ones() {
    let world = World::new([probe("p")]);
    world.writer.fail("bad", WriteError::refused(RefusalReason::Forbidden, "no"));
    let stepping = plugin(anything(), |call| {
        call.step([new("bad"), new("sibling")]);
        call.step([new("later")]);
    });
    world.run(stepping).fails("the write to ConfigMap default/bad was refused (Forbidden): no");
    assert_eq!(world.names(), ["sibling", "p"]);
}

#[test]
fn a_conflict_stops_even_its_own_step_and_is_no_refusal() {
    let world = World::new([probe("p")]);
    world.writer.fail("contested", WriteError::Conflict);
    world.load([plugin(anything(), |call| {
        call.step([new("contested"), new("sibling")]);
        call.step([new("later")]);
    })]);
    let (pass, _) = world.step().unwrap();
    assert_eq!(world.writer.take_sent(), ["apply contested"]);
    assert_eq!(pass.problems(), []);
    assert_eq!(pass.conflict.unwrap().name, "contested");
}

#[test]
fn patches_adoptions_and_deletes_never_overwrite_a_change_that_the_plugin_has_not_seen() {
    let target = config_map("c").with("/data/x", "old");
    let ours = json!({"data": {"x": "ours"}});
    for action in [merge(&target, ours), adopt(target.clone()), delete(&target)] {
        let world = World::new([probe("p"), target.clone()]);
        let theirs = world.get(&target).with("/data/x", "theirs");
        world.writer.before_each(move |_, store| {
            store.put(theirs.clone());
            Ok(())
        });
        world.load([doing(anything().writes(may(&[Verb::Adopt], "ConfigMap")), [action])]);
        assert!(world.step().unwrap().0.conflict.is_some());
        assert_eq!(world.get(&target)["data"]["x"], "theirs");

        world.writer.heal();
        assert_eq!(world.settle().fine().0[0].writes.len(), 1);
    }
}

#[test]
fn a_write_carries_the_version_that_the_plugin_read_and_not_the_latest() {
    let world = World::new([probe("p"), config_map("c")]);
    let store = world.store.clone();
    let theirs = world.get(&config_map("c")).with("/data/x", "theirs");
    world.load([plugin(anything(), move |call| {
        call.read(get(&theirs)).unwrap();
        store.put(theirs.clone());
        call.step([merge(&theirs, json!({"data": {"x": "ours"}}))]);
    })]);
    assert!(world.step().unwrap().0.conflict.is_some());
    assert_eq!(world.get(&config_map("c"))["data"]["x"], "theirs");
}

#[test]
fn nothing_of_a_malformed_outcome_is_written_or_reported() {
    let world = World::new([probe("p")]);
    let passes = world.run(plugin(anything(), |call| {
        call.step([new("a")]);
        call.step([new("")]);
        call.outcome.events.push(Event {
            warning: false,
            reason: "Done".into(),
            message: "".into(),
        });
    }));
    assert_eq!(passes.fails("its outcome is malformed").last().events, []);
    assert_eq!(world.names(), ["p"]);
}

#[test]
fn a_field_that_the_server_drops_is_reported_and_not_applied_again() {
    let world = World::new([probe("p")]);
    world.writer.before_each(|write, _| {
        if let Operation::Apply { object, .. } = &mut write.operation {
            object.remove("/unknown");
        }
        Ok(())
    });
    let wanted = apply(config_map("c").with("/unknown", "x"), Tracked);
    let passes = world.run(doing(anything(), [wanted])).fine();
    let message = &passes.0[0].events[0].message;
    assert!(message.starts_with("the server dropped /unknown of ConfigMap default/c"), "{message}");
    assert_eq!(world.writer.take_sent(), ["apply c"]);
}
