//! The result type of a plugin's methods.

use crate::Failure;

/// The result of a plugin's methods. Read and parse errors convert to a [`Failure`] with `?`.
pub type Result<T, E = Failure> = std::result::Result<T, E>;
