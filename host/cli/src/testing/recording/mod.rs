//! Cases that are one call, as a controller or a server made it: recording them, and their replay.

mod folder;
mod recorder;
mod replay;

pub use recorder::{CallFilter, Recorder};
