//! End-to-end tests: the binary, real components and a real API server.

mod store;
pub mod support;
