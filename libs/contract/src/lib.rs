//! What the host and its plugins agree on, as plain data with no I/O.
//!
//! [`cluster`], [`outcome`] and [`admission`] mirror the interfaces in `wit/plugin.wit`, whose
//! comments are the reference.

pub mod admission;
pub mod cluster;
pub mod kinds;
pub mod manifest;
pub mod outcome;
pub mod patch;

mod decode;
mod object;
mod part;
mod selector;
mod spelling;
mod time;

pub use decode::{DecodeError, decode, did_you_mean};
pub use object::{GroupKind, Object, ObjectKey, ObjectRef, is_path_segment, split_api_version};
pub use part::Part;
pub use selector::{Operator, Requirement, Selector, SelectorError};
pub use spelling::check_spelling;
pub use time::{Time, TimeError, format_duration, parse_duration};
