//! One plugin that is wanted, and how far it has come.

use std::time::{Duration, Instant};

use super::attempt::Loaded;
use crate::objects::{Candidate, ObjectOrigin};

/// What failed may work with no change to its spec, once RBAC or a registry is mended.
const FIRST_RETRY: Duration = Duration::from_secs(1);
pub(super) const LAST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Wanted {
    pub name: String,
    pub object: Option<ObjectOrigin>,
    /// The error says why a Plugin object gives no spec.
    pub candidate: Result<Candidate, String>,
    pub last_good: Option<Candidate>,
}

/// A slot has one attempt at a time. A new source gets a new slot, so it waits for no earlier one.
pub(super) struct Slot {
    pub number: u64,
    pub wanted: Wanted,
    /// What the last attempt gave, and the generation of the object that it was for.
    pub result: Option<(Loaded, Option<ObjectOrigin>)>,
    /// Whether its first attempt is still to end, and it was wanted at the start.
    pub holds_up_start: bool,
    is_busy: bool,
    due: Option<Instant>,
    retry: Duration,
}

impl Wanted {
    pub fn has_slot_of(&self, other: &Self) -> bool {
        let identity = |it: &Self| {
            let source = it.candidate.as_ref().ok().map(|candidate| candidate.id.source.clone());
            (it.name.clone(), it.object.as_ref().map(|origin| origin.uid.clone()), source)
        };
        identity(self) == identity(other)
    }
}

impl Slot {
    pub fn new(number: u64, wanted: Wanted, holds_up_start: bool) -> Self {
        let due = Some(Instant::now());
        Self {
            number,
            wanted,
            result: None,
            holds_up_start,
            is_busy: false,
            due,
            retry: FIRST_RETRY,
        }
    }

    pub fn want(&mut self, wanted: Wanted) {
        (self.wanted, self.due, self.retry) = (wanted, Some(Instant::now()), FIRST_RETRY);
    }

    /// Returns whether an attempt is due. If so, it counts as begun.
    pub fn begin(&mut self) -> bool {
        let begins = !self.is_busy && self.due.take_if(|due| *due <= Instant::now()).is_some();
        self.is_busy |= begins;
        begins
    }

    pub fn end(&mut self, loaded: Loaded, object: Option<ObjectOrigin>) {
        if loaded.failure.is_some() && self.due.is_none() {
            self.due = Some(Instant::now() + self.retry);
            self.retry = LAST_RETRY.min(self.retry * 2);
        }
        (self.result, self.is_busy, self.holds_up_start) = (Some((loaded, object)), false, false);
    }
}
