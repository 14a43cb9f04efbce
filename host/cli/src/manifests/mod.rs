//! The objects that install trimtab on a cluster, derived from the loaded plugins.

mod config_map;
mod crds;
mod install;
mod installation;
mod plugin;
mod rbac;
mod rbac_warnings;
mod roles;
mod webhooks;
mod workload;

pub use crds::crds;
pub use install::{DEFAULT_IMAGE, InstallOptions, install};
pub use installation::{DEFAULT_NAME, DEFAULT_NAMESPACE, Installation};
pub use plugin::plugin_objects;
pub use rbac::rbac;
pub use webhooks::Webhooks;
