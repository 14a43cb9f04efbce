//! Native tests of the logic, for `cargo test`. The cases test the component on the real engine.

use trimtab_sdk::testing::Harness;

use super::*;

#[test]
fn the_budget_follows_the_configuration() {
    let mut harness = Harness::<Budgets>::new(json!({"maxUnavailable": 2})).unwrap();
    harness.put(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": "shop", "name": "web", "labels": {"example.com/budget": "true"}},
        "spec": {"replicas": 5, "selector": {"matchLabels": {"app": "web"}}},
    }));
    harness.settle().unwrap();
    assert_eq!(harness.object("PodDisruptionBudget", "web")["spec"]["maxUnavailable"], 2);
}

#[test]
fn a_budget_that_would_block_every_drain_is_refused() {
    assert!(Harness::<Budgets>::new(json!({"maxUnavailable": 0})).is_err());
}
