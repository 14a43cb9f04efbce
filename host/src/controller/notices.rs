//! What is worth saying about a pass, in the log and as Events, and what has been said enough.

use std::collections::HashSet;
use std::time::Duration;

use trimtab_contract::Time;
use trimtab_contract::outcome::{Event, Next};

use super::brakes::DELETIONS_STOPPED;
use super::explain::describe_write;
use crate::engine::{Churn, Pass};
use crate::hash::fingerprint;
use crate::text::counted;

/// Events are kept for an hour, so trouble that lasts is mentioned again before then.
const REMIND_AFTER: Duration = Duration::from_secs(30 * 60);
/// As client-go does: this many for a subject, then one for each interval.
const BURST: u32 = 25;
const INTERVAL: Duration = Duration::from_secs(5 * 60);
const MAX_REFUSALS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// The plugin's own.
    Event(Event),
    Trouble(Event),
    Slowed(Churn),
    /// A write that was only planned.
    Planned(String),
}

impl Notice {
    pub fn all_of(pass: &Pass, churn: Option<Churn>) -> Vec<Self> {
        let mut notices: Vec<_> = pass.outcome.events.iter().cloned().map(Self::Event).collect();
        if pass.failure.is_some() {
            notices.push(Self::trouble("PluginFailed", pass.problems().remove(0)));
        }
        let (stopped, refused): (Vec<_>, Vec<_>) =
            pass.refusals.iter().partition(|refusal| refusal.reason == DELETIONS_STOPPED);
        notices.extend(stopped.first().map(|one| Self::trouble(DELETIONS_STOPPED, &one.message)));
        for refusal in refused.iter().take(MAX_REFUSALS) {
            notices.push(Self::trouble("WriteRefused", refusal));
        }
        if refused.len() > MAX_REFUSALS {
            let more = counted(refused.len() - MAX_REFUSALS, "more write");
            notices.push(Self::trouble("WriteRefused", format!("and {more}")));
        }
        if let Next::Retry(why) = &pass.outcome.next {
            notices.push(Self::trouble("Retrying", why));
        }
        notices.extend(churn.map(Self::Slowed));
        if !pass.sent {
            notices.extend(pass.writes.iter().map(describe_write).map(Self::Planned));
        }
        notices
    }

    fn trouble(reason: &str, message: impl ToString) -> Self {
        Self::Trouble(Event { warning: true, reason: reason.into(), message: message.to_string() })
    }

    fn id(&self) -> u64 {
        match self {
            Self::Event(event) | Self::Trouble(event) => fingerprint(event),
            Self::Slowed(churn) => fingerprint((churn.to_string(), churn.delay)),
            Self::Planned(write) => fingerprint(write),
        }
    }
}

/// What has been said about one subject.
#[derive(Default)]
pub struct Said {
    /// The notices that still stood at the last pass, and when each was said.
    standing: Box<[(u64, Time)]>,
    /// Separate, so that chatter cannot crowd out warnings.
    news: Throttle,
    warnings: Throttle,
}

impl Said {
    /// Keeps the notices that were not standing already, and are within the subject's allowance.
    ///
    /// `interim` is for a pass that may not repeat what still stands, such as one that only records
    /// a refusal.
    pub fn sift(&mut self, mut notices: Vec<Notice>, interim: bool, now: Time) -> Vec<Notice> {
        let mut before = std::mem::take(&mut self.standing).into_vec();
        before.sort_unstable();
        let (mut standing, mut seen) = (Vec::new(), HashSet::new());
        notices.retain(|notice| {
            let id = notice.id();
            if !seen.insert(id) {
                return false;
            }
            let said = before.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| before[at].1);
            let reminds = matches!(notice, Notice::Trouble(_) | Notice::Slowed(_));
            if let Some(said) = said.filter(|said| !reminds || now.since(*said) < REMIND_AFTER) {
                standing.push((id, said));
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
                |(id, said): &(u64, Time)| !seen.contains(id) && now.since(*said) < INTERVAL;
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
        Notice::Event(Event { warning: false, reason: "R".into(), message: message.to_string() })
    }

    fn says(said: &mut Said, notice: Notice, minute: u64) -> bool {
        !said.sift(vec![notice], false, Time::from_unix_ms(minute * 60_000)).is_empty()
    }

    #[test]
    fn what_every_pass_repeats_is_said_once_and_again_after_a_break() {
        let mut said = Said::default();
        let passes = [("a", 0), ("a", 1), ("a", 999), ("b", 1000), ("a", 1001)];
        let answers = passes.map(|(message, minute)| says(&mut said, news(message), minute));
        assert_eq!(answers, [true, false, false, true, true]);
    }

    #[test]
    fn lasting_trouble_is_mentioned_every_half_hour() {
        let mut said = Said::default();
        let answers =
            [0, 29, 30, 31].map(|minute| says(&mut said, Notice::trouble("R", "a"), minute));
        assert_eq!(answers, [true, false, true, false]);
    }

    #[test]
    fn chatter_is_throttled_and_leaves_room_for_warnings() {
        let mut said = Said::default();
        assert_eq!((0..100).filter(|n| says(&mut said, news(n), 0)).count(), 25);
        assert!(says(&mut said, Notice::trouble("R", "a"), 0));
        assert_eq!((100..200).filter(|n| says(&mut said, news(n), 5)).count(), 1);
    }
}
