//! The signals that ask the process to stop.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

/// Catches SIGTERM and SIGINT from now on. The future ends at the first of them, and gives the time
/// to drain for. That is none after SIGINT, which comes from a person and not from the kubelet.
pub fn stop_requested(delay: Duration) -> io::Result<impl Future<Output = Duration>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => delay, _ = interrupt.recv() => Duration::ZERO }
    })
}
