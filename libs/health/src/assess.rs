//! Chooses the rule that applies to an object.

use std::convert::Infallible;

use trimtab_contract::Object;

use crate::definition::Definition;
use crate::status::{stale, summary};
use crate::verdict::{Health, State};
use crate::{builtin, generic, operators};

/// An object with `"false"` here gets no status, whatever its definition declares.
const REPORTS_HEALTH_ANNOTATION: &str = "trimtab.dev/reports-health";

/// Assesses an object by the rule for its kind, or else by the conventions that most kinds follow.
///
/// The object alone cannot tell a report that is still to come from one that never will. Before
/// you start what depends on it, use [`assess_with`].
pub fn assess(object: &Object) -> Health {
    let Ok(health) = assess_with(object, || Ok::<_, Infallible>(None));
    health
}

/// Assesses an object like [`assess()`], and also waits for the report that its kind declares.
///
/// `definition` reads the kind's CustomResourceDefinition. It is called only if the answer can
/// change the verdict, and its error is the only one.
pub fn assess_with<E>(
    object: &Object,
    definition: impl FnOnce() -> Result<Option<Definition>, E>,
) -> Result<Health, E> {
    if let Some(health) = by_rule(object) {
        return Ok(health);
    }
    let health = generic::by_status(object);
    let may_be_early =
        health.never_reported || (health.state == State::Healthy && summary(object).is_none());
    if !may_be_early
        || object.annotation(REPORTS_HEALTH_ANNOTATION) == Some("false")
        || operators::may_stay_silent(object)
    {
        return Ok(health);
    }
    if health.never_reported && operators::always_reports(object) {
        return Ok(Health::awaiting_status());
    }
    let awaited = definition()?.and_then(|definition| definition.awaited(object, &health));
    Ok(awaited.unwrap_or(health))
}

fn by_rule(object: &Object) -> Option<Health> {
    (object.is_deleting().then(Health::deleting))
        .or_else(|| builtin::assess(object))
        .or_else(|| generic::suspension(object))
        .or_else(|| stale(object))
        .or_else(|| operators::assess(object))
}
