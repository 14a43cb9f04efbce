//! Lines for the host's log. In a native build they go to stderr.
//!
//! The log is for the operator. Tell an object's author with [`Pass::event`](crate::Pass::event).

use std::fmt::Display;

#[cfg(target_arch = "wasm32")]
use crate::guest::bindings::trimtab::plugin::log::{Level, write};

#[cfg(not(target_arch = "wasm32"))]
#[derive(Debug)]
enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[cfg(not(target_arch = "wasm32"))]
fn write(level: Level, message: &str) {
    eprintln!("{level:?}: {message}");
}

/// Logs detail for debugging. The message is formatted even if the host then filters it out.
pub fn debug(message: impl Display) {
    write(Level::Debug, &message.to_string());
}

/// Logs a routine fact. A subject is reconciled many times, so expect the line to repeat.
pub fn info(message: impl Display) {
    write(Level::Info, &message.to_string());
}

/// Logs a problem that the plugin can work around.
pub fn warn(message: impl Display) {
    write(Level::Warn, &message.to_string());
}

/// Logs an error without failing the call. If the call then traps, the host reports the last such
/// line as the cause.
pub fn error(message: impl Display) {
    write(Level::Error, &message.to_string());
}
