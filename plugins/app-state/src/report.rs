//! The report on a single object.

use trimtab_health::Health;
use trimtab_sdk::{Object, Report};

pub fn health_report(object: &Object, health: &Health) -> Report {
    Report::new(object.key(), health.state, &health.message)
}
