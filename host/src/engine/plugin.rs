//! A loaded plugin: its guest, what it asked for, and what it was given.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::decode;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::{ANY, Grant, MANIFEST_VERSION, Manifest, Verb, finalizer_of};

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
    pub(super) finalizer: String,
}

impl Plugin {
    /// `manifest` is what [`read_manifest`] gave for this guest.
    pub fn new(guest: Guest, manifest: Manifest, approval: &Approval, mode: Mode) -> Result<Self> {
        let grants = Grants::new(&manifest, approval)?;
        Ok(Self { finalizer: finalizer_of(&manifest.name), guest, manifest, grants, mode })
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
        let manifest = decode(&json)?;
        check(&manifest)?;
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

/// Whether this can be a plugin's name: a DNS label, since it ends up in a finalizer.
pub fn is_plugin_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(allowed) && name.trim_matches('-') == name
}

fn check(manifest: &Manifest) -> Result<()> {
    let name = &manifest.name;
    ensure!(is_plugin_name(name), "name: `{name}` is not lower-case letters, digits and hyphens");
    for (index, subjects) in manifest.reconciles.iter().enumerate() {
        let named = !subjects.kind.is_empty() && subjects.kind != ANY && subjects.group != ANY;
        ensure!(named, "reconciles[{index}]: it must name one kind");
    }
    for (index, admits) in manifest.admits.iter().enumerate() {
        let known =
            |word: &String| ["CREATE", "UPDATE", "DELETE", "CONNECT", ANY].contains(&&**word);
        ensure!(
            !admits.resources.is_empty()
                && !admits.operations.is_empty()
                && admits.operations.iter().all(known),
            "admits[{index}]: it needs resources, and operations out of CREATE, UPDATE, DELETE, \
             CONNECT and *"
        );
    }
    for (index, crd) in manifest.crds.iter().enumerate() {
        ensure!(Kind::from_crd(crd).is_some(), "crds[{index}]: it serves no kind");
    }
    check_grants(&manifest.reads, &manifest.writes)
}

pub(super) fn check_grants(reads: &[Grant], writes: &[Grant]) -> Result<()> {
    for (list, grants) in [("reads", reads), ("writes", writes)] {
        for (index, grant) in grants.iter().enumerate() {
            check_grant(grant, list == "writes").with_context(|| format!("{list}[{index}]"))?;
        }
    }
    Ok(())
}

fn check_grant(grant: &Grant, writes: bool) -> Result<()> {
    ensure!(!grant.kind.is_empty(), "it names no kind");
    ensure!(!grant.group.contains('/'), "`{}` is not a group: leave out the version", grant.group);
    ensure!(writes != grant.verbs.is_empty(), "each write has verbs, and no read has any");
    if let Some(path) =
        grant.paths.iter().find(|path| !path.starts_with('/') || path.ends_with('/'))
    {
        bail!("`{path}` is not a JSON pointer such as /status");
    }
    let patches = |verb: &Verb| matches!(verb, Verb::Patch | Verb::Mutate);
    ensure!(
        grant.paths.is_empty() || (writes && grant.verbs.iter().all(patches)),
        "only patch and mutate can be limited to paths; give other verbs an entry of their own"
    );
    Ok(())
}
