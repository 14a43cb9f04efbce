//! End-to-end tests: the binary, real components and a real API server.

mod engine;
mod installation;
mod run;
mod runtime;
mod soak;
mod store;
pub mod support;
