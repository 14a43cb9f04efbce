//! Where a component's bytes come from.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use trimtab_fetch::Reference;

use crate::config::DeletionBudget;

/// A plugin that is embedded in the binary.
pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    pub digest: &'static str,
    pub enabled_by_default: bool,
    /// Its budget if the operator gives none.
    pub deletion_budget: DeletionBudget,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    BuiltIn(&'static BuiltIn),
    File(PathBuf),
    Registry(Reference),
}

impl PartialEq for BuiltIn {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn(_) | Self::Registry(_) => None,
            Self::File(path) => Some(path),
        }
    }

    /// Whether this is that file, by whatever path.
    pub fn is_file(&self, other: &Path) -> bool {
        let Some(path) = self.path() else { return false };
        matches!((fs::canonicalize(path), fs::canonicalize(other)), (Ok(a), Ok(b)) if a == b)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(_) => f.write_str("built in"),
            Self::File(path) => path.display().fmt(f),
            Self::Registry(reference) => reference.fmt(f),
        }
    }
}
