//! Admission on objects that were handed in (`files`) or that a cluster holds (`cluster`).

mod cluster;
mod fields;
mod files;
mod owners;
mod results;
mod tally;
mod verdicts;

pub use cluster::{Audit, own_policies};
pub use files::Check;
pub use results::{Change, CheckResults, CheckedObject, Reported};
pub use tally::{ExceptionUse, PolicyName};
