//! The files that a load reads, and what has become of them since.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Setup;
use crate::builtins::{BUILT_INS, policies_key};
use crate::config::Config;
use crate::input;

/// A file, and unless it is missing, its inode, length and time of last change.
pub(super) type Stamp = (PathBuf, Option<(u64, u64, i64, i64)>);

impl Setup {
    /// A pipe is empty the second time, and that would read as the defaults.
    pub fn ensure_config_can_be_reread(&self) -> Result<()> {
        let is_stream = |file: &PathBuf| file == "-" || (file.exists() && !file.is_file());
        let fits = !self.config_file.as_ref().is_some_and(is_stream);
        ensure!(fits, "the configuration must be a regular file, since it is read again");
        Ok(())
    }

    /// Of every file that loading would read.
    pub(super) fn stamps(&self) -> Vec<Stamp> {
        let config = self.read_config().unwrap_or_default();
        let sources = self.sources(&config).unwrap_or_default();
        let components = sources.iter().filter_map(|(_, source)| Some(source.path()?.to_owned()));
        let stamp = |path: PathBuf| {
            let file = path.metadata().ok();
            (path, file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
        };
        self.text_files(&config).chain(components).map(stamp).collect()
    }

    /// The configuration and the plugins' documents, where they have content or are in `before`.
    pub(super) fn filled_files(&self, before: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let config = self.read_config().unwrap_or_default();
        let now = self.text_files(&config).filter(|file| is_empty(file) == Some(false));
        now.chain(before.iter().filter(|file| file.exists()).cloned()).collect()
    }

    /// It would read as the defaults, which turn every built-in on. More likely its writer failed.
    pub(super) fn refuse_emptied_config(&self, filled: &BTreeSet<PathBuf>) -> Result<()> {
        refuse_emptied(self.config_file.iter().cloned(), filled, "write `{}` for the defaults")
    }

    /// A failed export must not switch off what the file held.
    pub(super) fn refuse_emptied_documents(
        &self,
        plugin: &str,
        filled: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        refuse_emptied(
            self.documents(plugin, &self.read_config()?),
            filled,
            "remove it if that is meant",
        )
    }

    fn text_files(&self, config: &Config) -> impl Iterator<Item = PathBuf> {
        let built_in = BUILT_INS.iter().map(|built_in| built_in.name);
        let plugins: BTreeSet<_> =
            built_in.chain(config.plugins.keys().map(String::as_str)).collect();
        let documents = plugins.into_iter().flat_map(move |plugin| self.documents(plugin, config));
        self.config_file.iter().cloned().chain(documents)
    }

    fn documents(&self, plugin: &str, config: &Config) -> Vec<PathBuf> {
        let own =
            config.plugins.get(plugin).into_iter().flat_map(|entry| entry.config_files.values());
        let policies = self.policies.iter().filter(|_| policies_key(plugin).is_some());
        (own.map(|path| config.folder.join(path)).chain(policies.cloned()))
            .flat_map(|path| input::files_at(&path).unwrap_or_default())
            .collect()
    }
}

fn refuse_emptied(
    files: impl IntoIterator<Item = PathBuf>,
    filled: &BTreeSet<PathBuf>,
    advice: &str,
) -> Result<()> {
    for file in files.into_iter().filter(|file| filled.contains(file)) {
        ensure!(is_empty(&file) != Some(true), "{} is empty; {advice}", file.display());
    }
    Ok(())
}

/// `None` unless it is a regular file that can be read: reading a pipe would use it up.
fn is_empty(file: &Path) -> Option<bool> {
    let bytes = file.is_file().then(|| input::read_file(file).ok())??;
    Some(trimtab_yaml::documents(&bytes).next().is_none())
}
