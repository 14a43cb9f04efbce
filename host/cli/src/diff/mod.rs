//! What plugins would write in their next pass over every subject. Nothing is sent.

mod asks;
mod candidate;
mod plan;
mod planner;
mod report;

pub use candidate::Candidate;
pub use planner::Planner;
pub use report::{DiffSummary, write_comparison, write_plans};
