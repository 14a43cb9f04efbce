//! Notices when the files behind the specs change.
//!
//! Files are polled, not watched: polling follows a ConfigMap volume's symlink swap and works on
//! network mounts.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trimtab_contract::manifest::Manifest;
use trimtab_core::plugin::Mode;
use trimtab_fetch::{AllowedSource, Endpoint};

use super::provider::{FileProvider, PluginSources};
use crate::config::Config;
use crate::input;
use crate::source::Source;
use crate::spec::{PluginId, PluginSpec, SpecProvider};

/// A file, and unless it is missing, its inode, length and time of last change.
type Stamp = (PathBuf, Option<(u64, u64, i64, i64)>);

/// How the files compare with their last listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Freshness {
    Unchanged,
    /// One may be half-written, so they must not be read yet.
    Changing,
    Changed,
}

/// A [`FileProvider`] for a long-running command. It refuses a file that has been emptied, since
/// more likely than not its writer has failed.
#[derive(Clone)]
pub struct FollowedFiles {
    pub(crate) provider: FileProvider,
    at_last_listing: Vec<Stamp>,
    at_last_poll: Vec<Stamp>,
    /// The files that have had content at some listing.
    once_filled: BTreeSet<PathBuf>,
}

impl FollowedFiles {
    pub fn new(sources: PluginSources) -> Result<Self> {
        sources.ensure_config_can_be_reread()?;
        Ok(Self {
            at_last_listing: Vec::new(),
            at_last_poll: stamps(&sources),
            once_filled: BTreeSet::new(),
            provider: FileProvider::new(sources),
        })
    }

    /// Says whether a new listing is called for.
    pub(crate) fn poll(&mut self) -> Freshness {
        let before = std::mem::replace(&mut self.at_last_poll, stamps(&self.provider.sources));
        if before != self.at_last_poll {
            Freshness::Changing
        } else if self.at_last_poll != self.at_last_listing {
            Freshness::Changed
        } else {
            Freshness::Unchanged
        }
    }

    fn refuse_emptied(&self, mut files: impl Iterator<Item = PathBuf>, advice: &str) -> Result<()> {
        files.try_for_each(|file| {
            let is_emptied = self.once_filled.contains(&file) && is_empty(&file) == Some(true);
            ensure!(!is_emptied, "{} is empty; {advice}", file.display());
            Ok(())
        })
    }

    /// A failed export must not switch off what the file held. Pausing is a brake, so it works anyway.
    fn refuse_emptied_documents<'a>(
        &self,
        spec: &PluginSpec,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        if !spec.enabled || spec.mode == Mode::Paused {
            return Ok(());
        }
        self.refuse_emptied(files_at(paths), "remove it if that is meant")
    }
}

impl SpecProvider for FollowedFiles {
    fn list(&mut self) -> Result<Vec<PluginId>> {
        self.at_last_listing.clone_from(&self.at_last_poll);
        let sources = &self.provider.sources;
        let config = sources.read_config().unwrap_or_default();
        self.once_filled.retain(|file| file.exists());
        self.once_filled.extend(
            text_files(sources, &config).into_iter().filter(|it| is_empty(it) == Some(false)),
        );
        // It would read as the defaults, which turn the built-ins on.
        self.refuse_emptied(sources.config_file.iter().cloned(), "write `{}` for the defaults")?;
        self.provider.list()
    }

    fn spec(&self, name: &str, source: &Source) -> Result<PluginSpec> {
        let spec = self.provider.spec(name, source)?;
        let entry = self.provider.config.plugins.get(name).into_iter();
        self.refuse_emptied_documents(&spec, entry.flat_map(|it| it.config_files.values()))?;
        Ok(spec)
    }

    fn allowed_sources(&self) -> &[AllowedSource] {
        self.provider.allowed_sources()
    }

    fn endpoints(&self) -> &BTreeMap<String, Endpoint> {
        self.provider.endpoints()
    }

    fn renamed(&self, guessed: &PluginSpec, name: &str) -> Result<PluginSpec> {
        self.provider.renamed(guessed, name)
    }

    fn complete(&self, spec: &PluginSpec, manifest: &Manifest) -> Result<Option<PluginSpec>> {
        let completed = self.provider.complete(spec, manifest)?;
        if let Some(spec) = &completed {
            self.refuse_emptied_documents(spec, self.provider.sources.policies.iter())?;
        }
        Ok(completed)
    }

    fn unmatched(
        &self,
        loaded: &[&Manifest],
        all_loaded: bool,
    ) -> Result<Vec<(String, anyhow::Error)>> {
        self.provider.unmatched(loaded, all_loaded)
    }
}

/// Returns a stamp of every file that loading would read.
fn stamps(sources: &PluginSources) -> Vec<Stamp> {
    let config = sources.read_config().unwrap_or_default();
    let ids = sources.ids(&config).unwrap_or_default();
    let components = ids.iter().filter_map(|id| Some(id.source.path()?.to_owned()));
    let stamp = |path: PathBuf| {
        let file = path.metadata().ok();
        (path, file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    };
    let keys = config.sources.iter().flat_map(AllowedSource::key_files).cloned();
    text_files(sources, &config).into_iter().chain(components).chain(keys).map(stamp).collect()
}

/// Lists the configuration file, and every file whose documents go to a plugin.
fn text_files(sources: &PluginSources, config: &Config) -> Vec<PathBuf> {
    let documents = config.plugins.values().flat_map(|entry| entry.config_files.values());
    sources
        .config_file
        .iter()
        .cloned()
        .chain(files_at(documents.chain(&sources.policies)))
        .collect()
}

fn files_at<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths.flat_map(|path| input::files_at(path).unwrap_or_default())
}

/// Returns `None` unless it is a regular file that can be read. Reading a pipe would use it up.
fn is_empty(file: &Path) -> Option<bool> {
    let text = file.is_file().then(|| input::read_text(file).ok())??;
    Some(trimtab_yaml::documents(&text).next().is_none())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn following(file: &Path, config: &str) -> FollowedFiles {
        fs::write(file, config).unwrap();
        let sources = PluginSources { config_file: Some(file.into()), ..Default::default() };
        let mut files = FollowedFiles::new(sources).unwrap();
        files.list().unwrap();
        files
    }

    #[test]
    fn a_change_counts_once_it_has_held_for_a_poll_and_until_it_is_listed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut files = following(file.path(), "{}");
        assert_eq!(files.poll(), Freshness::Unchanged);
        fs::write(&file, "plugins: {}").unwrap();
        let polls = [(); 3].map(|()| files.poll());
        assert_eq!(polls, [Freshness::Changing, Freshness::Changed, Freshness::Changed]);
        files.list().unwrap();
        assert_eq!(files.poll(), Freshness::Unchanged);
    }

    #[test]
    fn an_empty_configuration_is_refused_only_if_it_once_had_content() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(following(file.path(), "").list().is_ok());
        let mut files = following(file.path(), "{}");
        fs::write(&file, "# nothing").unwrap();
        for _ in 0..2 {
            assert!(files.list().err().unwrap().to_string().contains("is empty"));
        }
    }
}
