//! What Applications and KindActionMappings have in common: each is generated from the sources that
//! ask for its name.

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, split_api_version};

#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

impl Kind {
    pub fn group(self) -> &'static str {
        split_api_version(self.api_version).0
    }

    pub fn is_of(self, object: &Object) -> bool {
        object.is(self.group(), self.name)
    }

    pub fn named(self, name: &str) -> ObjectRef {
        ObjectRef::new(self.api_version, self.name, name)
    }

    pub fn query(self) -> Query {
        Query::new(self.group(), self.name)
    }

    pub fn grant(self) -> Grant {
        Grant::new(self.group(), self.name).resource(self.plural)
    }

    fn subjects(self) -> Subjects {
        let version = split_api_version(self.api_version).1;
        Subjects::new(self.group(), self.name).at_version(version).resource(self.plural)
    }
}

/// The parts of a source that matter. Skipping the rest keeps listing a namespace cheap.
#[derive(Deserialize)]
pub struct PartialSource {
    metadata: Value,
    #[serde(default)]
    data: Value,
}

impl PartialSource {
    pub fn into_object(self, kind: Kind) -> Object {
        let mut object = Object::from(json!({"apiVersion": kind.api_version, "kind": kind.name}));
        object.set("/metadata", self.metadata);
        object.set("/data", self.data);
        object
    }
}

/// An object as one source asks for it.
pub struct Candidate<S> {
    pub name: String,
    /// Among the candidates for one name, the highest priority wins.
    pub priority: usize,
    pub spec: S,
}

/// A kind that is created, and the sources that it is created from.
pub trait Generator {
    const TARGET: Kind;
    /// The label, set to `true`, without which a target is never changed or deleted.
    const MARKER: &'static str;
    /// JSON pointers to what is kept up to date in a target.
    const MANAGED: &'static [&'static str];

    type Spec: PartialEq;

    /// Returns the kinds and selectors of the sources. Every source matches one of them.
    fn sources(&self) -> Vec<(Kind, Selector)>;

    /// Returns the objects that a source asks for. Whatever had to be ignored in it is added to
    /// `problems`.
    fn candidates(&self, source: &Object, problems: &mut Vec<String>)
    -> Vec<Candidate<Self::Spec>>;

    /// Fills in a target that has its kind, name and namespace. The marker is added afterwards.
    fn fill(&self, target: &mut Object, spec: &Self::Spec, cluster: Cluster) -> Result<()>;

    fn add_to_manifest(&self, mut manifest: Manifest, namespaces: &[String]) -> Manifest {
        for (kind, selector) in self.sources() {
            manifest = manifest
                .reconciles(kind.subjects().namespaces(namespaces).matching(selector.clone()))
                .reads(kind.grant().namespaces(namespaces).matching(selector));
        }
        let marked = selector(&format!("{}=true", Self::MARKER));
        let targets = Self::TARGET.grant().namespaces(namespaces);
        let ours = targets.clone().matching(marked.clone());
        manifest
            .reconciles(Self::TARGET.subjects().namespaces(namespaces).matching(marked))
            // Unmarked targets are read too, to see that a name is taken.
            .reads(targets)
            .writes(ours.clone().verbs([Verb::Create, Verb::Delete]))
            .writes(ours.verbs([Verb::Patch]).paths(Self::MANAGED.iter().copied()))
    }
}

pub fn selector(text: &str) -> Selector {
    text.parse().expect("the plugin's own selectors are valid")
}
