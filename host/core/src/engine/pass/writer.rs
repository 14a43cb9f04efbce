//! Carries out an outcome's steps in order, for real or as a dry run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::outcome::{Action, Finalizer, Outcome, Refusal};
use trimtab_contract::staged::Staged;
use trimtab_contract::{Object, ObjectKey, ObjectRef, Selector, is_path_segment, patch};

use super::intent::{ActionError, ActionTarget, Intent, unmarking, verbs_for};
use super::sender::Sender;
use super::write_record::{WriteRecord, WriteResults, WriteVerb};
use crate::engine::containment::{differences, is_worth_keeping};
use crate::engine::{Subject, View};
use crate::guest::CallErrorKind;
use crate::hash::fingerprint;
use crate::store::mark::Mark;
use crate::store::{
    ApplyPrecondition, CachedObject, Operation, PAUSE_ANNOTATION, RefusalReason, WatchScope, Write,
    WriteError,
};

pub struct StepWriter<'a> {
    pub(super) view: &'a View,
    pub(super) subject: &'a Subject,
    /// A dry run has no sender. It goes on past refusals, so that every action gets checked.
    pub(super) sender: Option<Sender<'a>>,
    /// Each object as this pass's writes have left it, with the API version that its JSON is in.
    latest: HashMap<ObjectKey, (String, Option<Arc<CachedObject>>)>,
    pub(super) results: WriteResults,
    /// Parsed objects take several times their size, so only results that are shown keep them.
    keeps_applied: bool,
}

impl<'a> StepWriter<'a> {
    pub fn new(view: &'a View, subject: &'a Subject, sender: Sender<'a>) -> Self {
        Self { sender: Some(sender), ..Self::dry_run(view, subject, false) }
    }

    pub fn dry_run(view: &'a View, subject: &'a Subject, keeps_applied: bool) -> Self {
        let (latest, results) = Default::default();
        Self { view, subject, sender: None, latest, results, keeps_applied }
    }

    pub fn run(mut self, outcome: &Outcome, staged: &[Staged]) -> WriteResults {
        let subject = &self.subject.reference;
        if let Some(sender) = self.sender.as_ref().filter(|it| it.sending.confirms_subject) {
            let result = sender.confirm_subject();
            self.record(subject, result);
        }
        if outcome.finalizer == Finalizer::Hold && self.may_start_step() {
            let result = self.set_finalizer(true);
            self.record(subject, result);
            let settles = |sender: &Sender| !sender.sending.options.finalizer_delay.is_zero();
            self.results.postponed =
                !self.results.writes.is_empty() && self.sender.as_ref().is_some_and(settles);
        }
        let later =
            staged.iter().map(|it| it.step as usize).filter(|it| *it >= outcome.steps.len());
        for index in (0..outcome.steps.len()).chain(BTreeSet::from_iter(later)) {
            if !self.may_start_step() {
                break;
            }
            for action in outcome.steps.get(index).into_iter().flatten() {
                self.attempt(action.target(), |writer, target| writer.act(action, target));
            }
            for Staged { action, .. } in staged.iter().filter(|it| it.step as usize == index) {
                self.attempt(action.target(), |writer, target| writer.act_staged(action, target));
            }
        }
        if outcome.finalizer == Finalizer::Release && self.may_start_step() {
            let result = self.set_finalizer(false);
            self.record(subject, result);
        }
        self.results
    }

    fn attempt(
        &mut self,
        mut target: ObjectRef,
        act: impl FnOnce(&mut Self, &mut ObjectRef) -> Result<(), ActionError>,
    ) {
        if !self.is_aborted() {
            let result = act(self, &mut target).map_err(|error| match error {
                ActionError::Fault(fault)
                    if fault.kind == CallErrorKind::Denied
                        && self.view.plugin.manifest.refuse_ungranted =>
                {
                    ActionError::refused(RefusalReason::NotGranted, fault.message)
                }
                error => error,
            });
            self.record(&target, result);
        }
    }

    /// A conflict or a fault ends the pass at once, whereas a refusal lets its own step finish.
    fn is_aborted(&self) -> bool {
        self.results.conflict.is_some() || self.results.fault.is_some()
    }

    fn may_start_step(&self) -> bool {
        let is_dry_run = self.sender.is_none();
        !self.is_aborted()
            && !self.results.postponed
            && (is_dry_run || self.results.refusals.is_empty())
    }

    fn record(&mut self, target: &ObjectRef, result: Result<(), ActionError>) {
        match result {
            Ok(()) => {}
            Err(ActionError::Write(WriteError::Refused { reason, message })) => {
                let reason = reason.to_string();
                self.results.refusals.push(Refusal { target: target.clone(), reason, message });
            }
            Err(ActionError::Write(WriteError::Conflict)) => {
                self.results.conflict = Some(target.clone())
            }
            Err(ActionError::Outdated(object)) => self.results.conflict = Some(object),
            Err(ActionError::Fault(fault)) => self.results.fault = Some(fault),
        }
    }

    fn act(&mut self, action: &Action, target: &mut ObjectRef) -> Result<(), ActionError> {
        let deletes_or_releases = matches!(action, Action::Delete { .. } | Action::Release { .. });
        let located = match self.view.locate(target) {
            // An object outlives the version at which it was written.
            Err(ReadError::UnknownKind) if deletes_or_releases => {
                self.view.locate_at_any_version(target)
            }
            located => located,
        };
        let key = target.key();
        let subject = Some(&self.subject.key);
        let verbs = verbs_for(action);
        let grants = &self.view.plugin.grants;
        let permit = grants.writing(verbs, &key, subject).next();
        let Some(mut filter) =
            permit.map(|p| p.scope_filter(key.namespace.as_deref(), Some(&key.name)))
        else {
            return grants.check(verbs[0], &key, subject, &[]).map_err(ActionError::denied);
        };
        // The host must see an object that is in the way, whatever its labels.
        filter.selector = Selector::default();

        // An earlier step may install the kind, so a dry run must check the object without it.
        if let (Err(_), Action::Apply { object, .. } | Action::Create { object, .. }) =
            (&located, action)
        {
            grants.check_whole(verbs[0], &key, subject, object).map_err(ActionError::denied)?;
        }
        let scope = match located {
            Err(ReadError::UnknownKind | ReadError::InvalidQuery(_)) if deletes_or_releases => {
                return Ok(());
            }
            located => WatchScope { filter, ..located? },
        };
        if !key.namespace.iter().chain([&key.name]).all(|part| is_path_segment(part)) {
            return if deletes_or_releases {
                Ok(())
            } else {
                Err(ActionError::refused(RefusalReason::Invalid, "that is no valid name"))
            };
        }
        let live = self.current(&scope, &key)?;
        if let Some(sender) = self.sender.as_ref().filter(|_| deletes_or_releases && live.is_none())
        {
            sender.confirm_absent(&scope, &key)?;
        }
        let planned = ActionTarget {
            view: self.view,
            subject: self.subject,
            kind: &scope.kind,
            reference: target,
            key: &key,
            live: live.as_ref(),
            predictable_random: self.has_predictable_random(),
        };
        let intent = planned.intent(action)?;
        // The server will never judge a write that changes nothing.
        if matches!(intent, Intent::Nothing) && !deletes_or_releases {
            let verb = if matches!(action, Action::Create { .. }) { "create" } else { "patch" };
            self.view.authorize(verb, &scope.kind, key.namespace.as_deref(), Some(&key.name))?;
        }
        self.carry_out(&scope.kind, target, live, intent)?;
        if !matches!(action, Action::Apply { adopt: true, .. }) {
            return Ok(());
        }
        // An apply that was held back has adopted nothing.
        let is_ours = |mark: &Mark| mark.belongs_to(self.view.plugin.name(), &self.subject.key);
        let live = self.current(&scope, &key)?.filter(|live| live.mark().is_some_and(is_ours));
        match live.as_ref().and_then(|live| unmarking(action, live)) {
            Some(intent) => self.carry_out(&scope.kind, target, live, intent),
            None => Ok(()),
        }
    }

    pub(super) fn has_predictable_random(&self) -> bool {
        self.sender.as_ref().is_none_or(|it| it.sending.options.predictable_random)
    }

    /// Returns the object as the plugin read it, carried forward through this pass's own writes.
    pub(super) fn current(
        &self,
        scope: &WatchScope,
        key: &ObjectKey,
    ) -> Result<Option<Arc<CachedObject>>, ActionError> {
        let first_seen = || {
            let seen = self.view.read_log.lock().seen.get(key).cloned()?;
            Some((seen.version, Some(seen.object)))
        };
        let known = self.latest.get(key).cloned().or_else(first_seen);
        match known {
            Some((version, object)) if version == scope.version => Ok(object),
            Some((_, object)) if self.sender.is_some() => {
                let fetched = self.view.fetch(scope, key)?;
                let [before, now] =
                    [&object, &fetched].map(|o| o.as_ref().map(|o| o.precondition()));
                if before == now {
                    Ok(fetched)
                } else {
                    Err(ActionError::Write(WriteError::Conflict))
                }
            }
            _ => Ok(self.view.fetch(scope, key)?),
        }
    }

    pub(super) fn carry_out(
        &mut self,
        kind: &Arc<Kind>,
        target: &ObjectRef,
        mut live: Option<Arc<CachedObject>>,
        intent: Intent,
    ) -> Result<(), ActionError> {
        let whole = |what: &str| vec![(String::new(), fingerprint(what))];
        let with_values = |paths: Vec<String>, object: &Object| -> Vec<_> {
            paths.into_iter().map(|path| (path.clone(), fingerprint(object.at(&path)))).collect()
        };
        let Self { view, subject, .. } = *self;
        // The subject's status and finalizers are not for the account that it names to write.
        let patches_subject = matches!(intent, Intent::Patch { .. }) && target.key() == subject.key;
        let write = |operation| Write {
            subject: Some(subject.key.clone()),
            service_account: match patches_subject {
                true => view.plugin.service_account.clone(),
                false => view.service_account().cloned(),
            },
            ..Write::new(kind.clone(), target.clone(), view.plugin.name(), operation)
        };
        match intent {
            Intent::Nothing => {}
            Intent::Create(object) => {
                self.send(write(Operation::Create { object }), live, whole("created"))?;
            }
            Intent::Apply { object, force, precondition, drift, ignored_fields } => {
                let fields = with_values(drift, &object);
                let apply = write(Operation::Apply { object, force, precondition });
                self.send(Write { ignored_fields, ..apply }, live, fields)?;
            }
            Intent::Delete { foreground } => {
                let Some(precondition) = live.as_ref().map(|live| live.precondition()) else {
                    return Ok(());
                };
                let delete = write(Operation::Delete { foreground, precondition });
                self.send(delete, live, whole("deleted"))?;
            }
            Intent::Evict { grace_period_seconds, uid } => {
                let evict = write(Operation::Evict { grace_period_seconds, uid });
                self.send(evict, live, whole("deleted"))?;
            }
            Intent::Scale { replicas, precondition } => {
                let fields = vec![("/spec/replicas".into(), fingerprint(replicas))];
                let scale = write(Operation::Scale { replicas, precondition });
                self.send(scale, live, fields)?;
                // A kind may keep its replicas elsewhere, and then only the server can tell a change.
                self.results.writes.pop_if(|write| {
                    let [before, after] =
                        [&write.before, &write.after].map(|it| it.as_ref().map(|it| it.json()));
                    write.verb == WriteVerb::Scale && before == after
                });
            }
            Intent::Patch { before, after } => {
                let has_status_subresource = kind.has_status_subresource(target.version());
                let Some(mut rest) = patch::merge_diff(&before, &after) else {
                    let (namespace, name) = (target.namespace.as_deref(), Some(&*target.name));
                    let judged =
                        (!patches_subject).then(|| view.authorize("patch", kind, namespace, name));
                    return Ok(judged.unwrap_or(Ok(()))?);
                };
                let status = rest
                    .as_object_mut()
                    .filter(|_| has_status_subresource)
                    .and_then(|r| r.remove("status"));
                let changed = patch::changed_paths(&before, &after);
                let (status_paths, rest_paths) = changed
                    .into_iter()
                    .partition(|path| has_status_subresource && patch::is_within(path, "/status"));
                // Status goes last, so that a crash cannot leave it claiming what was not written.
                let parts =
                    [(rest, false, rest_paths), (json!({"status": status}), true, status_paths)];
                for (body, status, paths) in
                    parts.into_iter().filter(|(.., paths)| !Vec::is_empty(paths))
                {
                    let Some(precondition) = live.as_ref().map(|live| live.precondition()) else {
                        break;
                    };
                    let operation = Operation::Merge { body, status, precondition };
                    live = self.send(write(operation), live, with_values(paths, &after))?;
                }
            }
        }
        Ok(())
    }

    fn send(
        &mut self,
        mut write: Write,
        before: Option<Arc<CachedObject>>,
        fields: Vec<(String, u64)>,
    ) -> Result<Option<Arc<CachedObject>>, ActionError> {
        let key = write.target.key();
        // A pass may finish its writes to its subject, unless it is called for paused ones and this
        // one was paused when it began.
        let only_reads = self.subject.object.is_paused()
            && self.view.plugin.entries_for(&self.subject.kind.id).any(|of| of.include_paused);
        let is_exempt = key == self.subject.key && !only_reads;
        if before.as_ref().is_some_and(|live| live.is_paused()) && !is_exempt {
            return Err(ActionError::refused(
                RefusalReason::Paused,
                format!("it has the annotation {PAUSE_ANNOTATION}"),
            ));
        }
        let (after, dropped) = match &mut self.sender {
            None => (predict(&write.operation, before.as_deref()), Vec::new()),
            Some(sender) => {
                if let Some(until) = sender.sending.held.until(&key, &fields) {
                    self.results.held_until =
                        Some(self.results.held_until.map_or(until, |it| it.min(until)));
                    return Ok(before);
                }
                let after =
                    sender.send(&mut write, before.as_deref(), &fields, &mut self.results)?;
                let dropped =
                    after.as_ref().map(|after| self.learn_rewrites(&write.operation, after));
                (after, dropped.unwrap_or_default())
            }
        };
        let verb = match write.operation {
            Operation::Create { .. }
            | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. } => {
                WriteVerb::Create
            }
            Operation::Apply { .. } => WriteVerb::Apply,
            Operation::Merge { status: true, .. } => WriteVerb::PatchStatus,
            Operation::Merge { .. } => WriteVerb::Patch,
            Operation::Delete { .. } => WriteVerb::Delete,
            Operation::Evict { .. } => WriteVerb::Evict,
            Operation::Scale { .. } => WriteVerb::Scale,
        };
        self.latest.insert(key, (write.target.version().to_owned(), after.clone()));
        let target = write.target;
        let applied = match write.operation {
            Operation::Apply { object, .. } if self.keeps_applied => Some(object),
            _ => None,
        };
        self.results.writes.push(WriteRecord {
            target,
            verb,
            before,
            after: after.clone(),
            applied,
            fields,
            dropped,
        });
        Ok(after)
    }

    /// Learns from the server's answer, and returns the paths at which it dropped what was sent.
    fn learn_rewrites(&mut self, operation: &Operation, live: &CachedObject) -> Vec<String> {
        let sent: &Value = match operation {
            Operation::Apply { object, .. } => {
                self.results.learnt_rewrite |=
                    self.view.read_log.lock().rewrites.learn(object, live);
                object
            }
            Operation::Create { object } => object,
            Operation::Merge { body, .. } => body,
            Operation::Delete { .. } | Operation::Evict { .. } | Operation::Scale { .. } => {
                return Vec::new();
            }
        };
        let live = live.parse();
        let mut paths = differences(sent, &live);
        paths.retain(|path| {
            live.at(path).is_null() && sent.pointer(path).is_some_and(is_worth_keeping)
        });
        paths
    }
}

/// Returns roughly what the store would make of a write.
fn predict(operation: &Operation, live: Option<&CachedObject>) -> Option<Arc<CachedObject>> {
    let change: &Value = match operation {
        Operation::Create { object } | Operation::Apply { object, .. } => object,
        Operation::Merge { body, .. } => body,
        Operation::Scale { replicas, .. } => &json!({"spec": {"replicas": replicas}}),
        Operation::Delete { .. } | Operation::Evict { .. } => return None,
    };
    let mut object = live.map(CachedObject::parse).unwrap_or_default();
    json_patch::merge(&mut object, change);
    Some(Arc::new(CachedObject::new(object)))
}
