//! Turns a pass into messages for the log and for Events, and drops those that only repeat.

use std::collections::HashSet;
use std::time::Duration;

use trimtab_contract::Time;
use trimtab_contract::outcome::Event;
use trimtab_core::engine::{Pass, WriteLoop};
use trimtab_core::hash::fingerprint;
use trimtab_core::secrets::Masked;
use trimtab_core::store::RefusalReason;
use trimtab_core::text::counted;

use super::explain::describe_write;

/// Events are kept for an hour, so a problem that lasts is reported again before then.
const REMIND_AFTER: Duration = Duration::from_secs(30 * 60);
/// As in client-go, a subject gets this many Events at once, and then one for each interval.
const BURST: u32 = 25;
const INTERVAL: Duration = Duration::from_secs(5 * 60);
const MAX_REFUSALS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum PassMessage {
    /// An Event that the plugin raised.
    Event(Masked<Event>),
    Problem(Masked<Event>),
    Slowed(WriteLoop),
    /// A write that was only planned.
    Planned(String),
}

impl PassMessage {
    pub fn all_of(pass: &Pass, write_loop: Option<WriteLoop>) -> Vec<Self> {
        let mut messages: Vec<_> =
            pass.events.iter().chain(&pass.host_events).cloned().map(Self::Event).collect();
        if pass.failure.is_some() {
            messages.push(Self::problem("PluginFailed", &pass.problems()[0]));
        }
        let (stopped, refused): (Vec<_>, Vec<_>) = pass.refusals.iter().partition(|refusal| {
            RefusalReason::from(refusal.reason.as_str()) == RefusalReason::DeletionsStopped
        });
        if let Some(refusal) = stopped.first() {
            messages.push(Self::problem(&refusal.reason, &refusal.map(|it| it.message.clone())));
        }
        for refusal in refused.iter().take(MAX_REFUSALS) {
            messages.push(Self::problem("WriteRefused", refusal));
        }
        if refused.len() > MAX_REFUSALS {
            let more = counted(refused.len() - MAX_REFUSALS, "more write");
            messages
                .push(Self::problem("WriteRefused", &Masked::host_words(format!("and {more}"))));
        }
        messages.extend(pass.retry().map(|why| Self::problem("Retrying", &why)));
        messages.extend(write_loop.map(Self::Slowed));
        if !pass.sent {
            messages.extend(pass.writes.iter().map(describe_write).map(Self::Planned));
            let requests = pass.describe_requests().into_iter();
            messages.extend(requests.map(|request| Self::Planned(format!("send {request}"))));
        }
        messages
    }

    fn problem(reason: &str, message: &Masked<impl ToString>) -> Self {
        Self::Problem(message.map(|message| Event {
            warning: true,
            reason: reason.into(),
            message: message.to_string(),
        }))
    }

    fn id(&self) -> u64 {
        match self {
            Self::Event(event) | Self::Problem(event) => fingerprint(event),
            Self::Slowed(write_loop) => fingerprint((write_loop.to_string(), write_loop.delay)),
            Self::Planned(write) => fingerprint(write),
        }
    }
}

/// The messages that have been emitted about one subject.
#[derive(Default)]
pub struct EventHistory {
    /// The ID of each message that still applied at the last pass, and when it was emitted.
    active: Box<[(u64, Time)]>,
    /// Normal Events have a throttle of their own, so that they cannot crowd out warnings.
    normal: Throttle,
    warnings: Throttle,
    /// How many normal Events may pass the throttle, for objects that were removed.
    removals: usize,
}

impl EventHistory {
    /// Lets each removal have its Event, in this pass or the one that finds the object gone.
    pub fn allow_for_removals(&mut self, count: usize) {
        self.removals += count;
    }

    /// Keeps the messages that were not active already, and are within the subject's allowance.
    ///
    /// `interim` is for a pass that may omit messages that still apply, such as one that only
    /// records a refusal.
    pub fn deduplicate(
        &mut self,
        mut messages: Vec<PassMessage>,
        interim: bool,
        now: Time,
    ) -> Vec<PassMessage> {
        let mut before = std::mem::take(&mut self.active).into_vec();
        before.sort_unstable();
        let mut active = Vec::new();
        let mut seen = HashSet::new();
        messages.retain(|message| {
            let id = message.id();
            if !seen.insert(id) {
                return false;
            }
            let emitted_at =
                before.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| before[at].1);
            let reminds = matches!(message, PassMessage::Problem(_) | PassMessage::Slowed(_));
            if let Some(emitted_at) =
                emitted_at.filter(|at| !reminds || now.since(*at) < REMIND_AFTER)
            {
                active.push((id, emitted_at));
                return false;
            }
            active.push((id, now));
            match message {
                PassMessage::Planned(_) => true,
                PassMessage::Event(event) if !event.warning && self.removals > 0 => {
                    self.removals -= 1;
                    true
                }
                PassMessage::Event(event) if !event.warning => self.normal.allows(now),
                _ => self.warnings.allows(now),
            }
        });
        if interim {
            let recent = |(id, at): &(u64, Time)| !seen.contains(id) && now.since(*at) < INTERVAL;
            active.extend(before.into_iter().filter(recent).take(BURST as usize));
        }
        self.active = active.into();
        messages
    }
}

#[derive(Default)]
struct Throttle {
    paid_until: Time,
}

impl Throttle {
    fn allows(&mut self, now: Time) -> bool {
        let paid_until = self.paid_until.max(now) + INTERVAL;
        let allowed = paid_until.since(now) <= INTERVAL * BURST;
        if allowed {
            self.paid_until = paid_until;
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal(message: impl ToString) -> PassMessage {
        let event = Event { warning: false, reason: "R".into(), message: message.to_string() };
        PassMessage::Event(Masked::host_words("").map(|_| event))
    }

    fn problem(message: &str) -> PassMessage {
        PassMessage::problem("R", &Masked::host_words(message))
    }

    fn is_emitted(history: &mut EventHistory, message: PassMessage, minute: u64) -> bool {
        !history.deduplicate(vec![message], false, Time::from_unix_ms(minute * 60_000)).is_empty()
    }

    #[test]
    fn what_every_pass_repeats_is_emitted_once_and_again_after_a_break() {
        let mut history = EventHistory::default();
        let passes = [("a", 0), ("a", 1), ("a", 999), ("b", 1000), ("a", 1001)];
        let answers =
            passes.map(|(message, minute)| is_emitted(&mut history, normal(message), minute));
        assert_eq!(answers, [true, false, false, true, true]);
    }

    #[test]
    fn a_lasting_problem_is_repeated_every_half_hour() {
        let mut history = EventHistory::default();
        let answers = [0, 29, 30, 31].map(|minute| is_emitted(&mut history, problem("a"), minute));
        assert_eq!(answers, [true, false, true, false]);
    }

    #[test]
    fn each_removal_has_an_event_beyond_the_throttle() {
        let mut history = EventHistory::default();
        history.allow_for_removals(60);
        assert_eq!((0..100).filter(|n| is_emitted(&mut history, normal(n), 0)).count(), 85);
    }

    #[test]
    fn normal_events_are_throttled_and_leave_room_for_warnings() {
        let mut history = EventHistory::default();
        assert_eq!((0..100).filter(|n| is_emitted(&mut history, normal(n), 0)).count(), 25);
        assert!(is_emitted(&mut history, problem("a"), 0));
        assert_eq!((100..200).filter(|n| is_emitted(&mut history, normal(n), 5)).count(), 1);
    }
}
