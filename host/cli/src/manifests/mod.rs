//! The objects that install trimtab on a cluster, derived from the loaded plugins.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::rbac::{Kinds, Right, needs};
use trimtab_core::store::ScopeFilter;
use trimtab_daemon::controller::own_rights;

mod config_map;
mod crds;
mod rbac_warnings;
mod roles;
mod webhooks;
mod workload;

pub use config_map::config_map;
pub use crds::crds;
pub use webhooks::{Webhooks, read_ca_bundle};
pub use workload::{Workload, namespace};

pub const DEFAULT_NAMESPACE: &str = "trimtab-system";

/// Where one trimtab goes, and what its objects are called.
pub struct Installation {
    pub name: String,
    pub namespace: String,
    /// It keeps to its own namespace, so nothing cluster-wide is granted.
    pub namespaced: bool,
}

impl Installation {
    /// The ServiceAccount and its roles. Logs what an operator should know about them.
    pub fn rbac(&self, plugins: &[Arc<Plugin>], kinds: &Kinds) -> Vec<Object> {
        let mut rights = self.controller_rights(plugins);
        for plugin in plugins {
            let needs = needs(plugin, kinds, self.only());
            rbac_warnings::about(plugin.name(), &needs)
                .iter()
                .for_each(|line| tracing::warn!("{line}"));
            rights.extend(needs.rights);
        }
        roles::objects(self, &rights)
    }

    fn only(&self) -> Option<&str> {
        self.namespaced.then_some(&self.namespace)
    }

    fn controller_rights(&self, plugins: &[Arc<Plugin>]) -> BTreeSet<Right> {
        let home = Some(self.namespace.clone());
        let acting = plugins.iter().filter(|plugin| plugin.mode != Mode::Observe);
        let with_subjects: BTreeSet<_> = (acting.flat_map(|plugin| &plugin.manifest.reconciles))
            .flat_map(|subjects| ScopeFilter::each(&subjects.namespaces, &[]))
            .map(|place| if self.namespaced { home.clone() } else { place.namespace })
            .collect();
        let with_leases = BTreeSet::from([home]);
        let mut rights = BTreeSet::new();
        for own in own_rights() {
            for namespace in if own.in_lease_namespace { &with_leases } else { &with_subjects } {
                rights.extend(own.verbs.iter().map(|verb| Right {
                    namespace: namespace.clone(),
                    group: own.group.to_owned(),
                    resource: own.resource.to_owned(),
                    name: None,
                    verb,
                }));
            }
        }
        rights
    }

    /// For objects outside its namespace, which another installation must not overwrite.
    fn qualified_name(&self) -> String {
        format!("{}.{}", self.name, self.namespace)
    }

    fn labels(&self) -> Value {
        json!({"app.kubernetes.io/name": "trimtab", "app.kubernetes.io/instance": self.name})
    }

    /// An object with the installation's name, in its namespace.
    fn object(&self, api_version: &str, kind: &str, body: Value) -> Object {
        self.object_at(api_version, kind, Some(&self.namespace), &self.name, body)
    }

    fn object_at(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
        mut body: Value,
    ) -> Object {
        let metadata = json!({"name": name, "namespace": namespace, "labels": self.labels()});
        let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        json_patch::merge(&mut body, &identity);
        body.into()
    }
}
