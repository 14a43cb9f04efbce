//! Tests of the SDK through its public interface.

use trimtab_sdk::prelude::*;

mod apply;
mod conditions;
mod controller;
#[cfg(feature = "schemars")]
mod custom;
mod harness;
mod pass;
mod review;
mod staged;

/// Builds a harness around a plugin for Teams whose `reconcile` is the given closure.
#[macro_export]
macro_rules! teams {
    ($reconcile:expr) => {{
        struct Teams;

        impl Plugin for Teams {
            type Config = NoConfig;

            fn new(_: NoConfig) -> Result<Self> {
                Ok(Self)
            }

            fn manifest(&self) -> Manifest {
                let teams = Subjects::new("acme.example", "Team").with_finalizer();
                Manifest::new("teams", "1.0.0").reconciles(teams.matching("!off".parse().unwrap()))
            }

            fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
                let reconcile: fn(&Object, &mut Pass) -> Result<()> = $reconcile;
                reconcile(team, pass)
            }
        }

        let mut harness = trimtab_sdk::testing::Harness::<Teams>::new(json!({})).unwrap();
        harness.put($crate::team("web"));
        harness
    }};
}

fn team(name: &str) -> Value {
    json!({
        "apiVersion": "acme.example/v1", "kind": "Team",
        "metadata": {"namespace": "shop", "name": name}, "spec": {"maps": ["a", "b"]},
    })
}

fn config_map(name: &str) -> Object {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": "v"}})
        .into()
}
