//! The name and namespace of one installation, and the metadata that they give its objects.

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_daemon::controller::webhooks::qualified_name;

pub const DEFAULT_NAME: &str = "trimtab";
pub const DEFAULT_NAMESPACE: &str = "trimtab-system";

/// Where one trimtab goes, and what its objects are called.
pub struct Installation {
    pub name: String,
    pub namespace: String,
    /// Whether the controller keeps to its own namespace, so that nothing cluster-wide is granted.
    pub namespaced: bool,
}

impl Installation {
    /// Returns the one namespace that the controller is confined to, if it is.
    pub(super) fn confined_to(&self) -> Option<&str> {
        self.namespaced.then_some(&self.namespace)
    }

    pub(super) fn qualified_name(&self) -> String {
        qualified_name(&self.name, &self.namespace)
    }

    pub(super) fn labels(&self) -> Value {
        json!({"app.kubernetes.io/name": "trimtab", "app.kubernetes.io/instance": self.name})
    }

    /// Makes an object with the installation's name, in its namespace.
    pub(super) fn object(&self, api_version: &str, kind: &str, body: Value) -> Object {
        self.object_at(api_version, kind, Some(&self.namespace), &self.name, body)
    }

    pub(super) fn object_at(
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
