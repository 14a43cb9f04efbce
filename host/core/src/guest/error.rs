//! The ways in which a call fails.

use serde::Serialize;

/// Why a call gave no usable answer. Nothing of it is written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: CallErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallErrorKind {
    /// The plugin's own failure, to be tried again.
    Transient,
    /// The plugin's own failure, which only a change can mend.
    Invalid,
    /// It panicked or trapped.
    Trap,
    /// It ran out of time.
    Timeout,
    /// It went beyond another of its limits.
    Limit,
    /// Its answer makes no sense.
    Malformed,
    /// Its answer goes beyond its grants.
    Denied,
}

impl CallErrorKind {
    pub fn because(self, message: impl ToString) -> CallError {
        CallError { kind: self, message: message.to_string() }
    }
}

impl std::fmt::Display for CallErrorKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
