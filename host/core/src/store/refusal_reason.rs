//! Why a write was refused.

use std::fmt;

/// A Kubernetes status reason, or one that the host gives. Plugins and metrics see its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefusalReason {
    /// Another field manager owns a field that the apply sets.
    Conflict,
    /// The plugin's deletion budget is used up.
    DeletionsStopped,
    Forbidden,
    Invalid,
    NotFound,
    /// The write is beyond the plugin's grants.
    NotGranted,
    /// The object exists, and belongs to someone else.
    NotOwned,
    /// It is a write to an endpoint, in a run on files.
    NotSent,
    /// The object has the pause annotation.
    Paused,
    /// No answer came, so the write may have happened all the same.
    Unavailable,
    /// The kind is not served at this version.
    UnknownKind,
    /// An API server or a webhook may give any reason.
    Other(String),
}

impl RefusalReason {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Conflict => "Conflict",
            Self::DeletionsStopped => "DeletionsStopped",
            Self::Forbidden => "Forbidden",
            Self::Invalid => "Invalid",
            Self::NotFound => "NotFound",
            Self::NotGranted => "NotGranted",
            Self::NotOwned => "NotOwned",
            Self::NotSent => "NotSent",
            Self::Paused => "Paused",
            Self::Unavailable => "Unavailable",
            Self::UnknownKind => "UnknownKind",
            Self::Other(reason) => reason,
        }
    }
}

impl From<&str> for RefusalReason {
    fn from(reason: &str) -> Self {
        match reason {
            "Conflict" => Self::Conflict,
            "DeletionsStopped" => Self::DeletionsStopped,
            "Forbidden" => Self::Forbidden,
            "Invalid" => Self::Invalid,
            "NotFound" => Self::NotFound,
            "NotGranted" => Self::NotGranted,
            "NotOwned" => Self::NotOwned,
            "NotSent" => Self::NotSent,
            "Paused" => Self::Paused,
            "Unavailable" => Self::Unavailable,
            "UnknownKind" => Self::UnknownKind,
            other => Self::Other(other.to_owned()),
        }
    }
}

impl fmt::Display for RefusalReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
