//! Spreads writes over time. None is refused: each waits its turn.

use std::time::{Duration, Instant};

use trimtab_load::config::WriteRate;

/// This much of the rate may be used at once.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RateLimiter {
    /// The time when the writes so far would have ended, had they been evenly spaced.
    paid_until: Option<Instant>,
}

impl RateLimiter {
    pub fn next_turn(&mut self, rate: WriteRate, now: Instant) -> Instant {
        let paid_until = self.paid_until.map_or(now, |time| time.max(now))
            + Duration::from_secs(1) / rate.0.get();
        self.paid_until = Some(paid_until);
        now + (paid_until - now).saturating_sub(BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seconds_worth_goes_at_once_and_idle_time_is_not_saved_up() {
        let mut rate_limiter = RateLimiter::default();
        let start = Instant::now();
        for now in [start, start + Duration::from_secs(60)] {
            let turn = |_| rate_limiter.next_turn(WriteRate(4.try_into().unwrap()), now) - now;
            let waits: Vec<_> = (0..6).map(turn).map(|wait| wait.as_millis()).collect();
            assert_eq!(waits, [0, 0, 0, 0, 250, 500]);
        }
    }
}
