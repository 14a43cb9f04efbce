//! The routes under `/v1/`, which call plugins.

mod admit;
mod calls;
mod inputs;
mod lanes;
mod reconcile;
mod routes;
mod run;
mod state;

pub use routes::{admission_router, router};
pub use state::{Api, ApiLimits};
