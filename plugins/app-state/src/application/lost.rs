//! Finds the components that an Application had, that are gone, and that a Bundle still lists.
//!
//! A selector cannot miss what does not exist, and an inventory has no labels. So the Application's
//! own status remembers such a component, for as long as a Bundle lists it.

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ReadError};

use crate::config::Config;

const BUNDLES: &str = "trimtab.dev";

pub struct Lost {
    pub component: ObjectRef,
    pub bundle: String,
}

#[derive(Deserialize)]
struct Bundle {
    metadata: Metadata,
    #[serde(default)]
    status: BundleStatus,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BundleStatus {
    applications: Vec<Record>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    inventory: Vec<ObjectRef>,
    hooks: Option<Hooks>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hooks {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    target: ObjectRef,
}

/// The part of an Application's search that is for one kind.
pub struct Search<'a> {
    pub application: &'a Object,
    pub group: &'a str,
    pub kind: &'a str,
    pub namespaces: &'a [&'a str],
    pub found: &'a [Object],
}

impl Search<'_> {
    pub fn lost(&self, config: &Config, cluster: Cluster) -> Result<Vec<Lost>, ReadError> {
        let mut lost = Vec::new();
        let gone = self.names_gone();
        if gone.is_empty() {
            return Ok(lost);
        }
        let is_gone = |it: &&ObjectRef| {
            (it.group(), it.kind.as_str()) == (self.group, self.kind)
                && gone.contains(&it.name.as_str())
                && it.namespace.as_deref().is_none_or(|it| self.namespaces.contains(&it))
        };
        for Bundle { metadata, status } in self.bundles(config, cluster)? {
            for component in status.applications.iter().flat_map(Record::lasting).filter(is_gone) {
                // One that only has other labels now has left, and is not lost.
                if cluster.get(component)?.is_none()
                    && lost.iter().all(|it| it.component.key() != component.key())
                {
                    lost.push(Lost { component: component.clone(), bundle: metadata.name.clone() });
                }
            }
        }
        Ok(lost)
    }

    /// The status has no namespaces, so a name is gone if it was there more often than it is found.
    fn names_gone(&self) -> Vec<&str> {
        let entries = self.application.items("/status/components").iter().filter(|entry| {
            entry["kind"] == self.kind && entry["group"].as_str().unwrap_or_default() == self.group
        });
        let mut gone: Vec<_> = entries.filter_map(|entry| entry["name"].as_str()).collect();
        // They are in the same order, so from the end each is found at once.
        for object in self.found.iter().rev() {
            if let Some(position) = gone.iter().rposition(|name| *name == object.name()) {
                gone.remove(position);
            }
        }
        gone
    }

    /// Bundles that are not installed, or that the plugin may not read, list nothing.
    fn bundles(&self, config: &Config, cluster: Cluster) -> Result<Vec<Bundle>, ReadError> {
        let in_namespace = |namespace: &&str| {
            let mut query = Query::new(BUNDLES, "NamespacedBundle");
            query.namespace = Some((*namespace).to_owned());
            query
        };
        let queries =
            self.namespaces.iter().map(in_namespace).chain([Query::new(BUNDLES, "Bundle")]);
        let mut bundles = Vec::new();
        for query in queries.filter(|query| config.allows_kind(BUNDLES, &query.kind)) {
            match cluster.find_as(&query) {
                Err(ReadError::UnknownKind | ReadError::Denied(_)) => {}
                found => bundles.extend(found?),
            }
        }
        Ok(bundles)
    }
}

impl Record {
    /// Returns the inventory without the hooks, which are meant to go once they have run. The
    /// status names only the last runs, so any Job or Pod may be an earlier one.
    fn lasting(&self) -> impl Iterator<Item = &ObjectRef> {
        self.inventory.iter().filter(|object| {
            self.hooks.as_ref().is_none_or(|hooks| {
                !matches!((object.group(), object.kind.as_str()), ("batch", "Job") | ("", "Pod"))
                    && hooks.runs.iter().all(|run| run.target.key() != object.key())
            })
        })
    }
}
