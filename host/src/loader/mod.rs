//! From the built-ins, the configuration and plugin folders to loaded plugins.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use trimtab_contract::did_you_mean;

use self::source::{components_in, key_of};
use crate::builtins::{BUILT_INS, BuiltIn, ensure_not_reserved};
use crate::config::{Config, PluginConfig};
use crate::engine::grants::Approval;
use crate::engine::{Plugin, log_lines, read_manifest};
use crate::runtime::Runtime;
use crate::secrets::Secrets;

mod examine;
mod files;
mod live;
mod plugin_config;
mod single;
mod source;

pub use examine::Examined;
pub use live::LivePlugins;
pub use source::Source;

/// What is at stake, which decides whether a plugin's grants need the operator's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stakes {
    /// Nothing is, so the manifest alone is the limit.
    Files,
    /// Only what a plugin with `admits` answers can reach a cluster.
    Admission,
    Cluster,
}

impl Stakes {
    pub fn approval<'a>(self, source: &Source, settings: &'a PluginConfig) -> &'a Approval {
        match (self, source, &settings.grants) {
            (Self::Files, ..) | (_, Source::BuiltIn(_), Approval::Default) => &Approval::Requested,
            (.., approval) => approval,
        }
    }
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
    /// Is told of the calls of every plugin.
    pub witness: Option<Arc<dyn crate::engine::Witness>>,
}

/// A plugin, and how it came to be.
#[derive(Clone)]
pub struct Loaded {
    pub plugin: Arc<Plugin>,
    pub source: Source,
    pub settings: PluginConfig,
    /// As `configure` got it, with the files read in.
    pub config: Value,
    /// Its key and its source, by which it is known from one load to the next.
    origin: String,
}

struct Attempt {
    loaded: Vec<Loaded>,
    /// With the key of the plugin's entry.
    failures: Vec<(String, anyhow::Error)>,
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
    /// The built-ins as they come.
    pub fn new(stakes: Stakes) -> Self {
        let (config_file, plugin_dirs, plugin_files, also, policies) = Default::default();
        Self { config_file, plugin_dirs, plugin_files, also, policies, stakes, witness: None }
    }

    /// Sorted by name. Any plugin that cannot be loaded is an error.
    pub fn load(&self, runtime: &Arc<Runtime>) -> Result<Vec<Loaded>> {
        let Attempt { loaded, failures } = self.attempt(runtime, &[], &|_| Ok(()))?;
        failures.into_iter().next().map_or(Ok(loaded), |(_, error)| Err(error))
    }

    /// Loads what differs from `running`. A plugin that fails to load, or that `accept` refuses,
    /// stays as it was.
    fn attempt(
        &self,
        runtime: &Arc<Runtime>,
        running: &[Loaded],
        accept: &dyn Fn(&Loaded) -> Result<()>,
    ) -> Result<Attempt> {
        let config = self.read_config()?;
        let mut sources = self.sources(&config)?;
        // Of two that claim one name, the one that is running keeps it.
        let origin = |key: &str, source: &Source| format!("{key} ({source})");
        let was = |origin: &str| running.iter().find(|loaded| loaded.origin == origin);
        sources.sort_by_key(|(key, source)| was(&origin(key, source)).is_none());

        let (mut loaded, mut failures) = (BTreeMap::<String, Loaded>::new(), Vec::new());
        for (key, source) in &sources {
            let loading = Loading {
                setup: self,
                runtime,
                config: &config,
                running,
                source,
                origin: origin(key, source),
            };
            let is_new =
                |new: &&Loaded| !running.iter().any(|old| Arc::ptr_eq(&old.plugin, &new.plugin));
            let attempt = loading.load(key).and_then(|new| {
                if let Some(other) = new.as_ref().and_then(|new| loaded.get(new.plugin.name())) {
                    bail!("its name is taken by {}", other.origin);
                }
                new.iter().filter(is_new).try_for_each(accept)?;
                Ok(new)
            });
            let plugin = attempt.unwrap_or_else(|error| {
                failures.push((
                    key.clone(),
                    error.context(format!("cannot load plugin {}", loading.origin)),
                ));
                was(&loading.origin)
                    .or_else(|| running.iter().find(|old| old.plugin.name() == key))
                    .cloned()
            });
            if let Some(plugin) = plugin {
                loaded.entry(plugin.plugin.name().to_owned()).or_insert(plugin);
            }
        }

        let known: Vec<_> =
            sources.iter().map(|(key, _)| key).chain(loaded.keys()).map(String::as_str).collect();
        for (name, entry) in &config.plugins {
            // A disabled plugin's file may be gone, but a misspelt built-in would stay on.
            let is_misspelt = did_you_mean(name, BUILT_INS.iter().map(|it| it.name))
                .is_some_and(|near| near.len().abs_diff(name.len()) <= 1);
            if !known.contains(&name.as_str()) && (entry.enabled != Some(false) || is_misspelt) {
                let others = alternatives(name, known.clone());
                let error = anyhow!(
                    "the configuration's plugin `{name}` has no `source` and is in no plugin folder; {others}"
                );
                failures.push((name.clone(), error));
            }
        }
        let takes_policies =
            |of: &BuiltIn| of.policies_key.is_some() && loaded.contains_key(of.name);
        ensure!(
            self.policies.is_empty()
                || !failures.is_empty()
                || BUILT_INS.iter().any(takes_policies),
            "--policies is given, but the plugin that takes them is not enabled"
        );
        Ok(Attempt { loaded: loaded.into_values().collect(), failures })
    }

    pub fn read_config(&self) -> Result<Config> {
        self.config_file.as_deref().map(Config::read).transpose().map(Option::unwrap_or_default)
    }

    /// Each component, with the key of its entry in the configuration.
    fn sources(&self, config: &Config) -> Result<Vec<(String, Source)>> {
        let configured = config.plugins.iter().filter_map(|(name, entry)| {
            let source = Source::configured(entry.source.as_ref()?, &config.folder);
            let source = source.with_context(|| format!("plugins.{name}.source is invalid"));
            Some(source.map(|source| (name.clone(), source)))
        });
        let configured = configured.collect::<Result<Vec<_>>>()?;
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
                sources.push((key_of(&file), Source::DroppedIn(file)));
            }
        }
        Ok(sources)
    }
}

/// One component on its way to being a plugin.
struct Loading<'a> {
    setup: &'a Setup,
    runtime: &'a Arc<Runtime>,
    config: &'a Config,
    running: &'a [Loaded],
    source: &'a Source,
    origin: String,
}

impl Loading<'_> {
    /// Loads it with the entry under `key`. `None` if that is not enabled.
    fn load(&self, key: &str) -> Result<Option<Loaded>> {
        let Self { setup, config: all, source, .. } = self;
        let settings = all.plugins.get(key).cloned().unwrap_or_default();
        let by_default =
            !matches!(source, Source::BuiltIn(built_in) if !built_in.enabled_by_default);
        if !settings.enabled.unwrap_or(by_default) && !setup.also.iter().any(|name| name == key) {
            return Ok(None);
        }
        let config = setup.config_for(key, &settings, &all.folder)?;
        let guest = config.load(self.runtime, key, self.component()?, settings.limits)?;
        let config = config.value;
        let manifest = read_manifest(&guest)?;
        if !matches!(source, Source::BuiltIn(_)) {
            ensure_not_reserved(&manifest.name)?;
        }
        if manifest.name != key {
            let name = &manifest.name;
            ensure!(
                matches!(source, Source::DroppedIn(_)) && !all.plugins.contains_key(key),
                "its manifest names it `{name}`, so its entry in the configuration must too"
            );
            if all.plugins.get(name).is_some_and(|entry| entry.source.is_none()) {
                return self.load(name);
            }
        }
        let is_the_same = |old: &&Loaded| {
            (&old.origin, old.plugin.guest.digest(), &old.config, &old.settings)
                == (&self.origin, guest.digest(), &config, &settings)
        };
        if let Some(unchanged) = self.running.iter().find(is_the_same) {
            return Ok(Some(unchanged.clone()));
        }
        let stakes = match setup.stakes {
            Stakes::Admission if manifest.admits.is_empty() => Stakes::Files,
            stakes => stakes,
        };
        let approval = stakes.approval(source, &settings);
        let (mut secrets, mut logs) = (Secrets::default(), guest.logs().to_vec());
        secrets.learn_json(guest.config());
        logs.iter_mut().for_each(|line| secrets.mask(&mut line.message));
        log_lines(&manifest.name, None, &logs);
        let mut plugin = Plugin::new(guest, manifest, approval, settings.mode)?;
        plugin.failure_policy = settings.failure_policy;
        plugin.witness.clone_from(&setup.witness);
        let plugin = Arc::new(plugin);
        let (source, origin) = (Source::clone(source), self.origin.clone());
        Ok(Some(Loaded { plugin, source, settings, config, origin }))
    }

    /// A registry is asked only when the reference changes, so a reload never follows a moved tag.
    fn component(&self) -> Result<Cow<'static, [u8]>> {
        match (self.source, self.running.iter().find(|old| old.origin == self.origin)) {
            (Source::Registry(_), Some(old)) => Ok(old.plugin.guest.wasm().to_vec().into()),
            (source, _) => source.read(),
        }
    }
}

fn alternatives(name: &str, mut known: Vec<&str>) -> String {
    known.sort_unstable();
    known.dedup();
    match did_you_mean(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the plugins are {}", known.join(", ")),
    }
}
