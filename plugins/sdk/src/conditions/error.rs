//! The error for conditions that a dialect does not allow.

use std::fmt;

use crate::{Failure, did_you_mean};

/// An error for a list, type, status or time that the dialect does not allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConditionError(pub(super) String);

impl fmt::Display for ConditionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConditionError {}

impl From<ConditionError> for Failure {
    fn from(error: ConditionError) -> Self {
        Self::invalid(error)
    }
}

/// Returns the position of `name` in `known`, or an error that suggests a known name.
pub(super) fn number_of(what: &str, name: &str, known: &[&str]) -> Result<usize, ConditionError> {
    known.iter().position(|candidate| *candidate == name).ok_or_else(|| {
        ConditionError(match did_you_mean(name, known.iter().copied()) {
            Some(near) => format!("unknown {what} `{name}`; did you mean `{near}`?"),
            None => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
        })
    })
}
