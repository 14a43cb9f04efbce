//! A WASI guest's stdout or stderr.
//!
//! Only whole lines come out, since part of a Secret value would not be masked.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use trimtab_core::guest::Level;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::limits::Size;
use crate::logs::{Logs, MAX_CAUSE};

/// A stream that keeps its start for the log and its end to explain a trap. It drops what lies
/// between, since a full pipe would make the guest trap.
#[derive(Clone)]
pub(super) struct Capture {
    kept: Arc<Mutex<CapturedBytes>>,
    log_limit: Size,
}

#[derive(Default)]
struct CapturedBytes {
    start: Vec<u8>,
    end: Vec<u8>,
    written: usize,
}

impl Capture {
    pub fn new(log_limit: Size) -> Self {
        Self { kept: Arc::default(), log_limit }
    }

    pub fn drain_into(&self, logs: &mut Logs, level: Level) {
        let CapturedBytes { start, written, .. } = std::mem::take(&mut *self.kept.lock());
        let text = String::from_utf8_lossy(&start);
        let is_cut = written > start.len();
        let whole = if is_cut { text.rsplit_once('\n').unwrap_or_default().0 } else { &text };
        for line in whole.lines().filter(|line| !line.trim().is_empty()) {
            logs.push(level, line.to_owned());
        }
        if is_cut {
            logs.overflow();
        }
    }

    /// Takes the last lines, which are then no longer part of the log.
    pub fn take_end(&self) -> Option<String> {
        let mut kept = self.kept.lock();
        let end = std::mem::take(&mut kept.end);
        let is_cut = kept.written > end.len();
        let first = if is_cut { end.iter().position(|&byte| byte == b'\n')? } else { 0 };
        let before = kept.written - (end.len() - first);
        kept.start.truncate(before);
        kept.written = before;
        let lines = String::from_utf8_lossy(end[first..].trim_ascii());
        (!lines.is_empty()).then(|| lines.into_owned())
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 writes this way, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let CapturedBytes { start, end, written } = &mut *self.kept.lock();
        let room = self.log_limit.0.saturating_sub(start.len());
        start.extend_from_slice(&bytes[..room.min(bytes.len())]);
        end.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_CAUSE)..]);
        end.drain(..end.len().saturating_sub(MAX_CAUSE));
        *written += bytes.len();
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}
