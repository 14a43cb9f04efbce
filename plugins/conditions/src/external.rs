//! Conditions that another controller sets, and their defaults and timers.

use trimtab_sdk::conditions::Condition;

use crate::check::{Checked, Checker, within};
use crate::config::ConditionConfig;
use crate::timer::Timer;

/// A condition that something else sets.
pub struct ExternalCondition {
    pub type_: String,
    pub default: Option<Condition>,
    pub cool_down: Option<Timer>,
    pub stale: Option<Timer>,
}

impl ExternalCondition {
    pub fn new(config: ConditionConfig, checker: Checker) -> Checked<Self> {
        if config.when_true.or(config.when_false).or(config.when_unknown).is_some() {
            return Err("`whenTrue`, `whenFalse` and `whenUnknown` need `expression`, `allOf` or \
                        `noneOf`"
                .into());
        }
        let type_ = config.type_;
        let unknown = checker.dialect.status_for(None);
        let pending = Condition::with_status(&type_, unknown, "Pending", "");
        let default = config.default.map(|setting| checker.fixed(setting, pending));
        let cool_down = config.cool_down.map(|timer| Timer::cool_down(&type_, timer, checker));
        let stale = config.stale.map(|timer| Timer::stale(&type_, timer, checker));
        Ok(Self {
            default: within("default", default.transpose())?,
            cool_down: within("coolDown", cool_down.transpose())?,
            stale: within("stale", stale.transpose())?,
            type_,
        })
    }
}
