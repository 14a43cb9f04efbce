//! The engine over objects that were handed in, with no cluster.

mod call;
mod check;
mod run;
mod seed;

pub use call::{call, call_json, outcome_json};
pub use check::{Checked, check};
pub use run::{Changed, Noted, Run, SubjectResult, run};
pub use seed::{prepare, seed};
