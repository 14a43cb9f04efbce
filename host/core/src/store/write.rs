//! A request to change an object, and the ways in which it fails.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{Object, ObjectKey, ObjectRef};

use super::authorizer::ServiceAccount;
use super::refusal_reason::RefusalReason;

/// One request that changes one object.
#[derive(Clone, Debug)]
pub struct Write {
    pub kind: Arc<Kind>,
    /// The target has a namespace exactly if the kind is namespaced.
    pub target: ObjectRef,
    /// The plugin on whose behalf the write is made.
    pub plugin: String,
    pub operation: Operation,
    /// The subject of the pass that makes the write, if a pass does.
    pub subject: Option<ObjectKey>,
    /// The account as which the write is made, unless that is the controller's own.
    pub service_account: Option<ServiceAccount>,
    /// JSON pointers to fields that an apply leaves out, and that must keep their values all the
    /// same. `*` stands for any one segment.
    pub ignored_fields: Vec<String>,
    /// The store adds the API server's warnings here, whether or not the write succeeds.
    pub warnings: Warnings,
}

/// The `Warning` headers of the answers to one write. Clones share the list.
#[derive(Clone, Debug, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

/// The deletions that a subject is about to begin, over this pass and later ones.
#[derive(Clone, Debug)]
pub struct Removal {
    pub plugin: String,
    pub subject: ObjectKey,
    pub deletions: u32,
}

#[derive(Clone, Debug)]
pub enum Operation {
    /// Creates the object. It is a conflict if the object exists.
    Create { object: Object },
    /// Applies the object by server-side apply.
    Apply { object: Object, force: bool, precondition: ApplyPrecondition },
    /// Sends an RFC 7386 patch, to the status subresource or to the rest.
    Merge { body: Value, status: bool, precondition: Precondition },
    /// Deletes the object. One that is already gone is no error.
    Delete { foreground: bool, precondition: Precondition },
    /// Deletes the Pod of this UID, unless a PodDisruptionBudget forbids that.
    Evict { grace_period_seconds: Option<u32>, uid: String },
    /// Sets the replicas through the `/scale` subresource.
    Scale { replicas: u32, precondition: Precondition },
}

impl Operation {
    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Evict { .. })
    }
}

/// What an apply expects to find. Anything else is a conflict.
#[derive(Clone, Debug)]
pub enum ApplyPrecondition {
    Nothing,
    /// The plugin's own object, at any version.
    Own {
        uid: String,
    },
    /// An object to take over. Whoever applied it before stops owning its fields, so that a field
    /// which the plugin later drops is removed.
    Adopted(Precondition),
}

/// The object that a write was planned against. Any other, or none, is a conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precondition {
    pub uid: String,
    pub resource_version: String,
}

impl Warnings {
    /// A request that is sent again gets the same warnings again, so each is kept once.
    pub fn add(&self, warning: String) {
        let mut warnings = self.0.lock();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Write {
    pub fn new(kind: Arc<Kind>, target: ObjectRef, plugin: &str, operation: Operation) -> Self {
        Self {
            kind,
            target,
            plugin: plugin.to_owned(),
            operation,
            subject: None,
            service_account: None,
            ignored_fields: Vec::new(),
            warnings: Warnings::default(),
        }
    }

    pub fn field_manager(&self) -> String {
        field_manager(&self.plugin)
    }
}

/// Returns a plugin's field manager. It must be stable across releases, since the API server keys
/// field ownership by it.
pub fn field_manager(plugin: &str) -> String {
    format!("trimtab/{plugin}")
}

/// Returns whether a field manager stands for a person, or for a tool that applies a person's
/// manifests. An adoption takes over from these, and not from controllers that set fields of their
/// own.
pub fn is_manual_manager(name: &str) -> bool {
    const TOOLS: [&str; 5] = ["kubectl", "helm", "flux", "argocd", "terraform-provider-helm"];
    const OTHERS: [&str; 6] = [
        "before-first-apply",
        "kustomize-controller",
        "helm-controller",
        "argocd-controller",
        "argocd-application-controller",
        "argocd-server",
    ];
    // A client's default manager is the name of its file, such as `helm.exe`.
    let program = name.split(['.', '_']).next().unwrap_or(name);
    TOOLS.contains(&program) || OTHERS.contains(&name) || name.starts_with("kubectl-")
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The object is not the one that the write expected. Reads now show the newer one.
    #[error("the object has changed")]
    Conflict,
    #[error("{reason}: {message}")]
    Refused { reason: RefusalReason, message: String },
}

impl WriteError {
    pub fn refused(reason: RefusalReason, message: impl ToString) -> Self {
        Self::Refused { reason, message: message.to_string() }
    }

    /// Returns the refusal of a write that was never sent, because this process may no longer
    /// write. Unlike any other that is `Unavailable`, it is sure not to have happened.
    pub fn stopped() -> Self {
        Self::refused(RefusalReason::Unavailable, "writes are stopped")
    }
}
