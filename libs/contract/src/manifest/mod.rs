//! The manifest, in which a plugin says what it is called for and what it reads and writes.
//!
//! A plugin returns it from `configure`. Its schema is `wit/manifest.schema.json`.

mod admits;
mod check;
mod policies;
mod types;

pub use admits::{Admits, FailurePolicy, ReinvocationPolicy, Scope};
pub use check::{ManifestError, check_grants, is_plugin_name};
pub use policies::{Exception, PolicyKind, Untried};
pub use types::{
    ANY, ConfigWarning, FINALIZER_PREFIX, Grant, Impersonation, MANIFEST_VERSION, Manifest,
    Subjects, Verb, finalizer_of,
};
