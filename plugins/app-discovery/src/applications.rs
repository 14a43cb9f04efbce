//! Generates Applications from the labels and annotations of Deployments and StatefulSets.

use trimtab_sdk::Cluster;
use trimtab_sdk::prelude::*;

use crate::component_kinds::{self, ComponentKind};
use crate::generator::{Candidate, Generator, Kind, selector};
use crate::names::{label_key, label_value, object_name};

/// The label that opts in, and the prefix of the annotations.
const AUTO_CREATE: &str = "kappnav.app.auto-create";
const PART_OF: &str = "app.kubernetes.io/part-of";
const WORKLOADS: [Kind; 2] = [
    Kind { api_version: "apps/v1", name: "Deployment", plural: "deployments" },
    Kind { api_version: "apps/v1", name: "StatefulSet", plural: "statefulsets" },
];

pub struct Applications {
    pub part_of_without_opt_in: bool,
    pub kappnav_namespace: String,
}

#[derive(PartialEq)]
pub struct ApplicationSpec {
    version: String,
    /// The label that selects components, and the values that it may have.
    label: String,
    values: Vec<String>,
    /// The component kinds. An empty list stands for the defaults.
    kinds: Vec<ComponentKind>,
}

impl Generator for Applications {
    const TARGET: Kind =
        Kind { api_version: "app.k8s.io/v1beta1", name: "Application", plural: "applications" };
    const MARKER: &'static str = "kappnav.app.auto-created";
    const MANAGED: &'static [&'static str] =
        &["/metadata/labels", "/spec/componentKinds", "/spec/selector"];

    type Spec = ApplicationSpec;

    fn sources(&self) -> Vec<(Kind, Selector)> {
        let mut selectors = vec![selector(&format!("{AUTO_CREATE}=true"))];
        selectors.extend(self.part_of_without_opt_in.then(|| selector(PART_OF)));
        let with_each = |kind| selectors.iter().map(move |selector| (kind, selector.clone()));
        WORKLOADS.into_iter().flat_map(with_each).collect()
    }

    fn candidates(
        &self,
        source: &Object,
        problems: &mut Vec<String>,
    ) -> Vec<Candidate<ApplicationSpec>> {
        let annotation = |suffix: &str| {
            let value = source.annotation(&format!("{AUTO_CREATE}.{suffix}"));
            value.map(str::trim).filter(|value| !value.is_empty())
        };
        let given = |suffixes: &[&str]| suffixes.iter().filter_map(|s| annotation(s)).count();
        let part_of = source.label(PART_OF).filter(|value| !value.is_empty());
        let version = label_value(annotation("version").unwrap_or("1.0.0"));
        let kinds = kinds(annotation("kinds").unwrap_or_default(), problems);

        let mut candidates = Vec::new();
        let opted_in = source.label(AUTO_CREATE) == Some("true");
        if opted_in || (part_of.is_some() && annotation("name").is_some()) {
            let name = object_name(annotation("name").unwrap_or(source.name()));
            let listed = annotation("labels-values").unwrap_or_default().split(',').map(str::trim);
            let mut values = unique(listed.filter(|value| !value.is_empty()).map(label_value));
            if values.is_empty() {
                values.push(label_value(&part_of.map_or_else(|| name.clone(), object_name)));
            }
            let label = label_key(annotation("label").unwrap_or("app"));
            candidates.push(Candidate {
                name,
                // A candidate that is asked for by name beats any from part-of, whose priority is
                // at most 2.
                priority: 3 + given(&["version", "kinds", "label", "labels-values"]),
                spec: ApplicationSpec {
                    version: version.clone(),
                    label,
                    values,
                    kinds: kinds.clone(),
                },
            });
        }
        if let Some(part_of) = part_of {
            let name = object_name(part_of);
            if candidates.iter().all(|named| named.name != name) {
                let spec = ApplicationSpec {
                    version,
                    label: PART_OF.into(),
                    values: vec![part_of.into()],
                    kinds,
                };
                candidates.push(Candidate { name, priority: given(&["version", "kinds"]), spec });
            }
        }
        candidates
    }

    fn fill(
        &self,
        application: &mut Object,
        spec: &ApplicationSpec,
        cluster: Cluster,
    ) -> Result<()> {
        let ApplicationSpec { version, label, values, kinds } = spec;
        let name = label_value(application.name());
        application.set_label("app.kubernetes.io/name", &name);
        application.set_label("app.kubernetes.io/version", version);
        application.set_label(label, name);
        let selector = match &values[..] {
            [value] => json!({"matchLabels": {label: value}}),
            _ => json!({"matchExpressions": [{"key": label, "operator": "In", "values": values}]}),
        };
        let kinds = match kinds.is_empty() {
            true => component_kinds::defaults(cluster, &self.kappnav_namespace)?,
            false => kinds.clone(),
        };
        application.set("/spec", json!({"componentKinds": kinds, "selector": selector}));
        Ok(())
    }
}

fn kinds(list: &str, problems: &mut Vec<String>) -> Vec<ComponentKind> {
    let entries = list.split(',').map(|entry| entry.trim_matches(|c: char| !c.is_alphanumeric()));
    unique(entries.filter(|entry| !entry.is_empty()).filter_map(|entry| {
        let kind = ComponentKind::parse(entry);
        if kind.is_none() {
            problems.push(format!(
                "{AUTO_CREATE}.kinds: `{entry}` is neither a well-known kind nor group/Kind"
            ));
        }
        kind
    }))
}

/// Drops repeated items, and keeps the order of the rest.
fn unique<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
