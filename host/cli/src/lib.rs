//! The `trimtab` binary: its commands, and what only they need.
//!
//! [`commands`] turns flags into calls of the other crates. Beside it are the admission chain
//! (`admission`) and its use on files and clusters (`check`), what `--strict` fails on (`problems`), the test
//! runner (`testing`), the previews (`diff`, `plan`), the KRM function (`krm`), the installation's objects
//! (`manifests`), the search for lost objects (`orphans`), new projects (`scaffold`), the formats of
//! results (`render`) and the embedded plugins ([`builtins`]). Start with [`commands::main`].
//! `status` works out how each subject stands, and `ui` serves that as a page.
//!
//! This library exists for the binary, its tests and its benchmark, and is no stable API.

pub mod builtins;
pub mod commands;

mod admission;
mod check;
mod diff;
mod krm;
mod manifests;
mod orphans;
mod plan;
mod problems;
mod render;
mod scaffold;
mod status;
mod testing;
mod ui;
