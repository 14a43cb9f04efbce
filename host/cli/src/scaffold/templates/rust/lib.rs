//! Keeps a PodDisruptionBudget beside each Deployment that asks for one and has a pod to spare.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

const WANTED: &str = "example.com/budget";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Config {
    max_unavailable: Option<u32>,
}

struct Budgets {
    max_unavailable: u32,
}

impl Plugin for Budgets {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        match config.max_unavailable.unwrap_or(1) {
            0 => Err(Failure::Invalid("a maxUnavailable of 0 would block every drain".into())),
            max_unavailable => Ok(Self { max_unavailable }),
        }
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("{{name}}", env!("CARGO_PKG_VERSION"))
            .reconciles(Subjects::new("apps", "Deployment"))
            .writes(Grant::new("policy", "PodDisruptionBudget").verbs([Verb::Apply, Verb::Delete]))
    }

    fn reconcile(&self, deployment: &Object, pass: &mut Pass) -> Result<()> {
        let replicas = deployment.at("/spec/replicas").as_u64().unwrap_or(1);
        if deployment.label(WANTED) == Some("true") && replicas > 1 {
            pass.apply(json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": deployment.name()},
                "spec": {
                    "maxUnavailable": self.max_unavailable,
                    "selector": deployment.at("/spec/selector"),
                },
            }));
        }
        // Deletes this Deployment's budget unless it was applied above.
        pass.prune("policy", "PodDisruptionBudget");
        Ok(())
    }
}

trimtab_sdk::export!(Budgets);
