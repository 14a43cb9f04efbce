use std::time::Duration;

use trimtab_sdk::Next;
use trimtab_sdk::prelude::*;

use crate::{Bench, START, at, says, settled};

fn next(bench: &Bench) -> Next {
    bench.call("Database", "orders").unwrap().next
}

fn wait(bench: &mut Bench, seconds: u64) -> Vec<String> {
    bench.advance(Duration::from_secs(seconds));
    let events = bench.settle().unwrap().into_iter().flat_map(|outcome| outcome.events);
    events.map(|event| event.message).collect()
}

#[test]
fn a_cool_down_ends_in_its_transition() {
    let rule = json!({"conditions": [{"type": "Synced", "coolDown": {"after": "1m", "then": {}}}]});
    let failed = json!({"type": "Synced", "status": "False", "lastTransitionTime": at(START - 20)});
    let mut bench = settled(rule, json!({"conditions": [failed]}));
    assert_eq!(next(&bench), Next::After(Duration::from_secs(40)));
    assert!(wait(&mut bench, 40).is_empty());
    assert_eq!(wait(&mut bench, 1), ["Synced is Unknown after 1m"]);
    assert_eq!(
        (says(&bench, "Synced"), next(&bench)),
        ("Unknown CooledDown".into(), Next::OnChange)
    );
}

#[test]
fn a_heartbeat_puts_off_staleness_and_the_summary_follows() {
    let rule = json!({"conditions": [
        {"type": "Alive", "stale": {"after": "5m", "then": {"status": false}}},
        {"type": "Ready", "allOf": ["Alive"]},
    ]});
    let alive = json!({"type": "Alive", "status": "True",
        "lastTransitionTime": at(0), "lastHeartbeatTime": at(START)});
    let mut bench = settled(rule, json!({"conditions": [alive]}));
    bench.edit("Database", "orders", |database| {
        database.set("/status/conditions/0/lastHeartbeatTime", at(START + 100));
    });
    assert!(wait(&mut bench, 399).is_empty());
    assert_eq!(next(&bench), Next::After(Duration::from_secs(1)));
    assert_eq!(wait(&mut bench, 1), ["Alive is False: not refreshed for 5m"]);
    assert_eq!(says(&bench, "Ready"), "False NotReady Alive is False: not refreshed for 5m");
    assert_eq!(next(&bench), Next::OnChange);
}

#[test]
fn staleness_can_be_limited_to_some_statuses() {
    let rule = json!({"conditions": [{"type": "A", "stale": {"after": "1s", "while": [true]}}]});
    let after = |status: &str| {
        let entry = json!({"type": "A", "status": status, "lastTransitionTime": at(0)});
        says(&settled(rule.clone(), json!({"conditions": [entry]})), "A")
    };
    assert_eq!(after("True"), "Unknown Stale not refreshed for 1s");
    assert_eq!(after("False"), "False");
}

#[test]
fn a_condition_with_no_time_is_as_old_as_its_object() {
    let rule = json!({"conditions": [{"type": "A", "stale": {"after": "1m"}}]});
    let mut bench = settled(rule, json!({}));
    bench.edit("Database", "orders", |database| {
        database.set("/metadata/creationTimestamp", at(START - 15));
        database.set("/status/conditions", json!([{"type": "A", "status": "True"}]));
    });
    assert_eq!(next(&bench), Next::After(Duration::from_secs(45)));

    bench.edit("Database", "orders", |db| db.set("/status/conditions/0/lastProbeTime", "noon"));
    let failure = bench.call("Database", "orders").unwrap_err().to_string();
    assert!(failure.starts_with("condition A: lastProbeTime: `noon`"), "{failure}");
}
