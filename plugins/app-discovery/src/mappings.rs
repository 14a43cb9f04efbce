//! Generates KindActionMappings from the JSON that ConfigMaps hold.

use trimtab_sdk::Cluster;
use trimtab_sdk::prelude::*;

use crate::generator::{Candidate, Generator, Kind, selector};

const CONFIG_MAP: Kind = Kind { api_version: "v1", name: "ConfigMap", plural: "configmaps" };
const KEY: &str = "kam-defs";

pub struct Mappings;

/// Only these parts are taken from a definition, so that a ConfigMap cannot set owners or
/// finalizers.
#[derive(PartialEq)]
pub struct Definition {
    annotations: Value,
    spec: Value,
}

impl Generator for Mappings {
    const TARGET: Kind = Kind {
        api_version: "actions.kappnav.io/v1",
        name: "KindActionMapping",
        plural: "kindactionmappings",
    };
    const MARKER: &'static str = "kappnav.kam.auto-created";
    const MANAGED: &'static [&'static str] = &["/spec"];

    type Spec = Definition;

    fn sources(&self) -> Vec<(Kind, Selector)> {
        vec![(CONFIG_MAP, selector("kappnav.io/map-type in (actions,status,sections)"))]
    }

    fn candidates(
        &self,
        source: &Object,
        problems: &mut Vec<String>,
    ) -> Vec<Candidate<Definition>> {
        let candidate = source["data"][KEY].as_str().map(candidate).transpose();
        let candidate =
            candidate.map_err(|problem| problems.push(format!("data.{KEY}: {problem}")));
        candidate.into_iter().flatten().collect()
    }

    fn fill(&self, mapping: &mut Object, definition: &Definition, _: Cluster) -> Result<()> {
        let parts =
            [("/metadata/annotations", &definition.annotations), ("/spec", &definition.spec)];
        for (path, value) in parts.into_iter().filter(|(_, value)| !value.is_null()) {
            mapping.set(path, value.clone());
        }
        Ok(())
    }
}

fn candidate(json: &str) -> Result<Candidate<Definition>, String> {
    let mapping: Object =
        serde_json::from_str(json).map_err(|error| format!("not JSON: {error}"))?;
    let Kind { api_version, name: kind, .. } = Mappings::TARGET;
    if (mapping.api_version(), mapping.kind()) != (api_version, kind) {
        return Err(format!("not one {kind} of {api_version}"));
    }
    let name = mapping.name();
    if crate::names::object_name(name) != name {
        return Err(format!("metadata.name: `{name}` is not a valid name"));
    }
    let (annotations, spec) = (mapping.at("/metadata/annotations"), mapping.at("/spec"));
    let spec = Definition { annotations: annotations.clone(), spec: spec.clone() };
    Ok(Candidate { name: name.into(), priority: 1, spec })
}
