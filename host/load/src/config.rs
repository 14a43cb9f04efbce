//! The format of `trimtab.yaml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use trimtab_contract::manifest::is_plugin_name;
use trimtab_core::grants::Approval;
use trimtab_core::plugin::{FailurePolicy, Mode};
use trimtab_fetch::{AllowedSource, Endpoint};
use trimtab_wasm::{Limits, read_duration, write_duration};

use crate::input;
use crate::objects::ObjectOrigin;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// Folders in which every `*.wasm` is loaded.
    #[serde(deserialize_with = "null_as_default")]
    pub plugin_dirs: Vec<PathBuf>,
    #[serde(deserialize_with = "entries_with_null_as_default")]
    pub plugins: BTreeMap<String, PluginEntry>,
    /// All that plugins may have fetched.
    #[serde(deserialize_with = "null_as_default")]
    pub sources: Vec<AllowedSource>,
    /// The outside services that plugins may be granted, by name.
    #[serde(deserialize_with = "null_as_default")]
    pub endpoints: BTreeMap<String, Endpoint>,
    /// The folder that `pluginDirs` and each `source` are relative to.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// One entry under `plugins`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PluginEntry {
    pub enabled: Option<bool>,
    /// A component's path or `oci://` reference. With a built-in's name, it takes that one's place.
    pub source: Option<String>,
    pub config: Value,
    /// The documents at each path become the list under that key of `config`.
    #[serde(deserialize_with = "null_as_default")]
    pub config_files: BTreeMap<String, PathBuf>,
    pub grants: Approval,
    pub mode: Mode,
    pub failure_policy: FailurePolicy,
    #[serde(deserialize_with = "null_as_default")]
    pub limits: Limits,
    pub writes_per_second: WriteRate,
    pub deletion_budget: Option<DeletionBudget>,
    /// The file in which an error's line can be looked up. A pipe cannot be read again for that.
    #[serde(skip)]
    pub defined_in: Option<PathBuf>,
    #[serde(skip)]
    pub object: Option<ObjectOrigin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteRate(pub NonZeroU32);

impl Default for WriteRate {
    fn default() -> Self {
        Self(const { NonZeroU32::new(2000).unwrap() })
    }
}

/// The controller stops a plugin's deletions when they go beyond `count` within `per`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with `count` and `per`")]
pub struct DeletionBudget {
    pub count: u32,
    #[serde(serialize_with = "write_duration", deserialize_with = "read_duration")]
    pub per: Duration,
}

impl DeletionBudget {
    pub const DEFAULT: Self = Self { count: 200, per: Duration::from_secs(600) };
}

impl Default for DeletionBudget {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl PluginEntry {
    /// The error starts with the path of the key at fault.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            self.deletion_budget.is_none_or(|budget| !budget.per.is_zero()),
            "deletionBudget.per: it must be longer than 0s"
        );
        Ok(())
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let mut config: Self = input::read_settings(path)?;
        config.folder = path.parent().map(Path::to_owned).unwrap_or_default();
        for (index, source) in config.sources.iter_mut().enumerate() {
            source.resolve_files(&config.folder);
            let checked = source.check().and_then(|()| source.read_keys());
            checked.with_context(|| format!("{}: sources[{index}]", path.display()))?;
        }
        for (name, endpoint) in &mut config.endpoints {
            let place = format!("{}: endpoints.{name}", path.display());
            ensure!(
                is_plugin_name(name),
                "{place}: a name is lower-case letters, digits and hyphens"
            );
            endpoint.resolve_files(&config.folder);
            endpoint.check().context(place)?;
        }
        for (name, entry) in &mut config.plugins {
            entry.defined_in = path.is_file().then(|| path.to_owned());
            entry.config_files.values_mut().for_each(|file| *file = config.folder.join(&file));
            entry.check().map_err(|why| anyhow!("{}: plugins.{name}.{why}", path.display()))?;
            ensure!(
                is_plugin_name(name),
                "{}: plugins.{name}: a name is lower-case letters, digits and hyphens",
                path.display()
            );
        }
        Ok(config)
    }
}

/// YAML makes a key null once everything under it is commented out.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn entries_with_null_as_default<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, PluginEntry>, D::Error> {
    let entries: BTreeMap<_, Option<_>> = null_as_default(deserializer)?;
    Ok(entries.into_iter().map(|(name, entry)| (name, entry.unwrap_or_default())).collect())
}
