//! Lines for the host's log. In a native build they go to stderr.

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

pub fn debug(message: impl Display) {
    write(Level::Debug, &message.to_string());
}

pub fn info(message: impl Display) {
    write(Level::Info, &message.to_string());
}

pub fn warn(message: impl Display) {
    write(Level::Warn, &message.to_string());
}

pub fn error(message: impl Display) {
    write(Level::Error, &message.to_string());
}
