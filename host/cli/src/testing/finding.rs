//! One way in which a case failed.

use serde_json::Value;
use trimtab_core::secrets::Masked;

#[derive(Debug, Default)]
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
        Self::quoting(at, host_words(message))
    }

    /// Makes a finding whose message may quote a plugin.
    pub(super) fn quoting(at: impl Into<String>, message: Masked<String>) -> Self {
        Self { at: at.into(), message, ..Self::default() }
    }
}

/// Wraps a text that holds only the host's words and the names of objects.
///
/// Such a text is left as it is, since a Secret's value may well be `default`, or an app's name.
pub(super) fn host_words(text: impl ToString) -> Masked<String> {
    Masked::<()>::default().map(|()| text.to_string())
}
