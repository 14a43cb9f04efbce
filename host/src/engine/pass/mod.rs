//! One pass: call the plugin, check its whole outcome, then write it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_contract::outcome::{Action, Event, Next, Outcome, Refusal};
use trimtab_contract::{ObjectKey, ObjectRef, Time};

use self::writer::{Effects, Writer};
use super::drift::Normalised;
use super::witness::{Exchange, Tape};
use super::{Plugin, Read, Seen, Subject, View};
use crate::runtime::{CallError, CallErrorKind, Level, LogLine, Request};
use crate::secrets::{self, Secrets};
use crate::store::{Store, Stored};

mod adoption;
mod intent;
mod patching;
#[cfg(test)]
mod properties;
mod validate;
mod writer;

pub use patching::{json_patched, merge_patched};
pub use writer::{WriteVerb, Written};

/// What a pass starts from.
#[derive(Clone, Debug)]
pub struct PassInput {
    pub subject: Subject,
    pub leaving: bool,
    pub now: Time,
    /// Of the previous pass.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writing {
    /// Check and plan, and send nothing.
    Rehearse,
    Send {
        predictable_random: bool,
    },
}

/// The record of a pass. Secret values are masked in all of its text, but not in its objects or in
/// the outcome's steps.
pub struct Pass {
    pub plugin: Arc<Plugin>,
    pub input: PassInput,
    /// Empty if the call failed.
    pub outcome: Outcome,
    pub failure: Option<CallError>,
    pub logs: Vec<LogLine>,
    pub reads: HashSet<Read>,
    /// Every object that was read, and the subject.
    pub seen: HashMap<ObjectKey, Seen>,
    /// Whether `writes` were sent, or only planned.
    pub sent: bool,
    pub writes: Vec<Written>,
    pub refusals: Vec<Refusal>,
    /// The object that had changed since it was read, if that ended the pass.
    pub conflict: Option<ObjectRef>,
    pub duration: Duration,
    /// `compare` may answer otherwise now, though no object has changed.
    pub(super) outdated_comparison: bool,
}

impl Pass {
    /// One call whose outcome is checked and planned, with nothing written or tracked.
    pub fn rehearse(store: Arc<dyn Store>, plugin: Arc<Plugin>, input: PassInput) -> Self {
        let view = View::new(store, plugin, Some(input.subject.clone()));
        Self::run(view, input, Writing::Rehearse).0
    }

    pub(super) fn run(view: View, input: PassInput, writing: Writing) -> (Self, Normalised) {
        let (started, view, subject) = (Instant::now(), Arc::new(view), &input.subject);
        let request = Request {
            subject: &view.shown(&subject.key.group_kind(), &subject.object),
            leaving: input.leaving,
            now: input.now,
            refusals: &input.refusals,
        };
        let (reads, tape) = Tape::over(view.clone(), &view.plugin);
        let call = view.plugin.guest.reconcile(&request, reads);
        let exchange = tape.as_ref().map(|_| Exchange::Reconcile {
            subject: request.subject.to_owned(),
            leaving: input.leaving,
            refusals: input.refusals.clone(),
            result: call.result.clone(),
        });
        let (outcome, effects) = match call.result {
            Ok(outcome) => {
                let effects = carry_out(&view, subject, &outcome, writing);
                (outcome, effects)
            }
            Err(error) => {
                (Outcome::default(), Effects { fault: Some(error), ..Effects::default() })
            }
        };
        let mut notes = std::mem::take(&mut *view.notes.lock());
        if effects.fault.is_none() {
            let written = |key: &_| effects.writes.iter().any(|write| write.target.key() == *key);
            notes.normalised.retain(|key| notes.seen.contains_key(key) || written(key));
        }
        let mut pass = Self {
            plugin: view.plugin.clone(),
            input,
            outcome,
            failure: effects.fault,
            logs: call.logs,
            reads: notes.reads,
            seen: notes.seen,
            sent: writing != Writing::Rehearse,
            writes: effects.writes,
            refusals: effects.refusals,
            conflict: effects.conflict,
            duration: started.elapsed(),
            outdated_comparison: effects.learnt && notes.compared,
        };
        pass.report_dropped_fields();
        pass.mask_secrets();
        if let Some((tape, exchange)) = tape.zip(exchange) {
            let about = (pass.input.subject.key.clone(), pass.input.now);
            tape.tell(&pass.plugin, about, exchange, pass.problems(), || pass.secrets());
        }
        if pass.failure.is_some() {
            pass.outcome = Outcome::default();
        }
        pass.log();
        (pass, notes.normalised)
    }

    /// What went wrong, if anything did, in a line each.
    pub fn problems(&self) -> Vec<String> {
        let failure = self.failure.iter().map(|failure| match failure.kind {
            CallErrorKind::Trap => format!("it trapped: {failure}"),
            CallErrorKind::Malformed => format!("its outcome is malformed: {failure}"),
            _ => failure.to_string(),
        });
        let refusals = self.refusals.iter().map(Refusal::to_string);
        let retry = match &self.outcome.next {
            Next::Retry(why) => Some(why.clone()),
            _ => None,
        };
        failure.chain(refusals).chain(retry).collect()
    }

    fn report_dropped_fields(&mut self) {
        for Written { target, dropped, .. } in self.writes.iter().filter(|w| !w.dropped.is_empty())
        {
            let fields = dropped.join(", ");
            let message = format!("the server dropped {fields} of {target}; is it in the schema?");
            self.outcome.events.push(Event {
                warning: true,
                reason: "FieldDropped".into(),
                message,
            });
        }
    }

    /// The Secret values that this pass came across.
    pub fn secrets(&self) -> Secrets {
        self.secrets_in(|_, _| true)
    }

    /// Those in the outcome, and in the objects that `counts` picks.
    fn secrets_in(&self, counts: impl Fn(&ObjectKey, &Stored) -> bool) -> Secrets {
        let mut known = Secrets::default();
        for (_, seen) in self.seen.iter().filter(|(key, seen)| counts(key, &seen.object)) {
            known.learn_json(seen.object.json());
        }
        for Written { target, after, .. } in &self.writes {
            let counted = after.iter().filter(|object| counts(&target.key(), object));
            counted.for_each(|object| known.learn_json(object.json()));
        }
        for action in self.outcome.actions() {
            match action {
                _ if !secrets::is_secret(&action.target().key().group_kind()) => {}
                Action::Apply { object, .. } | Action::Create { object, .. } => {
                    known.learn(object.clone().into());
                }
                Action::MergePatch { body, .. } => {
                    known.learn_value(&body["data"]);
                    known.learn_value(&body["stringData"]);
                }
                Action::JsonPatch { body, .. } => {
                    let operations = serde_json::to_value(body).unwrap_or_default();
                    let operations = operations.as_array().into_iter().flatten();
                    operations.for_each(|operation| known.learn_value(&operation["value"]));
                }
                Action::Delete { .. } | Action::Release { .. } => {}
            }
        }
        known
    }

    fn mask_secrets(&mut self) {
        // The plugin can read these back. Masking what it cannot see would let it test guesses.
        if !self.refusals.is_empty() || !self.outcome.events.is_empty() {
            let visible = self.secrets_in(|key, object| {
                !secrets::is_secret(&key.group_kind()) || self.plugin.grants.reveals(object)
            });
            self.refusals.iter_mut().for_each(|refusal| visible.mask(&mut refusal.message));
            self.outcome.events.iter_mut().for_each(|event| visible.mask(&mut event.message));
        }
        let secrets = self.secrets();
        let Outcome { metrics, next, report, .. } = &mut self.outcome;
        let retry = match next {
            Next::Retry(why) => Some(why),
            _ => None,
        };
        let labels = metrics.iter_mut().flat_map(|metric| &mut metric.labels);
        (self.logs.iter_mut().map(|line| &mut line.message))
            .chain(self.failure.iter_mut().map(|failure| &mut failure.message))
            .chain(labels.map(|(_, value)| value))
            .chain(retry)
            .for_each(|text| secrets.mask(text));
        report.iter_mut().for_each(|report| secrets.mask_strings(report));
    }

    fn log(&self) {
        log_lines(self.plugin.name(), Some(&self.input.subject.key), &self.logs);
    }
}

/// Puts a guest's lines, already masked, into the host's log.
pub fn log_lines(plugin: &str, object: Option<&ObjectKey>, lines: &[LogLine]) {
    let object = object.map(tracing::field::display);
    for LogLine { level, message } in lines {
        match level {
            Level::Debug => tracing::debug!(plugin, object, "{message}"),
            Level::Info => tracing::info!(plugin, object, "{message}"),
            Level::Warn => tracing::warn!(plugin, object, "{message}"),
            Level::Error => tracing::error!(plugin, object, "{message}"),
        }
    }
}

fn carry_out(view: &View, subject: &Subject, outcome: &Outcome, writing: Writing) -> Effects {
    let faulty = |fault| Effects { fault: Some(fault), ..Effects::default() };
    if let Err(why) = validate::validate(outcome) {
        return faulty(CallErrorKind::Malformed.because(why));
    }
    let planned = Writer::rehearse(view, subject, outcome);
    match (planned.fault, writing) {
        (Some(fault), _) => faulty(fault),
        (None, Writing::Send { predictable_random })
            if !planned.writes.is_empty() || !planned.refusals.is_empty() =>
        {
            Writer::write(view, subject, outcome, predictable_random)
        }
        (None, _) => Effects { fault: None, ..planned },
    }
}
