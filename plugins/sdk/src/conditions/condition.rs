//! A condition, apart from how it is stored.

/// What a condition says, apart from its timestamps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub type_: String,
    /// `True`, `False` or `Unknown`, unless the dialect has statuses of its own.
    pub status: String,
    /// One CamelCase word.
    pub reason: String,
    pub message: String,
}

impl Condition {
    /// `holds` is a `bool`, or `None` for `Unknown`.
    pub fn new(
        type_: &str,
        holds: impl Into<Option<bool>>,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        Self::with_status(type_, standard_status(holds.into()), reason, message)
    }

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
