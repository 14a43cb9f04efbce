//! Test cases for plugins: reading them, running them with and without faults, and recording them.

use anyhow::Result;
use trimtab_core::secrets::Masked;
use trimtab_load::{LoadedPlugin, plugins_of};

mod check;
pub mod faults;
mod format;
mod matching;
mod recording;
mod run;
mod update;
mod world;

pub use format::{Case, find};
pub use recording::{Choice, Recorder};
pub use update::update;

/// One way in which a case failed. Secret values are masked in all of it.
#[derive(Debug, Default)]
pub struct Finding {
    /// The part of the case that it is about, such as `steps[0].expect.objects[1]`.
    pub at: String,
    pub message: String,
    /// What was expected and what was found, as YAML.
    pub diff: Option<[Masked<String>; 2]>,
    pub notes: Vec<String>,
    /// The value that would pass in place of the one at `at`.
    mend: Option<serde_json::Value>,
}

impl Finding {
    fn new(at: impl Into<String>, message: impl ToString) -> Self {
        Self { at: at.into(), message: message.to_string(), ..Self::default() }
    }
}

/// Runs a case without faults. An error is a mistake in the case, and not in a plugin.
pub fn run(case: &Case, plugins: &[LoadedPlugin]) -> Result<Vec<Finding>> {
    match &case.call {
        Some(call) => Ok(call.check(case, &plugins[0].guest).into_iter().collect()),
        None => quietly(|| run::run(case, &plugins_of(plugins))),
    }
}

/// What to know about a recording. `None` for any other case.
pub fn about_recording(case: &Case, plugins: &[LoadedPlugin]) -> Option<Vec<String>> {
    Some(case.call.as_ref()?.remarks(&plugins[0].guest))
}

/// What plugins log is shown with a failure, and is noise otherwise.
fn quietly<T>(work: impl FnOnce() -> T) -> T {
    tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), work)
}
