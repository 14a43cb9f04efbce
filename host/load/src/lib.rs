//! From "run this plugin" to a running plugin, by one path for every command.
//!
//! A [`SpecProvider`] says which plugins are wanted, as a [`PluginSpec`] each. The [`Loader`] takes a
//! spec through three steps: it resolves the source to a component, configures that, and approves
//! its grants. [`FileProvider`] makes specs from `trimtab.yaml` and plugin folders. [`LivePlugins`]
//! keeps a long-running command's plugins in step with those files, and with each [`PluginObject`].
//! Start with [`Loader`].
//!
//! [`input`] reads the other files that users name.

pub mod config;
pub mod input;

mod fetcher;
mod files;
mod live;
mod loader;
mod manifest;
mod objects;
mod plugin_config;
mod services;
mod set;
mod source;
mod spec;

pub use fetcher::SourceFetcher;
pub use files::{FileProvider, FollowedFiles, PluginSources};
pub use live::{LivePlugins, PluginState, PluginStatus, Version};
pub use loader::{ConfiguredPlugin, LoadedPlugin, Loader, NewObserver, Trust};
pub use manifest::ensure_not_reserved;
pub use objects::{LastGood, ObjectOrigin, PluginObject};
pub use plugin_config::PluginConfig;
pub use set::{named, plugins_of};
pub use source::{BuiltIn, Source};
pub use spec::{PluginId, PluginSpec, SpecProvider};
