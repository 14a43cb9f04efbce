//! The settings of the controller, and the connection and Lease that follow from them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use trimtab_contract::Selector;
use trimtab_core::hash::sha256_hex;
use trimtab_kube::Connection;
use trimtab_kube::lease::Lease;

use super::webhooks::WebhookSettings;
use crate::http::{Access, Address, Identity};

/// The flags of `trimtab controller`.
pub struct ControllerSettings {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub shard: Selector,
    pub concurrency: usize,
    pub dry_run: bool,
    pub listen: Option<Address>,
    /// The certificate that the user supplies. With `webhooks` and none, the controller issues one.
    pub identity: Option<Identity>,
    pub client_ca: Option<PathBuf>,
    pub shutdown_delay: Duration,
    pub webhooks: Option<WebhookSettings>,
    /// With the namespace of their ServiceAccounts, Plugin objects are run.
    pub plugin_namespace: Option<String>,
    /// The callers who may use the admission route at `listen`. With `None`, it is not served.
    pub admission: Option<Arc<Access>>,
    pub explain_listen: Option<Address>,
    pub leader_elect: bool,
    pub lease_name: String,
    pub lease_namespace: Option<String>,
    pub lease_duration: Duration,
}

impl ControllerSettings {
    pub(super) async fn connect(&self) -> Result<Connection> {
        trimtab_kube::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    /// Returns what tells this controller from others on its cluster. Its shards share that.
    pub(super) fn installation(&self, connection: &Connection) -> String {
        format!("{}/{}", self.lease(connection).namespace, self.lease_name)
    }

    /// Returns the leader's Lease. Controllers with different subjects get different Leases.
    pub(super) fn lease(&self, connection: &Connection) -> Lease {
        let given = self.lease_namespace.as_deref().or(self.namespace.as_deref());
        let namespace = given.unwrap_or(connection.default_namespace()).to_owned();
        let elsewhere = self.namespace.as_deref().filter(|only| *only != namespace);
        let name = match (elsewhere, self.shard.is_empty()) {
            (None, true) => self.lease_name.clone(),
            _ => {
                let hash = sha256_hex(format!("{}/{}", elsewhere.unwrap_or_default(), self.shard));
                format!("{}-{}", self.lease_name, &hash[..8])
            }
        };
        Lease { connection: connection.clone(), namespace, name, deadline: Duration::from_secs(10) }
    }
}
