//! A loaded plugin: its guest, what it asked for, and what it was given.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::decode;
use trimtab_contract::manifest::{MANIFEST_VERSION, Manifest, finalizer_of};

use super::FailurePolicy;
use super::grants::{Approval, Grants};
use crate::runtime::Guest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Active,
    /// It is called and its writes are planned, but nothing is sent.
    Observe,
    /// It is not called. Its finalizers stay.
    Paused,
}

pub struct Plugin {
    pub guest: Guest,
    pub manifest: Manifest,
    pub grants: Grants,
    pub mode: Mode,
    pub failure_policy: FailurePolicy,
    pub witness: Option<std::sync::Arc<dyn super::Witness>>,
    pub(super) finalizer: String,
}

impl Plugin {
    /// `manifest` is what [`read_manifest`] gave for this guest.
    pub fn new(guest: Guest, manifest: Manifest, approval: &Approval, mode: Mode) -> Result<Self> {
        let grants = Grants::new(&manifest, approval)?;
        let (finalizer, failure_policy) = (finalizer_of(&manifest.name), FailurePolicy::default());
        Ok(Self { guest, manifest, grants, mode, failure_policy, witness: None, finalizer })
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }
}

/// Parses and checks what a guest's `configure` returned.
pub fn read_manifest(guest: &Guest) -> Result<Manifest> {
    let read = || {
        let json: Value = serde_json::from_str(guest.manifest()).context("it is not JSON")?;
        let version = &json["manifestVersion"];
        ensure!(
            *version == MANIFEST_VERSION,
            "its manifestVersion is {version}, and this host reads {MANIFEST_VERSION}"
        );
        let manifest: Manifest = decode(&json)?;
        manifest.check()?;
        ensure!(
            manifest.reconciles.is_empty() || guest.exports_reconciler(),
            "it has `reconciles`, but the component does not export the reconciler interface"
        );
        ensure!(
            manifest.admits.is_empty() || guest.exports_admission(),
            "it has `admits`, but the component does not export the admission interface"
        );
        Ok(manifest)
    };
    read().context("its manifest is invalid")
}
