//! Makes a spec of each built-in, each entry with a `source`, and each component in a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use trimtab_contract::did_you_mean;
use trimtab_contract::manifest::Manifest;
use trimtab_core::files::Input;
use trimtab_core::grants::Approval;
use trimtab_fetch::{AllowedSource, Endpoint, Reference};

use crate::config::{Config, PluginEntry};
use crate::input;
use crate::plugin_config::PluginConfig;
use crate::set::alternatives;
use crate::source::{BuiltIn, Source};
use crate::spec::{PluginId, PluginSpec, SpecProvider};

/// Where the plugins come from, as the command line says.
#[derive(Clone, Default)]
pub struct PluginSources {
    pub built_ins: &'static [BuiltIn],
    pub config_file: Option<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
    /// Components that are named one by one, and loaded as if from a plugin folder.
    pub plugin_files: Vec<PathBuf>,
    /// Plugins to load even if they are not enabled.
    pub also: Vec<String>,
    /// Documents for every plugin whose manifest has a `policiesKey`.
    pub policies: Vec<PathBuf>,
    /// More such documents, which are in no file.
    pub policy_objects: Vec<Input>,
    /// Keys to set in the configuration of those plugins.
    pub policy_settings: Map<String, Value>,
}

#[derive(Clone)]
pub struct FileProvider {
    pub(super) sources: PluginSources,
    /// The configuration, as the last listing read it.
    pub(super) config: Config,
    pub(super) ids: Vec<PluginId>,
    /// They are read once for each listing, since they may come from a pipe.
    policies: Arc<Mutex<Option<Arc<[Input]>>>>,
    /// The user has named one plugin, and so wants it even if it is not enabled.
    pub(super) ignores_enabled: bool,
}

impl PluginSources {
    /// A pipe is empty the second time, and that would read as the defaults.
    pub fn ensure_config_can_be_reread(&self) -> Result<()> {
        let is_stream = |file: &PathBuf| file == "-" || (file.exists() && !file.is_file());
        let fits = !self.config_file.as_ref().is_some_and(is_stream);
        ensure!(fits, "the configuration must be a regular file, since it is read again");
        Ok(())
    }

    pub(super) fn read_config(&self) -> Result<Config> {
        self.config_file.as_deref().map(Config::read).transpose().map(Option::unwrap_or_default)
    }

    /// Lists the built-ins, then the entries that have a `source`, then the other files.
    pub(super) fn ids(&self, config: &Config) -> Result<Vec<PluginId>> {
        let exact =
            |name: &str, source| PluginId { name: name.into(), source, is_name_guessed: false };
        let is_replaced = |name| config.plugins.get(name).is_some_and(|it| it.source.is_some());
        let built_ins = self.built_ins.iter().filter(|built_in| !is_replaced(built_in.name));
        let mut ids: Vec<_> = built_ins.map(|it| exact(it.name, Source::BuiltIn(it))).collect();
        for (name, entry) in &config.plugins {
            let Some(text) = &entry.source else { continue };
            let source = match Reference::is_meant_by(text) {
                true => text.parse().map(Source::Registry),
                false => Ok(Source::File(config.folder.join(text))),
            };
            let invalid = || format!("plugins.{name}.source is invalid");
            ids.push(exact(name, source.with_context(invalid)?));
        }

        let folders = config.plugin_dirs.iter().map(|folder| config.folder.join(folder));
        let mut files = self.plugin_files.clone();
        for folder in folders.chain(self.plugin_dirs.iter().cloned()) {
            let cannot = || format!("cannot read the plugin folder {}", folder.display());
            files.extend(components_in(&folder).with_context(cannot)?);
        }
        for file in files {
            if !ids.iter().any(|id| id.source.is_file(&file)) {
                let name = name_of_file(&file);
                let is_name_guessed = !config.plugins.contains_key(&name);
                ids.push(PluginId { name, source: Source::File(file), is_name_guessed });
            }
        }
        Ok(ids)
    }
}

impl FileProvider {
    /// Nothing is read until the first listing.
    pub fn new(sources: PluginSources) -> Self {
        Self {
            sources,
            config: Config::default(),
            ids: Vec::new(),
            policies: Arc::default(),
            ignores_enabled: false,
        }
    }

    fn read_plugin_config(&self, name: &str, entry: &PluginEntry) -> Result<PluginConfig> {
        let origin = entry.defined_in.clone().map(|file| (file, format!("plugins.{name}.config")));
        let mut config = PluginConfig::new(entry.config.clone(), origin);
        for (key, path) in &entry.config_files {
            config.append(key, input::read_documents(path)?)?;
        }
        Ok(config)
    }

    /// Returns a provider with this one's top-level settings, and only this entry.
    pub(crate) fn with_only(&self, name: &str, entry: PluginEntry) -> Self {
        let config = Config { plugins: [(name.to_owned(), entry)].into(), ..self.config.clone() };
        Self { config, ..Self::new(PluginSources::default()) }
    }

    fn policies(&self) -> Result<Arc<[Input]>> {
        let mut known = self.policies.lock();
        let read = || input::read_policies(&self.sources.policies).map(Arc::from);
        let policies = known.clone().map_or_else(read, Ok)?;
        Ok(known.insert(policies).clone())
    }
}

impl SpecProvider for FileProvider {
    fn list(&mut self) -> Result<Vec<PluginId>> {
        self.config = self.sources.read_config()?;
        self.ids = self.sources.ids(&self.config)?;
        self.policies = Arc::default();
        Ok(self.ids.clone())
    }

    fn spec(&self, name: &str, source: &Source) -> Result<PluginSpec> {
        let entry = self.config.plugins.get(name).cloned().unwrap_or_default();
        let built_in = if let Source::BuiltIn(built_in) = source { Some(built_in) } else { None };
        let enabled = entry.enabled.unwrap_or(built_in.is_none_or(|it| it.enabled_by_default))
            || self.ignores_enabled
            || self.sources.also.iter().any(|also| also == name);
        Ok(PluginSpec {
            name: name.to_owned(),
            source: source.clone(),
            enabled,
            // The files of a plugin that is turned off may well be gone.
            config: match enabled {
                true => self.read_plugin_config(name, &entry)?,
                false => PluginConfig::new(entry.config, None),
            },
            // Whoever runs the binary has chosen its built-ins, so their default is `requested`.
            grants: match entry.grants {
                Approval::Default if built_in.is_some() => Approval::Requested,
                grants => grants,
            },
            mode: entry.mode,
            failure_policy: entry.failure_policy,
            limits: entry.limits,
            writes_per_second: entry.writes_per_second,
            deletion_budget: (entry.deletion_budget)
                .or(built_in.map(|it| it.deletion_budget))
                .unwrap_or_default(),
            object: entry.object,
        })
    }

    fn allowed_sources(&self) -> &[AllowedSource] {
        &self.config.sources
    }

    fn endpoints(&self) -> &BTreeMap<String, Endpoint> {
        &self.config.endpoints
    }

    fn renamed(&self, guessed: &PluginSpec, name: &str) -> Result<PluginSpec> {
        // An entry with a source is about that component, unless the user has named this one.
        match self.config.plugins.get(name) {
            Some(entry) if entry.source.is_none() || self.ignores_enabled => {
                self.spec(name, &guessed.source)
            }
            _ => Ok(PluginSpec { name: name.to_owned(), ..guessed.clone() }),
        }
    }

    fn complete(&self, spec: &PluginSpec, manifest: &Manifest) -> Result<Option<PluginSpec>> {
        let PluginSources { policies, policy_objects, policy_settings, .. } = &self.sources;
        let has_any =
            !(policies.is_empty() && policy_objects.is_empty() && policy_settings.is_empty());
        let Some(key) = manifest.policies_key.as_ref().filter(|_| has_any) else { return Ok(None) };
        let policies = self.policies()?;
        let policies = policies.iter().chain(policy_objects);
        let documents = policies.map(|it| (it.origin.clone(), it.object().into()));
        let mut spec = spec.clone();
        spec.config.append(key, documents.collect())?;
        policy_settings.iter().for_each(|(key, value)| spec.config.value[key] = value.clone());
        Ok(Some(spec))
    }

    fn unmatched(
        &self,
        loaded: &[&Manifest],
        all_loaded: bool,
    ) -> Result<Vec<(String, anyhow::Error)>> {
        let names = self.ids.iter().map(|id| &id.name).chain(loaded.iter().map(|it| &it.name));
        let known: Vec<_> = names.map(String::as_str).collect();
        let mut unmatched = Vec::new();
        for (name, entry) in &self.config.plugins {
            // A disabled plugin's file may be gone, but a misspelt built-in would stay on.
            let is_misspelt = did_you_mean(name, self.sources.built_ins.iter().map(|it| it.name))
                .is_some_and(|near| near.len().abs_diff(name.len()) <= 1);
            if !known.contains(&name.as_str()) && (entry.enabled != Some(false) || is_misspelt) {
                let others = alternatives(name, known.clone());
                let error = anyhow!(
                    "the configuration's plugin `{name}` has no `source` and is in no plugin folder; {others}"
                );
                unmatched.push((name.clone(), error));
            }
        }
        // A plugin that failed may be the one that takes them, and its own error says more.
        let is_complete = all_loaded && unmatched.is_empty();
        let are_taken = loaded.iter().any(|manifest| manifest.policies_key.is_some());
        ensure!(
            self.sources.policies.is_empty() || are_taken || !is_complete,
            "--policies is given, but the plugin that takes them is not enabled"
        );
        Ok(unmatched)
    }
}

/// Returns the name that a file stands for. Cargo turns a package's hyphens into underscores.
pub(super) fn name_of_file(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace('_', "-")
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::DeletionBudget;

    const USUAL: BuiltIn = BuiltIn {
        name: "usual",
        wasm: b"",
        digest: "",
        enabled_by_default: true,
        deletion_budget: DeletionBudget { count: 7, ..DeletionBudget::DEFAULT },
    };
    static BUILT_INS: [BuiltIn; 2] =
        [USUAL, BuiltIn { name: "optional", enabled_by_default: false, ..USUAL }];

    /// Lists a folder that has this `trimtab.yaml` and these further files.
    fn listed(config: &str, files: &[(&str, &str)]) -> (FileProvider, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in [("trimtab.yaml", config)].iter().chain(files) {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let config_file = Some(folder.path().join("trimtab.yaml"));
        let sources = PluginSources { built_ins: &BUILT_INS, config_file, ..Default::default() };
        let mut provider = FileProvider::new(sources);
        provider.list().unwrap();
        (provider, folder)
    }

    fn spec(provider: &FileProvider, name: &str) -> PluginSpec {
        let id = provider.ids.iter().find(|id| id.name == name).unwrap();
        provider.spec(name, &id.source).unwrap()
    }

    #[test]
    fn each_component_is_listed_once_and_only_a_file_with_no_entry_has_a_guessed_name() {
        let config = "{pluginDirs: [.], plugins: {own: {source: a.wasm}, has-entry: {}}}";
        let files = ["a.wasm", "has_entry.wasm", "stray.wasm", ".hidden.wasm"].map(|it| (it, ""));
        let (provider, _folder) = listed(config, &files);
        let ids: Vec<_> = provider.ids.iter().map(|id| (&*id.name, id.is_name_guessed)).collect();
        let exact = ["usual", "optional", "own", "has-entry"].map(|name| (name, false));
        assert_eq!(ids, [&exact[..], &[("stray", true)]].concat());
    }

    #[test]
    fn a_replacement_has_none_of_a_built_ins_defaults() {
        let (built_in, _folder) = listed("{}", &[]);
        assert_eq!(spec(&built_in, "usual").grants, Approval::Requested);
        assert_eq!(spec(&built_in, "usual").deletion_budget.count, 7);
        assert!(!spec(&built_in, "optional").enabled);
        let config = "plugins: {usual: {source: a.wasm}, optional: {source: b.wasm}}";
        let (replaced, _folder) = listed(config, &[]);
        assert_eq!(spec(&replaced, "usual").grants, Approval::Default);
        assert_eq!(spec(&replaced, "usual").deletion_budget, DeletionBudget::DEFAULT);
        assert!(spec(&replaced, "optional").enabled);
    }

    #[test]
    fn files_follow_what_is_written_in_place_and_are_not_read_for_a_disabled_plugin() {
        let config = "plugins:
          usual: {config: {rules: [first]}, configFiles: {rules: rules.yaml}}
          optional: {configFiles: {rules: gone.yaml}}";
        let (provider, _folder) = listed(config, &[("rules.yaml", "second")]);
        assert_eq!(spec(&provider, "usual").config.value, json!({"rules": ["first", "second"]}));
        assert_eq!(spec(&provider, "optional").config.value, json!({}));
    }

    #[test]
    fn an_entry_that_no_plugin_has_is_an_error_unless_it_only_turns_one_off() {
        let config =
            "plugins: {gone: {enabled: false}, usuel: {enabled: false}, typo: {}, late: {}}";
        let (provider, _folder) = listed(config, &[]);
        let unmatched = provider.unmatched(&[&Manifest::new("late", "1")], true).unwrap();
        assert_eq!(Vec::from_iter(unmatched.iter().map(|(name, _)| name)), ["typo", "usuel"]);
    }
}
