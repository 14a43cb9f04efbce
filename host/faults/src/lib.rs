//! Layers between the engine and the memory store that fail as a cluster does.
//!
//! They decide nothing. A test tells the [`LaggingReader`] which changes arrive, and its
//! [`FaultPlan`] tells the [`FaultyWriter`] which writes fail.

mod reader;
mod writer;

pub use reader::LaggingReader;
pub use writer::{Attempt, FaultPlan, FaultyWriter, WriteFault};
