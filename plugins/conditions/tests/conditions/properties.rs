use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use trimtab_sdk::conditions::Dialect;
use trimtab_sdk::{Object, Value, json};

use crate::paralus::{PROTOBUF, REST, object};
use crate::{Bench, START, at, config, database};

/// What one pass leaves, whatever the order of its entries. A second pass must find nothing to do.
fn after_one_pass(config: &Value, object: Object, path: &str) -> (Vec<String>, Value) {
    let mut bench = Bench::new(config.clone()).unwrap();
    let kind = object.kind().to_owned();
    bench.put(object);
    let first = bench.reconcile(&kind, "orders").unwrap();
    let second = bench.call(&kind, "orders").unwrap();
    assert_eq!((second.steps, second.next), (vec![], first.next));

    let mut entries: Vec<_> =
        bench.object(&kind, "orders").items(path).iter().map(Value::to_string).collect();
    entries.sort();
    // Every age is a whole number of tens of seconds, so no timer ends in this time.
    bench.advance(Duration::from_secs(2));
    assert!(bench.call(&kind, "orders").unwrap().steps.is_empty());
    let mut report = first.report.unwrap();
    report["children"].take();
    (entries, report)
}

/// A list with at most one entry of each type, and the same list shuffled.
fn lists(
    types: &'static [&'static str],
    statuses: &'static [&'static str],
    spell: fn(usize, &str, &str, u64, bool) -> Value,
) -> impl Strategy<Value = (Vec<Value>, Vec<Value>)> {
    let present = subsequence((0..types.len()).collect::<Vec<_>>(), 0..=types.len());
    let details = prop::collection::vec((select(statuses), 0..12u64, any::<bool>()), types.len());
    (present, details).prop_flat_map(move |(present, details)| {
        let entry = |n: usize| {
            let (status, age, other_spelling) = details[n];
            spell(n, types[n], status, START - age * 10, other_spelling)
        };
        let entries: Vec<_> = present.into_iter().map(entry).collect();
        (Just(entries.clone()), Just(entries).prop_shuffle())
    })
}

fn standard(_: usize, type_: &str, status: &str, time: u64, update: bool) -> Value {
    let field = if update { "lastUpdateTime" } else { "lastTransitionTime" };
    json!({"type": type_, "status": status, field: at(time)})
}

fn paralus(number: usize, type_: &str, status: &str, time: u64, numbered: bool) -> Value {
    match numbered {
        true => json!({"type": number, "status": status, "lastUpdated": {"seconds": time}}),
        false => json!({"type": type_, "status": status, "lastUpdated": at(time)}),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(48) })]

    #[test]
    fn standard_conditions_settle_in_one_pass_in_any_order(
        (entries, shuffled) in lists(&["A", "B", "C", "Ready", "Other"], &["True", "False", "Unknown"], standard),
        dialect in select(&["kubernetes", "rancher"][..]),
    ) {
        let config = config(json!({"dialect": dialect, "conditions": [
            {"type": "A", "default": {}, "coolDown": {"after": "35s", "then": {}}},
            {"type": "B", "stale": {"after": "65s", "then": {"status": false}}, "coolDown": {"after": "25s", "then": {}}},
            {"type": "C", "expression": "conditions.B.status == 'True'"},
            {"type": "Ready", "allOf": ["A", "C"], "noneOf": ["Other"]},
        ]}));
        let run = |list| after_one_pass(&config, database(json!({"conditions": list})).into(), "/status/conditions");
        prop_assert_eq!(run(entries), run(shuffled));
    }

    #[test]
    fn paralus_conditions_settle_in_one_pass_in_any_order(
        (entries, shuffled) in lists(Dialect::ParalusCluster.types().unwrap(), &["NotSet", "Pending", "Retry", "Success"], paralus),
        path in select(&[REST, PROTOBUF][..]),
    ) {
        let config = json!({"presets": ["paralus"]});
        let run = |list| after_one_pass(&config, object("Cluster", path, json!(list)), path);
        prop_assert_eq!(run(entries), run(shuffled));
    }
}
