use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use trimtab_sdk::{Object, Value, json};

use crate::{Bench, KAM, OPT_IN, PART_OF, config_map, settled, workload};

/// Few names, so that sources often meet.
const NAMES: &[&str] = &["a", "b", "c"];

fn source() -> impl Strategy<Value = Object> {
    let labels = vec![(OPT_IN, "true"), (PART_OF, "a"), (PART_OF, "B")];
    let annotations =
        vec![("name", "A"), ("version", "2"), ("kinds", "Pod"), ("labels-values", "x,y")];
    let kinds = select(&["Deployment", "StatefulSet"][..]);
    let workloads =
        (kinds, select(NAMES), subsequence(labels, 0..=2), subsequence(annotations, 0..=3))
            .prop_map(|(kind, name, labels, annotations)| {
                workload(kind, name, labels.into_iter().collect(), &annotations)
            });
    let maps = (select(NAMES), select(NAMES), 1..4u8);
    prop_oneof![3 => workloads, 1 => maps.prop_map(|(name, kam, rank)| config_map(name, kam, rank))]
}

/// Sources with distinct identities, in a random order.
fn sources() -> impl Strategy<Value = Vec<Object>> {
    let distinct = prop::collection::vec(source(), 0..7).prop_map(|mut sources| {
        sources.sort_by_key(Object::key);
        sources.dedup_by_key(|source| source.key());
        sources
    });
    distinct.prop_shuffle()
}

fn made(bench: &Bench) -> Vec<Value> {
    let made = bench.objects().filter(|object| ["Application", KAM].contains(&object.kind()));
    made.map(|made| json!([made.name(), made["metadata"]["labels"], made["spec"]])).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(48) })]

    #[test]
    fn a_settled_store_needs_no_action(sources in sources()) {
        let outcomes = settled(json!({}), sources).settle().unwrap();
        prop_assert!(outcomes.iter().all(|outcome| outcome.steps.is_empty()));
    }

    #[test]
    fn the_end_state_depends_on_neither_order_nor_history(past in sources(), present in sources()) {
        let mut bench = settled(json!({}), past.clone());
        for gone in past.iter().filter(|old| present.iter().all(|new| new.key() != old.key())) {
            bench.delete(gone.kind(), gone.name());
        }
        for source in &present {
            bench.put(source.clone());
            bench.reconcile(source.kind(), source.name()).unwrap();
        }
        bench.settle().unwrap();
        prop_assert_eq!(made(&bench), made(&settled(json!({}), present)));
    }
}
