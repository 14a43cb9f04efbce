//! A plugin's configuration, put together from its entry and its files.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Setup;
use crate::builtins;
use crate::config::PluginConfig;
use crate::input::{self, Origin};
use crate::runtime::{Guest, Limits, RefusedConfiguration, Runtime};

/// It remembers where each part was read, since a plugin sees one value and no files.
pub(super) struct Assembled {
    pub value: Value,
    /// How a refusal of a document may start, and where that document is.
    places: Vec<(String, Origin)>,
    /// The configuration file, and the path in it to the entry's own `config`.
    entry: Option<(PathBuf, String)>,
}

impl Setup {
    pub(super) fn config_for(
        &self,
        name: &str,
        settings: &PluginConfig,
        folder: &Path,
    ) -> Result<Assembled> {
        let value = if settings.config.is_null() { json!({}) } else { settings.config.clone() };
        let entry =
            self.config_file.clone().filter(|file| file.is_file() && !settings.config.is_null());
        let entry = entry.map(|file| (file, format!("plugins.{name}.config")));
        let mut config = Assembled { value, places: Vec::new(), entry };
        for (key, path) in &settings.config_files {
            config.append(key, input::read_documents(&folder.join(path))?)?;
        }
        let policies_key = builtins::policies_key(name);
        if let Some(key) = policies_key.filter(|_| !self.policies.is_empty()) {
            let policies = input::read_objects(&self.policies)?;
            config.append(
                key,
                policies.iter().map(|it| (it.origin.clone(), it.object().into())).collect(),
            )?;
        }
        Ok(config)
    }
}

impl Assembled {
    /// A refusal that starts with a path, or with ``Kind `name` ``, gets its file and line.
    pub fn load(
        &self,
        runtime: &Arc<Runtime>,
        label: &str,
        wasm: Cow<'static, [u8]>,
        limits: Limits,
    ) -> Result<Guest> {
        Guest::load(runtime, label, wasm, &self.value, limits).map_err(|error| {
            match error.downcast_ref().and_then(|RefusedConfiguration(why)| self.place_of(why)) {
                Some(place) => error.context(place),
                None => error,
            }
        })
    }

    fn place_of(&self, why: &str) -> Option<Origin> {
        let document = self.places.iter().find(|(start, _)| why.starts_with(start));
        document.map(|(_, origin)| origin.clone()).or_else(|| {
            let ((file, entry), path) = (self.entry.as_ref()?, why.split([':', ' ']).next()?);
            let line =
                trimtab_yaml::line_of(&input::read_file(file).ok()?, &format!("{entry}.{path}"))?;
            Some(Origin { file: input::name_of(file), line })
        })
    }

    fn append(&mut self, key: &str, documents: Vec<(Origin, Value)>) -> Result<()> {
        let entries =
            self.value.as_object_mut().context("its `config` must be a mapping to take files")?;
        let list = entries.entry(key).or_insert_with(|| json!([])).as_array_mut();
        let list =
            list.with_context(|| format!("its config.{key} must be a list to take files"))?;
        for (origin, document) in documents {
            let identity = document["kind"].as_str().zip(document["metadata"]["name"].as_str());
            self.places
                .extend(identity.map(|(kind, name)| (format!("{kind} `{name}`"), origin.clone())));
            self.places.push((format!("{key}[{}]", list.len()), origin));
            list.push(document);
        }
        Ok(())
    }
}
