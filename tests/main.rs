//! End-to-end tests: the binary, real components and a real API server.

mod engine;
mod run;
mod runtime;
mod store;
pub mod support;
