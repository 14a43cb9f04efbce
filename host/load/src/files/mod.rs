//! Specs from the built-ins, `trimtab.yaml` and plugin folders.

mod find;
mod follow;
mod provider;

pub use follow::FollowedFiles;
pub(crate) use follow::Freshness;
pub use provider::{FileProvider, PluginSources};
