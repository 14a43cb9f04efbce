//! End-to-end tests: the binary, real components and a real API server.

mod controller;
mod diff;
mod engine;
mod examples;
mod files;
mod installation;
mod manifests;
mod release;
mod run;
mod runtime;
mod soak;
mod store;
pub mod support;
