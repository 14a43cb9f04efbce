//! The result type of a plugin's methods.

use crate::Failure;

pub type Result<T, E = Failure> = std::result::Result<T, E>;
