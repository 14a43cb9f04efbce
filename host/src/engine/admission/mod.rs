//! One admission call: match the request, call the plugin, and check what it would change.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use trimtab_contract::admission::{Severity, Verdict, Violation};
use trimtab_contract::manifest::{Admits, Verb};
use trimtab_contract::{Object, ObjectKey, Time};

use super::grants::Grants;
use super::witness::{Exchange, Tape};
use super::{Mode, Plugin, Seen, View, json_patched, log_lines};
use crate::runtime::CallErrorKind::{Denied, Malformed};
use crate::runtime::{CallError, LogLine};
use crate::secrets::{Secrets, without_values};
use crate::store::{Store, Stored};

mod request;

pub use request::{AdmissionRequest, admission_request};

/// The rule of the violation that stands for a failed call.
const FAILURE_RULE: &str = "plugin-failure";

/// What becomes of a request when the plugin fails on it. Spelt as in a webhook configuration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    /// It is allowed, with a warning.
    Ignore,
}

/// The record of an admission call. Secret values are masked in its text, but not in its objects
/// or its patch.
pub struct Admission {
    pub plugin: Arc<Plugin>,
    pub now: Time,
    /// What holds, given the plugin's mode and failure policy. It has a patch only if that is
    /// granted and changes something, and the request is allowed.
    pub verdict: Verdict,
    /// The object with the verdict's patch applied.
    pub mutated: Option<Object>,
    /// It is among the verdict's violations too.
    pub failure: Option<CallError>,
    pub logs: Vec<LogLine>,
    /// Every object that was read.
    pub seen: HashMap<ObjectKey, Seen>,
    pub duration: Duration,
}

impl Admission {
    /// `None` if the plugin is paused, or its `admits` do not match the request.
    pub fn run(
        store: Arc<dyn Store>,
        plugin: &Arc<Plugin>,
        request: &AdmissionRequest,
        now: Time,
    ) -> Option<Self> {
        matching(plugin, request).next()?;
        let (started, mut logs) = (Instant::now(), Vec::new());
        let view = Arc::new(View::new(store, plugin.clone(), None));
        let ((reads, tape), mut exchange) = (Tape::over(view.clone(), plugin), None);
        let answer = shown(plugin, request).and_then(|shown| {
            let call = plugin.guest.admit(&shown, now, reads);
            exchange = (tape.as_ref()).map(|_| Exchange::Admit {
                request: shown.to_string(),
                result: call.result.clone(),
            });
            logs = call.logs;
            let mut verdict = call.result?;
            let is_concealed = matches!(shown, Cow::Owned(_));
            let mutated = mutated(plugin, request, &verdict, is_concealed)?;
            verdict.patch = verdict.patch.filter(|_| mutated.is_some());
            Ok((verdict, mutated))
        });
        let ((verdict, mutated), failure) = match answer {
            Ok(answer) => (answer, None),
            Err(failure) => (Default::default(), Some(failure)),
        };
        let seen = std::mem::take(&mut view.notes.lock().seen);
        let (plugin, duration) = (plugin.clone(), started.elapsed());
        let mut admission = Self { plugin, now, verdict, mutated, failure, logs, seen, duration };
        admission.mask_secrets(request);
        if let Some((tape, exchange)) = tape.zip(exchange) {
            let problems = admission.failure.iter().map(CallError::to_string).collect();
            let secrets = || admission.secrets(request);
            tape.tell(&admission.plugin, (request.key(), now), exchange, problems, secrets);
        }
        admission.apply_settings();
        if !admission.logs.is_empty() {
            log_lines(admission.plugin.name(), Some(&request.key()), &admission.logs);
        }
        Some(admission)
    }

    /// Calls every plugin that admits an [`admission_request`], as the API server would: those
    /// that mutate in turn, and then those that validate. `request` ends up with the final object.
    pub fn run_all(
        store: &Arc<dyn Store>,
        plugins: &[Arc<Plugin>],
        request: &mut Value,
        now: Time,
    ) -> Result<Vec<Self>, String> {
        let (mut admissions, mut json) = (Vec::<Self>::new(), request.to_string());
        for mutating in [true, false] {
            for plugin in plugins.iter().filter(|plugin| !plugin.manifest.admits.is_empty()) {
                let parsed = AdmissionRequest::parse(&json)?;
                let mut since_last_change =
                    admissions.iter().rev().take_while(|earlier| earlier.mutated.is_none());
                if !matching(plugin, &parsed).any(|admits| admits.mutates == mutating)
                    || since_last_change.any(|earlier| Arc::ptr_eq(&earlier.plugin, plugin))
                {
                    continue;
                }
                let admission = Self::run(store.clone(), plugin, &parsed, now);
                let mutated = admission.as_ref().and_then(|admission| admission.mutated.clone());
                if let Some(object) = mutated.filter(|_| mutating) {
                    request["object"] = object.into();
                    json = request.to_string();
                }
                admissions.extend(admission);
            }
        }
        Ok(admissions)
    }

    /// The Secret values that this call came across.
    pub fn secrets(&self, request: &AdmissionRequest) -> Secrets {
        let mut known = Secrets::default();
        known.learn_json(request.json());
        self.seen.values().for_each(|seen| known.learn_json(seen.object.json()));
        if request.is_for_secret() {
            self.mutated.iter().for_each(|secret| known.learn(secret.clone().into()));
        }
        known
    }

    fn mask_secrets(&mut self, request: &AdmissionRequest) {
        if self.verdict == Verdict::default() && self.logs.is_empty() && self.failure.is_none() {
            return;
        }
        let secrets = self.secrets(request);
        let Verdict { violations, audit_annotations, .. } = &mut self.verdict;
        (violations.iter_mut().flat_map(|it| it.field.iter_mut().chain([&mut it.message])))
            .chain(audit_annotations.iter_mut().map(|(_, value)| value))
            .chain(self.logs.iter_mut().map(|line| &mut line.message))
            .chain(self.failure.iter_mut().map(|failure| &mut failure.message))
            .for_each(|text| secrets.mask(text));
    }

    fn apply_settings(&mut self) {
        let Verdict { violations, patch, .. } = &mut self.verdict;
        if let Some(failure) = &self.failure {
            let severity = match self.plugin.failure_policy {
                FailurePolicy::Fail => Severity::Deny,
                FailurePolicy::Ignore => Severity::Warn,
            };
            let message = format!("{} failed ({}): {failure}", self.plugin.name(), failure.kind);
            let reason = Some("InternalError".to_owned());
            violations
                .push(Violation { reason, ..Violation::new(severity, FAILURE_RULE, message) });
        }
        if self.plugin.mode == Mode::Observe {
            for denial in violations.iter_mut().filter(|it| it.severity == Severity::Deny) {
                denial.severity = Severity::Warn;
                denial.message.insert_str(0, "would be denied: ");
            }
            if let Some(patch) = patch.take() {
                let paths: Vec<_> = patch.iter().map(|change| change.path().as_str()).collect();
                let message = format!("would be changed at {}", paths.join(", "));
                violations.push(Violation::new(Severity::Warn, self.plugin.name(), message));
            }
        }
        if self.verdict.patch.is_none() || !self.verdict.is_allowed() {
            (self.verdict.patch, self.mutated) = (None, None);
        }
    }
}

fn matching<'a>(
    plugin: &'a Plugin,
    request: &'a AdmissionRequest,
) -> impl Iterator<Item = &'a Admits> {
    let admits = plugin.manifest.admits.iter();
    admits.filter(|admits| plugin.mode != Mode::Paused && request.matches(admits))
}

/// The request as the plugin may see it: owned if a Secret's values were taken out.
fn shown<'a>(plugin: &Plugin, request: &AdmissionRequest<'a>) -> Result<Cow<'a, str>, CallError> {
    if !request.is_for_secret() {
        return Ok(Cow::Borrowed(request.json()));
    }
    let mut shown: Value = serde_json::from_str(request.json())
        .map_err(|_| Malformed.because("the request cannot be parsed"))?;
    let (key, mut is_concealed) = (request.key(), false);
    for member in ["object", "oldObject"] {
        let Some(secret) = shown.get_mut(member).filter(|secret| !secret.is_null()) else {
            continue;
        };
        let identity = serde_json::json!({"metadata": {
            "namespace": key.namespace, "name": key.name, "labels": secret["metadata"]["labels"],
        }});
        let identity = Stored::new(identity.into());
        if plugin.grants.reveals(&identity) {
            continue;
        }
        // A plugin that needs the values would take an emptied Secret for an empty one.
        if Grants::asks_to_see(&plugin.manifest, &identity) {
            let why = format!("it needs the values of {key}, and its `grants` withhold them");
            return Err(Denied.because(why));
        }
        *secret = without_values(secret.take().into()).into();
        is_concealed = true;
    }
    Ok(if is_concealed { Cow::Owned(shown.to_string()) } else { Cow::Borrowed(request.json()) })
}

/// The object as the verdict's patch leaves it, unless that changes nothing.
fn mutated(
    plugin: &Plugin,
    request: &AdmissionRequest,
    verdict: &Verdict,
    is_concealed: bool,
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
    // Tried on the emptied Secret first, so that a `test` or a `copy` cannot reach the values.
    let emptied = is_concealed.then(|| without_values(before.clone()));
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
