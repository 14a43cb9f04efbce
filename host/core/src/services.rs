//! How the engine meets HTTP services outside the cluster.

use std::time::Duration;

use trimtab_contract::ObjectKey;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::{EndpointRead, EndpointWrite, Response};

use crate::plugin::Plugin;
use crate::store::{RefusalReason, WriteError};

/// The services behind the names of endpoints. The engine has checked the grants.
pub trait Services: Send + Sync {
    /// Returns a response of any status, and its age. It is never older than a write that has
    /// returned.
    fn get(&self, read: &EndpointRead) -> Result<(Response, Duration), ReadError>;

    /// Sends a write once, and returns a response of any status.
    fn send(&self, write: &EndpointWrite, idempotency_key: &str) -> Result<Response, WriteError>;
}

/// A write to an endpoint, on its way through the layers of a
/// [`StoreWriter`](crate::store::StoreWriter).
pub struct OutsideWrite<'a> {
    pub plugin: &'a Plugin,
    pub subject: &'a ObjectKey,
    pub write: &'a EndpointWrite,
    pub idempotency_key: String,
}

impl OutsideWrite<'_> {
    /// Hands the write to its service. Only the innermost writer does this.
    pub fn deliver(&self) -> Result<Response, WriteError> {
        self.plugin.services.as_ref().ok_or_else(not_sent)?.send(self.write, &self.idempotency_key)
    }
}

pub(crate) fn not_sent() -> WriteError {
    WriteError::refused(RefusalReason::NotSent, "only a controller writes to an endpoint")
}
