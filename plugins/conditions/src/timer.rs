//! Cool-downs and staleness: what happens to a condition that is left alone.

use std::time::Duration;

use trimtab_sdk::conditions::Entry;
use trimtab_sdk::format_duration;
use trimtab_sdk::prelude::*;

use crate::check::{Checked, Checker, within};
use crate::config::{Setting, TimerConfig};

/// The shortest wait, for a timer that is at its deadline and must pass it.
const TICK: Duration = Duration::from_millis(1);

pub struct Timer {
    kind: TimerKind,
    after: Duration,
    /// The statuses in which the timer runs. An empty list means all but the one that it leads to.
    statuses: Vec<String>,
    pub then: Option<Condition>,
}

#[derive(Clone, Copy, PartialEq)]
enum TimerKind {
    CoolDown,
    Staleness,
}

#[derive(PartialEq)]
pub enum TimerState {
    Off,
    Remaining(Duration),
    Expired,
}

impl Timer {
    pub fn cool_down(type_: &str, config: TimerConfig, checker: Checker) -> Checked<Self> {
        let (failed, again) =
            if checker.dialect.is_paralus() { ("Retry", "Pending") } else { ("False", "Unknown") };
        let defaults = Condition::with_status(type_, again, "CooledDown", "");
        Self::new(TimerKind::CoolDown, config, Some(failed), defaults, checker)
    }

    pub fn stale(type_: &str, mut config: TimerConfig, checker: Checker) -> Checked<Self> {
        let status = if checker.dialect.is_paralus() { "Expired" } else { "Unknown" };
        let message = format!("not refreshed for {}", format_duration(config.after.0));
        config.then.get_or_insert_with(Setting::default);
        let defaults = Condition::with_status(type_, status, "Stale", message);
        Self::new(TimerKind::Staleness, config, None, defaults, checker)
    }

    fn new(
        kind: TimerKind,
        config: TimerConfig,
        default_status: Option<&str>,
        default_then: Condition,
        checker: Checker,
    ) -> Checked<Self> {
        let mut statuses: Vec<_> = config.while_.into_iter().map(|status| status.0).collect();
        if statuses.is_empty() {
            statuses.extend(default_status.map(str::to_owned));
        }
        within("while", statuses.iter().try_for_each(|name| checker.dialect.check_status(name)))?;
        let then = config.then.map(|setting| checker.fixed(setting, default_then));
        let then = within("then", then.transpose())?;
        if let Some(then) = then.as_ref().filter(|then| statuses.contains(&then.status)) {
            return Err(format!("then: the timer would go on running in {}", then.status));
        }
        Ok(Self { kind, after: config.after.0, statuses, then })
    }

    pub fn read(&self, entry: &Entry, object: &Object, now: Time) -> Result<TimerState> {
        let status = &entry.condition.status;
        let runs = (self.statuses.is_empty() || self.statuses.contains(status))
            && self.then.as_ref().is_none_or(|then| then.status != *status);
        if !runs {
            return Ok(TimerState::Off);
        }
        // With no time of its own, a failure is retried at once, but a condition cannot be stale
        // for longer than its object has existed.
        let (since, grace) = match self.kind {
            TimerKind::CoolDown => (entry.updated()?, TICK),
            TimerKind::Staleness => (entry.updated()?.or_else(|| object.created()), Duration::ZERO),
        };
        let deadline = since.unwrap_or_default() + self.after;
        Ok(match now >= deadline + grace {
            true => TimerState::Expired,
            false => TimerState::Remaining(deadline.since(now).max(TICK)),
        })
    }

    /// Emits an Event to say that the timer has changed a condition.
    pub fn emit_event(&self, then: &Condition, pass: &mut Pass) {
        let (Condition { type_, status, .. }, after) = (then, format_duration(self.after));
        match self.kind {
            TimerKind::CoolDown => {
                pass.event("CooledDown", format!("{type_} is {status} after {after}"));
            }
            TimerKind::Staleness => {
                pass.warn("Stale", format!("{type_} is {status}: not refreshed for {after}"));
            }
        }
    }
}
