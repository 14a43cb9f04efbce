//! Verdicts on objects written for these tests. `make conformance` measures public cases.

mod builtin;
mod definitions;
mod generic;
mod operators;
mod properties;

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_health::State::{self, Degraded, Healthy, Missing, Progressing, Suspended, Unknown};
use trimtab_health::{Essentials, assess};

/// `kind` is such as `apps/Deployment`. The object is at generation 2.
fn object(kind: &str, spec: Value, status: Value) -> Object {
    let (api_version, kind) = match kind.split_once('/') {
        Some((group, kind)) => (format!("{group}/v1"), kind),
        None => ("v1".into(), kind),
    };
    let metadata = json!({"name": "x", "generation": 2});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}).into()
}

/// A status with conditions such as `Ready=False:Reason Synced=True`.
fn conditions(list: &str) -> Value {
    let entries = list.split_whitespace().map(|entry| {
        let mut parts = entry.split(['=', ':']);
        json!({"type": parts.next(), "status": parts.next(), "reason": parts.next()})
    });
    json!({"conditions": entries.collect::<Value>()})
}

fn and(mut status: Value, more: Value) -> Value {
    more.as_object().unwrap().iter().for_each(|(key, value)| status[key] = value.clone());
    status
}

/// Also checks that the object's essentials get the same verdict, where they are said to.
#[track_caller]
fn expect(state: State, object: &Object) {
    let health = assess(object);
    assert_eq!(health.state, state, "{}: {}", health.message, **object);
    assert!(state == Healthy || !health.message.is_empty());
    if Essentials::suffice_for(object.group(), object.kind()) {
        let Essentials(part) = serde_json::from_str(&object.to_string()).unwrap();
        assert_eq!(assess(&part), health);
    }
}

#[track_caller]
fn expect_all<const N: usize>(kind: &str, spec: Value, cases: [(State, Value); N]) {
    for (state, status) in cases {
        expect(state, &object(kind, spec.clone(), status));
    }
}
