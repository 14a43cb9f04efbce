//! One pass: call the plugin, check its whole outcome, then write it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use trimtab_contract::outcome::{Action, Event, Finalizer, Metric, Next, Outcome, Refusal};
use trimtab_contract::{ObjectKey, ObjectRef, Time};

use self::touched::Touched;
use self::writer::{StepWriter, WriteResults};
use super::drift::ServerRewrites;
use super::{Dependency, SeenObject, Subject, View};
use crate::guest::{CallError, CallErrorKind, LogLine, Request};
use crate::observer::{CallSummary, Exchange, RecordingReads};
use crate::plugin::Plugin;
use crate::secrets::{Masked, Secrets, log_lines};
use crate::store::{StoreReader, StoreWriter};

mod adoption;
mod intent;
mod patching;
#[cfg(test)]
mod properties;
mod touched;
mod validate;
mod writer;

pub use patching::{json_patched, merge_patched};
pub use writer::{WriteRecord, WriteVerb};

/// What a pass starts from.
#[derive(Clone, Debug)]
pub struct PassInput {
    pub subject: Subject,
    pub leaving: bool,
    pub now: Time,
    /// The writes that were refused in the previous pass.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy)]
pub(super) enum Writing<'a> {
    /// The outcome is checked and planned, and nothing is sent.
    DryRun,
    Send {
        writer: &'a dyn StoreWriter,
        predictable_random: bool,
    },
}

/// The record of a pass. Its steps and objects hold Secret values as they are.
///
/// If the call failed, all that would come from its outcome is empty.
pub struct Pass {
    pub plugin: Arc<Plugin>,
    pub input: PassInput,
    pub steps: Vec<Vec<Action>>,
    pub finalizer: Finalizer,
    pub next: Masked<Next>,
    pub events: Vec<Masked<Event>>,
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
    pub refusals: Vec<Masked<Refusal>>,
    /// The object that had changed since it was read, if that ended the pass.
    pub conflict: Option<ObjectRef>,
    pub duration: Duration,
    /// Whether `compare` may answer otherwise now, though no object has changed.
    pub(super) outdated_comparison: bool,
}

impl Pass {
    /// Makes one call, and checks and plans its outcome. Nothing is written or tracked.
    pub fn dry_run(store: Arc<dyn StoreReader>, plugin: Arc<Plugin>, input: PassInput) -> Self {
        let view = View::new(store, plugin, Some(input.subject.clone()));
        Self::run(view, input, Writing::DryRun).0
    }

    pub(super) fn run(view: View, input: PassInput, writing: Writing) -> (Self, ServerRewrites) {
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
        let call = plugin.guest.reconcile(&request, reads);
        let exchange = recording.as_ref().map(|_| Exchange::Reconcile {
            subject: request.subject.to_owned(),
            leaving: input.leaving,
            refusals: input.refusals.clone(),
            result: call.result.clone(),
        });
        let (mut outcome, results) = match call.result {
            Ok(outcome) => {
                let results = carry_out(&view, subject, &outcome, writing);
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
        let visible = match results.refusals.is_empty() && outcome.events.is_empty() {
            true => Secrets::default(),
            false => touched.secrets_visible_with(&plugin.grants),
        };
        if results.fault.is_some() {
            outcome = Outcome::default();
        }
        let pass = Self {
            plugin,
            input,
            steps: outcome.steps,
            finalizer: outcome.finalizer,
            next: secrets.mask(outcome.next),
            events: visible.mask_each(outcome.events),
            metrics: secrets.mask_each(outcome.metrics),
            report: outcome.report.map(|report| secrets.mask(report)),
            failure: results.fault.map(|fault| secrets.mask(fault)),
            logs: secrets.mask_each(call.logs),
            reads: read_log.reads,
            seen: read_log.seen,
            sent: matches!(writing, Writing::Send { .. }),
            writes: results.writes,
            refusals: visible.mask_each(results.refusals),
            conflict: results.conflict,
            duration: started.elapsed(),
            outdated_comparison: results.learnt_rewrite && read_log.compared,
        };
        if let Some((recording, exchange)) = recording.zip(exchange) {
            recording.finish(pass.summary(), exchange, || secrets);
        }
        log_lines(pass.plugin.name(), Some(&pass.input.subject.key), &pass.logs);
        (pass, read_log.rewrites)
    }

    /// Returns a line for each thing that went wrong.
    pub fn problems(&self) -> Vec<Masked<String>> {
        let failure = self.failure.iter().map(|failure| {
            failure.map(|failure| match failure.kind {
                CallErrorKind::Trap => format!("it trapped: {failure}"),
                CallErrorKind::Malformed => format!("its outcome is malformed: {failure}"),
                _ => failure.to_string(),
            })
        });
        let refusals = self.refusals.iter().map(|refusal| refusal.map(Refusal::to_string));
        failure.chain(refusals).chain(self.retry()).collect()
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

fn dropped_fields_event(WriteRecord { target, dropped, .. }: &WriteRecord) -> Option<Event> {
    let fields = Some(dropped.join(", ")).filter(|_| !dropped.is_empty())?;
    let message = format!("the server dropped {fields} of {target}; is it in the schema?");
    Some(Event { warning: true, reason: "FieldDropped".into(), message })
}

fn carry_out(view: &View, subject: &Subject, outcome: &Outcome, writing: Writing) -> WriteResults {
    let faulty = |fault| WriteResults { fault: Some(fault), ..WriteResults::default() };
    if let Err(why) = validate::validate(outcome) {
        return faulty(CallErrorKind::Malformed.because(why));
    }
    let planned = StepWriter::dry_run(view, subject, outcome);
    match (planned.fault, writing) {
        (Some(fault), _) => faulty(fault),
        (None, Writing::Send { writer, predictable_random })
            if !planned.writes.is_empty() || !planned.refusals.is_empty() =>
        {
            StepWriter::write(view, subject, outcome, writer, predictable_random)
        }
        (None, _) => WriteResults { fault: None, ..planned },
    }
}
