//! Log lines about a transfer: one at its start, and more if it takes a while.

use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct TransferProgress {
    activity: String,
    done: usize,
    total: usize,
    reported: Instant,
}

impl TransferProgress {
    pub fn start(activity: String, total: usize) -> Self {
        tracing::info!("{activity} ({} KiB)", total.div_ceil(1024));
        Self { activity, done: 0, total, reported: Instant::now() }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes;
        if self.reported.elapsed() >= INTERVAL {
            tracing::info!("{}: {}%", self.activity, self.done * 100 / self.total.max(1));
            self.reported = Instant::now();
        }
    }
}
