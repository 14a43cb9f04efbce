//! Rules for the kinds of widely used operators, where the conventions alone would mislead.

mod rule;
mod table;

use trimtab_contract::Object;

use self::rule::OperatorRule;
use crate::status::is_blank;
use crate::verdict::{Health, State};

/// Returns `None` if the kind has no rule, or none of its checks holds.
pub fn assess(object: &Object) -> Option<Health> {
    let mut checks = find(table::RULES, object)?.checks.iter();
    let health = checks.find_map(|(state, test)| test.verdict(*state, object, object))?;
    let is_new = health.state == State::Progressing && is_blank(&object["status"]);
    Some(if is_new { Health::awaiting_status() } else { health })
}

/// A kind that a rule names is known to report. In a whole group, some kinds may be plain data.
pub fn always_reports(object: &Object) -> bool {
    find(table::RULES, object).is_some_and(|rule| !rule.kinds.is_empty())
}

pub fn may_stay_silent(object: &Object) -> bool {
    find(table::SILENT, object).is_some()
}

fn find<'a>(rules: &'a [OperatorRule], object: &Object) -> Option<&'a OperatorRule> {
    rules.iter().find(|rule| rule.covers(object.group(), object.kind()))
}
