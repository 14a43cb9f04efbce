//! What is remembered of a subject between passes, and when that says to run it next.

use std::collections::HashSet;
use std::time::Duration;

use trimtab_contract::Time;
use trimtab_contract::outcome::{Next, Refusal};

use super::write_loop::WriteLoopDetector;
use super::{Cause, WriteLoop};
use crate::engine::drift::ServerRewrites;
use crate::engine::pass::{Pass, WriteVerb};
use crate::guest::CallErrorKind;
use crate::hash::fingerprint;
use crate::secrets::Masked;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const MAX_BACK_OFF: Duration = Duration::from_secs(300);
const MAX_IMMEDIATE_TRIES: u32 = 10;

/// The state that a subject keeps between passes. It belongs to one UID, so an object that is made
/// again starts afresh.
#[derive(Default)]
pub struct History {
    pub uid: String,
    pub refusals: Vec<Refusal>,
    pub rewrites: ServerRewrites,
    /// Every refusal since things last went well, so that two which alternate are not both new.
    known_refusals: HashSet<u64>,
    /// How many passes ran at once for a new refusal, since things last went well.
    immediate_tries: u32,
    failures: u32,
    conflicts: u32,
    loop_detector: WriteLoopDetector,
}

/// What a pass asks of the schedule. A change by anyone else runs the subject sooner.
#[derive(Default)]
pub struct FollowUp {
    pub due: Option<(Time, Cause)>,
    /// Whether the pass's own writes call for another.
    pub requeue_on_own_write: bool,
    pub write_loop: Option<WriteLoop>,
}

impl History {
    pub fn conclude(
        &mut self,
        pass: &Pass,
        cause: &Cause,
        now: Time,
        repeat_limit: u32,
    ) -> FollowUp {
        let sent = if pass.sent { &pass.writes[..] } else { &[] };
        let write_loop =
            self.loop_detector.observe(sent, *cause == Cause::OwnWrite, now, repeat_limit);
        let jitter = fingerprint((pass.plugin.name(), &pass.input.subject.key));
        let after = |delay, cause| Some((now + delay, cause));
        let (due, requeue_on_own_write) = if let Some(target) = &pass.conflict {
            self.conflicts += 1;
            let delay = self.conflicts.checked_sub(3).map(|excess| back_off(excess, jitter) / 10);
            (after(delay.unwrap_or_default(), Cause::Conflict(Box::new(target.clone()))), false)
        } else if let Some(delay) = self.retry_delay(pass, jitter) {
            (
                after(delay, if delay.is_zero() { Cause::Refusal } else { Cause::BackOff }),
                made_progress(pass),
            )
        } else if pass.outdated_comparison {
            (after(Duration::ZERO, Cause::OwnWrite), true)
        } else {
            let timer = match *pass.next {
                Next::After(delay) => after(delay, Cause::Timer),
                _ => None,
            };
            (timer, !skips_status_echo(pass))
        };
        FollowUp { due, requeue_on_own_write, write_loop }
    }

    /// Returns the delay before the next try, or `None` if nothing calls for one.
    fn retry_delay(&mut self, pass: &Pass, jitter: u64) -> Option<Duration> {
        self.conflicts = 0;
        match &pass.failure {
            Some(failure) if failure.kind == CallErrorKind::Invalid => return None,
            Some(_) => {}
            None => {
                self.refusals = pass.refusals.iter().cloned().map(Masked::into_inner).collect();
                let known = self.known_refusals.len();
                let ids = pass
                    .refusals
                    .iter()
                    .map(|refusal| fingerprint((&refusal.target, &refusal.reason)));
                self.known_refusals.extend(ids);
                if self.known_refusals.len() > known {
                    self.immediate_tries = self.immediate_tries.saturating_add(1);
                    if self.immediate_tries <= MAX_IMMEDIATE_TRIES {
                        return Some(Duration::ZERO);
                    }
                    // Refusals may be new only because each names a new object, so the set must not
                    // keep growing.
                    self.known_refusals.clear();
                }
                if pass.refusals.is_empty() && pass.retry().is_none() {
                    // A plugin that has just heard of a refusal may only be recording it.
                    if pass.input.refusals.is_empty() {
                        self.known_refusals = HashSet::new();
                        self.failures = 0;
                        self.immediate_tries = 0;
                    }
                    return None;
                }
            }
        }
        self.failures = self.failures.saturating_add(1);
        Some(back_off(self.failures - 1, jitter))
    }
}

/// Returns whether other objects came, changed or went beside a refusal. A rollout goes on from
/// there at once, where it would otherwise wait out a back-off at each of its steps.
fn made_progress(pass: &Pass) -> bool {
    let is_whole = |verb| matches!(verb, WriteVerb::Create | WriteVerb::Apply | WriteVerb::Delete);
    pass.failure.is_none()
        && pass.retry().is_none()
        && pass.writes.iter().any(|write| is_whole(write.verb))
}

fn skips_status_echo(pass: &Pass) -> bool {
    let subject = &pass.input.subject;
    let of_this_kind =
        |group: &str, kind: &str| (group, kind) == (&subject.key.group, &subject.key.kind);
    pass.plugin
        .manifest
        .reconciles
        .iter()
        .any(|of| of.skip_status_echo && of_this_kind(&of.group, &of.kind))
        && pass
            .writes
            .iter()
            .all(|w| w.verb == WriteVerb::PatchStatus && w.target == subject.reference)
}

/// Returns a delay that doubles with each failure. The jitter, up to a fifth less, comes from the
/// subject so that runs repeat.
pub fn back_off(earlier_failures: u32, jitter: u64) -> Duration {
    let full = FIRST_BACK_OFF.saturating_mul(1 << earlier_failures.min(16)).min(MAX_BACK_OFF);
    let thousandths = 1000 - fingerprint((jitter, earlier_failures)) % 200;
    Duration::from_millis(full.as_millis() as u64 * thousandths / 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn back_off_doubles_up_to_a_cap_and_differs_between_subjects() {
        for (failures, full_ms) in [(0, 500), (1, 1000), (4, 8000), (u32::MAX, 300_000)] {
            let delays: HashSet<_> =
                (0..20).map(|subject| back_off(failures, subject).as_millis()).collect();
            assert!(delays.iter().all(|ms| (full_ms * 4 / 5..=full_ms).contains(ms)), "{delays:?}");
            assert!(delays.len() > 5);
        }
    }
}
