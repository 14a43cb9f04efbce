//! Test cases for plugins: reading them, running them with and without faults, and recording them.

use anyhow::Result;
use trimtab_load::{LoadedPlugin, plugins_of};

mod check;
mod cluster;
pub mod faults;
mod finding;
mod format;
mod matching;
mod recording;
mod run;
mod step_result;
mod update;

pub use finding::CaseFinding;
pub use format::{Case, find};
pub use recording::{CallFilter, Recorder};
pub use update::update;

/// Runs a case without faults. An error is a mistake in the case, and not in a plugin.
pub fn run(case: &Case, plugins: &[LoadedPlugin]) -> Result<Vec<CaseFinding>> {
    match &case.call {
        Some(call) => Ok(call.check(case, &plugins[0].guest).into_iter().collect()),
        None => run::quietly(|| run::run(case, &plugins_of(plugins))),
    }
}

/// Returns remarks on a recording, or `None` for any other case.
pub fn about_recording(case: &Case, plugins: &[LoadedPlugin]) -> Option<Vec<String>> {
    Some(case.call.as_ref()?.remarks(&plugins[0].guest))
}
