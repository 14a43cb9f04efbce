//! The files that a load reads, and what has become of them since.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Setup;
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

    /// The configuration and the documents for plugins, where they have any content.
    pub(super) fn filled_files(&self) -> BTreeSet<PathBuf> {
        let config = self.read_config().unwrap_or_default();
        self.text_files(&config).filter(|file| is_empty(file) == Some(false)).collect()
    }

    /// An emptied file would switch its policies off, or every built-in on. More likely its writer
    /// failed.
    pub(super) fn ensure_none_was_emptied(&self, filled: &BTreeSet<PathBuf>) -> Result<()> {
        let config = self.read_config().unwrap_or_default();
        for file in self.text_files(&config).filter(|file| filled.contains(file)) {
            let is_config = self.config_file.as_ref() == Some(&file);
            let advice = if is_config {
                "write `{}` for the defaults"
            } else {
                "remove it if that is meant"
            };
            ensure!(is_empty(&file) != Some(true), "{} is empty; {advice}", file.display());
        }
        Ok(())
    }

    fn text_files(&self, config: &Config) -> impl Iterator<Item = PathBuf> {
        let config_files = config.plugins.values().flat_map(|entry| entry.config_files.values());
        let documents = (config_files.map(|path| config.folder.join(path)))
            .chain(self.policies.iter().cloned())
            .flat_map(|path| input::files_at(&path).unwrap_or_default());
        self.config_file.iter().cloned().chain(documents)
    }
}

/// `None` unless it is a regular file that can be read: reading a pipe would use it up.
fn is_empty(file: &Path) -> Option<bool> {
    let bytes = file.is_file().then(|| input::read_file(file).ok())??;
    Some(trimtab_yaml::documents(&bytes).next().is_none())
}
