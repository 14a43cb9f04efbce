//! One admission call: match the request, call the plugin, and check what it would change.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use trimtab_contract::admission::{Coverage, Phase, Severity, Verdict, Violation};
use trimtab_contract::manifest::{Admits, Verb};
use trimtab_contract::{Object, ObjectKey, Time};

use super::{SeenObject, View, json_patched};
use crate::grants::Grants;
use crate::guest::CallErrorKind::{Denied, Malformed};
use crate::guest::{CallError, LogLine};
use crate::observer::{CallSummary, Exchange, RecordingReads};
use crate::plugin::{FailurePolicy, Mode, Plugin};
use crate::secrets::{Masked, Secrets, log_lines, without_values};
use crate::store::{CachedObject, StoreReader};

mod request;

pub use request::{AdmissionRequest, admission_request};

/// The rule of the violation that stands for a failed call.
const FAILURE_RULE: &str = "plugin-failure";

/// The record of an admission call. Its objects and its patch hold Secret values as they are.
pub struct Admission {
    pub plugin: Arc<Plugin>,
    pub now: Time,
    /// The violations that hold, given the plugin's mode and failure policy.
    pub violations: Vec<Masked<Violation>>,
    pub audit_annotations: Vec<(String, Masked<String>)>,
    /// The names of the plugin's rules that applied, one on a line.
    pub judged: String,
    /// The names of the plugin's exceptions that excused the request.
    pub excepted: Vec<String>,
    /// The values of the violations' fields, as far as the plugin gave them.
    values: Vec<(Masked<String>, Masked<Value>)>,
    /// The reasons why the verdict may not be the one that the API server would reach.
    pub undecided: Vec<Masked<String>>,
    /// There is a patch only if it is granted and changes something, and the request is allowed.
    pub patch: Option<json_patch::Patch>,
    /// The object with the patch applied.
    pub mutated: Option<Object>,
    /// A failure is among the violations too.
    pub failure: Option<Masked<CallError>>,
    pub logs: Vec<Masked<LogLine>>,
    /// Every object that was read.
    pub seen: HashMap<ObjectKey, SeenObject>,
    pub duration: Duration,
}

impl Admission {
    /// This is [`run`](Self::run) for the entries of one phase, which a plugin is told if it asks.
    pub fn run_in(
        phase: Phase,
        store: Arc<dyn StoreReader>,
        plugin: &Arc<Plugin>,
        request: &AdmissionRequest,
        now: Time,
    ) -> Option<Self> {
        matching(plugin, request).find(|admits| admits.mutates == (phase == Phase::Mutating))?;
        if !plugin.manifest.separates_phases {
            return Self::run(store, plugin, request, now);
        }
        Self::run(store, plugin, &request.with_json(&phase.added_to(request.json())), now)
    }

    /// Calls the plugin, unless it is paused or its `admits` do not match the request.
    pub fn run(
        store: Arc<dyn StoreReader>,
        plugin: &Arc<Plugin>,
        request: &AdmissionRequest,
        now: Time,
    ) -> Option<Self> {
        matching(plugin, request).next()?;
        let started = Instant::now();
        let mut logs = Vec::new();
        let view = Arc::new(View::new(store, plugin.clone(), None));
        let (reads, recording) = RecordingReads::wrap(view.clone(), plugin.observer.clone());
        let mut exchange = None;
        let answer = shown(plugin, request).and_then(|shown| {
            let call = plugin.guest.admit(&shown, now, reads);
            exchange = recording.as_ref().map(|_| Exchange::Admit {
                request: shown.to_string(),
                result: call.result.clone(),
            });
            logs = call.logs;
            let mut verdict = call.result?;
            let values_hidden = matches!(shown, Cow::Owned(_));
            let mutated = mutated(plugin, request, &verdict, values_hidden)?;
            verdict.patch = verdict.patch.filter(|_| mutated.is_some());
            Ok((verdict, mutated))
        });
        let ((mut verdict, mutated), failure) = match answer {
            Ok(answer) => (answer, None),
            Err(failure) => (Default::default(), Some(failure)),
        };
        let Coverage { judged, undecided, values, mut excepted, .. } =
            Coverage::take_from(&mut verdict);
        excepted.retain(|name| plugin.manifest.exceptions.iter().any(|it| it.name == *name));
        let seen = std::mem::take(&mut view.read_log.lock().seen);
        let learn_secrets = || secrets_of(request, &seen, mutated.as_ref());
        // Most calls say nothing, and learning the values would be much of their cost.
        let is_silent = verdict == Verdict::default()
            && undecided.is_empty()
            && values.is_empty()
            && logs.is_empty()
            && failure.is_none();
        let secrets = if is_silent { Secrets::default() } else { learn_secrets() };
        let failure = failure.map(|failure| secrets.mask(failure));
        if let Some((recording, exchange)) = recording.zip(exchange) {
            let problems = failure.iter().map(|it| it.map(CallError::to_string)).collect();
            let plural = request.plural().to_owned();
            let summary = CallSummary { object: request.key(), plural, now, problems };
            recording.finish(summary, exchange, learn_secrets);
        }
        let annotations = verdict.audit_annotations.into_iter();
        let mut admission = Self {
            plugin: plugin.clone(),
            now,
            violations: secrets.mask_each(verdict.violations),
            audit_annotations: annotations.map(|(key, text)| (key, secrets.mask(text))).collect(),
            judged,
            excepted,
            values: values
                .into_iter()
                .map(|(field, value)| (secrets.mask(field), secrets.mask_object(value)))
                .collect(),
            undecided: secrets.mask_each(undecided),
            patch: verdict.patch,
            mutated,
            failure,
            logs: secrets.mask_each(logs),
            seen,
            duration: started.elapsed(),
        };
        admission.apply_settings(&secrets);
        if !admission.logs.is_empty() {
            log_lines(plugin.name(), Some(&request.key()), &admission.logs);
        }
        Some(admission)
    }

    pub fn is_allowed(&self) -> bool {
        self.violations.iter().all(|violation| violation.severity != Severity::Deny)
    }

    /// Returns the value of a violation's field, if the plugin gave it.
    pub fn value_of(&self, violation: &Violation) -> Option<&Masked<Value>> {
        let field = violation.field.as_ref()?;
        self.values.iter().find(|(known, _)| **known == *field).map(|(_, value)| value)
    }

    /// Applies the plugin's failure policy, and then its mode.
    fn apply_settings(&mut self, secrets: &Secrets) {
        let name = self.plugin.name();
        if let Some(failure) = &self.failure {
            let severity = match self.plugin.failure_policy {
                FailurePolicy::Fail => Severity::Deny,
                FailurePolicy::Ignore => Severity::Warn,
            };
            self.violations.push(failure.map(|failure| {
                let message = format!("{name} failed ({}): {failure}", failure.kind);
                let reason = Some("InternalError".to_owned());
                Violation { reason, ..Violation::new(severity, FAILURE_RULE, message) }
            }));
        }
        if self.plugin.mode == Mode::Observe {
            for denial in self.violations.iter_mut().filter(|it| it.severity == Severity::Deny) {
                *denial = denial.map(|denial| Violation {
                    severity: Severity::Warn,
                    message: format!("would be denied: {}", denial.message),
                    ..denial.clone()
                });
            }
            if let Some(patch) = self.patch.take() {
                let paths: Vec<_> = patch.iter().map(|change| change.path().as_str()).collect();
                let message = format!("would be changed at {}", paths.join(", "));
                self.violations.push(secrets.mask(Violation::new(Severity::Warn, name, message)));
            }
        }
        if self.patch.is_none() || !self.is_allowed() {
            self.patch = None;
            self.mutated = None;
        }
    }
}

/// Says what a field's value is.
pub fn describe_value(field: &str, value: &Value) -> String {
    if value.is_null() { format!("{field} is not set") } else { format!("{field} is {value}") }
}

/// Returns the Secret values that a call came across.
fn secrets_of(
    request: &AdmissionRequest,
    seen: &HashMap<ObjectKey, SeenObject>,
    mutated: Option<&Object>,
) -> Secrets {
    let mut known = Secrets::default();
    known.learn_json(request.json());
    seen.values().for_each(|seen| known.learn_json(seen.object.json()));
    if let Some(secret) = mutated.filter(|_| request.is_for_secret()) {
        known.learn(secret.clone().into());
    }
    known.spare_names_json(request.json());
    seen.values().for_each(|seen| known.spare_names_json(seen.object.json()));
    known
}

fn matching<'a>(
    plugin: &'a Plugin,
    request: &'a AdmissionRequest,
) -> impl Iterator<Item = &'a Admits> {
    let admits = plugin.manifest.admits.iter();
    admits.filter(|admits| plugin.mode != Mode::Paused && request.matches(admits))
}

/// Returns the request as the plugin may see it. It is owned if a Secret's values were taken out.
fn shown<'a>(plugin: &Plugin, request: &AdmissionRequest<'a>) -> Result<Cow<'a, str>, CallError> {
    if !request.is_for_secret() {
        return Ok(Cow::Borrowed(request.json()));
    }
    let mut shown: Value = serde_json::from_str(request.json())
        .map_err(|_| Malformed.because("the request cannot be parsed"))?;
    let key = request.key();
    let mut values_hidden = false;
    for member in ["object", "oldObject"] {
        let Some(secret) = shown.get_mut(member).filter(|secret| !secret.is_null()) else {
            continue;
        };
        let identity = CachedObject::identity(key.namespace.as_deref(), &key.name, secret);
        if plugin.grants.reveals(&identity) {
            continue;
        }
        // A plugin that needs the values would take an emptied Secret for an empty one.
        if Grants::asks_to_see(&plugin.manifest, &identity) {
            let why = format!("it needs the values of {key}, and its `grants` withhold them");
            return Err(Denied.because(why));
        }
        *secret = without_values(secret.take().into()).into();
        values_hidden = true;
    }
    Ok(if values_hidden { Cow::Owned(shown.to_string()) } else { Cow::Borrowed(request.json()) })
}

/// Returns the object as the verdict's patch leaves it, unless that changes nothing.
fn mutated(
    plugin: &Plugin,
    request: &AdmissionRequest,
    verdict: &Verdict,
    values_hidden: bool,
) -> Result<Option<Object>, CallError> {
    let Some(patch) = verdict.patch.as_ref().filter(|patch| !patch.is_empty()) else {
        return Ok(None);
    };
    if !matching(plugin, request).any(|admits| admits.mutates) {
        return Err(Denied.because("it returned a patch, but its `admits` do not say `mutates`"));
    }
    let before = request.object();
    let before = before.ok_or_else(|| Malformed.because("there is no object to patch"))?;
    let patched = |object| json_patched(object, patch).map_err(|why| Malformed.because(why));
    // The patch is tried on the emptied Secret first, so that a `test` or a `copy` cannot reach the
    // values.
    let emptied = values_hidden.then(|| without_values(before.clone()));
    let as_it_saw_it = emptied.as_ref().map(patched).transpose()?;
    let after = patched(&before)?;
    if as_it_saw_it.is_some_and(|expected| expected != without_values(after.clone())) {
        return Err(Denied.because("its patch touches Secret values that it may not read"));
    }
    if after == before {
        return Ok(None);
    }
    let granted = plugin.grants.check_change(Verb::Mutate, &request.key(), None, &before, &after);
    granted.map(|()| Some(after)).map_err(|why| Denied.because(why))
}
