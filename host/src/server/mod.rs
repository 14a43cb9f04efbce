//! HTTP: a listener for any routes, and the API that calls plugins.

mod error;
mod listener;

pub use error::ApiError;
pub use listener::{Address, Listener, TlsFiles};
