//! A change to anything that a pass read runs that subject again, and no other.

use crate::support::*;

/// Makes a plugin that makes the read which its subject's `spec` holds, and reports the answer.
fn reader() -> Plugin {
    plugin(anything(), |call| {
        let read = serde_json::from_value(call.subject["spec"].clone()).unwrap();
        call.outcome.report = Some(json!(call.read(read)));
    })
}

fn reading(name: &str, read: Read) -> Object {
    probe(name).with("/spec", json!(read))
}

fn find_labelled() -> Read {
    Read::Find(Query::new("", "ConfigMap").matching("a=b".parse().unwrap()))
}

fn answer(passes: Passes) -> Value {
    passes.last().report.clone().unwrap().into_inner()
}

#[test]
fn a_change_calls_its_readers_and_no_others() {
    let [one, two] = ["one", "two"].map(config_map);
    let world = World::new([reading("a", get(&one)), reading("b", get(&two))]);
    assert_eq!(world.run(reader()).subjects(), ["a", "b"]);
    world.put(one.clone());
    assert_eq!(world.settle().subjects(), ["a"]);
    world.edit(&one, "/data/x", "1");
    assert_eq!(world.settle().subjects(), ["a"]);
    world.delete(&one);
    assert_eq!(world.settle().subjects(), ["a"]);
    world.put(one.with("/metadata/namespace", "other"));
    assert_eq!(world.settle().subjects(), [""; 0]);
}

#[test]
fn an_empty_answer_is_tracked_too() {
    for read in [get(&config_map("late")), find_labelled()] {
        let world = World::new([reading("p", read)]);
        assert_eq!(answer(world.run(reader())), json!({"Ok": []}));
        world.put(config_map("late").with("/metadata/labels/a", "b"));
        assert_eq!(answer(world.settle())["Ok"][0]["metadata"]["name"], "late");
    }
}

#[test]
fn an_unknown_kind_is_tracked_too() {
    let world = World::new([reading("p", Read::Find(Query::new("late.example", "Late")))]);
    assert_eq!(answer(world.run(reader())), json!({"Err": "unknownKind"}));
    world.put(crd("late.example", "Late"));
    assert_eq!(answer(world.settle()), json!({"Ok": []}));
}

#[test]
fn a_listing_hears_of_an_object_that_leaves_it_and_then_no_more() {
    let listed = config_map("c").with("/metadata/labels/a", "b");
    let world = World::new([reading("p", find_labelled()), listed.clone()]);
    world.run(reader());
    world.edit(&listed, "/metadata/labels/a", "other");
    assert_eq!(answer(world.settle()), json!({"Ok": []}));
    world.edit(&listed, "/data/x", "1");
    assert_eq!(world.settle().subjects(), [""; 0]);
}

#[test]
fn only_the_reads_of_the_last_pass_are_tracked() {
    let world = World::new([reading("p", get(&config_map("one")))]);
    world.run(reader());
    world.put(reading("p", get(&config_map("two"))));
    assert_eq!(world.settle().subjects(), ["p"]);
    world.put(config_map("one"));
    assert_eq!(world.settle().subjects(), [""; 0]);
}

#[test]
fn a_change_between_a_read_and_the_end_of_its_pass_is_not_lost() {
    let world = World::new([probe("p"), config_map("c")]);
    let store = world.store.clone();
    let changed = world.get(&config_map("c")).with("/data/x", "1");
    let passes = world.run(plugin(anything(), move |call| {
        call.outcome.report = call.read(get(&changed)).ok();
        store.put(changed.clone());
    }));
    assert_eq!(answer(passes)[0]["data"]["x"], "1");
}

#[test]
fn a_write_for_one_subject_calls_the_others_that_read_it() {
    let world = World::new([probe("reader"), probe("writer")]);
    let passes = world.run(plugin(anything(), |call| match call.subject.name() {
        "reader" => _ = call.read(get(&config_map("c"))),
        _ => call.step([apply(config_map("c"), Tracked)]),
    }));
    assert_eq!(passes.subjects(), ["reader", "writer", "reader", "writer"]);
}

#[test]
fn skip_status_echo_saves_the_pass_after_a_write_of_the_status_alone() {
    let passes = |skip, body: Value| {
        let mut manifest = anything();
        manifest.reconciles[0].skip_status_echo = skip;
        World::new([probe("p")]).run(doing(manifest, [merge(&probe("p"), body)])).0.len()
    };
    assert_eq!(passes(false, json!({"status": {"a": 1}})), 2);
    assert_eq!(passes(true, json!({"status": {"a": 1}})), 1);
    assert_eq!(passes(true, json!({"status": {"a": 1}, "spec": {"b": 1}})), 2);
}
