//! The routes under `/v1/`, which call plugins.

mod admit;
mod calls;
mod lanes;
mod reconcile;
mod routes;

pub use routes::Api;
