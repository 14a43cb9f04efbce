//! Test cases for plugins: reading them, running them with and without faults, and recording them.

use anyhow::Result;
use trimtab_load::{LoadedPlugin, plugins_of};

use crate::problems::{self, Problem};

mod check;
mod cluster;
mod endpoints;
pub mod faults;
mod finding;
mod format;
mod grants;
mod matching;
mod recording;
mod run;
mod step_result;
mod update;

pub use finding::CaseFinding;
pub use format::{Case, find};
pub use grants::beyond_grants;
pub use recording::{CallFilter, Recorder};
pub use update::update;

/// Runs a case without faults, and returns why it failed and what a cluster would have against it.
/// An error is a mistake in the case, and not in a plugin.
pub fn run(case: &Case, loaded: &[LoadedPlugin]) -> Result<(Vec<CaseFinding>, Vec<Problem>)> {
    let plugins = plugins_of(loaded);
    let mut problems = problems::in_configuration(&plugins);
    let findings = match &case.call {
        Some(call) => call.check(case, &loaded[0].guest).into_iter().collect(),
        None => run::quietly(|| run::run(case, &plugins, &mut problems))?,
    };
    Ok((findings, problems::tidied(problems)))
}

/// Returns remarks on a recording, or `None` for any other case.
pub fn about_recording(case: &Case, plugins: &[LoadedPlugin]) -> Option<Vec<String>> {
    Some(case.call.as_ref()?.remarks(&plugins[0].guest))
}
