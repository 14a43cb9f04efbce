//! A whole installation, composed of the other modules' objects.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trimtab_contract::Object;
use trimtab_daemon::controller::plugin_objects::plugin_crd;
use trimtab_daemon::controller::rights;
use trimtab_load::{LoadedPlugin, plugins_of};

use super::config_map::config_map;
use super::crds::crds;
use super::installation::Installation;
use super::rbac::rbac;
use super::webhooks::{Webhooks, for_controller_to_fill};
use super::workload::{Admission, Workload, namespace};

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
    pub plugin_objects: bool,
    /// A Secret with the registries' credentials, for the image and for plugins.
    pub pull_secret: Option<String>,
}

/// Returns the objects in the order in which to apply them. Webhooks with rules are last, so that
/// they block none of the rest.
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
        objects.extend(crds(
            &plugins,
            options.plugin_objects.then(plugin_crd),
            options.skipped_crds,
        )?);
    } else if plugins.iter().any(|plugin| !plugin.manifest.crds.is_empty()) {
        tracing::info!("definitions are cluster-wide and left out; see `trimtab manifests crds`");
    }
    let admission = match &options.webhooks {
        None => Admission::None,
        Some(webhooks) if webhooks.are_left_to_controller() => {
            ensure!(
                options.tls_secret.is_none(),
                "the API server cannot trust the certificate of --tls-secret without --ca-file or \
                 --inject-ca-from"
            );
            Admission::KeptByController { exempt_namespaces: webhooks.exempt_namespaces.clone() }
        }
        Some(_) => Admission::Supplied {
            tls_secret: options.tls_secret.unwrap_or_else(|| format!("{}-tls", installation.name)),
        },
    };
    let is_kept = matches!(admission, Admission::KeptByController { .. });
    let further = [
        options.plugin_objects.then(rights::for_plugin_objects),
        is_kept.then(|| rights::for_webhooks(&installation.name, &installation.namespace)),
    ];
    let further = further.into_iter().flatten().flatten().collect();
    objects.extend(rbac(installation, &plugins, options.cluster_crds, further)?);
    objects.push(config_map);
    if is_kept {
        objects.extend(for_controller_to_fill(installation));
    }

    if options.image == DEFAULT_IMAGE {
        tracing::warn!("the image {DEFAULT_IMAGE} is in no registry; name yours with --image");
    }
    let workload = Workload {
        image: options.image,
        replicas: options.replicas.unwrap_or(if options.webhooks.is_some() { 2 } else { 1 }),
        admission,
        plugin_objects: options.plugin_objects,
        pull_secret: options.pull_secret,
    };
    objects.extend(workload.objects(installation));

    match options.webhooks {
        Some(webhooks) => {
            tracing::warn!(
                "any Pod may ask the webhooks for verdicts; add a NetworkPolicy, or replace \
                 --allow-unauthenticated with --client-ca"
            );
            if !is_kept {
                objects.extend(webhooks.objects(installation, &plugins));
            }
        }
        None => {
            for plugin in plugins.iter().filter(|plugin| !plugin.manifest.admits.is_empty()) {
                tracing::warn!("plugin {} gets no requests without --webhooks", plugin.name());
            }
        }
    }
    Ok(objects)
}
