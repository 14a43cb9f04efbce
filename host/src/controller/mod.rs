//! Runs the engine against a cluster.

mod rights;

pub use rights::{Right, own_rights};
