//! Restarts a Deployment that is labelled `example.com/reload=true` when the data of a ConfigMap
//! that it uses changes.
//!
//! A plugin has no memory, so the digests that it last saw are kept on the Deployment. The first
//! sight of a ConfigMap is no change, so installing the plugin restarts nothing.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};
use trimtab_sdk::prelude::*;
use trimtab_sdk::serde_json;

/// This annotation is outside the Pod template, so writing it starts no rollout.
const DIGESTS: &str = "/metadata/annotations/example.com~1config-digests";
/// This annotation is a count, since two changes within a second would get the same time.
const RESTARTS: &str = "/spec/template/metadata/annotations/example.com~1restarts";

struct ConfigReloader {
    opted_in: Selector,
}

impl Plugin for ConfigReloader {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self { opted_in: "example.com/reload=true".parse()? })
    }

    fn manifest(&self) -> Manifest {
        let deployments = Grant::new("apps", "Deployment").matching(self.opted_in.clone());
        Manifest::new("config-reloader", env!("CARGO_PKG_VERSION"))
            .reconciles(Subjects::new("apps", "Deployment").matching(self.opted_in.clone()))
            .reads(Grant::new("", "ConfigMap"))
            .writes(deployments.verbs([Verb::Patch]).paths([DIGESTS, RESTARTS]))
    }

    fn reconcile(&self, deployment: &Object, pass: &mut Pass) -> Result<()> {
        let recorded = deployment.text(DIGESTS).and_then(|text| serde_json::from_str(text).ok());
        let recorded: BTreeMap<String, String> = recorded.unwrap_or_default();
        let (mut digests, mut changed) = (BTreeMap::new(), Vec::new());
        for name in config_maps_in(deployment.at("/spec/template/spec")) {
            let before = recorded.get(name);
            let config_map = pass.cluster().get(&ObjectRef::new("v1", "ConfigMap", name))?;
            // New Pods could not start without it, so one that is gone counts as unchanged.
            let Some(now) = config_map.map(digest).or(before.cloned()) else { continue };
            if before.is_some_and(|before| *before != now) {
                changed.push(name);
            }
            digests.insert(name, now);
        }

        // Both go in one write, so that no crash can record a change without its restart, or
        // restart twice.
        pass.edit(deployment, |deployment| {
            deployment.set(DIGESTS, json!(digests).to_string());
            if !changed.is_empty() {
                let restarts = deployment.text(RESTARTS).and_then(|text| text.parse::<u32>().ok());
                deployment.set(RESTARTS, restarts.unwrap_or(0).wrapping_add(1).to_string());
            }
        });
        if !changed.is_empty() {
            pass.event("Restarted", format!("ConfigMap {} changed", changed.join(", ")));
        }
        Ok(())
    }
}

/// Volumes, projections, `env` and `envFrom` all name a ConfigMap under one of these keys.
fn config_maps_in(value: &Value) -> BTreeSet<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(config_maps_in).collect(),
        Value::Object(fields) => ["configMap", "configMapRef", "configMapKeyRef"]
            .into_iter()
            .filter_map(|key| value[key]["name"].as_str())
            .chain(fields.values().flat_map(config_maps_in))
            .collect(),
        _ => BTreeSet::new(),
    }
}

fn digest(config_map: Object) -> String {
    let content = json!([config_map["data"], config_map["binaryData"]]).to_string();
    Sha256::digest(content)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

trimtab_sdk::export!(ConfigReloader);
