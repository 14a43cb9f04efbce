//! Hashes of content.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use sha2::{Digest, Sha256};

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For indexes and for noticing repeats. It may differ between builds, so never store one.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
