//! An error that knows where in the plugin it arose.

use std::any::Any;
use std::panic::Location;

use crate::{Failure, FetchError, ReadError};

/// The result of a controller's function. `?` works on any standard error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a function gave up. Nothing is written, and the Event has the message, then the file and line.
///
/// A read that is unavailable is tried again with back-off. Any other error stands until the
/// subject, or something that was read, changes.
#[derive(Debug)]
pub struct Error(pub(super) Failure);

impl Error {
    /// Creates an error that waits for a change.
    #[track_caller]
    pub fn invalid(message: impl std::fmt::Display) -> Self {
        Self(Failure::Invalid(located(message)))
    }

    /// Creates an error that is tried again with back-off.
    #[track_caller]
    pub fn transient(message: impl std::fmt::Display) -> Self {
        Self(Failure::Transient(located(message)))
    }
}

#[track_caller]
fn located(message: impl std::fmt::Display) -> String {
    let place = Location::caller();
    format!("{message} (at {}:{})", place.file(), place.line())
}

impl<E: std::error::Error + 'static> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let any: &dyn Any = &error;
        let may_pass = matches!(any.downcast_ref(), Some(ReadError::Unavailable(_)))
            || matches!(any.downcast_ref(), Some(Failure::Transient(_)))
            || matches!(any.downcast_ref(), Some(FetchError::Unavailable | FetchError::Failed(_)));
        if may_pass { Self::transient(error) } else { Self::invalid(error) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.0
    }
}
