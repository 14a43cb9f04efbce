//! What the tests share.

pub mod cluster;
pub mod guests;
pub mod project;
