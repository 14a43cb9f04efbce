//! A whole installation, composed of the other modules' objects.

use std::path::{Path, PathBuf};

use anyhow::Result;
use trimtab_contract::Object;
use trimtab_load::{LoadedPlugin, plugins_of};

use super::config_map::config_map;
use super::crds::crds;
use super::installation::Installation;
use super::rbac::rbac;
use super::webhooks::Webhooks;
use super::workload::{Workload, namespace};

pub const DEFAULT_IMAGE: &str = concat!("trimtab:", env!("CARGO_PKG_VERSION"));

pub struct InstallOptions<'a> {
    pub config_file: Option<&'a Path>,
    pub image: String,
    /// The default is 1, or 2 with webhooks.
    pub replicas: Option<u16>,
    pub skipped_crds: &'a [String],
    pub cluster_crds: &'a [PathBuf],
    pub webhooks: Option<Webhooks>,
    /// The Secret with the webhooks' certificate. By default, it is named after the installation.
    pub tls_secret: Option<String>,
}

/// Returns the objects in the order in which to apply them. Webhooks are last, so that they block
/// none of the rest.
pub fn install(
    installation: &Installation,
    loaded: &[LoadedPlugin],
    options: InstallOptions,
) -> Result<Vec<Object>> {
    let plugins = plugins_of(loaded);
    let config_map = config_map(installation, options.config_file, loaded)?;

    let mut objects = Vec::new();
    if !installation.namespaced {
        objects.push(namespace(installation));
        objects.extend(crds(&plugins, options.skipped_crds)?);
    } else if plugins.iter().any(|plugin| !plugin.manifest.crds.is_empty()) {
        tracing::info!("definitions are cluster-wide and left out; see `trimtab manifests crds`");
    }
    objects.extend(rbac(installation, &plugins, options.cluster_crds)?);
    objects.push(config_map);

    if options.image == DEFAULT_IMAGE {
        tracing::warn!("the image {DEFAULT_IMAGE} is in no registry; name yours with --image");
    }
    let has_webhooks = options.webhooks.is_some();
    let tls_secret = options.tls_secret.unwrap_or_else(|| format!("{}-tls", installation.name));
    let workload = Workload {
        image: options.image,
        replicas: options.replicas.unwrap_or(if has_webhooks { 2 } else { 1 }),
        tls_secret: has_webhooks.then_some(tls_secret),
    };
    objects.extend(workload.objects(installation));

    match options.webhooks {
        Some(webhooks) => {
            tracing::warn!(
                "any Pod may ask the webhooks for verdicts; add a NetworkPolicy, or replace \
                 --allow-unauthenticated with --client-ca"
            );
            objects.extend(webhooks.objects(installation, &plugins));
        }
        None => {
            for plugin in plugins.iter().filter(|plugin| !plugin.manifest.admits.is_empty()) {
                tracing::warn!("plugin {} gets no requests without --webhooks", plugin.name());
            }
        }
    }
    Ok(objects)
}
