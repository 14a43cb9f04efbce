//! Detects a client that holds a connection without using it.
//!
//! hyper's own timeout cannot tell an idle connection from a slow request, and sets a timer for
//! each.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::socket::Stream;

/// A client gets this long for each step: the handshake, a request's head, its body, and reading
/// the response.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

/// This is longer than the API server's 90 seconds, so that it never posts to a connection as we
/// close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Idle,
    Receiving,
    Handling,
    Sending,
}

/// The phase that a connection is in, and the time when it began.
pub struct ConnectionTimer(Mutex<(Phase, Instant)>);

impl Default for ConnectionTimer {
    fn default() -> Self {
        Self(Mutex::new((Phase::Receiving, Instant::now())))
    }
}

impl ConnectionTimer {
    pub fn enter(&self, phase: Phase) {
        *self.0.lock() = (phase, Instant::now());
    }

    fn advance(&self, from: Phase, to: Phase) {
        let mut state = self.0.lock();
        if state.0 == from {
            *state = (to, Instant::now());
        }
    }

    /// Returns how long the connection has waited for a request, unless it is serving one.
    pub fn unused_for(&self) -> Option<Duration> {
        let (phase, since) = *self.0.lock();
        matches!(phase, Phase::Idle | Phase::Receiving).then(|| since.elapsed())
    }

    /// Returns once the client has overstayed a phase.
    pub async fn too_slow(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let (phase, since) = *self.0.lock();
            let allowed = match phase {
                Phase::Idle => IDLE_TIMEOUT,
                Phase::Receiving | Phase::Sending => CLIENT_TIMEOUT,
                Phase::Handling => Duration::MAX,
            };
            if since.elapsed() > allowed {
                return;
            }
        }
    }
}

/// A stream that tells when a request begins and when a response has left.
pub struct TimedStream {
    pub stream: Box<dyn Stream>,
    pub timer: Arc<ConnectionTimer>,
}

impl AsyncRead for TimedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.timer.advance(Phase::Idle, Phase::Receiving);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for TimedStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.timer.advance(Phase::Sending, Phase::Idle);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
