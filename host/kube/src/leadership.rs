//! Whether this replica may write. Everything that writes asks here first.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::RwLock;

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
    state: RwLock<LeaderState>,
    term: AtomicU64,
}

impl Leadership {
    pub fn is_leading(&self) -> bool {
        self.state.read().holds()
    }

    /// Returns how many times this replica has begun to lead.
    pub fn term(&self) -> u64 {
        self.term.load(Ordering::Relaxed)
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
        let mut state = self.state.write();
        if !matches!(*state, LeaderState::Resigned) {
            self.term.fetch_add((new.holds() && !state.holds()).into(), Ordering::Relaxed);
            *state = new;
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
