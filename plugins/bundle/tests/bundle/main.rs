//! The plugin's behaviour, natively. `b4` or `bq5` in a name is the BOOM rule or quirk that
//! docs/plugins/bundle.md lists under that number.

mod examples;
mod install;
mod presets;
mod properties;
mod prune;
mod sources;
mod support;
