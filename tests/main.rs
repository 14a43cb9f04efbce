//! End-to-end tests: the binary, real components and a real API server.

mod admission;
mod cases;
mod check;
mod compatibility;
mod controller;
mod diff;
mod engine;
mod examples;
mod faults;
mod files;
mod function;
mod inspect;
mod installation;
mod loading;
mod manifests;
mod oci;
mod recording;
mod release;
mod run;
mod runtime;
mod scaffold;
mod serve;
mod soak;
mod store;
pub mod support;
mod tutorial;
mod wasi;
