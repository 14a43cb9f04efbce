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
    /// The plugin reported a failure that is worth another try.
    Transient,
    /// The plugin reported a failure that only a change can mend.
    Invalid,
    /// The plugin panicked or trapped.
    Trap,
    /// The call ran out of time.
    Timeout,
    /// The call went beyond a limit other than time.
    Limit,
    /// The plugin's answer makes no sense.
    Malformed,
    /// The plugin's answer goes beyond its grants.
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
