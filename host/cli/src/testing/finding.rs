//! One way in which a case failed.

use serde_json::Value;
use trimtab_core::secrets::Masked;

#[derive(Debug)]
pub struct CaseFinding {
    /// The part of the case that it is about, such as `steps[0].expect.objects[1]`.
    pub at: String,
    pub message: Masked<String>,
    /// What was expected and what was found.
    pub diff: Option<[Masked<Value>; 2]>,
    pub notes: Vec<Masked<String>>,
    /// The value that would pass in place of the one at `at`. `--update` writes it.
    pub(super) replacement: Option<Value>,
}

impl CaseFinding {
    /// Makes a finding whose message quotes no plugin.
    pub(super) fn new(at: impl Into<String>, message: impl ToString) -> Self {
        Self::quoting(at, Masked::host_words(message))
    }

    /// Makes a finding whose message may quote a plugin.
    pub(super) fn quoting(at: impl Into<String>, message: Masked<String>) -> Self {
        Self { at: at.into(), message, diff: None, notes: Vec::new(), replacement: None }
    }
}
