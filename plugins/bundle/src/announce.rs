//! Tells people how a pass went: states, the `Ready` condition, Events, counters and the report.

use std::collections::BTreeSet;

use trimtab_health::State;
use trimtab_sdk::prelude::*;

use crate::finding::Finding;
use crate::status::{self, Phase, Record};

/// What a pass made of an application, before pruning.
pub enum Progress {
    /// It is disabled, or no longer listed.
    Unwanted {
        listed: bool,
    },
    /// Its objects are not known.
    Unknown(String),
    Wanted {
        objects: usize,
        landed: bool,
        awaited: BTreeSet<String>,
        findings: Vec<Finding>,
    },
}

/// An application at the end of a pass.
pub struct Row {
    pub record: Record,
    /// Whether it stays in the status.
    pub listed: bool,
    pub findings: Vec<Finding>,
    installing: bool,
}

impl Row {
    pub fn new(mut record: Record, progress: Progress, mut leftovers: Vec<Finding>) -> Self {
        let (mut listed, mut installing) = (true, false);
        let left = format!("{} to remove", count(leftovers.len()));
        let (mut phase, mut message, mut findings) = match progress {
            Progress::Unwanted { listed: in_spec } if leftovers.is_empty() => {
                listed = in_spec;
                (Phase::Disabled, String::new(), Vec::new())
            }
            Progress::Unwanted { .. } => (Phase::Removing, left, Vec::new()),
            Progress::Unknown(problem) => (Phase::Failed, problem, Vec::new()),
            Progress::Wanted { objects, landed, awaited, findings } => {
                installing = !landed;
                let ready = format!("{}/{} ready", objects - findings.len(), count(objects));
                if findings.is_empty() && leftovers.is_empty() {
                    (Phase::Ready, count(objects), findings)
                } else if findings.is_empty() {
                    (Phase::Pruning, left, findings)
                } else if !landed && !awaited.is_empty() {
                    leftovers.clear();
                    let awaited = Vec::from_iter(awaited).join(", ");
                    (Phase::Waiting, format!("waits for {awaited}"), Vec::new())
                } else if findings.iter().any(|finding| finding.state == State::Degraded) {
                    (Phase::Degraded, ready, findings)
                } else {
                    (Phase::Progressing, ready, findings)
                }
            }
        };
        findings.append(&mut leftovers);
        if let Some(worst) = findings.iter().min_by_key(|finding| urgency(finding)) {
            message = format!("{message}; {}: {}", worst.key, worst.describe());
            phase = if worst.fault.is_some() { Phase::Failed } else { phase };
        }
        record.set_state(phase, &message, &findings);
        Self { record, listed, findings, installing }
    }

    fn announce_change(&self, before: Option<&Record>, pass: &mut Pass) {
        let Record { name, state, message, wave, .. } = &self.record;
        if before.is_some_and(|before| before.state == *state) {
            return;
        }
        match state {
            Phase::Progressing if self.installing => {
                pass.event("Installing", format!("installing {name} (wave {wave})"));
            }
            Phase::Ready => pass.event("Ready", format!("{name} is ready")),
            Phase::Disabled if before.is_some_and(|before| !before.inventory.is_empty()) => {
                pass.event("Removed", format!("{name} is removed"));
            }
            Phase::Degraded | Phase::Failed => {
                pass.warn(&format!("{state:?}"), format!("{name}: {message}"));
            }
            _ => {}
        }
    }

    fn report(&self) -> Report {
        let Record { name, state, message, .. } = &self.record;
        // The objects follow as children, so the message need not name one.
        let summary = match self.findings.is_empty() {
            true => message,
            false => message.split_once("; ").map_or(message.as_str(), |(summary, _)| summary),
        };
        let child =
            |finding: &Finding| Report::new(&finding.key, finding.state, finding.describe());
        let children = self.findings.iter().map(child).collect();
        Report { children, ..Report::new(name, health(*state), summary) }
    }
}

/// Causes come before the objects that only wait for them.
fn urgency(finding: &Finding) -> (bool, bool, bool) {
    (finding.fault.is_none(), finding.state != State::Degraded, finding.state == State::Missing)
}

fn count(objects: usize) -> String {
    format!("{objects} object{}", if objects == 1 { "" } else { "s" })
}

fn health(phase: Phase) -> State {
    match phase {
        Phase::Ready | Phase::Disabled => State::Healthy,
        Phase::Degraded | Phase::Failed => State::Degraded,
        Phase::Waiting | Phase::Progressing | Phase::Pruning | Phase::Removing => {
            State::Progressing
        }
    }
}

/// The `Ready` condition, which names every application in the worst state.
pub fn readiness(bundle: &Object, records: &[Record]) -> Condition {
    let moving = if bundle.is_deleting() { "Deleting" } else { "Progressing" };
    let causes: [(&str, &[Phase]); 4] = [
        ("Failed", &[Phase::Failed]),
        ("Degraded", &[Phase::Degraded]),
        (moving, &[Phase::Progressing, Phase::Pruning, Phase::Removing]),
        (moving, &[Phase::Waiting]),
    ];
    for (reason, phases) in causes {
        let messages: Vec<_> = (records.iter())
            .filter(|record| phases.contains(&record.state))
            .map(|record| format!("{}: {}", record.name, record.message))
            .collect();
        if !messages.is_empty() {
            return Condition::new("Ready", false, reason, messages.join(". "));
        }
    }
    match bundle.is_deleting() {
        true => Condition::new("Ready", false, moving, "every application is removed"),
        false => Condition::new("Ready", true, "Ready", summary(records)),
    }
}

fn summary(records: &[Record]) -> String {
    format!("{} applications ready", status::ready_count(records))
}

pub fn announce(bundle: &Object, before: &[Record], rows: &[Row], pass: &mut Pass) -> Result<()> {
    let shown = || rows.iter().filter(|row| row.record.state != Phase::Disabled);
    // What has just ended is told before what that lets begin.
    for ended in [true, false] {
        for row in rows.iter().filter(|row| ended == (health(row.record.state) == State::Healthy)) {
            row.announce_change(before.iter().find(|old| old.name == row.record.name), pass);
        }
    }
    for Row { record, .. } in shown() {
        let result = result(record.state == Phase::Failed);
        let labels = [("bundle", bundle.name()), ("application", &record.name), ("result", result)];
        pass.count("application_passes", &labels);
    }
    count_pass(bundle, shown().any(|row| row.record.state == Phase::Failed), pass);

    let any = |state| shown().any(|row| health(row.record.state) == state);
    let worst = [State::Degraded, State::Progressing].into_iter().find(|state| any(*state));
    let ready = shown().filter(|row| row.record.state == Phase::Ready).count();
    let message = match bundle.is_deleting() {
        true => "being deleted".to_owned(),
        false => format!("{ready}/{} applications ready", shown().count()),
    };
    let report = Report::new(bundle.reference(), worst.unwrap_or(State::Healthy), message);
    pass.report(Report { children: shown().map(Row::report).collect(), ..report })
}

pub fn count_pass(bundle: &Object, failed: bool, pass: &mut Pass) {
    pass.count("bundle_passes", &[("bundle", bundle.name()), ("result", result(failed))]);
}

fn result(failed: bool) -> &'static str {
    if failed { "failure" } else { "success" }
}
