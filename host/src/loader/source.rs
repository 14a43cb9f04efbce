//! Where a component's bytes come from.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;

use crate::builtins::BuiltIn;
use crate::input;
use crate::oci::{self, Reference};
use crate::runtime::default_cache_dir;

#[derive(Clone)]
pub enum Source {
    BuiltIn(&'static BuiltIn),
    /// Named by an entry's `source`.
    Configured(PathBuf),
    /// Found in a folder. Its file name finds its entry, but its manifest has the last word.
    DroppedIn(PathBuf),
    /// Named by an entry's `source`.
    Registry(Reference),
}

impl Source {
    /// A path is relative to `folder`.
    pub(super) fn configured(text: &str, folder: &Path) -> Result<Self> {
        Ok(match Reference::is_meant_by(text) {
            true => Self::Registry(text.parse()?),
            false => Self::Configured(folder.join(text)),
        })
    }

    pub(super) fn read(&self) -> Result<Cow<'static, [u8]>> {
        Ok(match self {
            Self::BuiltIn(built_in) => built_in.wasm.into(),
            Self::Configured(path) | Self::DroppedIn(path) => input::read_file(path)?.into(),
            Self::Registry(reference) => {
                let pulled = oci::pull(reference, default_cache_dir())?;
                if reference.digest().is_none() {
                    tracing::info!("a tag can move; to pin this version, use {}", pulled.pinned);
                }
                pulled.wasm.into()
            }
        })
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn(_) | Self::Registry(_) => None,
            Self::Configured(path) | Self::DroppedIn(path) => Some(path),
        }
    }

    pub fn is_file(&self, other: &Path) -> bool {
        let Some(path) = self.path() else { return false };
        matches!((fs::canonicalize(path), fs::canonicalize(other)), (Ok(a), Ok(b)) if a == b)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(_) => f.write_str("built in"),
            Self::Configured(path) | Self::DroppedIn(path) => path.display().fmt(f),
            Self::Registry(reference) => reference.fmt(f),
        }
    }
}

/// The entry that a file's name stands for. Cargo turns a package's hyphens into underscores.
pub(super) fn key_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace('_', "-")
}

/// Hidden files are left out: they are half-written, or a volume's second copy.
pub(super) fn components_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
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
