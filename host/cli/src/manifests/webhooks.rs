//! Webhook configurations that send the API server's requests to the plugins that asked for them.

use std::sync::Arc;

use serde_json::json;
use trimtab_contract::Object;
use trimtab_core::plugin::Plugin;
use trimtab_core::webhooks::Endpoint;
use trimtab_daemon::controller::webhooks::{CONFIGURATIONS, SECRET, certificates_secret};
use trimtab_kube::own_object::OwnKind;

use super::installation::Installation;

pub struct Webhooks {
    /// The base URL, with no final slash. Without one, requests go to the installation's Service.
    pub url: Option<String>,
    pub ca_bundle: Option<String>,
    /// A cert-manager Certificate, as `NAMESPACE/NAME`.
    pub inject_ca_from: Option<String>,
    pub exempt_namespaces: Vec<String>,
}

impl Webhooks {
    /// Returns whether the user supplies no CA, and so leaves it all to the controller.
    pub fn are_left_to_controller(&self) -> bool {
        self.url.is_none() && self.ca_bundle.is_none() && self.inject_ca_from.is_none()
    }

    /// Returns the mutating and the validating configuration. Both are there even if one is empty,
    /// so that applying them removes webhooks that have gone.
    pub fn objects(&self, installation: &Installation, plugins: &[Arc<Plugin>]) -> Vec<Object> {
        let endpoint = Endpoint {
            namespace: &installation.namespace,
            service: &installation.name,
            url: self.url.as_deref(),
            ca_bundle: self.ca_bundle.as_deref(),
            exempt_namespaces: &self.exempt_namespaces,
        };
        if plugins.iter().all(|plugin| plugin.manifest.admits.is_empty()) {
            tracing::warn!(
                "no plugin admits anything, so there is no webhook; are --policies missing?"
            );
        }
        for warning in endpoint.warnings(plugins) {
            tracing::warn!("{warning}");
        }
        let configuration = |(kind, mutates)| {
            let mut object = empty_configuration(installation, kind);
            object.set("/webhooks", endpoint.webhooks(plugins, mutates));
            if let Some(certificate) = &self.inject_ca_from {
                object.set_annotation("cert-manager.io/inject-ca-from", certificate);
            }
            object
        };
        CONFIGURATIONS.map(configuration).into()
    }
}

/// Returns the objects that the controller fills in. They are empty, so that applying them again
/// takes nothing away.
pub fn for_controller_to_fill(installation: &Installation) -> Vec<Object> {
    let (namespace, name) =
        (Some(&*installation.namespace), certificates_secret(&installation.name));
    let secret =
        installation.object_at(SECRET.api_version, SECRET.kind, namespace, &name, json!({}));
    let configurations = CONFIGURATIONS.map(|(kind, _)| empty_configuration(installation, kind));
    [secret].into_iter().chain(configurations).collect()
}

fn empty_configuration(installation: &Installation, kind: OwnKind) -> Object {
    let name = installation.qualified_name();
    installation.object_at(kind.api_version, kind.kind, None, &name, json!({}))
}
