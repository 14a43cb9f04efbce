//! One pass: call the plugin, check its whole outcome, then write it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use trimtab_contract::outcome::{Action, Event, Finalizer, Metric, Next, Outcome, Refusal};
use trimtab_contract::staged::Staged;
use trimtab_contract::{ObjectKey, ObjectRef, Time};

use self::failure_condition::failure_patch;
use self::held_status::can_wait;
use self::sender::Sender;
use self::touched::Touched;
use self::write_events::dropped_fields_event;
use self::write_record::WriteResults;
use self::writer::StepWriter;
use super::drift::ServerRewrites;
use super::memo::Memo;
use super::{Dependency, RequestRecord, SeenObject, Subject, View};
use crate::guest::{Call, CallError, CallErrorKind, LogLine, Request};
use crate::observer::{CallSummary, Exchange, RecordingReads};
use crate::plugin::Plugin;
use crate::secrets::{Masked, Secrets, log_lines};
use crate::store::{RefusalReason, ServiceAccount, StoreReader};

mod adoption;
mod confirmation;
mod failure_condition;
mod finalizer;
mod held_status;
mod held_writes;
mod intent;
mod patching;
#[cfg(test)]
mod properties;
mod sender;
mod staged;
mod touched;
mod validate;
mod write_events;
mod write_record;
mod writer;

pub(super) use held_writes::HeldWrites;
pub use patching::{json_patched, merge_patched};
pub(super) use sender::Sending;
pub use write_record::{WriteRecord, WriteVerb};

/// What a pass starts from.
#[derive(Clone, Debug)]
pub struct PassInput {
    pub subject: Subject,
    pub leaving: bool,
    pub now: Time,
    /// The writes that were refused in the previous pass.
    pub refusals: Vec<Refusal>,
}

/// The record of a pass. Its steps and objects hold Secret values as they are.
///
/// If the call failed, all that would come from its outcome is empty.
pub struct Pass {
    pub plugin: Arc<Plugin>,
    pub input: PassInput,
    /// The account that the pass acted as, unless that was the controller's own.
    pub service_account: Option<ServiceAccount>,
    pub steps: Vec<Vec<Action>>,
    pub staged: Vec<Staged>,
    pub finalizer: Finalizer,
    pub next: Masked<Next>,
    pub events: Vec<Masked<Event>>,
    /// The Events that the host adds, about repairs and the server's warnings.
    pub host_events: Vec<Masked<Event>>,
    pub metrics: Vec<Masked<Metric>>,
    pub report: Option<Masked<Value>>,
    pub failure: Option<Masked<CallError>>,
    pub logs: Vec<Masked<LogLine>>,
    pub reads: HashSet<Dependency>,
    /// Every object that was read, and the subject.
    pub seen: HashMap<ObjectKey, SeenObject>,
    /// Whether `writes` were sent, or only planned.
    pub sent: bool,
    pub writes: Vec<WriteRecord>,
    pub requests: Vec<RequestRecord>,
    pub refusals: Vec<Masked<Refusal>>,
    /// The object that had changed since it was read, if that ended the pass.
    pub conflict: Option<ObjectRef>,
    pub duration: Duration,
    /// Whether `compare` may answer otherwise now, though no object has changed.
    pub(super) outdated_comparison: bool,
    /// Whether the pass only added the finalizer, and left its steps to the next one.
    pub(super) postponed: bool,
    /// When the first of the writes that were held back may be sent again.
    pub(super) held_until: Option<Time>,
    /// How soon the first of the answers from endpoints is too old.
    pub(super) expires_in: Option<Duration>,
    /// Why the subject's status may be out of date: the call failed, or the status was refused.
    pub(super) stale_status: Option<StaleStatus>,
}

pub(super) struct StaleStatus {
    pub cause: Masked<String>,
    /// Whether the store was out of reach, which says nothing about the subject.
    pub is_outage: bool,
}

impl Pass {
    /// Makes one call, and checks and plans its outcome. Nothing is written or tracked.
    pub fn dry_run(store: Arc<dyn StoreReader>, plugin: Arc<Plugin>, input: PassInput) -> Self {
        let view = View::new(store, plugin, Some(input.subject.clone()));
        Self::run(view, input, None).0
    }

    pub(super) fn run(
        view: View,
        input: PassInput,
        sending: Option<Sending>,
    ) -> (Self, ServerRewrites, Memo) {
        let started = Instant::now();
        let view = Arc::new(view);
        let subject = &input.subject;
        let request = Request {
            subject: &view.shown(&subject.key.group_kind(), &subject.object),
            leaving: input.leaving,
            now: input.now,
            refusals: &input.refusals,
        };
        let plugin = view.plugin.clone();
        let (reads, recording) = RecordingReads::wrap(view.clone(), plugin.observer.clone());
        let (call, recording) = match view.in_place_of_call(input.leaving) {
            Some(result) => (Call { result, logs: Vec::new() }, None),
            None => (plugin.guest.reconcile(&request, reads), recording),
        };
        let mut staged = std::mem::take(&mut view.read_log.lock().staged);
        let exchange = recording.as_ref().map(|_| Exchange::Reconcile {
            subject: request.subject.to_owned(),
            leaving: input.leaving,
            refusals: input.refusals.clone(),
            result: call.result.clone(),
            staged: staged.clone(),
        });
        let (mut outcome, results) = match call.result {
            Ok(outcome) => {
                let results = carry_out(&view, subject, &outcome, &staged, sending);
                (outcome, results)
            }
            Err(error) => {
                (Outcome::default(), WriteResults { fault: Some(error), ..WriteResults::default() })
            }
        };
        let mut read_log = std::mem::take(&mut *view.read_log.lock());
        if results.fault.is_none() {
            let written = |key: &_| results.writes.iter().any(|write| write.target.key() == *key);
            read_log.rewrites.retain(|key| read_log.seen.contains_key(key) || written(key));
        }
        outcome.events.extend(results.writes.iter().filter_map(dropped_fields_event));

        let touched = Touched {
            reads: &read_log.reads,
            seen: &read_log.seen,
            writes: &results.writes,
            steps: &outcome.steps,
        };
        let secrets = touched.secrets();
        // The plugin can read its refusals and Events back. Masking in them what it cannot see
        // would let it test guesses.
        let visible = match results.refusals.is_empty()
            && results.events.is_empty()
            && results.fault.is_none()
            && outcome.events.is_empty()
        {
            true => Secrets::default(),
            false => touched.secrets_visible_with(&plugin.grants),
        };
        if results.fault.is_some() || results.postponed {
            (outcome, staged) = Default::default();
        }
        let of_subject =
            results.refusals.iter().find(|refusal| refusal.target.key() == subject.key);
        let stale_status = match (&results.fault, of_subject) {
            (Some(fault), _) => Some((describe_failure(fault), read_log.met_outage)),
            (None, Some(refusal)) => {
                Some((refusal.to_string(), refusal.reason == RefusalReason::Unavailable.as_str()))
            }
            (None, None) => None,
        };
        let stale_status = stale_status
            .map(|(cause, is_outage)| StaleStatus { cause: visible.mask(cause), is_outage });
        let pass = Self {
            plugin,
            input,
            service_account: view.service_account().cloned(),
            steps: outcome.steps,
            staged,
            finalizer: outcome.finalizer,
            next: secrets.mask(outcome.next),
            events: visible.mask_each(outcome.events),
            host_events: visible.mask_each(results.events),
            metrics: secrets.mask_each(outcome.metrics),
            report: outcome.report.map(|report| secrets.mask(report)),
            failure: results.fault.map(|fault| secrets.mask(fault)),
            logs: secrets.mask_each(call.logs),
            reads: read_log.reads,
            seen: read_log.seen,
            sent: sending.is_some(),
            writes: results.writes,
            requests: results.requests,
            expires_in: read_log.expires_in,
            refusals: visible.mask_each(results.refusals),
            conflict: results.conflict,
            duration: started.elapsed(),
            outdated_comparison: results.learnt_rewrite && read_log.compared,
            postponed: results.postponed,
            held_until: results.held_until,
            stale_status,
        };
        if let Some((recording, exchange)) = recording.zip(exchange) {
            recording.finish(pass.summary(), exchange, || secrets);
        }
        log_lines(pass.plugin.name(), Some(&pass.input.subject.key), &pass.logs);
        // A new rewrite changes what `compare` answers, though no object has changed.
        let memo =
            if results.learnt_rewrite { Memo::default() } else { read_log.computations.kept };
        (pass, read_log.rewrites, memo)
    }

    /// Turns the subject's condition of this type False, if its status is stale. The write needs
    /// the plugin's own grants, and if it fails, the next pass that fails tries again.
    pub(super) fn report_failure(
        &mut self,
        view: &View,
        subject: &Subject,
        condition_type: &str,
        sending: Sending,
    ) {
        let Some(StaleStatus { cause, .. }) = &self.stale_status else { return };
        let patch = failure_patch(subject, condition_type, cause, self.input.now);
        let outcome = Outcome { steps: vec![vec![patch]], ..Outcome::default() };
        self.writes.extend(carry_out(view, subject, &outcome, &[], Some(sending)).writes);
    }

    /// Returns a line for each thing that went wrong.
    pub fn problems(&self) -> Vec<Masked<String>> {
        let failure = self.failure.iter().map(|failure| failure.map(describe_failure));
        let refusals = self.refusals.iter().map(|refusal| refusal.map(Refusal::to_string));
        failure.chain(refusals).chain(self.retry()).collect()
    }

    /// Returns a line for each write to an endpoint, with no query and no body.
    pub fn describe_requests(&self) -> Vec<Masked<String>> {
        let lines: Vec<_> = self.requests.iter().map(|it| it.write.to_string()).collect();
        if lines.is_empty() { Vec::new() } else { self.secrets().mask_each(lines) }
    }

    /// Returns the plugin's reason, if it asked to be tried again with back-off.
    pub fn retry(&self) -> Option<Masked<String>> {
        let reason =
            |next: &Next| if let Next::Retry(why) = next { Some(why.clone()) } else { None };
        self.next.map(reason).transpose()
    }

    /// Returns the report as JSON text, which takes far less memory to keep.
    pub fn report_json(&self) -> Option<Masked<Box<RawValue>>> {
        self.report.as_ref()?.map(|report| to_raw_value(report).ok()).transpose()
    }

    /// Returns the outcome, with Secret values masked everywhere but in its steps.
    pub fn outcome(&self) -> Outcome {
        Outcome {
            steps: self.steps.clone(),
            finalizer: self.finalizer,
            next: Next::clone(&self.next),
            events: self.events.iter().cloned().map(Masked::into_inner).collect(),
            metrics: self.metrics.iter().cloned().map(Masked::into_inner).collect(),
            report: self.report.as_deref().cloned(),
        }
    }

    /// Returns the Secret values that this pass came across.
    pub fn secrets(&self) -> Secrets {
        Touched { reads: &self.reads, seen: &self.seen, writes: &self.writes, steps: &self.steps }
            .secrets()
    }

    fn summary(&self) -> CallSummary {
        let Subject { key, kind, .. } = &self.input.subject;
        CallSummary {
            object: key.clone(),
            plural: kind.plural.clone(),
            now: self.input.now,
            problems: self.problems(),
        }
    }
}

fn describe_failure(failure: &CallError) -> String {
    match failure.kind {
        CallErrorKind::Trap => format!("it trapped: {failure}"),
        CallErrorKind::Malformed => format!("its outcome is malformed: {failure}"),
        _ => failure.to_string(),
    }
}

/// Without `sending`, the outcome is checked and planned, and nothing is sent.
fn carry_out(
    view: &View,
    subject: &Subject,
    outcome: &Outcome,
    staged: &[Staged],
    sending: Option<Sending>,
) -> WriteResults {
    let faulty = |fault| WriteResults { fault: Some(fault), ..WriteResults::default() };
    if let Err(why) = validate::validate(outcome).and_then(|()| validate::validate_staged(staged)) {
        return faulty(CallErrorKind::Malformed.because(why));
    }
    let mut planned = StepWriter::dry_run(view, subject, sending.is_none()).run(outcome, staged);
    let is_idle =
        planned.writes.is_empty() && planned.requests.is_empty() && planned.refusals.is_empty();
    match (planned.fault.take(), sending) {
        (Some(fault), _) => faulty(fault),
        (None, Some(Sending { status_held_until: held_until @ Some(_), .. }))
            if can_wait(&planned, view, subject) =>
        {
            WriteResults { held_until, ..WriteResults::default() }
        }
        (None, Some(sending)) if !is_idle => {
            let nothing = HeldWrites::default();
            let is_lifted = sending.held.is_lifted_by(&view.read_log.lock().seen);
            let sending =
                Sending { held: if is_lifted { &nothing } else { sending.held }, ..sending };
            let sender = Sender::new(sending, view, subject, outcome, &planned);
            drop(planned);
            StepWriter::new(view, subject, sender).run(outcome, staged)
        }
        (None, _) => planned,
    }
}
