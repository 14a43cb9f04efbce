use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trimtab_sdk::{Action, Object, ObjectKey, ObjectRef, Value, json};

use crate::support::*;

const APPLICATIONS: usize = 4;

fn pool() -> Vec<Value> {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "role");
    ["a", "b", "c", "d", "e"].map(config_map).into_iter().chain([role]).collect()
}

/// Applications that are valid together, in any order, with objects dealt among them.
fn applications() -> impl Strategy<Value = Vec<Value>> {
    let shapes =
        prop::collection::vec((0..2, any::<bool>(), prop::bool::weighted(0.8)), APPLICATIONS);
    let homes = prop::collection::vec(0..=APPLICATIONS, pool().len());
    let listed = (shapes, homes, 0..2_u8).prop_map(|(shapes, homes, version)| {
        let (mut wave, mut applications) = (0, Vec::<Value>::new());
        for (index, (step, depends, enabled)) in shapes.into_iter().enumerate() {
            wave += step;
            let needed = applications.last().filter(|last| depends && last["enabled"] == true);
            let dealt = pool().into_iter().zip(&homes).filter(|(_, home)| **home == index);
            let versioned = dealt.map(|(object, _)| with(object, "/data/v", version.to_string()));
            applications.push(json!({
                "name": format!("app-{}", APPLICATIONS - index), "wave": wave, "enabled": enabled,
                "dependsOn": Vec::from_iter(needed.map(|needed| &needed["name"])),
                "resources": versioned.collect::<Value>(),
            }));
        }
        applications
    });
    listed.prop_shuffle()
}

fn wanted(applications: &[Value]) -> BTreeSet<String> {
    let enabled = applications.iter().filter(|application| application["enabled"] == true);
    let objects = enabled.flat_map(|application| application["resources"].as_array().unwrap());
    objects.map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

fn installed(world: &World) -> impl Iterator<Item = &Object> {
    world.objects().filter(|object| object.kind() != "Bundle")
}

fn inventory(bundle: &Object) -> BTreeSet<ObjectKey> {
    let entries = (bundle.items("/status/applications").iter())
        .flat_map(|record| record["inventory"].as_array().into_iter().flatten());
    entries.map(|entry| serde_json::from_value::<ObjectRef>(entry.clone()).unwrap().key()).collect()
}

/// Checks that a crash after any action of the next pass would orphan nothing, and that the pass
/// deletes nothing that is wanted.
fn check_next_pass(world: &World, wanted: &BTreeSet<String>) {
    let mut bundle = world.object("Bundle", "platform").clone();
    let mut existing: BTreeSet<_> = installed(world).map(Object::key).collect();
    for action in world.call("Bundle", "platform").unwrap().actions() {
        match action {
            Action::MergePatch { body, .. } => json_patch::merge(&mut bundle, body),
            Action::Apply { object, .. } => _ = existing.insert(object.key()),
            Action::Delete { target, .. } => {
                assert!(!wanted.contains(&target.name), "{target} is wanted");
                existing.remove(&target.key());
            }
            other => panic!("unexpected {other:?}"),
        }
        assert!(existing.is_subset(&inventory(&bundle)), "after {action:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_settled_bundle_asks_for_nothing_more(applications in applications()) {
        let mut world = World::with(json!(applications));
        prop_assert_eq!(world.ready().0, "Ready");
        world.advance(std::time::Duration::from_secs(3600));
        let outcome = world.call("Bundle", "platform").unwrap();
        prop_assert!(outcome.steps.is_empty() && outcome.events.is_empty());
    }

    #[test]
    fn the_order_of_applications_and_objects_changes_nothing(
        (applications, mut shuffled) in applications()
            .prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
    ) {
        shuffled.iter_mut().for_each(|each| each["resources"].as_array_mut().unwrap().reverse());
        let history = |applications: &[Value]| {
            let mut world = World::new();
            [world.want(json!(applications)), world.uninstall()]
        };
        prop_assert_eq!(history(&applications), history(&shuffled));
    }

    #[test]
    fn edits_in_mid_flight_orphan_nothing_and_delete_nothing_wanted(
        edits in prop::collection::vec((applications(), 0..4), 1..5),
    ) {
        let mut world = World::new();
        for (applications, passes) in &edits {
            world.set_spec("platform", json!({"applications": applications}));
            for _ in 0..*passes {
                check_next_pass(&world, &wanted(applications));
                world.reconcile("Bundle", "platform").unwrap();
            }
        }
        world.run();
        prop_assert_eq!(world.ready().0, "Ready");
        let contents = |world: &World| -> BTreeMap<_, _> {
            installed(world).map(|object| (object.key(), object["data"].clone())).collect()
        };
        prop_assert_eq!(contents(&world), contents(&World::with(json!(edits.last().unwrap().0))));

        world.delete("Bundle", "platform");
        check_next_pass(&world, &BTreeSet::new());
        world.run();
        prop_assert_eq!(world.objects().count(), 0);
    }
}
