//! What all plugins said of one request, and how that differs from what others said.

use std::sync::Arc;

use trimtab_core::engine::Admission;
use trimtab_core::plugin::Plugin;

use super::results::{Change, Finding, Reported};
use crate::problems::{Problem, ProblemReason};

#[derive(Default)]
pub struct Verdicts {
    pub violations: Vec<Reported>,
    pub undecided: Vec<Problem>,
    pub calls: Vec<Call>,
}

/// What one call counts towards.
pub struct Call {
    pub plugin: Arc<Plugin>,
    /// The rules that applied, one on a line.
    pub judged: String,
    pub excepted: Vec<String>,
}

impl Verdicts {
    pub fn of(admissions: Vec<Admission>) -> Self {
        let mut verdicts = Self::default();
        for admission in admissions {
            // A plugin that both mutates and validates may say the same thing twice.
            let earlier = verdicts.violations.len();
            for violation in &admission.violations {
                let finding = Finding {
                    plugin: admission.plugin.name().to_owned(),
                    value: admission.value_of(violation).cloned(),
                    violation: violation.clone(),
                };
                if verdicts.violations[..earlier].iter().all(|it| *it.finding != finding) {
                    verdicts.violations.push(Reported::new(finding));
                }
            }
            let Admission { plugin, judged, excepted, undecided, .. } = admission;
            let problem = |why| Problem::new(ProblemReason::Undecided, why).of_plugin(&plugin);
            verdicts.undecided.extend(undecided.iter().map(problem));
            verdicts.calls.push(Call { plugin, judged, excepted });
        }
        verdicts
    }

    /// Keeps only what differs from `earlier`. A verdict is a policy's name with its severity, so a
    /// message that is worded anew is no change, but one more violation of a policy is.
    pub fn compare_with(&mut self, earlier: Self) {
        let (mut now, mut before) = (std::mem::take(&mut self.violations), earlier.violations);
        let (added, removed) = (beyond(&now, &before), beyond(&before, &now));
        added.into_iter().for_each(|at| now[at].change = Some(Change::Added));
        removed.into_iter().for_each(|at| before[at].change = Some(Change::Removed));
        self.violations = before.into_iter().chain(now).filter(|it| it.change.is_some()).collect();
        let is_new = |old: &Problem| self.undecided.iter().all(|it| it.message != old.message);
        let undecided: Vec<_> = earlier.undecided.into_iter().filter(is_new).collect();
        self.undecided.extend(undecided);
    }
}

/// Returns the positions of the findings that `others` lack, where their policy has fewer there.
fn beyond(findings: &[Reported], others: &[Reported]) -> Vec<usize> {
    fn messages<'a>(among: &'a [Reported], like: &Finding) -> Vec<&'a String> {
        let alike = among.iter().map(|it| &*it.finding).filter(|it| {
            (&it.plugin, &it.violation.rule, it.violation.severity)
                == (&like.plugin, &like.violation.rule, like.violation.severity)
        });
        alike.map(|it| &it.violation.message).collect()
    }
    let is_beyond = |at: &usize| {
        let finding = &*findings[*at].finding;
        let theirs = messages(others, finding);
        theirs.len() < messages(findings, finding).len()
            && !theirs.contains(&&finding.violation.message)
    };
    (0..findings.len()).filter(is_beyond).collect()
}
