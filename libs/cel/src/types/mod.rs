//! The types that a value can hold beyond those of JSON. `library` has their functions.

pub mod network;
pub mod time;
pub mod url;
pub mod version;
