//! Plugins in OCI registries. Everything here blocks, so never call it from an async task.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::artifact::Artifact;
use self::session::Session;
use crate::runtime::{Cache, Interface, check_header, digest_of};

mod artifact;
mod credentials;
mod progress;
mod reference;
mod session;

pub use reference::Reference;

pub struct Pulled {
    pub wasm: Vec<u8>,
    /// The reference with the digest that it led to.
    pub pinned: Reference,
}

/// Returns the reference with its digest.
pub fn push(
    reference: &Reference,
    file_name: &str,
    wasm: Vec<u8>,
    interface: &Interface,
) -> Result<Reference> {
    ensure!(reference.digest().is_none(), "push takes a tag, and prints the digest");
    let artifact = Artifact::new(file_name, wasm, interface)?;
    let pinned = reference.pinned_to(digest_of(&artifact.manifest));
    Session::for_push(reference)?.push(artifact)?;
    Ok(pinned)
}

/// Asks the registry only for what the cache lacks, so a pinned plugin may need no registry at all.
pub fn pull(reference: &Reference, cache_dir: Option<PathBuf>) -> Result<Pulled> {
    let cache = Cache::lasting(cache_dir.map(|dir| dir.join("oci")));
    let cached =
        |digest: &str| cache.entry(&[digest]).bytes().filter(|bytes| digest_of(bytes) == digest);
    let keep = |bytes: &Vec<u8>| cache.entry(&[&digest_of(bytes)]).put(bytes);

    let mut session = None;
    let manifest = match reference.digest().and_then(cached) {
        Some(manifest) => manifest,
        None => session.insert(Session::for_pull(reference)?).manifest().inspect(keep)?,
    };
    let layer = artifact::layer_of(&manifest)?;
    let wasm = match cached(&layer.digest) {
        Some(wasm) => wasm,
        None => {
            let session = session.map_or_else(|| Session::for_pull(reference), Ok)?;
            session.download(&layer).inspect(keep)?
        }
    };
    check_header(&wasm)?;
    Ok(Pulled { wasm, pinned: reference.pinned_to(digest_of(&manifest)) })
}
