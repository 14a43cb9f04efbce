//! What a plugin asks for: the answer to `configure`. `wit/manifest.schema.json` is its schema.

use serde::de::Error as _;
use serde::{Deserialize, Serialize};

use crate::{Object, Selector};

mod check;

pub use check::{ManifestError, check_grants, is_plugin_name};

pub const MANIFEST_VERSION: u32 = 1;

/// Stands for any group, kind, resource, operation or namespace.
pub const ANY: &str = "*";

pub const FINALIZER_PREFIX: &str = "trimtab.dev/";

/// The finalizer that the host holds for a plugin.
pub fn finalizer_of(plugin: &str) -> String {
    format!("{FINALIZER_PREFIX}{plugin}")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    pub manifest_version: u32,
    /// Part of the plugin's finalizer, field manager and ownership marks, so it must never change.
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reconciles: Vec<Subjects>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admits: Vec<Admits>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Grant>,
    /// The plugin's own CustomResourceDefinitions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crds: Vec<Object>,
}

/// Objects that the plugin is called for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Subjects {
    #[serde(default)]
    pub group: String,
    pub kind: String,
    /// The preferred version if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The plural, for deriving RBAC with no cluster at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
    /// Whether the plugin may hold a finalizer on them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finalizer: bool,
    /// A pass that wrote only its subject's status is not followed by one that sees that write.
    /// For plugins whose own status never leads to further actions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip_status_echo: bool,
}

/// Admission requests that the plugin is called for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Admits {
    #[serde(default)]
    pub group: String,
    /// As in a webhook rule: `pods`, `pods/exec`, `*`, `*/*`.
    pub resources: Vec<String>,
    /// `CREATE`, `UPDATE`, `DELETE`, `CONNECT` or `*`.
    pub operations: Vec<String>,
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mutates: bool,
}

/// One entry of `reads` or `writes`. What may be written may also be read, a Secret's data aside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Grant {
    #[serde(default)]
    pub group: String,
    pub kind: String,
    /// The plural, for deriving RBAC with no cluster at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// If empty, reads reach everywhere and a namespaced subject's writes stay in its namespace.
    /// `*` lets them out, to cluster-scoped objects too.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
    /// For `writes` only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verbs: Vec<Verb>,
    /// JSON pointers that `patch` and `mutate` stay within; `*` is any one segment. If empty,
    /// anything but `/metadata/ownerReferences`.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verb {
    Patch,
    Apply,
    /// Apply over an object that is not yet the plugin's.
    Adopt,
    Create,
    /// Of the subject, or of what the plugin owns.
    Delete,
    DeleteUnowned,
    /// On a Role or ClusterRole: write bindings that refer to it.
    Bind,
    /// Patch an object under admission.
    Mutate,
}

impl std::fmt::Display for Verb {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A list that narrows is absent or has entries. A template that yields `[]` must not grant all.
fn not_empty<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let why = "an empty list would narrow nothing; leave the key out if that is meant";
    Some(Vec::deserialize(input)?)
        .filter(|list| !list.is_empty())
        .ok_or_else(|| D::Error::custom(why))
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Manifest {
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            manifest_version: MANIFEST_VERSION,
            name: name.into(),
            version: version.into(),
            reconciles: Vec::new(),
            admits: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            crds: Vec::new(),
        }
    }

    #[must_use]
    pub fn reconciles(mut self, subjects: Subjects) -> Self {
        self.reconciles.push(subjects);
        self
    }

    #[must_use]
    pub fn admits(mut self, admits: Admits) -> Self {
        self.admits.push(admits);
        self
    }

    #[must_use]
    pub fn reads(mut self, grant: Grant) -> Self {
        self.reads.push(grant);
        self
    }

    #[must_use]
    pub fn writes(mut self, grant: Grant) -> Self {
        self.writes.push(grant);
        self
    }

    #[must_use]
    pub fn crd(mut self, crd: impl Into<Object>) -> Self {
        self.crds.push(crd.into());
        self
    }
}

/// The constructor and the builder methods that narrow an entry to some objects of a kind.
macro_rules! kind_entry {
    ($entry:ty) => {
        impl $entry {
            pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
                Self { group: group.into(), kind: kind.into(), ..Self::default() }
            }

            #[must_use]
            pub fn resource(mut self, plural: impl Into<String>) -> Self {
                self.resource = Some(plural.into());
                self
            }

            #[must_use]
            pub fn namespaces(mut self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.namespaces = strings(list);
                self
            }

            #[must_use]
            pub fn names(mut self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.names = strings(list);
                self
            }

            #[must_use]
            pub fn matching(mut self, selector: Selector) -> Self {
                self.selector = selector;
                self
            }
        }
    };
}
kind_entry!(Subjects);
kind_entry!(Grant);

impl Subjects {
    #[must_use]
    pub fn at_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    #[must_use]
    pub fn with_finalizer(mut self) -> Self {
        self.finalizer = true;
        self
    }

    #[must_use]
    pub fn skip_status_echo(mut self) -> Self {
        self.skip_status_echo = true;
        self
    }

    /// Whether an object of this kind is one of these subjects.
    pub fn selects<'a>(
        &self,
        namespace: Option<&str>,
        name: &str,
        label: impl Fn(&str) -> Option<&'a str>,
    ) -> bool {
        let listed = |list: &[String], word: Option<&str>| {
            list.is_empty() || list.iter().any(|entry| entry == ANY || Some(entry.as_str()) == word)
        };
        listed(&self.namespaces, namespace)
            && listed(&self.names, Some(name))
            && self.selector.matches_labels(label)
    }
}

impl Grant {
    /// Every kind of every group.
    pub fn any_kind() -> Self {
        Self::new(ANY, ANY)
    }

    /// The write that every plugin may have on its subjects without the operator's approval.
    pub fn status(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self::new(group, kind).verbs([Verb::Patch]).paths(["/status"])
    }

    #[must_use]
    pub fn verbs(mut self, verbs: impl IntoIterator<Item = Verb>) -> Self {
        self.verbs = verbs.into_iter().collect();
        self
    }

    #[must_use]
    pub fn paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.paths = strings(paths);
        self
    }
}

impl Admits {
    pub fn new(
        group: impl Into<String>,
        resources: impl IntoIterator<Item = impl Into<String>>,
        operations: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            group: group.into(),
            resources: strings(resources),
            operations: strings(operations),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn matching(mut self, selector: Selector) -> Self {
        self.selector = selector;
        self
    }

    #[must_use]
    pub fn mutating(mut self) -> Self {
        self.mutates = true;
        self
    }
}
