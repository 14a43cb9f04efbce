//! Test cases for plugins: reading them, running them with and without faults, and recording them.

use anyhow::Result;
use trimtab_core::secrets::Masked;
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

pub struct CaseRun {
    /// Why the case failed.
    pub findings: Vec<CaseFinding>,
    /// What a cluster would have against it.
    pub problems: Vec<Problem>,
    /// The warnings that plugins logged in a case that passed.
    pub logged: Vec<Masked<String>>,
}

/// Runs a case without faults. An error is a mistake in the case, and not in a plugin.
pub fn run(case: &Case, loaded: &[LoadedPlugin]) -> Result<CaseRun> {
    let (plugins, mut logged) = (plugins_of(loaded), Vec::new());
    let mut problems = problems::in_configuration(&plugins);
    let findings = match &case.call {
        Some(call) => call.check(case, &loaded[0].guest).into_iter().collect(),
        None => run::quietly(|| run::run(case, &plugins, &mut problems, &mut logged))?,
    };
    Ok(CaseRun { findings, problems: problems::tidied(problems), logged })
}

/// Returns remarks on a recording, or `None` for any other case.
pub fn about_recording(case: &Case, plugins: &[LoadedPlugin]) -> Option<Vec<String>> {
    Some(case.call.as_ref()?.remarks(&plugins[0].guest))
}
