//! Components that were compiled ahead of time, into a folder that is only read afterwards.
//!
//! The cache's code is for the CPU that made it. This code is for the oldest CPU of its
//! architecture, so an image may be built on one machine and run on another. Wasmtime itself
//! refuses what does not fit, and that is then compiled as usual.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trimtab_disk::{CacheEntry, digest_of, is_guarded};

use crate::compiler::compile;
use crate::header::check_header;
use crate::sandbox::deterministic_config;

pub(super) struct Precompiled(Option<PathBuf>);

impl Precompiled {
    pub fn from_environment() -> Self {
        let dir = std::env::var_os("TRIMTAB_PRECOMPILED_DIR").filter(|dir| !dir.is_empty());
        Self(dir.map(PathBuf::from).filter(|dir| {
            let usable = is_guarded(dir);
            if !usable {
                tracing::warn!("ignoring {}: it is missing, or anyone may write", dir.display());
            }
            usable
        }))
    }

    pub fn entry(&self, digest: &str) -> CacheEntry {
        CacheEntry::at(self.0.as_deref().map(|dir| file_in(dir, digest)))
    }
}

/// Compiles a component into `dir`, for every user to read.
pub fn precompile(wasm: &[u8], dir: &Path) -> Result<()> {
    check_header(wasm)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    ensure!(is_guarded(dir), "anyone may write to {}, so it would be ignored", dir.display());
    let mut config = deterministic_config();
    // Naming the target stops wasmtime from using this CPU's features.
    config.target(env!("TRIMTAB_TARGET"))?;
    let code = compile(&config, wasm)?;
    let file = file_in(dir, &digest_of(wasm));
    trimtab_disk::write_entry(&file, &code)
        .and_then(|()| fs::set_permissions(&file, Permissions::from_mode(0o644)))
        .with_context(|| format!("cannot write {}", file.display()))
}

fn file_in(dir: &Path, digest: &str) -> PathBuf {
    dir.join(format!("{}-{}.compiled", env!("CARGO_PKG_VERSION"), digest.replace(':', "-")))
}
