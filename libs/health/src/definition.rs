//! Reads from a CustomResourceDefinition what its objects are going to report.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use trimtab_contract::cluster::KindInfo;
use trimtab_contract::{Object, ObjectRef};

use crate::generic::tells_health;
use crate::status::SUMMARIES;
use crate::verdict::{Health, State};

/// What a CustomResourceDefinition declares about the status of its objects, for
/// [`assess_with`](crate::assess_with). Deserialize it from the whole definition.
#[derive(Clone, Debug, Deserialize)]
pub struct Definition {
    spec: Spec,
}

#[derive(Clone, Debug, Deserialize)]
struct Spec {
    versions: Option<Vec<Version>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    name: String,
    additional_printer_columns: Option<Vec<Column>>,
    schema: Option<Validation>,
    subresources: Option<Subresources>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Column {
    #[serde(default)]
    json_path: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Subresources {
    status: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Deserialize)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Option<Schema<Schema<IgnoredAny>>>,
}

/// A schema, of which only the names of the fields are kept.
#[derive(Clone, Debug, Deserialize)]
struct Schema<Field> {
    properties: Option<BTreeMap<String, Field>>,
}

impl Definition {
    /// Returns where the definition of a kind is.
    pub fn reference(kind: &KindInfo) -> ObjectRef {
        let name = format!("{}.{}", kind.plural, kind.group);
        ObjectRef::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
    }

    /// Returns `Progressing` if more is to come for an object that has no summary condition, and
    /// whose `health` is settled.
    ///
    /// A status subresource alone promises nothing, because scaffolding gives one to every kind.
    pub(crate) fn awaited(&self, object: &Object, health: &Health) -> Option<Health> {
        let reference = object.reference();
        let version = self
            .spec
            .versions
            .iter()
            .flatten()
            .find(|version| version.name == reference.version())?;
        if let Some(summary) = version.summary() {
            let message = format!("waiting for its controller to report {summary}");
            return Some(State::Progressing.because(message));
        }
        let unobserved = object["status"]["observedGeneration"].is_null()
            && version.fields().any(|field| field == "observedGeneration");
        (health.never_reported && (unobserved || version.declares_health()))
            .then(Health::awaiting_status)
    }
}

impl Version {
    /// Returns the paths below `status` that `kubectl get` shows.
    fn columns(&self) -> impl Iterator<Item = &str> + Clone {
        let columns = self.additional_printer_columns.iter().flatten();
        columns.filter_map(|column| column.json_path.strip_prefix(".status."))
    }

    /// Returns the fields of `status` in the schema. Without a status subresource there are none,
    /// since nothing then says that a controller writes them.
    fn fields(&self) -> impl Iterator<Item = &str> {
        let declared = || {
            self.subresources.as_ref()?.status?;
            let root = self.schema.as_ref()?.root.as_ref()?;
            root.properties.as_ref()?.get("status")?.properties.as_ref()
        };
        declared().into_iter().flat_map(|fields| fields.keys().map(String::as_str))
    }

    /// Returns the summary that a column selects, as `conditions[?(@.type=="Ready")].status` does.
    fn summary(&self) -> Option<&'static str> {
        let filters = self.columns().filter_map(|path| path.strip_prefix("conditions["));
        let quoted = filters.filter_map(|filter| filter.split(['"', '\'']).nth(1));
        SUMMARIES.into_iter().find(|summary| quoted.clone().any(|type_| type_ == *summary))
    }

    fn declares_health(&self) -> bool {
        let shown = self.columns().filter_map(|path| path.split(['.', '[']).next());
        shown.chain(self.fields()).any(tells_health)
    }
}
