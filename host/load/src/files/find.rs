//! Picks the one plugin that a user has named, enabled or not, and configures no other if it can.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use trimtab_fetch::Reference;

use super::provider::{FileProvider, PluginSources, name_of_file};
use crate::config::PluginEntry;
use crate::loader::{ConfiguredPlugin, Loader, OtherName};
use crate::set::alternatives;
use crate::source::Source;
use crate::spec::{PluginId, SpecProvider};

/// How likely a component is to be the plugin of some name. Each try costs a compilation.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    /// Its entry or its file has that name.
    SameName,
    /// Its file ends in that name, as `trimtab_bundle.wasm` does in `bundle`.
    SameEnding,
    BuiltIn,
    /// Only its manifest can tell.
    OtherFile,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no plugin `{name}`; {hint}")]
struct NoSuchPlugin {
    name: String,
    hint: String,
}

impl FileProvider {
    /// Lists the plugins, for a command that is about one of them.
    pub fn for_one_plugin(sources: PluginSources) -> Result<Self> {
        let mut provider = Self::new(sources);
        provider.ignores_enabled = true;
        provider.list()?;
        Ok(provider)
    }

    /// Returns a plugin's entry in the configuration, to be changed before the plugin is configured.
    pub fn entry_mut(&mut self, name: &str) -> &mut PluginEntry {
        self.config.plugins.entry(name.to_owned()).or_default()
    }

    /// Configures the plugin that `wanted` stands for: a name, a file or a reference.
    ///
    /// A file or a reference takes the entry of its name, whatever that entry's `source` is, so that
    /// a new version can be judged before it is put in place.
    pub fn find(&self, loader: &Loader, wanted: &str) -> Result<ConfiguredPlugin> {
        let (name, source) = if Reference::is_meant_by(wanted) {
            let reference: Reference = wanted.parse()?;
            (reference.name().to_owned(), Source::Registry(reference))
        } else if wanted.contains(['/', '.']) {
            (name_of_file(Path::new(wanted)), Source::File(wanted.into()))
        } else {
            return self.find_by_name(loader, wanted).or_else(|error| {
                // This is how a user learns the name that the entry of a new component must have.
                let listed =
                    self.ids.iter().rfind(|id| id.name == wanted && error.is::<NoSuchPlugin>());
                let Some(listed) = listed else { return Err(error) };
                self.configure(loader, &PluginId { is_name_guessed: true, ..listed.clone() })
            });
        };
        let is_it = |id: &&PluginId| id.source == source || id.source.is_file(Path::new(wanted));
        let listed = self.ids.iter().rfind(is_it).cloned();
        let (name, source) = listed.map_or((name, source), |id| (id.name, id.source));
        let id = PluginId { name, source, is_name_guessed: true };
        self.configure(loader, &id).with_context(|| format!("cannot load plugin {id}"))
    }

    /// Configures the plugin of this name. A component in a folder takes the place of a built-in.
    pub fn find_by_name(&self, loader: &Loader, name: &str) -> Result<ConfiguredPlugin> {
        let mut candidates: Vec<_> =
            self.ids.iter().filter_map(|id| Some((self.likelihood(id, name)?, id))).collect();
        candidates.sort_by(|a, b| a.0.cmp(&b.0));

        let (mut known, mut first_error) = (Vec::new(), None);
        for (likelihood, listed) in candidates {
            let source = listed.source.clone();
            let id = PluginId { name: name.to_owned(), source, is_name_guessed: false };
            let error = match self.configure(loader, &id).map_err(anyhow::Error::downcast) {
                Ok(configured) => return Ok(configured),
                Err(Ok(OtherName(other))) => {
                    if likelihood == Likelihood::SameName {
                        let error = anyhow!(OtherName(other.clone()));
                        first_error = first_error
                            .or(Some(error.context(format!("cannot load plugin {listed}"))));
                    }
                    known.push(other);
                    continue;
                }
                Err(Err(error)) => error.context(format!("cannot load plugin {listed}")),
            };
            if likelihood != Likelihood::OtherFile {
                return Err(error);
            }
            first_error = first_error.or(Some(error));
        }
        known.extend(self.ids.iter().map(|id| id.name.clone()).filter(|other| other != name));
        let others = alternatives(name, known.iter().map(String::as_str).collect());
        let cause = first_error.map(|error| format!(" ({error:#})")).unwrap_or_default();
        Err(NoSuchPlugin { name: name.to_owned(), hint: format!("{others}{cause}") }.into())
    }

    /// Configures a file in the place of the plugin of this name, with that plugin's entry.
    pub fn replacement(
        &self,
        loader: &Loader,
        name: &str,
        file: &Path,
    ) -> Result<ConfiguredPlugin> {
        let source = Source::File(file.to_owned());
        let id = PluginId { name: name.to_owned(), source, is_name_guessed: false };
        self.configure(loader, &id).map_err(|error| match error.downcast() {
            Ok(OtherName(other)) => anyhow!("its manifest names it `{other}`"),
            Err(error) => error,
        })
    }

    fn configure(&self, loader: &Loader, id: &PluginId) -> Result<ConfiguredPlugin> {
        loader.follow(self);
        loader.configure(self, id, None)?.context("it is not enabled")
    }

    fn likelihood(&self, id: &PluginId, name: &str) -> Option<Likelihood> {
        let has_own_entry = self.config.plugins.get(&id.name).is_some_and(|it| it.source.is_some());
        match id.source {
            Source::BuiltIn(_) => (id.name == name).then_some(Likelihood::BuiltIn),
            _ if id.name == name => Some(Likelihood::SameName),
            _ if has_own_entry => None,
            _ if id.name.ends_with(&format!("-{name}")) => Some(Likelihood::SameEnding),
            _ => Some(Likelihood::OtherFile),
        }
    }
}
