//! Brings a list of conditions up to date: it adds defaults, runs timers, and then derives.

use trimtab_sdk::conditions::Conditions;
use trimtab_sdk::prelude::*;

use crate::external::ExternalCondition;
use crate::rule::Rule;
use crate::scope::Scope;
use crate::timer::{Timer, TimerState};

pub fn update(
    rule: &Rule,
    subject: &Object,
    conditions: &mut Conditions,
    scope: &mut Scope,
    pass: &mut Pass,
) -> Result<()> {
    for external in &rule.external {
        conditions.drop_duplicates(&external.type_);
        if let (Some(default), None) = (&external.default, conditions.get(&external.type_)) {
            conditions.set(default, pass.now())?;
        }
        run_timers(external, subject, conditions, pass)?;
    }
    conditions.observe(rule.target.generation(subject, pass.cluster())?);
    for derived in &rule.derived {
        let condition = derived.evaluate(conditions, scope);
        conditions.set(&condition, pass.now())?;
    }
    if let Some(interval) = rule.recheck_every {
        pass.requeue_after(interval);
    }
    Ok(())
}

fn run_timers(
    external: &ExternalCondition,
    subject: &Object,
    conditions: &mut Conditions,
    pass: &mut Pass,
) -> Result<()> {
    let now = pass.now();
    let timers = || external.cool_down.iter().chain(&external.stale);
    let read = |timer: &Timer, conditions: &Conditions| {
        (conditions.get(&external.type_))
            .map_or(Ok(TimerState::Off), |e| timer.read(e, subject, now))
    };
    for timer in timers() {
        if let (TimerState::Expired, Some(then)) = (read(timer, conditions)?, &timer.then) {
            conditions.set(then, now)?;
            timer.emit_event(then, pass);
        }
    }
    // The timers are read again, because a transition may have started the other one.
    for timer in timers() {
        if let TimerState::Remaining(time) = read(timer, conditions)? {
            pass.requeue_after(time);
        }
    }
    Ok(())
}
