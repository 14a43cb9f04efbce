//! Hashes of content.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use sha2::{Digest, Sha256};

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Returns a UID that depends on nothing but `seed`, so that runs on files repeat exactly.
pub fn uid_from(seed: impl AsRef<[u8]>) -> String {
    let hex = sha256_hex(seed);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-")
}

/// Returns a quick hash for indexes and for noticing repeats. It may differ between builds, so
/// never store one.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
