//! Whether this replica may write. Everything that writes asks here first.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Copy, Default)]
enum LeaderState {
    #[default]
    None,
    /// Leadership lapses at this time by itself, so a stuck election cannot leave writes open.
    Until(Instant),
    Unlimited,
    /// The process is ending, so no other state follows this one.
    Resigned,
}

/// The right to write, which the election grants and every writer checks.
#[derive(Default)]
pub struct Leadership {
    state: Mutex<LeaderState>,
    changed: Condvar,
    term: AtomicU64,
}

impl Leadership {
    pub fn is_leading(&self) -> bool {
        self.state.lock().holds()
    }

    /// Returns how many times this replica has begun to lead.
    pub fn term(&self) -> u64 {
        self.term.load(Ordering::Relaxed)
    }

    /// Blocks until this replica leads, or for `longest`.
    pub fn wait_to_lead(&self, longest: Duration) {
        self.changed.wait_while_for(&mut self.state.lock(), |state| !state.holds(), longest);
    }

    pub fn lead_until(&self, deadline: Instant) {
        self.set(LeaderState::Until(deadline));
    }

    /// Leads with no deadline, for a controller that runs without an election.
    pub fn lead_unelected(&self) {
        self.set(LeaderState::Unlimited);
    }

    pub fn stand_by(&self) {
        self.set(LeaderState::None);
    }

    /// Stops leading for good.
    pub fn resign(&self) {
        self.set(LeaderState::Resigned);
    }

    fn set(&self, new: LeaderState) {
        let mut state = self.state.lock();
        if !matches!(*state, LeaderState::Resigned) {
            self.term.fetch_add((new.holds() && !state.holds()).into(), Ordering::Relaxed);
            *state = new;
            self.changed.notify_all();
        }
    }
}

impl LeaderState {
    fn holds(self) -> bool {
        match self {
            Self::Until(deadline) => Instant::now() < deadline,
            Self::Unlimited => true,
            Self::None | Self::Resigned => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_an_hour() -> Instant {
        Instant::now() + Duration::from_secs(3600)
    }

    fn status(leadership: &Leadership) -> (bool, u64) {
        (leadership.is_leading(), leadership.term())
    }

    #[test]
    fn a_renewal_continues_a_term_and_standing_by_ends_it() {
        let leadership = Leadership::default();
        assert_eq!(status(&leadership), (false, 0));
        leadership.lead_until(in_an_hour());
        leadership.lead_until(in_an_hour());
        assert_eq!(status(&leadership), (true, 1));
        leadership.stand_by();
        assert_eq!(status(&leadership), (false, 1));
        leadership.lead_until(in_an_hour());
        assert_eq!(status(&leadership), (true, 2));
    }

    #[test]
    fn leadership_lapses_by_itself_and_a_later_renewal_begins_a_new_term() {
        let leadership = Leadership::default();
        let lifetime = Duration::from_millis(10);
        leadership.lead_until(in_an_hour());
        leadership.lead_until(Instant::now() + lifetime);
        std::thread::sleep(lifetime);
        assert_eq!(status(&leadership), (false, 1));
        leadership.lead_until(in_an_hour());
        assert_eq!(status(&leadership), (true, 2));
    }

    #[test]
    fn a_renewal_that_is_answered_after_its_deadline_begins_no_term() {
        let leadership = Leadership::default();
        leadership.lead_until(Instant::now());
        assert_eq!(status(&leadership), (false, 0));
    }

    #[test]
    fn a_resignation_is_final() {
        let leadership = Leadership::default();
        leadership.lead_unelected();
        assert_eq!(status(&leadership), (true, 1));
        leadership.resign();
        leadership.stand_by();
        leadership.lead_until(in_an_hour());
        leadership.lead_unelected();
        assert_eq!(status(&leadership), (false, 1));
    }
}
