//! What trimtab keeps on disk: a cache of compiled code and pulled components, and files that are
//! replaced in one step.
//!
//! It is a crate of its own so that `trimtab-wasm` and `trimtab-fetch` can share it without knowing
//! each other. Start with [`Cache`].

use sha2::{Digest, Sha256};

pub mod atomic_file;
mod cache;

pub use cache::{Cache, CacheEntry, default_cache_dir, is_guarded, write_entry};

/// Returns the content's digest as OCI spells it: `sha256:` and the hash.
pub fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}
