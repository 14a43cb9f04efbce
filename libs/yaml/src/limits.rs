//! The limits that bound the memory and the stack that a file can use.

use crate::error::Error;

/// The most bytes in one object's keys and strings together.
pub(crate) const MAX_BYTES: usize = 16 << 20;
/// A value takes far more memory than text, so bytes alone would not bound an object.
pub(crate) const MAX_VALUES: usize = 1_000_000;
/// serde_json stops at 128 levels, and an object travels inside an envelope.
pub(crate) const MAX_DEPTH: usize = 100;

/// Aliases may add this many bytes to a file, plus [`ALIAS_FACTOR`] times the file's size.
const ALIAS_BYTES: usize = 4 << 20;
const ALIAS_FACTOR: usize = 10;

pub(crate) fn too_deep(line: usize) -> Error {
    Error::new(line, format!("nested more than {MAX_DEPTH} levels deep"))
}

/// The bytes that aliases may still add. It is the file's, so many documents cannot multiply it.
#[derive(Clone, Copy)]
pub(crate) struct AliasBudget(pub usize);

impl AliasBudget {
    pub fn for_file(text: &str) -> Self {
        Self(text.len().saturating_mul(ALIAS_FACTOR).saturating_add(ALIAS_BYTES))
    }
}
