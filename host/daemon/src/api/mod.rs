//! The routes under `/v1/`, which call plugins.

mod admit;
mod calls;
mod lanes;
mod reconcile;
mod routes;
mod state;

pub use routes::{admission_router, router};
pub use state::Api;
