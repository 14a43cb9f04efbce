//! Pulls components from OCI registries and pushes them there, and fetches what plugins ask for.
//! It never looks inside either.
//!
//! Start with [`Puller`], [`Sources`] or [`Endpoints`]. Everything here blocks, so never call it from
//! an async task.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trimtab_disk::digest_of;

use self::artifact::Artifact;
use self::session::Session;

mod artifact;
mod credentials;
mod endpoints;
mod login;
mod manifests;
mod progress;
mod puller;
mod reference;
mod requests;
mod session;
mod signatures;
mod sources;

pub use endpoints::{Endpoint, Endpoints};
pub use puller::{PulledComponent, Puller};
pub use reference::Reference;
pub use sources::{AllowedSource, Readers, Sources, ensure_allowed};

/// Pulled content is the same for every version of trimtab, so they all share one salt.
const CACHE_SALT: u64 = 0;

/// Uploads a component, and returns the reference with its digest.
pub fn push(
    reference: &Reference,
    file_name: &str,
    wasm: Vec<u8>,
    imports: &[String],
    exports: &[String],
) -> Result<Reference> {
    upload(reference, Artifact::new(file_name, wasm, imports, exports)?)
}

/// Uploads files of manifests, given as their paths and contents, and returns the reference with
/// its digest.
pub fn push_manifests(reference: &Reference, files: &[(PathBuf, Vec<u8>)]) -> Result<Reference> {
    upload(reference, manifests::artifact_of(files)?)
}

fn upload(reference: &Reference, artifact: Artifact) -> Result<Reference> {
    ensure!(reference.digest().is_none(), "push takes a tag, and prints the digest");
    let pinned = reference.pinned_to(digest_of(&artifact.manifest));
    Session::for_push(reference)?.push(artifact)?;
    Ok(pinned)
}
