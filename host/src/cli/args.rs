//! Flags that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use trimtab_contract::Time;

use super::logging::LogArgs;
use crate::loader::{Loaded, Setup, Stakes};
use crate::runtime::{Runtime, default_cache_dir};
use crate::store::Clock;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalArgs {
    /// The configuration file
    #[arg(short, long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Load every *.wasm in this folder; may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    #[command(flatten)]
    pub log: LogArgs,
}

impl GlobalArgs {
    pub fn setup(&self, stakes: Stakes) -> Setup {
        Setup {
            config_file: self.config.clone(),
            plugin_dirs: self.plugin_dir.clone(),
            ..Setup::new(stakes)
        }
    }
}

pub fn runtime() -> Result<Arc<Runtime>> {
    Runtime::new(default_cache_dir())
}

pub fn load(setup: &Setup) -> Result<Vec<Loaded>> {
    setup.load(&runtime()?)
}

/// Loads everything, and finds the plugin that a user gave by its name or by its file.
pub fn load_with(mut setup: Setup, plugin: &str) -> Result<(Vec<Loaded>, Loaded)> {
    let file = plugin.contains(['/', '.']).then(|| PathBuf::from(plugin));
    match &file {
        Some(file) => setup.plugin_files.push(file.clone()),
        None => setup.also.push(plugin.to_owned()),
    }
    let loaded = load(&setup)?;
    let from_file =
        loaded.iter().find(|l| file.as_ref().is_some_and(|file| l.source.is_file(file)));
    let chosen = from_file.map_or_else(|| crate::loader::named(&loaded, plugin), Ok)?.clone();
    Ok((loaded, chosen))
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// Files, folders (read recursively), or - for standard input
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: String,
    /// The time that plugins see, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    pub now: Option<Time>,
}

impl FileArgs {
    pub fn clock(&self) -> Clock {
        Clock::stopped_at(self.now.unwrap_or_else(|| Clock::system().now()))
    }
}
