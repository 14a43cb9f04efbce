//! The trimtab host: it loads plugins, feeds them objects, and writes what they return.
//!
//! Imports point one way: the ways in (`cli` and what it starts) use [`engine`], which uses
//! [`runtime`] and [`store`]. This library exists for the binary, its tests and its benchmark, and
//! is no stable API.

pub mod builtins;
pub mod cli;
pub mod engine;
pub mod loader;
pub mod offline;
pub mod runtime;
pub mod store;

mod atomic_file;
mod cases;
mod config;
mod controller;
mod hash;
mod input;
mod install;
mod metrics;
mod oci;
mod parallel;
mod preview;
mod rbac;
mod render;
mod scaffold;
mod secrets;
mod server;
mod text;
