//! Rules for the kinds of widely used operators, where the conventions alone would mislead.

mod rule;
mod table;

use trimtab_contract::Object;

use self::rule::Test;
use crate::generic;
use crate::status::{is_blank, stale};
use crate::verdict::{Health, State};

/// Returns `None` for a kind that has no rule.
pub fn assess(object: &Object) -> Option<Health> {
    let (group, kind) = (object.group(), object.kind());
    let rule = table::RULES.iter().find(|rule| rule.covers(group, kind))?;
    if let Some(health) = generic::suspension(object).or_else(|| stale(object)) {
        return Some(health);
    }
    let check = |(state, test): &(State, Test)| test.verdict(*state, object, object);
    let health = rule.checks.iter().find_map(check).unwrap_or_else(|| generic::by_status(object));
    // A kind that is named is known to report. In a whole group, some kinds may be plain data.
    let overdue = match health.never_reported {
        true => !rule.kinds.is_empty(),
        false => health.state == State::Progressing && is_blank(&object["status"]),
    };
    Some(if overdue { Health::awaiting_status() } else { health })
}
