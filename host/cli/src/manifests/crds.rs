//! The plugins' own CustomResourceDefinitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use trimtab_contract::Object;
use trimtab_core::plugin::Plugin;

/// Of two resources with one name, kubectl takes that of the group which sorts first.
const APPLICATIONS: &str = "applications.app.k8s.io";

/// Returns the plugins' definitions and the host's `own`, sorted by name, without those that
/// `skipped` names.
pub fn crds(
    plugins: &[Arc<Plugin>],
    own: Option<Object>,
    skipped: &[String],
) -> Result<Vec<Object>> {
    let mut by_name: BTreeMap<_, _> =
        own.iter().map(|crd| (crd.name(), ("trimtab", crd))).collect();
    for plugin in plugins {
        for crd in &plugin.manifest.crds {
            let name = crd.name();
            let plugin = plugin.name();
            // Whatever is printed gets applied with an administrator's rights.
            ensure!(
                crd.is("apiextensions.k8s.io", "CustomResourceDefinition") && !name.is_empty(),
                "plugin {plugin}: an entry of its `crds` is not a named CustomResourceDefinition"
            );
            let (first, known) = *by_name.entry(name).or_insert((plugin, crd));
            ensure!(
                known == crd || skipped.iter().any(|skipped| skipped == name),
                "plugins {first} and {plugin} define {name} differently; leave it out with \
                 --skip-crd {name} and install it yourself"
            );
        }
    }
    if let Some(unknown) = skipped.iter().find(|name| !by_name.contains_key(name.as_str())) {
        let known: Vec<_> = by_name.into_keys().collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        bail!("--skip-crd {unknown}: no plugin defines it (they define {known})");
    }
    by_name.retain(|name, _| !skipped.iter().any(|skipped| skipped == name));
    for (name, (plugin, _)) in by_name.iter().filter(|(name, _)| is_of_kubernetes(name)) {
        tracing::warn!(
            "plugin {plugin} defines {name}, which other tools install too; if the cluster has it \
             already, keep that one with --skip-crd {name}"
        );
    }
    if by_name.contains_key(APPLICATIONS) {
        tracing::warn!(
            "on a cluster with Argo CD, `kubectl get applications` will mean {APPLICATIONS}, and \
             no longer applications.argoproj.io; to avoid that, give --skip-crd {APPLICATIONS}"
        );
    }
    Ok(by_name.into_values().map(|(_, crd)| crd.clone()).collect())
}

/// These groups belong to the Kubernetes project, so no plugin can be their only user.
fn is_of_kubernetes(name: &str) -> bool {
    name.ends_with(".k8s.io") || name.ends_with(".kubernetes.io")
}
