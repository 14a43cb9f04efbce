//! Whether this replica may write. Everything that writes asks here first.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::RwLock;

#[derive(Clone, Copy, Default)]
enum Mandate {
    #[default]
    None,
    /// It lapses by itself, so a stuck election cannot leave writes open.
    Until(Instant),
    Unlimited,
    /// For good: the process is ending.
    Resigned,
}

#[derive(Default)]
pub struct Leadership {
    mandate: RwLock<Mandate>,
    term: AtomicU64,
}

impl Leadership {
    pub fn is_leading(&self) -> bool {
        self.mandate.read().holds()
    }

    /// Goes up each time that leading begins.
    pub fn term(&self) -> u64 {
        self.term.load(Ordering::Relaxed)
    }

    pub fn lead_until(&self, deadline: Instant) {
        self.set(Mandate::Until(deadline));
    }

    pub fn lead_unelected(&self) {
        self.set(Mandate::Unlimited);
    }

    pub fn stand_by(&self) {
        self.set(Mandate::None);
    }

    pub fn resign(&self) {
        self.set(Mandate::Resigned);
    }

    fn set(&self, new: Mandate) {
        let mut mandate = self.mandate.write();
        if !matches!(*mandate, Mandate::Resigned) {
            self.term.fetch_add((new.holds() && !mandate.holds()).into(), Ordering::Relaxed);
            *mandate = new;
        }
    }
}

impl Mandate {
    fn holds(self) -> bool {
        match self {
            Self::Until(deadline) => Instant::now() < deadline,
            Self::Unlimited => true,
            Self::None | Self::Resigned => false,
        }
    }
}
