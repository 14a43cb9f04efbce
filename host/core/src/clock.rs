//! The time that plugins and timers go by.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use trimtab_contract::Time;

/// The system's clock, or a stopped one. Clones of a stopped clock move together.
#[derive(Clone, Debug)]
pub struct Clock(Option<Arc<AtomicU64>>);

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    /// Returns a clock that moves only when it is told to.
    pub fn stopped_at(time: Time) -> Self {
        Self(Some(Arc::new(AtomicU64::new(time.unix_ms()))))
    }

    pub fn stopped_at_or_now(time: Option<Time>) -> Self {
        Self::stopped_at(time.unwrap_or_else(|| Self::system().now()))
    }

    pub fn now(&self) -> Time {
        match &self.0 {
            Some(ms) => Time::from_unix_ms(ms.load(Ordering::Relaxed)),
            None => {
                Time::default() + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
            }
        }
    }

    /// Moves a stopped clock forward. The system's clock moves by itself.
    pub fn advance_to(&self, time: Time) {
        if let Some(ms) = &self.0 {
            ms.fetch_max(time.unix_ms(), Ordering::Relaxed);
        }
    }
}
