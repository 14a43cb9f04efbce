//! The plugin, run natively in the SDK's harness.

mod examples;
mod install;
mod presets;
mod properties;
mod prune;
mod sources;
mod support;
