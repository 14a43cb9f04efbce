//! A short hash for indexes and for noticing repeats.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// The same in every run, but not across builds: never store one.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
