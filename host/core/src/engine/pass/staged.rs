//! Carries out the actions that a call staged beside its outcome.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use trimtab_contract::endpoints::EndpointWrite;
use trimtab_contract::manifest::Verb;
use trimtab_contract::staged::{Generated, StagedAction};
use trimtab_contract::{ObjectKey, ObjectRef, Selector, is_path_segment};

use super::intent::{ActionError, Intent};
use super::writer::StepWriter;
use crate::engine::RequestRecord;
use crate::secrets::generate;
use crate::store::{CachedObject, RefusalReason, WatchScope, WriteError};

impl StepWriter<'_> {
    pub(super) fn act_staged(
        &mut self,
        action: &StagedAction,
        target: &mut ObjectRef,
    ) -> Result<(), ActionError> {
        let verb = match action {
            StagedAction::Send(write) => return self.send_outside(write),
            StagedAction::Evict { .. } => Verb::Evict,
            StagedAction::Scale { .. } => Verb::Scale,
            StagedAction::Generate { .. } => Verb::Generate,
        };
        let located = self.view.locate(target);
        let (key, subject) = (target.key(), Some(&self.subject.key));
        let (grants, verbs) = (&self.view.plugin.grants, [verb]);
        let Some(permit) = grants.writing(&verbs, &key, subject).next() else {
            return grants.check(verb, &key, subject, &[]).map_err(ActionError::denied);
        };
        let mut filter = permit.scope_filter(key.namespace.as_deref(), Some(&key.name));
        filter.selector = Selector::default();
        let scope = WatchScope { filter, ..located? };
        if !key.namespace.iter().chain([&key.name]).all(|part| is_path_segment(part)) {
            return Err(ActionError::refused(RefusalReason::Invalid, "that is no valid name"));
        }
        let live = match self.current(&scope, &key)? {
            Some(live) => live,
            None if verb == Verb::Evict => return Ok(()),
            None => return Err(ActionError::refused(RefusalReason::NotFound, "it does not exist")),
        };
        let object = live.parse();
        grants.check(verb, &key, subject, &[&object]).map_err(ActionError::denied)?;
        let intent = match action {
            &StagedAction::Evict { grace_period_seconds, .. } if !live.is_deleting() => {
                Intent::Evict { grace_period_seconds, uid: live.uid().to_owned() }
            }
            &StagedAction::Scale { replicas, .. } if *object.at("/spec/replicas") != replicas => {
                Intent::Scale { replicas, precondition: live.precondition() }
            }
            StagedAction::Generate { values, .. } => self.generate(&key, &live, values)?,
            _ => Intent::Nothing,
        };
        self.carry_out(&scope.kind, target, Some(live), intent)
    }

    fn generate(
        &self,
        key: &ObjectKey,
        live: &CachedObject,
        values: &[Generated],
    ) -> Result<Intent, ActionError> {
        if self.view.plugin.grants.reveals(live) {
            return Err(ActionError::denied(format!(
                "it may read the data of {key}, and so would see what is generated there; narrow \
                 its `reads` of Secrets by names or a selector"
            )));
        }
        let before = live.parse();
        let mut after = before.clone();
        for value in values {
            let pointers: Vec<_> = value.keys().iter().map(|key| format!("/data/{key}")).collect();
            let is_missing = |pointer: &String| before.text(pointer).is_none_or(str::is_empty);
            if pointers.iter().all(is_missing) {
                let seed = self.has_predictable_random().then(|| format!("{key} {}", pointers[0]));
                for (pointer, text) in pointers.iter().zip(generate(value, seed)) {
                    after.set(pointer, BASE64_STANDARD.encode(text));
                }
            } else if pointers.iter().any(is_missing) {
                let pair = value.keys().join(" and ");
                let why = format!("it has only one of {pair}; remove that to get a new pair");
                return Err(ActionError::refused(RefusalReason::Invalid, why));
            }
        }
        Ok(Intent::Patch { before, after })
    }

    fn send_outside(&mut self, write: &EndpointWrite) -> Result<(), ActionError> {
        (self.view.plugin.grants.check_request(&write.endpoint, write.method, &write.path))
            .map_err(ActionError::denied)?;
        let sent = self.sender.as_mut().map(|sender| sender.send_outside(write, &self.results));
        let sent = sent.transpose()?;
        let response = sent.clone().and_then(Result::ok);
        self.results.requests.push(RequestRecord { write: write.clone(), response });
        match sent {
            // The body is left out, since the host cannot know what is secret in it.
            Some(Ok(response)) if !write.succeeded(&response) => {
                let reason = match response.status {
                    _ if response.is_inconclusive() => RefusalReason::Unavailable,
                    401 | 403 => RefusalReason::Forbidden,
                    404 | 410 => RefusalReason::NotFound,
                    409 | 412 => RefusalReason::Conflict,
                    _ => RefusalReason::Invalid,
                };
                Err(ActionError::refused(reason, format!("{write} answered {}", response.status)))
            }
            Some(Err(WriteError::Refused { reason, message })) => {
                Err(ActionError::refused(reason, format!("{write}: {message}")))
            }
            Some(Err(conflict)) => Err(ActionError::Write(conflict)),
            Some(Ok(_)) | None => Ok(()),
        }
    }
}
