//! The trimtab host: it loads plugins, feeds them objects, and writes what they return.
//!
//! Imports point one way: the ways in (`cli` and what it starts) use [`engine`], which uses
//! [`runtime`] and [`store`]. This library exists for the binary, its tests and its benchmark, and
//! is no stable API.

pub mod builtins;
pub mod cli;
pub mod controller;
pub mod engine;
pub mod install;
pub mod loader;
pub mod metrics;
pub mod offline;
pub mod runtime;
pub mod server;
pub mod store;

mod cases;
mod config;
mod fingerprint;
mod input;
mod oci;
mod preview;
mod render;
mod scaffold;
mod secrets;
mod text;
