use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const KINDS: &[&str] = &[
    "Pod", "Service", "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "batch/CronJob",
    "autoscaling/HorizontalPodAutoscaler", "argoproj.io/Rollout", "gloo.solo.io/Upstream",
    "acme.example/Widget",
];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "conditions", "type", "status", "reason", "phase", "state", "replicas", "updatedReplicas",
    "observedGeneration", "parents", "paused", "containerStatuses", "template", "",
];

/// Familiar keys with values of any shape.
fn rubble() -> impl Strategy<Value = Value> {
    let words =
        select(vec!["Ready", "True", "False", "Failed", "No", "", "É-ß"]).prop_map(Value::from);
    let numbers = select(vec![i64::MIN, 0, 1, 2, i64::MAX]).prop_map(Value::from);
    let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), numbers, words];
    leaf.prop_recursive(3, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((select(KEYS), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

fn condition_lists() -> impl Strategy<Value = Vec<String>> {
    let types =
        subsequence(vec!["Ready", "Available", "Synced", "Reconciling", "Paused", "Bound"], 0..5);
    let rest = select(vec!["True", "False", "Unknown", "False:Failed", "False:Creating"]);
    (types, prop::collection::vec(rest, 5)).prop_map(|(types, rests)| {
        types.iter().zip(rests).map(|(type_, rest)| format!("{type_}={rest}")).collect()
    })
}

fn state_of(list: &[String]) -> State {
    assess(&object("acme.example/Widget", json!({}), conditions(&list.join(" ")))).state
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_status_of_any_shape_gets_an_explained_verdict(kind in select(KINDS), status in rubble()) {
        let object = object(kind, json!({"replicas": 2}), status);
        expect(assess(&object).state, &object);
    }

    #[test]
    fn the_order_of_conditions_does_not_matter(
        (list, shuffled) in condition_lists().prop_flat_map(|list| (Just(list.clone()), Just(list).prop_shuffle()))
    ) {
        prop_assert_eq!(state_of(&list), state_of(&shuffled));
    }

    #[test]
    fn no_other_condition_outweighs_a_failure(mut list in condition_lists()) {
        list.push("Failed=True".into());
        prop_assert_eq!(state_of(&list), Degraded);
    }
}
