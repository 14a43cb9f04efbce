//! What is worth saying about a pass, in the log and as Events, and what has been said enough.

use std::collections::HashSet;
use std::time::Duration;

use trimtab_contract::Time;
use trimtab_contract::outcome::Event;
use trimtab_core::engine::{Pass, WriteLoop};
use trimtab_core::hash::fingerprint;
use trimtab_core::secrets::{Masked, Secrets};
use trimtab_core::store::RefusalReason;
use trimtab_core::text::counted;

use super::explain::describe_write;

/// Events are kept for an hour, so trouble that lasts is mentioned again before then.
const REMIND_AFTER: Duration = Duration::from_secs(30 * 60);
/// As client-go does: this many for a subject, then one for each interval.
const BURST: u32 = 25;
const INTERVAL: Duration = Duration::from_secs(5 * 60);
const MAX_REFUSALS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// The plugin's own.
    Event(Masked<Event>),
    Problem(Masked<Event>),
    Slowed(WriteLoop),
    /// A write that was only planned.
    Planned(String),
}

impl Notice {
    pub fn all_of(pass: &Pass, write_loop: Option<WriteLoop>) -> Vec<Self> {
        let mut notices: Vec<_> = pass.events.iter().cloned().map(Self::Event).collect();
        if pass.failure.is_some() {
            notices.push(Self::problem("PluginFailed", &pass.problems()[0]));
        }
        let (stopped, refused): (Vec<_>, Vec<_>) = pass.refusals.iter().partition(|refusal| {
            RefusalReason::from(refusal.reason.as_str()) == RefusalReason::DeletionsStopped
        });
        if let Some(refusal) = stopped.first() {
            notices.push(Self::problem(&refusal.reason, &refusal.map(|it| it.message.clone())));
        }
        for refusal in refused.iter().take(MAX_REFUSALS) {
            notices.push(Self::problem("WriteRefused", refusal));
        }
        if refused.len() > MAX_REFUSALS {
            let more = counted(refused.len() - MAX_REFUSALS, "more write");
            notices.push(Self::problem(
                "WriteRefused",
                &Secrets::default().mask(format!("and {more}")),
            ));
        }
        notices.extend(pass.retry().map(|why| Self::problem("Retrying", &why)));
        notices.extend(write_loop.map(Self::Slowed));
        if !pass.sent {
            notices.extend(pass.writes.iter().map(describe_write).map(Self::Planned));
        }
        notices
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

/// What has been said about one subject.
#[derive(Default)]
pub struct EventHistory {
    /// The notices that still stood at the last pass, and when each was said.
    standing: Box<[(u64, Time)]>,
    /// Separate, so that chatter cannot crowd out warnings.
    news: Throttle,
    warnings: Throttle,
}

impl EventHistory {
    /// Keeps the notices that were not standing already, and are within the subject's allowance.
    ///
    /// `interim` is for a pass that may not repeat what still stands, such as one that only records
    /// a refusal.
    pub fn deduplicate(
        &mut self,
        mut notices: Vec<Notice>,
        interim: bool,
        now: Time,
    ) -> Vec<Notice> {
        let mut before = std::mem::take(&mut self.standing).into_vec();
        before.sort_unstable();
        let (mut standing, mut seen) = (Vec::new(), HashSet::new());
        notices.retain(|notice| {
            let id = notice.id();
            if !seen.insert(id) {
                return false;
            }
            let history =
                before.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| before[at].1);
            let reminds = matches!(notice, Notice::Problem(_) | Notice::Slowed(_));
            if let Some(history) =
                history.filter(|history| !reminds || now.since(*history) < REMIND_AFTER)
            {
                standing.push((id, history));
                return false;
            }
            standing.push((id, now));
            match notice {
                Notice::Planned(_) => true,
                Notice::Event(event) if !event.warning => self.news.allows(now),
                _ => self.warnings.allows(now),
            }
        });
        if interim {
            let recent =
                |(id, history): &(u64, Time)| !seen.contains(id) && now.since(*history) < INTERVAL;
            standing.extend(before.into_iter().filter(recent).take(BURST as usize));
        }
        self.standing = standing.into();
        notices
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

    fn news(message: impl ToString) -> Notice {
        let event = Event { warning: false, reason: "R".into(), message: message.to_string() };
        Notice::Event(Secrets::default().mask(event))
    }

    fn problem(message: &str) -> Notice {
        Notice::problem("R", &Secrets::default().mask(message.to_owned()))
    }

    fn says(history: &mut EventHistory, notice: Notice, minute: u64) -> bool {
        !history.deduplicate(vec![notice], false, Time::from_unix_ms(minute * 60_000)).is_empty()
    }

    #[test]
    fn what_every_pass_repeats_is_said_once_and_again_after_a_break() {
        let mut history = EventHistory::default();
        let passes = [("a", 0), ("a", 1), ("a", 999), ("b", 1000), ("a", 1001)];
        let answers = passes.map(|(message, minute)| says(&mut history, news(message), minute));
        assert_eq!(answers, [true, false, false, true, true]);
    }

    #[test]
    fn lasting_trouble_is_mentioned_every_half_hour() {
        let mut history = EventHistory::default();
        let answers = [0, 29, 30, 31].map(|minute| says(&mut history, problem("a"), minute));
        assert_eq!(answers, [true, false, true, false]);
    }

    #[test]
    fn chatter_is_throttled_and_leaves_room_for_warnings() {
        let mut history = EventHistory::default();
        assert_eq!((0..100).filter(|n| says(&mut history, news(n), 0)).count(), 25);
        assert!(says(&mut history, problem("a"), 0));
        assert_eq!((100..200).filter(|n| says(&mut history, news(n), 5)).count(), 1);
    }
}
