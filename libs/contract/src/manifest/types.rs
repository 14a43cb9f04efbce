//! The entries of a manifest, and their builders.

use serde::de::Error as _;
use serde::{Deserialize, Serialize};

use super::admits::Admits;
use super::policies::{Exception, PolicyKind, Untried};
use crate::endpoints::EndpointGrant;
use crate::{Object, Selector};

/// The version of the manifest format that this crate reads and writes.
pub const MANIFEST_VERSION: u32 = 1;

/// The wildcard that stands for any group, kind, resource, operation or namespace.
pub const ANY: &str = "*";

/// The start of every finalizer that the host holds for a plugin.
pub const FINALIZER_PREFIX: &str = "trimtab.dev/";

/// Returns the finalizer that the host holds for the plugin of this name.
pub fn finalizer_of(plugin: &str) -> String {
    format!("{FINALIZER_PREFIX}{plugin}")
}

/// A plugin's declaration of what it is called for and what it needs.
///
/// The host denies every read and write that the manifest does not cover.
///
/// ```
/// use trimtab_contract::manifest::{Grant, Manifest, Subjects, Verb};
///
/// let manifest = Manifest::new("teams", "1.0.0")
///     .reconciles(Subjects::new("acme.example", "Team"))
///     .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply, Verb::Delete]));
/// assert!(manifest.check().is_ok());
///
/// // A write must name its verbs.
/// assert!(manifest.writes(Grant::new("", "Secret")).check().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the format, which [`Manifest::new`] sets.
    pub manifest_version: u32,
    /// The plugin's name, a DNS label. It must never change, since it is part of the plugin's
    /// finalizer, field manager and ownership marks.
    pub name: String,
    /// The plugin's own version, for operators to read.
    pub version: String,
    /// The objects that `reconcile` is called for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reconciles: Vec<Subjects>,
    /// The requests that `admit` is called for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admits: Vec<Admits>,
    /// The objects that the plugin may read, beside those that it reconciles or may write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Grant>,
    /// The objects that the plugin may write, each with its verbs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Grant>,
    /// Whether the plugin has the host fetch from the prefixes that the operator allows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fetches: bool,
    /// The outside services that the plugin uses, by the names that the operator binds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<EndpointGrant>,
    /// The plugin's own CustomResourceDefinitions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crds: Vec<Object>,
    /// The key of the configuration under which the host lists the objects of `--policies`.
    ///
    /// The host learns the key from a first `configure` without them, so that must succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policies_key: Option<String>,
    /// Whether this is an admission plugin even while `admits` is empty. Its webhook then allows
    /// each request with a warning, where it would otherwise answer 404.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_admit_nothing: bool,
    /// Whether an action beyond the grants is refused alone, with the reason `NotGranted`. Otherwise
    /// it fails the pass, and nothing is written. It suits a plugin that writes what users list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refuse_ungranted: bool,
    /// The names of the plugin's admission rules. `trimtab check` counts the objects that each
    /// judged, so the plugin must report each rule that it tries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The mistakes in the configuration that the plugin can run with. `--strict` fails on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<ConfigWarning>,
    /// Whether each request says if it is for mutation, validation or an audit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub separates_phases: bool,
    /// The kinds that `check --cluster` reads from a cluster when it is given no `--policies`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policy_kinds: Vec<PolicyKind>,
    /// The configured exceptions. `check` reports each that has expired or excuses nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    /// What `check` warns of if it is given objects of these kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untried: Vec<Untried>,
}

/// A mistake in a plugin's configuration, which does not stop the plugin from loading.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ConfigWarning {
    /// What is wrong, and where. It is logged, so it must quote no Secret.
    pub message: String,
    /// Whether a cluster would refuse this configuration, where it would otherwise take it and do
    /// less than was meant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
}

impl ConfigWarning {
    /// Creates a warning about something that a cluster would accept.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), refused: false }
    }

    /// Creates a warning about something that a cluster would refuse.
    pub fn refused(message: impl Into<String>) -> Self {
        Self { message: message.into(), refused: true }
    }
}

/// The objects of one kind that a plugin reconciles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Subjects {
    /// The API group, which is empty for the core group.
    #[serde(default)]
    pub group: String,
    /// The kind as objects spell it. It cannot be a wildcard.
    pub kind: String,
    /// The version at which the plugin gets its subjects. `None` means the preferred version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind's plural, which lets RBAC be derived without a cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// The namespaces to watch. An empty list means all of them.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// The names to watch. An empty list means all of them.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The labels that a subject must have.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
    /// Whether the plugin may hold a finalizer on these subjects.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finalizer: bool,
    /// Whether to skip the pass that would follow a write to nothing but the subject's status.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip_status_echo: bool,
    /// Whether a subject with the pause annotation gets passes too. They cannot write to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_paused: bool,
    /// The type of a condition, such as `Ready`, that the host turns False with the cause while
    /// passes keep failing. The plugin sets it again in its next pass that succeeds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure_condition: Option<String>,
    /// Where a subject names the ServiceAccount that the plugin acts as for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impersonate: Option<Impersonation>,
}

/// Limits a pass to the rights of a ServiceAccount that its subject names.
///
/// The host makes each write as that account, and answers only the reads that it may make. Patches
/// of the subject itself stay the controller's. The plugin's grants apply as well.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Impersonation {
    /// A JSON pointer to the account's name. The account is in the subject's namespace, so only a
    /// cluster-scoped subject writes `NAMESPACE/NAME`.
    pub path: String,
    /// Whether a subject may name none, and so have the controller's own rights.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// A permission to read or write objects of a kind.
///
/// A plugin may read what it may write. It sees a Secret's data only if `reads` names the kind
/// Secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Grant {
    /// The API group, which is empty for the core group, or `*` for any.
    #[serde(default)]
    pub group: String,
    /// The kind as objects spell it, or `*` for any.
    pub kind: String,
    /// The kind's plural, which lets RBAC be derived without a cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// The namespaces that the grant covers. `*` covers all, and cluster-scoped objects too.
    ///
    /// With an empty list, reads reach everywhere and a namespaced subject's writes stay in its
    /// namespace.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// The names that the grant covers. An empty list means all of them.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The labels that an object must have to be covered.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
    /// The writes that are allowed. An entry of `writes` needs some, and one of `reads` has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verbs: Vec<Verb>,
    /// The JSON pointers that `patch` and `mutate` stay within, where `*` is any one segment.
    ///
    /// An empty list allows anything but `/metadata/ownerReferences`.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

/// A kind of write that a [`Grant`] allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verb {
    /// Allows changing an existing object, whoever owns it.
    Patch,
    /// Allows creating an object, keeping it as wanted, and releasing it.
    Apply,
    /// Allows applying over an existing object that has no live owner.
    Adopt,
    /// Allows creating an object once, and releasing it.
    Create,
    /// Allows deleting the subject, or an object that the plugin owns.
    Delete,
    /// Allows deleting any object that the grant covers.
    DeleteUnowned,
    /// Allows writing bindings that refer to the Role or ClusterRole that the grant covers.
    Bind,
    /// Allows patching an object under admission.
    Mutate,
    /// Allows evicting a Pod, whoever owns it.
    Evict,
    /// Allows setting the replicas through the `/scale` subresource.
    Scale,
    /// Allows having the host add generated values to a Secret.
    Generate,
}

impl std::fmt::Display for Verb {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Refuses an empty list, so that a template which yields `[]` does not grant everything.
pub(super) fn not_empty<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Vec<String>, D::Error> {
    let why = "an empty list would narrow nothing; leave the key out if that is meant";
    Some(Vec::deserialize(input)?)
        .filter(|list| !list.is_empty())
        .ok_or_else(|| D::Error::custom(why))
}

pub(super) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Manifest {
    /// Creates a manifest that asks for nothing. Keep `name` once the plugin has run, since a
    /// plugin under a new name owns nothing.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            manifest_version: MANIFEST_VERSION,
            name: name.into(),
            version: version.into(),
            reconciles: Vec::new(),
            admits: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            fetches: false,
            endpoints: Vec::new(),
            crds: Vec::new(),
            policies_key: None,
            may_admit_nothing: false,
            refuse_ungranted: false,
            rules: Vec::new(),
            warnings: Vec::new(),
            separates_phases: false,
            policy_kinds: Vec::new(),
            exceptions: Vec::new(),
            untried: Vec::new(),
        }
    }

    /// Adds objects for the plugin to reconcile, which it may then read too.
    #[must_use]
    pub fn reconciles(mut self, subjects: Subjects) -> Self {
        self.reconciles.push(subjects);
        self
    }

    /// Adds admission requests for the plugin to judge.
    #[must_use]
    pub fn admits(mut self, admits: Admits) -> Self {
        self.admits.push(admits);
        self
    }

    /// Asks for a read. The grant must have no verbs.
    #[must_use]
    pub fn reads(mut self, grant: Grant) -> Self {
        self.reads.push(grant);
        self
    }

    /// Asks for a write. The grant must have [verbs](Grant::verbs).
    #[must_use]
    pub fn writes(mut self, grant: Grant) -> Self {
        self.writes.push(grant);
        self
    }

    /// Asks to fetch artifacts and files, from the prefixes that the operator allows.
    #[must_use]
    pub fn fetches(mut self) -> Self {
        self.fetches = true;
        self
    }

    /// Asks to use an outside service.
    #[must_use]
    pub fn endpoint(mut self, grant: EndpointGrant) -> Self {
        self.endpoints.push(grant);
        self
    }

    /// Adds a CustomResourceDefinition that belongs to the plugin.
    #[must_use]
    pub fn crd(mut self, crd: impl Into<Object>) -> Self {
        self.crds.push(crd.into());
        self
    }

    /// Asks for the objects of `--policies`, as a list under this key of the configuration.
    #[must_use]
    pub fn takes_policies(mut self, key: impl Into<String>) -> Self {
        self.policies_key = Some(key.into());
        self
    }

    /// Declares that an empty `admits` comes from the configuration, and is no mistake.
    #[must_use]
    pub fn may_admit_nothing(mut self) -> Self {
        self.may_admit_nothing = true;
        self
    }

    /// Asks to hear of an action beyond the grants as a refusal, where it would fail the whole pass.
    #[must_use]
    pub fn refuse_ungranted(mut self) -> Self {
        self.refuse_ungranted = true;
        self
    }
}

/// Defines the constructor and the builder methods that `Subjects` and `Grant` share.
macro_rules! kind_entry {
    ($entry:ty) => {
        impl $entry {
            /// Creates an entry for one kind. The core group is `""`, and a group has no version.
            pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
                Self { group: group.into(), kind: kind.into(), ..Self::default() }
            }

            /// Names the kind's plural, for deriving RBAC where it cannot be guessed.
            #[must_use]
            pub fn resource(mut self, plural: impl Into<String>) -> Self {
                self.resource = Some(plural.into());
                self
            }

            /// Sets the [namespaces](#structfield.namespaces). An empty list is the same as none.
            #[must_use]
            pub fn namespaces(mut self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.namespaces = strings(list);
                self
            }

            /// Narrows the entry to objects of these names. An empty list narrows nothing.
            #[must_use]
            pub fn names(mut self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.names = strings(list);
                self
            }

            /// Narrows the entry to objects that match. It replaces any earlier selector.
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
    /// Pins the version, so that subjects keep their shape when the preferred one changes.
    #[must_use]
    pub fn at_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Allows the plugin to hold a finalizer. A pass must still ask to hold it.
    #[must_use]
    pub fn with_finalizer(mut self) -> Self {
        self.finalizer = true;
        self
    }

    /// Skips the pass that would follow a write to nothing but the subject's status.
    ///
    /// Use it only if the status that the plugin writes never leads it to further actions.
    #[must_use]
    pub fn skip_status_echo(mut self) -> Self {
        self.skip_status_echo = true;
        self
    }

    /// Has the plugin called for paused subjects too, as one that only reports on them should be.
    #[must_use]
    pub fn include_paused(mut self) -> Self {
        self.include_paused = true;
        self
    }

    /// Lets the host turn the condition of this type False while passes keep failing.
    ///
    /// The plugin needs a grant to patch `/status/conditions` of its subjects.
    #[must_use]
    pub fn failure_condition(mut self, condition_type: impl Into<String>) -> Self {
        self.failure_condition = Some(condition_type.into());
        self
    }

    /// Acts for each subject as the ServiceAccount that it names at this JSON pointer. A subject
    /// that names none gets no call.
    #[must_use]
    pub fn impersonate(mut self, path: impl Into<String>) -> Self {
        self.impersonate = Some(Impersonation { path: path.into(), optional: false });
        self
    }

    /// Does the same as [`impersonate`](Self::impersonate), but a subject that names no account has
    /// the controller's own rights.
    #[must_use]
    pub fn impersonate_if_named(mut self, path: impl Into<String>) -> Self {
        self.impersonate = Some(Impersonation { path: path.into(), optional: true });
        self
    }

    /// Returns whether every one of these subjects must name a ServiceAccount.
    pub fn always_impersonates(&self) -> bool {
        self.impersonate.as_ref().is_some_and(|impersonation| !impersonation.optional)
    }

    /// Returns whether an object is one of these subjects. The caller must check its kind.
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
    /// Creates a grant for every kind of every group. It does not reveal the data of Secrets.
    pub fn any_kind() -> Self {
        Self::new(ANY, ANY)
    }

    /// Creates a grant to patch `/status`. On the plugin's subjects it needs no approval.
    pub fn status(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self::new(group, kind).verbs([Verb::Patch]).paths(["/status"])
    }

    /// Sets the writes that the grant allows, in place of any earlier ones.
    #[must_use]
    pub fn verbs(mut self, verbs: impl IntoIterator<Item = Verb>) -> Self {
        self.verbs = verbs.into_iter().collect();
        self
    }

    /// Limits `patch` and `mutate` to these JSON pointers. Other verbs need a grant of their own.
    #[must_use]
    pub fn paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.paths = strings(paths);
        self
    }
}
