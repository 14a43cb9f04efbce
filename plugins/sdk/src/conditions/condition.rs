//! A condition, apart from how it is stored.

/// A condition's type, status, reason and message. Its timestamps are added when it is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// The aspect of the object that the condition describes, such as `Ready`.
    pub type_: String,
    /// The status, which is `True`, `False` or `Unknown` unless the dialect has its own.
    pub status: String,
    /// The cause as one CamelCase word, for programs to match on.
    pub reason: String,
    /// An explanation for people. A Kubernetes condition keeps the first 32 KiB of it.
    pub message: String,
}

impl Condition {
    /// Creates a standard condition. `holds` is a `bool`, or `None` for `Unknown`.
    pub fn new(
        type_: &str,
        holds: impl Into<Option<bool>>,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        Self::with_status(type_, standard_status(holds.into()), reason, message)
    }

    /// Creates a condition with a status of another dialect, such as Paralus's `InProgress`.
    pub fn with_status(
        type_: &str,
        status: &str,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        Self {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
        }
    }
}

/// Returns the status that Kubernetes and Rancher use for yes, no or unknown.
pub(super) fn standard_status(holds: Option<bool>) -> &'static str {
    match holds {
        Some(true) => "True",
        Some(false) => "False",
        None => "Unknown",
    }
}
