//! A plugin's finalizer is added before its first write, and removed after its last.

use crate::support::*;

fn tidy(manifest: Manifest) -> Plugin {
    plugin(manifest, |call| {
        if call.leaving {
            call.step([delete(&config_map("child"))]);
            call.outcome.finalizer = Finalizer::Release;
        } else {
            call.step([apply(config_map("child"), Tracked)]);
            call.outcome.finalizer = Finalizer::Hold;
        }
    })
}

#[test]
fn the_finalizer_is_added_first_and_removed_last() {
    let world = World::new([probe("p").with("/metadata/finalizers", ["theirs"])]);
    let finalizers = || world.get(&probe("p"))["metadata"]["finalizers"].clone();
    world.run(tidy(anything())).fine();
    assert_eq!(world.writer.take_sent(), ["patch p", "apply child"]);
    assert_eq!(finalizers(), json!(["theirs", "trimtab.dev/probe"]));

    world.delete(&probe("p"));
    world.settle().fine();
    assert_eq!(world.writer.take_sent(), ["delete child", "patch p"]);
    assert_eq!(finalizers(), json!(["theirs"]));
}

#[test]
fn nothing_is_written_until_the_finalizer_is_in_place() {
    let world = World::new([probe("p")]);
    world.writer.fail("p", WriteError::refused(RefusalReason::Forbidden, "no"));
    world.run(tidy(anything())).fails("(Forbidden)");
    assert_eq!(world.names(), ["p"]);
}

#[test]
fn the_finalizer_stays_while_the_clean_up_is_refused() {
    let world = World::new([probe("p")]);
    world.run(tidy(anything())).fine();
    world.writer.fail("child", WriteError::refused(RefusalReason::Unavailable, "no answer"));
    world.delete(&probe("p"));
    world.settle().fails("(Unavailable)");
    assert_eq!(world.names(), ["child", "p"]);

    world.writer.heal();
    world.advance(Duration::from_secs(1)).fine();
    assert_eq!(world.names(), [""; 0]);
}

#[test]
fn a_subject_that_stops_matching_gets_a_last_pass() {
    let mut manifest = manifest([may(&[Verb::Apply, Verb::Delete], "ConfigMap")]);
    manifest.reconciles[0].selector = "!off".parse().unwrap();
    let world = World::new([probe("p")]);
    world.run(tidy(manifest)).fine();
    world.edit(&probe("p"), "/metadata/labels/off", "");
    assert_eq!(world.settle().fine().subjects(), ["p"]);
    assert_eq!(world.names(), ["p"]);
    assert_eq!(world.get(&probe("p"))["metadata"]["finalizers"], Value::Null);
}

#[test]
fn a_finalizer_must_be_asked_for() {
    let mut manifest = anything();
    manifest.reconciles[0].finalizer = false;
    World::new([probe("p")]).run(tidy(manifest)).fails("asks for no finalizer");
}
