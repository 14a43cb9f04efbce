//! HTTP for any routes: a listener with TLS and limits, who may call, and the shape of errors.

mod access;
mod body;
mod connection_timer;
mod error;
mod listener;
mod socket;
mod tls;

pub use access::Access;
pub(crate) use body::Bodies;
pub use error::ApiError;
pub use listener::Listener;
pub use socket::Address;
pub use tls::TlsFiles;
