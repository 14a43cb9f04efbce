//! HTTP: a listener for any routes, and the API that calls plugins.

mod access;
mod admit;
mod api;
mod body;
mod calls;
mod error;
mod lanes;
mod listener;
mod reconcile;

pub use access::Access;
pub use api::Api;
pub use error::ApiError;
pub use listener::{Address, Listener, TlsFiles};
