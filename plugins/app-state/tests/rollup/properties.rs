//! What holds for any graph of Applications.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn config() -> Value {
    json!({"kappnav": {"enabled": true}})
}

/// Applications that select each other at random, their Deployments, and a MultiClusterApp.
fn objects() -> impl Strategy<Value = Vec<Object>> {
    let parents = prop::sample::subsequence(NAMES.to_vec(), 0..3);
    let applications = prop::collection::vec((parents, any::<bool>()), NAMES.len());
    let leaves = prop::collection::vec((prop::sample::select(NAMES.to_vec()), 1..3u8), 0..6);
    let stage = prop::sample::select(vec!["", "Installed=True", "Installed=True Deployed=True"]);
    (applications, leaves, stage).prop_map(|(applications, leaves, stage)| {
        let applications = applications.into_iter().zip(NAMES).map(|((parents, adopts), name)| {
            let application = with(application(name, &parents), "/spec/addOwnerRef", adopts);
            with(application, "/metadata/uid", name)
        });
        let leaves = leaves.into_iter().enumerate().map(|(index, (parent, available))| {
            deployment(&format!("leaf{index}"), parent, available)
        });
        let rancher = [multi_cluster::parent(&["p"], ""), multi_cluster::app("p", stage)];
        applications.chain(leaves).chain(rancher).collect()
    })
}

/// Without UIDs, which the harness hands out in the order of arrival.
fn snapshot(world: &World) -> Vec<Object> {
    let objects = world.objects().cloned().map(|mut object| {
        object.remove("/metadata/uid");
        object
    });
    objects.collect()
}

/// The objects that an Application reaches, found naively.
fn reach<'a>(objects: &'a [Object], name: &'a str) -> Vec<&'a Object> {
    let mut names = BTreeSet::from([name]);
    let is_part = |object: &Object, names: &BTreeSet<&str>| {
        names.iter().any(|name| object.label(name).is_some())
    };
    for _ in NAMES {
        let parts: Vec<_> = objects.iter().filter(|object| is_part(object, &names)).collect();
        names.extend(parts.into_iter().map(Object::name));
    }
    objects.iter().filter(|object| names.contains(object.name())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn one_pass_each_leaves_nothing_to_write(objects in objects()) {
        let mut world = World::new(config()).unwrap();
        objects.iter().for_each(|object| world.put(object.clone()));
        for object in &objects {
            world.reconcile(object.kind(), object.name()).unwrap();
        }
        world.advance(Duration::from_secs(3600));
        prop_assert!(world.settle().unwrap().iter().all(|outcome| outcome.steps.is_empty()));
    }

    #[test]
    fn the_order_of_objects_and_passes_does_not_matter(
        (objects, shuffled) in objects().prop_flat_map(|list| (Just(list.clone()), Just(list).prop_shuffle()))
    ) {
        let mut world = World::new(config()).unwrap();
        shuffled.iter().for_each(|object| world.put(object.clone()));
        for object in &shuffled {
            world.reconcile(object.kind(), object.name()).unwrap();
        }
        prop_assert_eq!(snapshot(&world), snapshot(&settled(config(), objects)));
    }

    #[test]
    fn ready_means_that_all_reachable_leaves_work_and_no_branch_is_bare(objects in objects()) {
        let world = settled(json!({}), objects.clone());
        for name in NAMES {
            let is_leaf = |object: &&Object| object.kind() == "Deployment";
            let expected = reach(&objects, name).iter().all(|object| match is_leaf(object) {
                true => object["status"]["availableReplicas"] == 2,
                false => reach(&objects, object.name()).iter().any(is_leaf),
            });
            prop_assert_eq!(condition(&world, name, "Ready")["status"] == "True", expected);
        }
    }
}
