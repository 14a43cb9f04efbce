//! The rule for kinds that have none of their own.

use trimtab_contract::Object;

use crate::State::{Degraded, Healthy, Progressing, Suspended};
use crate::status::{conditions, stale};
use crate::{Health, words};

pub fn assess(object: &Object) -> Health {
    if ["suspend", "paused"].iter().any(|field| object["spec"][field] == true) {
        return Suspended.because("suspended in its spec");
    }
    if let Some(stale) = stale(object) {
        return stale;
    }
    let by_conditions = conditions(object).filter_map(|condition| {
        if condition.is_stale(object) {
            return Some(crate::status::unobserved());
        }
        let state = match (words::meaning(condition.type_)?, condition.holds) {
            (Healthy, Some(true)) => Healthy,
            (Healthy, _) if words::meaning(condition.reason) == Some(Degraded) => Degraded,
            (Healthy, _) => Progressing,
            (state @ (Degraded | Suspended), Some(true)) => state,
            _ => return None,
        };
        Some(condition.means(state))
    });
    let by_phase = ["phase", "state"].into_iter().filter_map(|field| {
        let phase = object["status"][field].as_str()?;
        Some(words::meaning(phase).unwrap_or(Progressing).because(format!("{field} is {phase}")))
    });
    let worst = by_conditions.chain(by_phase).max_by_key(|health| health.state);
    worst.unwrap_or_else(Health::never_reported)
}
