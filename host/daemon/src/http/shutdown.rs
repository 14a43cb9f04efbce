//! The two stages in which listeners stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

/// A Service goes on sending requests to a Pod for a while after SIGTERM, so a listener drains
/// first: it answers as usual, and closes each connection after its answer.
#[derive(Clone, Default)]
pub struct Shutdown {
    is_draining: Arc<AtomicBool>,
    pub(super) closing: CancellationToken,
}

impl Shutdown {
    pub fn drain(&self) {
        self.is_draining.store(true, Ordering::Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::Relaxed)
    }

    /// Stops accepting connections. Requests in progress are finished.
    pub fn close(&self) {
        self.closing.cancel();
    }
}
