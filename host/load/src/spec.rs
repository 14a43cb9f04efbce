//! What is wanted of a plugin, and who says so.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use trimtab_contract::manifest::Manifest;
use trimtab_core::grants::Approval;
use trimtab_core::plugin::{FailurePolicy, Mode};
use trimtab_fetch::{AllowedSource, Endpoint};
use trimtab_wasm::Limits;

use crate::config::{DeletionBudget, WriteRate};
use crate::objects::ObjectOrigin;
use crate::plugin_config::PluginConfig;
use crate::source::Source;

/// What a plugin is known by from one load to the next, before anything of it has been read.
#[derive(Clone, PartialEq)]
pub struct PluginId {
    pub name: String,
    pub source: Source,
    /// The name was taken from a file or a repository, and the manifest may give another.
    pub is_name_guessed: bool,
}

impl fmt::Display for PluginId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.source)
    }
}

/// All that is needed to load one plugin. A plugin is loaded again only if this or its bytes change.
#[derive(Clone, PartialEq)]
pub struct PluginSpec {
    /// The manifest must give this name.
    pub name: String,
    pub source: Source,
    pub enabled: bool,
    pub config: PluginConfig,
    pub grants: Approval,
    pub mode: Mode,
    pub failure_policy: FailurePolicy,
    pub limits: Limits,
    pub writes_per_second: WriteRate,
    pub deletion_budget: DeletionBudget,
    /// The Plugin object that it comes from, if it comes from one.
    pub object: Option<ObjectOrigin>,
}

/// Says which plugins are wanted.
pub trait SpecProvider: Send + Sync {
    /// Reads its input afresh. An error means that none of it can be used.
    fn list(&mut self) -> Result<Vec<PluginId>>;

    /// Returns the spec of one plugin, as of the last listing.
    fn spec(&self, name: &str, source: &Source) -> Result<PluginSpec>;

    /// Returns all that plugins may have fetched, as of the last listing.
    fn allowed_sources(&self) -> &[AllowedSource];

    /// Returns the outside services that plugins may be granted, as of the last listing.
    fn endpoints(&self) -> &BTreeMap<String, Endpoint>;

    /// Returns the spec of a plugin whose name was guessed, now that its manifest gives another.
    fn renamed(&self, guessed: &PluginSpec, name: &str) -> Result<PluginSpec>;

    /// Returns the spec with what only the manifest could ask for, or `None` if there is nothing.
    fn complete(&self, spec: &PluginSpec, manifest: &Manifest) -> Result<Option<PluginSpec>>;

    /// Returns each name that its input has and that no plugin turned out to have, with the error.
    /// `all_loaded` is false if some plugin failed. An error means that nothing may be used.
    fn unmatched(
        &self,
        loaded: &[&Manifest],
        all_loaded: bool,
    ) -> Result<Vec<(String, anyhow::Error)>>;
}
