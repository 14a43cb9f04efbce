//! Keeps a PodDisruptionBudget beside each Deployment that asks for one and has a pod to spare.

use trimtab_sdk::controller::*;

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Config {
    max_unavailable: Option<std::num::NonZeroU32>,
}

controller!(Budgets, |_: &Config| {
    Controller::new("{{name}}", env!("CARGO_PKG_VERSION"))
        .sync(kind("apps/v1", "Deployment"), budget)
        .owns(kind("policy/v1", "PodDisruptionBudget"))
});

fn budget(deployment: &Object, context: &mut Context<Config>) -> Result<Option<Value>> {
    let replicas = deployment.read::<Option<u32>>("/spec/replicas")?.unwrap_or(1);
    let wanted = deployment.label("example.com/budget") == Some("true") && replicas > 1;
    let most = context.config.max_unavailable.map_or(1, u32::from);
    Ok(wanted.then_some(json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": deployment.name()},
        "spec": {"maxUnavailable": most, "selector": deployment.at("/spec/selector")},
    })))
}

#[cfg(test)]
mod tests;
