//! A kind of the plugin's own, defined by Rust types.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

use super::kind::Kind;
use super::schema::schema_of;
use crate::{Crd, Object};

/// An object of a kind that [`crd`] defines. It is also an [`Object`], with its name and labels.
#[derive(Clone, Debug)]
pub struct Custom<Spec, Status = NoStatus> {
    /// Its `spec`.
    pub spec: Spec,
    /// Its `status`, if that fits the type.
    pub status: Option<Status>,
    object: Object,
}

/// The status of a kind that has only conditions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoStatus {}

/// Defines a namespaced kind from the types of its `spec` and `status`, which derive `JsonSchema`.
///
/// Doc comments become descriptions, and serde's defaults become the schema's. The status also has
/// `conditions` and `observedGeneration`, and its `Ready` turns False while passes fail.
pub fn crd<Spec: JsonSchema, Status: JsonSchema>(
    api_version: &str,
    kind: &str,
) -> Kind<Custom<Spec, Status>> {
    let mut defined = Kind::new(api_version, kind);
    let crd = Crd::new(&defined.id.group, &defined.id.version, kind, schema_of::<Spec>());
    let status = schema_of::<Status>();
    let fields = status["properties"].as_object().into_iter().flatten();
    let crd = fields.fold(crd, |crd, (name, schema)| crd.status(name, schema.clone()));
    defined.crd = Some(crd.into());
    defined
}

impl<Spec, Status> Kind<Custom<Spec, Status>> {
    /// Puts the kind's objects in no namespace.
    #[must_use]
    pub fn cluster_scoped(mut self) -> Self {
        self.crd.iter_mut().for_each(|crd| crd.set("/spec/scope", "Cluster"));
        self
    }

    /// Adds a column to `kubectl get`. `json_path` is like `.spec.size`.
    #[must_use]
    pub fn column(mut self, name: &str, json_path: &str) -> Self {
        self.crd = self.crd.map(|crd| Crd(crd).column(name, json_path).into());
        self
    }
}

impl<Spec, Status> Deref for Custom<Spec, Status> {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl<'de, Spec: DeserializeOwned, Status: DeserializeOwned> Deserialize<'de>
    for Custom<Spec, Status>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Object::deserialize(deserializer)?;
        let spec = object.read("/spec").map_err(D::Error::custom)?;
        // The host may have written conditions before the plugin wrote its own fields.
        Ok(Self { spec, status: object.read("/status").ok(), object })
    }
}
