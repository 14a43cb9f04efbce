//! Brings a list up to date: defaults, then timers, then what is derived.

use trimtab_sdk::conditions::Conditions;
use trimtab_sdk::prelude::*;

use crate::external::Kept;
use crate::rule::Rule;
use crate::scope::Scope;
use crate::timer::{Reading, Timer};

pub fn update(
    rule: &Rule,
    subject: &Object,
    conditions: &mut Conditions,
    scope: &mut Scope,
    pass: &mut Pass,
) -> Result<()> {
    for kept in &rule.kept {
        conditions.drop_duplicates(&kept.type_);
        if let (Some(default), None) = (&kept.default, conditions.get(&kept.type_)) {
            conditions.set(default, pass.now())?;
        }
        run_timers(kept, subject, conditions, pass)?;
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
    kept: &Kept,
    subject: &Object,
    conditions: &mut Conditions,
    pass: &mut Pass,
) -> Result<()> {
    let now = pass.now();
    let timers = || kept.cool_down.iter().chain(&kept.stale);
    let read = |timer: &Timer, conditions: &Conditions| {
        (conditions.get(&kept.type_)).map_or(Ok(Reading::Off), |e| timer.read(e, subject, now))
    };
    for timer in timers() {
        if let (Reading::Over, Some(then)) = (read(timer, conditions)?, &timer.then) {
            conditions.set(then, now)?;
            timer.announce(then, pass);
        }
    }
    // Read again, because a transition may have started the other timer.
    for timer in timers() {
        if let Reading::Left(time) = read(timer, conditions)? {
            pass.requeue_after(time);
        }
    }
    Ok(())
}
