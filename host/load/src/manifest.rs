//! Reads what a guest's `configure` returned.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use trimtab_contract::decode;
use trimtab_contract::manifest::{MANIFEST_VERSION, Manifest};
use trimtab_wasm::WasmGuest;

/// It is kept for later built-ins, so that none can collide with a user's plugin.
const RESERVED_PREFIX: &str = "trimtab-";

pub fn ensure_not_reserved(name: &str) -> Result<()> {
    ensure!(
        !name.starts_with(RESERVED_PREFIX),
        "names that start with `{RESERVED_PREFIX}` are kept for later built-ins"
    );
    Ok(())
}

/// Parses the manifest, and checks it against what the component exports.
pub(crate) fn read_manifest(guest: &WasmGuest) -> Result<Manifest> {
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
        Ok(upgraded(manifest))
    };
    read().context("its manifest is invalid")
}

/// A component that was built for 0.1 to replace `policy` cannot have these keys, and relies on them.
pub(crate) fn upgraded(manifest: Manifest) -> Manifest {
    match manifest.name == "policy" && manifest.policies_key.is_none() {
        true => manifest.takes_policies("policies").may_admit_nothing(),
        false => manifest,
    }
}
