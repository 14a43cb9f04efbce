//! The plugin, run natively in the SDK's harness.

use trimtab_conditions::ConditionsPlugin;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;

mod config;
mod derived;
mod example;
mod paralus;
mod properties;
mod timers;

type Bench = Harness<ConditionsPlugin>;

/// The harness's clock at its start, in Unix seconds.
const START: u64 = 1_893_456_000;

fn at(seconds: u64) -> String {
    Time::from_unix_ms(seconds * 1000).to_string()
}

/// A configuration with one rule, for Databases.
fn config(mut rule: Value) -> Value {
    rule["group"] = "acme.example".into();
    rule["kind"] = "Database".into();
    json!({"rules": [rule]})
}

fn database(status: Value) -> Value {
    json!({
        "apiVersion": "acme.example/v1", "kind": "Database",
        "metadata": {"namespace": "shop", "name": "orders"},
        "spec": {"replicas": 3}, "status": status,
    })
}

/// One Database with this status, settled under this rule.
fn settled(rule: Value, status: Value) -> Bench {
    let mut bench = Bench::new(config(rule)).unwrap();
    bench.put(database(status));
    bench.settle().unwrap();
    bench
}

/// The Database's condition, as `status reason message`.
fn says(bench: &Bench, type_: &str) -> String {
    let entry = trimtab_sdk::conditions::find(bench.object("Database", "orders"), type_).unwrap();
    let fields = ["status", "reason", "message"].map(|field| entry[field].as_str().unwrap_or(""));
    fields.join(" ").trim().to_owned()
}

fn report(bench: &Bench, kind: &str) -> Value {
    bench.call(kind, "orders").unwrap().report.unwrap()
}
