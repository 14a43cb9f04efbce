//! The arithmetic of a deletion budget.
//!
//! A removal is paid for whole when it is let in, so nothing that others delete can starve it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trimtab_contract::Time;
use trimtab_load::config::DeletionBudget;

/// The ledger must fit in an annotation. Further removals pay for each deletion as it comes.
const MAX_REMOVALS: usize = 200;
/// This clears away the removals of subjects that went while no controller ran.
const FORGET_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Users store this, so its format can only be added to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    since: Time,
    spent: u32,
    /// An approved count, which takes the place of the configured one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<u32>,
    /// While this is set the period does not end, or a mass deletion would only be slowed.
    stopped: bool,
    /// The size of the largest removal that set `stopped`.
    #[serde(skip_serializing_if = "Option::is_none")]
    wanted: Option<u32>,
    /// The removals that are under way or wait for approval, by subject.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    removals: BTreeMap<String, RemovalEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct RemovalEntry {
    funding: Funding,
    /// The deletions that are still ahead.
    left: u32,
    changed: Time,
    /// Whether the subject has since had a pass that told of no deletion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    idle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Funding {
    Waiting,
    /// It is part of `spent`, so what it does not use is given back.
    Charged,
    /// An earlier period or an approval has paid for it.
    Paid,
}

impl RemovalEntry {
    fn new(funding: Funding, left: u32, now: Time) -> Self {
        Self { funding, left, changed: now, idle: false }
    }
}

impl Ledger {
    pub fn used_up() -> Self {
        Self { spent: u32::MAX, stopped: true, ..Self::default() }
    }

    /// Returns whether anything waits for approval.
    pub fn is_stopped(&self) -> bool {
        self.stopped || self.waiting().next().is_some()
    }

    pub fn has_removals(&self) -> bool {
        !self.removals.is_empty()
    }

    pub fn has_removal(&self, subject: &str) -> bool {
        self.removals.contains_key(subject)
    }

    /// Lets a removal in if all of it is covered, and returns whether it is.
    pub fn admit(&mut self, subject: &str, count: u32, limit: DeletionBudget, now: Time) -> bool {
        self.renew(limit, now);
        let known = self.removals.get(subject).copied();
        let admitted = known.filter(|entry| entry.funding != Funding::Waiting);
        let covered = admitted.map_or(0, |entry| entry.left);
        if count <= covered {
            self.shrink(subject, count);
            return true;
        }
        if count - covered <= self.room(limit) {
            let funding = admitted.map_or(Funding::Charged, |entry| entry.funding);
            if self.enter(subject, RemovalEntry::new(funding, count, now)) {
                self.charge(count - covered, now);
            }
            return true;
        }
        // No period would cover a removal that is larger than the budget, so that one waits alone.
        if count <= limit.count {
            self.stopped = true;
            self.wanted = self.wanted.max(Some(count));
        }
        if admitted.is_some() || known.is_none_or(|entry| entry.left != count) {
            self.shrink(subject, 0);
            self.enter(subject, RemovalEntry::new(Funding::Waiting, count, now));
        }
        false
    }

    /// Enters one deletion, and returns whether it may be sent.
    pub fn spend(&mut self, subject: &str, limit: DeletionBudget, now: Time) -> bool {
        let is_admitted = |entry: &RemovalEntry| entry.funding != Funding::Waiting;
        if !self.removals.get(subject).is_some_and(is_admitted)
            && !self.admit(subject, 1, limit, now)
        {
            return false;
        }
        match self.removals.get_mut(subject) {
            Some(entry) if entry.left > 1 => {
                *entry = RemovalEntry::new(entry.funding, entry.left - 1, now)
            }
            Some(_) => _ = self.removals.remove(subject),
            None => self.charge(1, now),
        }
        true
    }

    /// Takes back a deletion that did not happen. It stays the subject's, which will try again.
    pub fn refund(&mut self, subject: &str, now: Time) {
        let last = RemovalEntry::new(Funding::Paid, 1, now);
        if let Some(entry) = self.removals.get_mut(subject) {
            entry.left = entry.left.saturating_add(1);
        } else if !self.enter(subject, last) {
            self.spent = self.spent.saturating_sub(1);
        }
    }

    /// Ends a subject's removal, unless it has changed since the time when it was seen to be over.
    pub fn end(&mut self, subject: &str, seen: Time) {
        if self.removals.get(subject).is_some_and(|entry| entry.changed <= seen) {
            self.shrink(subject, 0);
        }
    }

    /// Notes that a pass at this time told of no deletion. A removal under way may only be waiting
    /// between its steps, so it keeps its share until it has been unused for a period.
    pub fn note_idle(&mut self, subject: &str, seen: Time) {
        match self.removals.get_mut(subject).filter(|entry| entry.changed <= seen) {
            Some(entry) if entry.funding == Funding::Waiting => self.shrink(subject, 0),
            Some(entry) => entry.idle = true,
            None => {}
        }
    }

    /// Allows `count` more. The removals that wait are served before anyone else can spend it, and
    /// the largest first, since the command that a refusal gives approves that removal's size.
    pub fn approve(&mut self, count: u32, limit: DeletionBudget, now: Time) {
        let mut waiting: Vec<_> = self.waiting().map(|(key, left)| (key.clone(), left)).collect();
        waiting.sort_by_key(|(_, left)| Reverse(*left));
        let mut unused = count;
        for (subject, left) in waiting {
            if let Some(rest) = unused.checked_sub(left) {
                unused = rest;
                self.enter(&subject, RemovalEntry::new(Funding::Paid, left, now));
            }
        }
        // Approving one large removal takes no room from the other subjects.
        if self.stopped || unused == count || unused > self.room(limit) {
            self.begin_period(Some(unused), now);
        }
    }

    /// Lifts what a raised count now covers, and returns whether there was any such thing.
    pub fn lift(&mut self, limit: DeletionBudget) -> bool {
        let room = self.room(limit);
        let before = (self.stopped, self.removals.len());
        if room >= self.wanted.unwrap_or(1) {
            self.stopped = false;
            self.wanted = None;
        }
        self.removals.retain(|_, entry| entry.funding != Funding::Waiting || entry.left > room);
        before != (self.stopped, self.removals.len())
    }

    pub fn forget_stale(&mut self, limit: DeletionBudget, now: Time) {
        self.removals.retain(|_, entry| {
            now.since(entry.changed) < if entry.idle { limit.per } else { FORGET_AFTER }
        });
    }

    fn waiting(&self) -> impl Iterator<Item = (&String, u32)> {
        let waiting = self.removals.iter().filter(|(_, it)| it.funding == Funding::Waiting);
        waiting.map(|(subject, entry)| (subject, entry.left))
    }

    fn room(&self, limit: DeletionBudget) -> u32 {
        self.approved.unwrap_or(limit.count).saturating_sub(self.spent)
    }

    fn renew(&mut self, limit: DeletionBudget, now: Time) {
        let is_untouched = self.spent == 0 && self.approved.is_none();
        if !self.stopped && !is_untouched && now.since(self.since) >= limit.per {
            self.begin_period(None, now);
        }
    }

    fn begin_period(&mut self, approved: Option<u32>, now: Time) {
        let mut removals = std::mem::take(&mut self.removals);
        for entry in removals.values_mut().filter(|entry| entry.funding == Funding::Charged) {
            entry.funding = Funding::Paid;
        }
        *self = Self { since: now, approved, removals, ..Self::default() };
    }

    fn charge(&mut self, count: u32, now: Time) {
        // A period starts at its first deletion, and an approval lasts while it is being used.
        if self.spent == 0 || self.approved.is_some() {
            self.since = now;
        }
        self.spent = self.spent.saturating_add(count);
    }

    /// Returns whether the ledger has room for the entry.
    fn enter(&mut self, subject: &str, entry: RemovalEntry) -> bool {
        let fits = self.removals.len() < MAX_REMOVALS || self.has_removal(subject);
        if fits {
            self.removals.insert(subject.to_owned(), entry);
        }
        fits
    }

    fn shrink(&mut self, subject: &str, left: u32) {
        let Some(entry) = self.removals.get_mut(subject) else { return };
        if entry.funding == Funding::Charged {
            self.spent = self.spent.saturating_sub(entry.left - left);
        }
        entry.left = left;
        if left == 0 {
            self.removals.remove(subject);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: DeletionBudget = DeletionBudget { count: 10, per: Duration::from_secs(60) };

    fn at(second: u64) -> Time {
        Time::from_unix_ms(second * 1000)
    }

    /// Returns how many of a removal's deletions go through.
    fn remove(ledger: &mut Ledger, subject: &str, count: u32, second: u64) -> usize {
        let is_admitted = ledger.admit(subject, count, LIMIT, at(second));
        (0..count).filter(|_| is_admitted && ledger.spend(subject, LIMIT, at(second))).count()
    }

    fn restarted(ledger: &Ledger) -> Ledger {
        serde_json::from_str(&serde_json::to_string(ledger).unwrap()).unwrap()
    }

    #[test]
    fn a_removal_beyond_the_budget_waits_alone_and_its_approval_costs_others_nothing() {
        let ledger = &mut Ledger::default();
        assert_eq!([remove(ledger, "large", 11, 0), remove(ledger, "a", 10, 1)], [0, 10]);
        assert_eq!([remove(ledger, "large", 11, 100), remove(ledger, "a", 4, 100)], [0, 4]);
        assert!(ledger.is_stopped());
        ledger.approve(11, LIMIT, at(101));
        assert_eq!([remove(ledger, "a", 6, 101), remove(ledger, "large", 11, 101)], [6, 11]);
        assert!(!ledger.is_stopped() && !ledger.has_removals());
    }

    #[test]
    fn a_removal_that_was_let_in_outlasts_others_a_stop_and_a_restart() {
        let mut ledger = Ledger::default();
        assert!(ledger.admit("slow", 8, LIMIT, at(0)) && ledger.spend("slow", LIMIT, at(0)));
        assert_eq!([remove(&mut ledger, "a", 2, 1), remove(&mut ledger, "b", 1, 1)], [2, 0]);
        assert_eq!(remove(&mut restarted(&ledger), "slow", 7, 9999), 7);
    }

    #[test]
    fn a_mass_deletion_over_many_subjects_stops_and_time_does_not_lift_that() {
        let mut ledger = Ledger::default();
        for (second, expected) in [(0, 9), (9999, 0), (999_999, 0)] {
            ledger = restarted(&ledger);
            ledger.forget_stale(LIMIT, at(second));
            ledger.lift(LIMIT);
            let each = (0..500).map(|n| remove(&mut ledger, &format!("{second}-{n}"), 3, second));
            assert_eq!(each.sum::<usize>(), expected);
            assert!(ledger.is_stopped() && ledger.removals.len() <= MAX_REMOVALS);
        }
        assert_eq!([0; 2].map(|_| remove(&mut ledger, "small", 1, 999_999)), [1, 0]);
        assert!(ledger.lift(DeletionBudget { count: 13, ..LIMIT }) && !ledger.is_stopped());
    }

    #[test]
    fn an_approval_must_cover_a_removal_whole_and_goes_to_the_one_of_its_size() {
        let ledger = &mut Ledger::default();
        assert_eq!([remove(ledger, "a", 12, 0), remove(ledger, "b", 20, 0)], [0, 0]);
        ledger.approve(11, LIMIT, at(1));
        assert_eq!(remove(ledger, "a", 12, 1), 0);
        ledger.approve(20, LIMIT, at(2));
        assert_eq!([remove(ledger, "a", 12, 2), remove(ledger, "b", 20, 2)], [0, 20]);
    }

    #[test]
    fn an_approval_lasts_while_it_is_used_and_lapses_otherwise() {
        let ledger = &mut Ledger::default();
        ledger.approve(500, LIMIT, at(0));
        assert_eq!([50, 100, 200].map(|second| remove(ledger, "a", 20, second)), [20, 20, 0]);
    }

    #[test]
    fn a_removal_that_is_called_off_gives_back_its_room_and_loses_its_approval() {
        let ledger = &mut Ledger::default();
        assert!(ledger.admit("a", 10, LIMIT, at(0)) && !ledger.admit("b", 50, LIMIT, at(0)));
        ledger.end("a", at(1));
        ledger.approve(50, LIMIT, at(1));
        ledger.end("b", at(2));
        assert_eq!([remove(ledger, "b", 50, 3), remove(ledger, "c", 10, 3)], [0, 10]);
    }

    #[test]
    fn a_removal_that_tells_of_no_deletion_keeps_its_approval_for_one_period() {
        let mut ledger = Ledger::default();
        assert!(!ledger.admit("a", 50, LIMIT, at(0)));
        ledger.approve(50, LIMIT, at(0));
        ledger.note_idle("a", at(1));
        for (second, expected) in [(59, 50), (60, 0)] {
            let mut ledger = restarted(&ledger);
            ledger.forget_stale(LIMIT, at(second));
            assert_eq!(remove(&mut ledger, "a", 50, second), expected);
        }
    }

    #[test]
    fn a_refused_deletion_can_be_tried_again_with_no_room_left() {
        let ledger = &mut Ledger::default();
        assert_eq!(remove(ledger, "a", 10, 0), 10);
        ledger.refund("a", at(0));
        assert_eq!([0; 2].map(|_| remove(ledger, "a", 1, 1)), [1, 0]);
    }

    #[test]
    fn a_ledger_of_the_first_release_keeps_its_count_and_its_stop() {
        let stored = |spent: u32, stopped: bool| -> Ledger {
            let text = serde_json::json!({"since": at(0), "spent": spent, "stopped": stopped});
            serde_json::from_value(text).unwrap()
        };
        assert_eq!([3, 2].map(|count| remove(&mut stored(8, false), "a", count, 1)), [0, 2]);
        for mut ledger in [stored(10, true), Ledger::used_up()] {
            assert!(!ledger.lift(LIMIT) && remove(&mut ledger, "a", 1, 9999) == 0);
        }
    }
}
