//! Tells from a pass whether its plugin holds writes back until something changes.

use trimtab_contract::manifest::Verb;
use trimtab_contract::outcome::Report;
use trimtab_core::engine::Pass;
use trimtab_core::secrets::Masked;

use crate::render::tree::parse_report;

/// Returns the pass's report, if it says that the subject is not where it should be. A plugin that
/// can only patch just describes what it sees, so nothing waits for its subjects.
pub fn waiting_report(pass: &Pass) -> Option<Masked<Report>> {
    let mut verbs = pass.plugin.grants.writes.iter().flat_map(|permit| &permit.grant.verbs);
    verbs.find(|verb| matches!(verb, Verb::Apply | Verb::Create | Verb::Delete))?;
    parse_report(&pass.report_json()?).filter(|report| is_unwell(report))
}

/// Returns the nodes that are not well, and have no such node below them.
pub fn causes(report: &Report) -> Vec<&Report> {
    let is_cause = |child: &&Report| is_unwell(child) || child.state == "Unknown";
    let below = report.children.iter().filter(is_cause).flat_map(causes);
    Some(Vec::from_iter(below)).filter(|below| !below.is_empty()).unwrap_or(vec![report])
}

fn is_unwell(report: &Report) -> bool {
    matches!(report.state.as_str(), "Progressing" | "Suspended" | "Degraded" | "Missing")
}
