//! Decides when others' changes reach the host.

use std::collections::BTreeSet;
use std::sync::Arc;

use trimtab_contract::{GroupKind, ObjectKey};
use trimtab_faults::LaggingReader;

use super::schedule::{FaultSchedule, Lag, SeededRng};
use super::timeline::Timeline;

pub struct Watches {
    reader: Arc<LaggingReader>,
    timeline: Arc<Timeline>,
    lag: Lag,
    /// Whether, with no lag, only the last of an object's waiting changes is delivered.
    merges_changes: bool,
    /// No change to this kind arrives, even while the host is idle.
    pub held: Option<GroupKind>,
    /// The kinds that someone other than the host has changed, since this was last emptied.
    pub changed_kinds: BTreeSet<GroupKind>,
}

impl Watches {
    pub fn new(
        reader: Arc<LaggingReader>,
        timeline: Arc<Timeline>,
        schedule: &FaultSchedule,
    ) -> Self {
        Self {
            reader,
            timeline,
            lag: schedule.lag.clone(),
            merges_changes: schedule.merged_step.is_some(),
            held: None,
            changed_kinds: BTreeSet::new(),
        }
    }

    /// Lets through what the schedule allows, and something for certain if the host is `idle`.
    /// Returns whether there was anything to wait for.
    pub fn catch_up(&mut self, idle: bool, rng: &mut SeededRng) -> bool {
        let reader = &self.reader;
        let is_due = |kind: &GroupKind| self.held.as_ref() != Some(kind);
        let waiting: Vec<_> = reader.waiting().into_iter().filter(is_due).collect();
        self.changed_kinds.extend(waiting.iter().cloned());
        let late = match &self.lag {
            _ if waiting.is_empty() => return false,
            Lag::None | Lag::AcrossStep { .. } => {
                reader.deliver(self.merges_changes, is_due);
                return true;
            }
            Lag::Kind(late) if idle && waiting.iter().all(|kind| kind == late) => {
                reader.deliver(false, |_| true)
            }
            Lag::Kind(late) => {
                reader.deliver(false, |kind| kind != late);
                return true;
            }
            Lag::Random if !idle && rng.below(2) == 0 => return true,
            Lag::Random => {
                // A watch keeps the order within its kind.
                let chosen = &waiting[rng.below(waiting.len())];
                let mut left = 1 + rng.below(waiting.iter().filter(|kind| *kind == chosen).count());
                reader.deliver(rng.below(2) == 0, |kind| {
                    kind == chosen && left.checked_sub(1).inspect(|n| left = *n).is_some()
                })
            }
        };
        self.trace(late);
        true
    }

    /// Lets the kind that is held arrive.
    pub fn release(&mut self) {
        if let Some(held) = self.held.take() {
            self.trace(self.reader.deliver(false, |kind| *kind == held));
        }
    }

    fn trace(&self, late: Vec<ObjectKey>) {
        for key in late {
            self.timeline.trace(format!("  the host now hears that {key} changed"));
        }
    }
}
