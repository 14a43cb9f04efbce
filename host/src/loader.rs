//! From the built-ins, the configuration and plugin folders to loaded plugins.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use trimtab_contract::did_you_mean;

use crate::builtins::{BUILT_INS, BuiltIn};
use crate::config::{Config, PluginConfig};
use crate::engine::grants::Approval;
use crate::engine::{Plugin, log_lines, read_manifest};
use crate::input;
use crate::runtime::{Guest, Runtime};

/// What is at stake, which decides whether a plugin's grants need the operator's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stakes {
    /// Nothing is, so the manifest alone is the limit.
    Files,
    Cluster,
}

/// Where the plugins come from. Loading reads it all afresh.
#[derive(Clone, Debug)]
pub struct Setup {
    pub config_file: Option<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
    /// Components that are named one by one, and loaded as if from a plugin folder.
    pub plugin_files: Vec<PathBuf>,
    /// Plugins to load even if they are not enabled.
    pub also: Vec<String>,
    pub policies: Vec<PathBuf>,
    pub stakes: Stakes,
}

#[derive(Clone)]
pub enum Source {
    BuiltIn(&'static BuiltIn),
    /// Named by an entry's `source`.
    Configured(PathBuf),
    /// Found in a folder. Its file name finds its entry, but its manifest has the last word.
    DroppedIn(PathBuf),
}

/// A plugin, and how it came to be.
#[derive(Clone)]
pub struct Loaded {
    pub plugin: Arc<Plugin>,
    pub source: Source,
    pub settings: PluginConfig,
    /// As `configure` got it, with the files read in.
    pub config: Value,
}

pub fn plugins_of(loaded: &[Loaded]) -> Vec<Arc<Plugin>> {
    loaded.iter().map(|loaded| loaded.plugin.clone()).collect()
}

/// The loaded plugin of this name.
pub fn named<'a>(loaded: &'a [Loaded], name: &str) -> Result<&'a Loaded> {
    let names = || loaded.iter().map(|loaded| loaded.plugin.name());
    loaded.iter().find(|loaded| loaded.plugin.name() == name).with_context(|| {
        format!("there is no plugin `{name}`; {}", alternatives(name, names().collect()))
    })
}

impl Setup {
    /// Sorted by name. Any plugin that cannot be loaded is an error.
    pub fn load(&self, runtime: &Arc<Runtime>) -> Result<Vec<Loaded>> {
        let config = self.config_file.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let (mut loaded, mut known) = (BTreeMap::<String, Loaded>::new(), Vec::new());
        for (key, source) in self.sources(&config)? {
            let plugin = self.load_one(runtime, &config, &key, &source);
            let plugin = plugin.with_context(|| format!("cannot load plugin {key} ({source})"))?;
            known.push(key);
            let Some(plugin) = plugin else { continue };
            let name = plugin.plugin.name().to_owned();
            if let Some(other) = loaded.insert(name.clone(), plugin) {
                bail!("two plugins are named {name}: {} and {source}", other.source);
            }
            known.push(name);
        }
        let is_unknown = |(name, entry): &(&String, &PluginConfig)| {
            !known.contains(name) && entry.enabled != Some(false)
        };
        if let Some((name, _)) = config.plugins.iter().find(is_unknown) {
            let known = alternatives(name, known.iter().map(String::as_str).collect());
            bail!(
                "the configuration's plugin `{name}` has no `source` and is in no plugin folder; {known}"
            );
        }
        Ok(loaded.into_values().collect())
    }

    /// Each component, with the key of its entry in the configuration.
    fn sources(&self, config: &Config) -> Result<Vec<(String, Source)>> {
        let configured = config.plugins.iter().filter_map(|(name, entry)| {
            Some((name.clone(), Source::Configured(config.folder.join(entry.source.as_ref()?))))
        });
        let replaced = |name| config.plugins.get(name).is_some_and(|entry| entry.source.is_some());
        let built_in = BUILT_INS.iter().filter(|built_in| !replaced(built_in.name));
        let mut sources: Vec<_> =
            built_in.map(|b| (b.name.to_owned(), Source::BuiltIn(b))).chain(configured).collect();

        let folders = config.plugin_dirs.iter().map(|folder| config.folder.join(folder));
        let mut files = self.plugin_files.clone();
        for folder in folders.chain(self.plugin_dirs.iter().cloned()) {
            let cannot = || format!("cannot read the plugin folder {}", folder.display());
            files.extend(components_in(&folder).with_context(cannot)?);
        }
        for file in files {
            if !sources.iter().any(|(_, source)| source.is_file(&file)) {
                // Cargo turns the hyphens of a package's name into underscores.
                let stem = file.file_stem().unwrap_or_default().to_string_lossy().replace('_', "-");
                sources.push((stem, Source::DroppedIn(file)));
            }
        }
        Ok(sources)
    }

    /// `None` if it is not enabled.
    fn load_one(
        &self,
        runtime: &Arc<Runtime>,
        all: &Config,
        key: &str,
        source: &Source,
    ) -> Result<Option<Loaded>> {
        let settings = all.plugins.get(key).cloned().unwrap_or_default();
        let by_default =
            !matches!(source, Source::BuiltIn(built_in) if !built_in.enabled_by_default);
        if !settings.enabled.unwrap_or(by_default) && !self.also.iter().any(|name| name == key) {
            return Ok(None);
        }
        let config = self.config_for(key, &settings, &all.folder)?;
        let guest = Guest::load(runtime, key, source.read()?, &config, settings.limits)?;
        let manifest = read_manifest(&guest)?;
        if manifest.name != key {
            let name = &manifest.name;
            ensure!(
                matches!(source, Source::DroppedIn(_)) && !all.plugins.contains_key(key),
                "its manifest names it `{name}`, so its entry in the configuration must too"
            );
            if all.plugins.get(name).is_some_and(|entry| entry.source.is_none()) {
                return self.load_one(runtime, all, name, source);
            }
        }
        let approval = match (self.stakes, source, &settings.grants) {
            (Stakes::Files, ..) | (_, Source::BuiltIn(_), Approval::Default) => {
                &Approval::Requested
            }
            (.., approval) => approval,
        };
        log_lines(&manifest.name, None, guest.logs());
        let plugin = Arc::new(Plugin::new(guest, manifest, approval, settings.mode)?);
        Ok(Some(Loaded { plugin, source: source.clone(), settings, config }))
    }

    fn config_for(&self, name: &str, settings: &PluginConfig, folder: &Path) -> Result<Value> {
        let mut config =
            if settings.config.is_null() { json!({}) } else { settings.config.clone() };
        for (key, path) in &settings.config_files {
            append(&mut config, key, input::read_documents(&folder.join(path))?)?;
        }
        let policies_key = BUILT_INS.iter().find(|b| b.name == name).and_then(|b| b.policies_key);
        if let Some(key) = policies_key.filter(|_| !self.policies.is_empty()) {
            let policies = input::read_objects(&self.policies)?;
            append(&mut config, key, policies.iter().map(|input| input.object().into()).collect())?;
        }
        Ok(config)
    }
}

fn append(config: &mut Value, key: &str, documents: Vec<Value>) -> Result<()> {
    let entries = config.as_object_mut().context("its `config` must be a mapping to take files")?;
    let list = entries.entry(key).or_insert_with(|| json!([])).as_array_mut();
    list.with_context(|| format!("its config.{key} must be a list to take files"))?
        .extend(documents);
    Ok(())
}

/// Hidden files are left out: they are half-written, or a volume's second copy.
fn components_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !hidden && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("wasm")) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn alternatives(name: &str, mut known: Vec<&str>) -> String {
    known.sort_unstable();
    known.dedup();
    match did_you_mean(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the plugins are {}", known.join(", ")),
    }
}

impl Source {
    fn read(&self) -> Result<Cow<'static, [u8]>> {
        Ok(match self {
            Self::BuiltIn(built_in) => built_in.wasm.into(),
            Self::Configured(path) | Self::DroppedIn(path) => input::read_file(path)?.into(),
        })
    }

    pub fn is_file(&self, other: &Path) -> bool {
        let (Self::Configured(path) | Self::DroppedIn(path)) = self else { return false };
        matches!((fs::canonicalize(path), fs::canonicalize(other)), (Ok(a), Ok(b)) if a == b)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(_) => f.write_str("built in"),
            Self::Configured(path) | Self::DroppedIn(path) => path.display().fmt(f),
        }
    }
}
