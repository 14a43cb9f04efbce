//! The status subresource divides an object into two parts that are written apart.

use trimtab_contract::Object;

/// What a request can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenPart {
    /// Everything, since the kind has no status subresource.
    Whole,
    AllButStatus,
    /// The request goes to the status subresource.
    Status,
}

impl WrittenPart {
    /// Returns the part that a request to the object itself can change.
    pub fn main(has_status_subresource: bool) -> Self {
        if has_status_subresource { Self::AllButStatus } else { Self::Whole }
    }

    /// Returns `live` with this part replaced by that of `sent`.
    pub fn replaced(self, live: &Object, sent: Object) -> Object {
        let (mut object, status) = match self {
            Self::Whole => return sent,
            Self::AllButStatus => (sent, live.get("status").cloned()),
            Self::Status => (live.clone(), sent.get("status").cloned()),
        };
        match status {
            Some(status) => object.set("/status", status),
            None => _ = object.remove("/status"),
        }
        object
    }

    pub(super) fn subresource(self) -> &'static str {
        if self == Self::Status { "status" } else { "" }
    }

    /// Returns whether a top-level field is in this part.
    pub(super) fn covers(self, field: &str) -> bool {
        self == Self::Whole || (self == Self::Status) == (field == "status")
    }
}
