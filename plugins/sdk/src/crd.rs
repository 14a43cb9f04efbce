//! A builder for the most common shape of CustomResourceDefinition.

use trimtab_contract::kinds::guess_plural;

use crate::{Object, Value, json};

const VERSION: &str = "/spec/versions/0";
const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties";

/// The definition of a namespaced kind at one version, for [`Manifest::crd`](crate::Manifest::crd).
///
/// Its `status` is a subresource with `conditions` and `observedGeneration`, and `kubectl get`
/// shows `Ready`. For anything else, turn it into an [`Object`] and edit that.
///
/// ```
/// use trimtab_sdk::prelude::*;
///
/// let spec = json!({"type": "object", "properties": {"lead": {"type": "string"}}});
/// let crd = Crd::new("acme.example", "v1", "Team", spec)
///     .status("pods", json!({"type": "integer"}))
///     .column("Lead", ".spec.lead");
///
/// let mut crd = Object::from(crd);
/// crd.set("/spec/scope", "Cluster");
/// assert_eq!(crd.name(), "teams.acme.example");
/// assert_eq!(crd.text("/spec/versions/0/additionalPrinterColumns/1/name"), Some("Lead"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Crd(pub(crate) Object);

impl Crd {
    /// Defines a kind whose objects must have a `spec` that fits this OpenAPI schema.
    ///
    /// The plural is made from `kind` by English rules.
    pub fn new(group: &str, version: &str, kind: &str, spec: Value) -> Self {
        let (plural, text) = (guess_plural(kind), json!({"type": "string"}));
        let generation = json!({"type": "integer", "format": "int64"});
        let condition = json!({"type": "object", "required": ["type", "status"], "properties": {
            "type": text, "status": text, "reason": text, "message": text,
            "lastTransitionTime": {"type": "string", "format": "date-time"},
            "observedGeneration": generation,
        }});
        let status = json!({"type": "object", "properties": {
            "observedGeneration": generation,
            "conditions": {
                "type": "array", "items": condition,
                "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"],
            },
        }});
        let ready = r#".status.conditions[?(@.type=="Ready")].status"#;
        let version = json!({
            "name": version, "served": true, "storage": true, "subresources": {"status": {}},
            "additionalPrinterColumns": [
                {"name": "Ready", "type": "string", "jsonPath": ready},
                {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
            ],
            "schema": {"openAPIV3Schema": {
                "type": "object", "required": ["spec"],
                "properties": {"spec": spec, "status": status},
            }},
        });
        Self(Object::from(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group, "scope": "Namespaced", "versions": [version],
                "names": {"kind": kind, "plural": plural},
            },
        })))
    }

    /// Declares a field of `status`. The API server drops those that are not declared.
    pub fn status(mut self, field: &str, schema: Value) -> Self {
        let field = crate::patch::escape(field);
        self.0.set(&format!("{FIELDS}/status/properties/{field}"), schema);
        self
    }

    /// Adds a column of text to `kubectl get`, before `Age`. `json_path` is like `.spec.size`.
    pub fn column(mut self, name: &str, json_path: &str) -> Self {
        let pointer = format!("{VERSION}/additionalPrinterColumns");
        let mut columns = self.0.items(&pointer).to_vec();
        let column = json!({"name": name, "type": "string", "jsonPath": json_path});
        columns.insert(columns.len() - 1, column);
        self.0.set(&pointer, columns);
        self
    }
}

impl From<Crd> for Object {
    fn from(crd: Crd) -> Self {
        crd.0
    }
}
