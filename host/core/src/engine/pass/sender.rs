//! Sends a pass's writes to the store, as far as they are still safe and useful.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::{EndpointWrite, Method, Response};
use trimtab_contract::outcome::{DELETIONS_AHEAD_METRIC, Measure, Outcome};
use trimtab_contract::{ObjectKey, ObjectRef, Time};

use super::confirmation::KnownObjects;
use super::failure_condition::turns_true;
use super::held_writes::HeldWrites;
use super::intent::ActionError;
use super::write_events::{repair_event, warning_event};
use super::write_record::{WriteRecord, WriteResults};
use crate::engine::endpoints::SentRequests;
use crate::engine::nulls::drop_refused_nulls;
use crate::engine::{EngineOptions, Subject, View};
use crate::services::OutsideWrite;
use crate::store::{
    CachedObject, Operation, RefusalReason, Removal, StoreWriter, WatchScope, Write, WriteError,
    mark,
};

/// A long removal asks the server again this often, in case a watch has fallen behind meanwhile.
const CONFIRMATION_LIFETIME: Duration = Duration::from_secs(5);

/// What a pass needs to write for real.
#[derive(Clone, Copy)]
pub struct Sending<'a> {
    pub writer: &'a dyn StoreWriter,
    pub options: &'a EngineOptions,
    /// Returns what has woken the subject since the pass began, from this position on. `None`
    /// stands for anything but an object, such as the plugin's mode.
    pub changes: &'a dyn Fn(usize) -> Vec<Option<ObjectKey>>,
    pub held: &'a HeldWrites,
    pub requests: &'a SentRequests,
    /// The objects that a write may have made without the cache knowing yet.
    pub unanswered: &'a HashSet<ObjectKey>,
    /// Whether the previous pass added the finalizer, which a deletion under way may have missed.
    pub confirms_subject: bool,
    /// Whether so many passes were cut short that a changing status must no longer do that.
    pub ignores_status: bool,
    /// Until when a pass that would write nothing but its subject's status leaves that unwritten.
    pub status_held_until: Option<Time>,
}

pub struct Sender<'a> {
    pub sending: Sending<'a>,
    view: &'a View,
    subject: &'a Subject,
    /// Only a pass that has something to confirm makes it.
    known: Option<KnownObjects>,
    /// When the server last confirmed the reads, or why it could not.
    confirmation: Option<Result<Instant, WriteError>>,
    changes_seen: usize,
    deletions: u32,
    /// The store's answer to the whole removal, once it has been asked.
    removal: Option<Result<(), WriteError>>,
}

impl<'a> Sender<'a> {
    pub fn new(
        sending: Sending<'a>,
        view: &'a View,
        subject: &'a Subject,
        outcome: &Outcome,
        planned: &WriteResults,
    ) -> Self {
        let outside = planned.requests.iter().filter(|it| it.write.method == Method::Delete);
        let inside = planned.writes.iter().filter(|write| write.verb.is_deletion());
        let planned = inside.count() + outside.count();
        let ahead = outcome.metrics.iter().filter_map(|metric| match metric.value {
            Measure::Set(count) if metric.name == DELETIONS_AHEAD_METRIC => Some(count as u32),
            _ => None,
        });
        Self {
            sending,
            view,
            subject,
            known: None,
            deletions: ahead.fold(planned as u32, u32::max),
            confirmation: None,
            removal: None,
            changes_seen: 0,
        }
    }

    /// Fails with a conflict unless the server still has the subject as it was read.
    pub fn confirm_subject(&self) -> Result<(), ActionError> {
        let known = KnownObjects::new(self.view, self.sending.ignores_status);
        self.confirmed(known.outdated_subject(self.view, self.subject))
    }

    /// Fails with a conflict if an object that the cache lacks was made by an unanswered write.
    /// Otherwise the plugin would take it for deleted, and forget it.
    pub fn confirm_absent(&self, scope: &WatchScope, key: &ObjectKey) -> Result<(), ActionError> {
        if !self.sending.unanswered.contains(key) {
            return Ok(());
        }
        let mut scope = scope.clone();
        (scope.filter.namespace, scope.filter.name) =
            (key.namespace.clone(), Some(key.name.clone()));
        let found = self.view.store.list_uncached(&scope);
        let is_it = |live: &Arc<CachedObject>| live.key(&scope.kind.id) == *key;
        self.confirmed(found.map(|found| found.iter().any(is_it).then(|| key.clone())))
    }

    /// Sends one write. `results` holds the earlier ones, and gets the Events about this one.
    pub fn send(
        &mut self,
        write: &mut Write,
        before: Option<&CachedObject>,
        fields: &[(String, u64)],
        results: &mut WriteResults,
    ) -> Result<Option<Arc<CachedObject>>, ActionError> {
        if self.has_left_shard(results) {
            return Err(ActionError::Outdated(self.subject.reference.clone()));
        }
        let is_delete = write.operation.is_deletion();
        if is_delete || before.is_some_and(|live| self.rests_on_reads(write, live)) {
            self.confirm_reads(results)?;
        }
        if is_delete {
            self.begin_removal()?;
        }
        let repair = before.and_then(|live| repair_event(self.view, write, live, fields));
        let sent = self.write(write);
        let warnings = write.warnings.take();
        results.events.extend(warnings.iter().map(|text| warning_event(&write.target, text)));
        let after = sent.map_err(ActionError::Write)?;
        let has_changed =
            before.map(CachedObject::precondition) != after.as_ref().map(|it| it.precondition());
        results.events.extend(repair.filter(|_| has_changed));
        if let Some(known) = &mut self.known {
            known.written(write.target.key(), after.clone().filter(|_| !is_delete));
        }
        Ok(after)
    }

    /// Sends a write to an endpoint. No precondition guards it, so what was read is confirmed first.
    pub fn send_outside(
        &mut self,
        write: &EndpointWrite,
        results: &WriteResults,
    ) -> Result<Result<Response, WriteError>, ActionError> {
        self.confirm_reads(results)?;
        if write.method == Method::Delete {
            self.begin_removal()?;
        }
        let (plugin, Subject { key: subject, object, .. }) = (&*self.view.plugin, self.subject);
        let idempotency_key =
            self.sending.requests.idempotency_key(plugin.name(), object.uid(), write);
        Ok(self.sending.writer.send(&OutsideWrite { plugin, subject, write, idempotency_key }))
    }

    /// Another shard may have the subject by now, and would not know of what this pass still makes.
    fn has_left_shard(&self, results: &WriteResults) -> bool {
        let (key, shard) = (&self.subject.key, &self.sending.options.shard);
        let is_absent = || {
            let mut scope = self.subject.scope();
            scope.filter.selector = shard.clone();
            matches!(self.view.store.get(&scope, key.namespace.as_deref(), &key.name), Ok(None))
        };
        let deleted_it =
            |write: &WriteRecord| write.verb.is_deletion() && write.target.key() == *key;
        !shard.is_empty() && is_absent() && !results.writes.iter().any(deleted_it)
    }

    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let sent = self.sending.writer.write(write);
        if let Err(WriteError::Refused { reason: RefusalReason::Invalid, message }) = &sent {
            let mut write = write.clone();
            if let Operation::Apply { object, .. } = &mut write.operation
                && drop_refused_nulls(object, message)
            {
                return self.write(&write);
            }
        }
        sent
    }

    /// Returns whether a patch is as hard to take back as a deletion: it gives up an object, or it
    /// says that the subject is ready, which others act on at once.
    fn rests_on_reads(&self, write: &Write, live: &CachedObject) -> bool {
        let Operation::Merge { body, .. } = &write.operation else { return false };
        if write.target.key() == self.subject.key {
            let kind = self.subject.key.group_kind();
            let condition_type = self.view.plugin.failure_condition(&kind);
            return condition_type.is_some_and(|it| turns_true(it, live, body));
        }
        // A subject that is being deleted cannot come to want the object again.
        let pointers = [mark::POINTER, "/metadata/annotations"];
        let releases = pointers.iter().any(|at| body.pointer(at).is_some_and(Value::is_null));
        releases && live.mark().is_some() && !self.subject.object.is_deleting()
    }

    fn begin_removal(&mut self) -> Result<(), ActionError> {
        let answer = self.removal.get_or_insert_with(|| {
            self.sending.writer.begin_removal(&Removal {
                plugin: self.view.plugin.name().to_owned(),
                subject: self.subject.key.clone(),
                deletions: self.deletions,
            })
        });
        answer.clone().map_err(ActionError::Write)
    }

    fn confirm_reads(&mut self, results: &WriteResults) -> Result<(), ActionError> {
        let known = self.known.take().unwrap_or_else(|| {
            let mut known = KnownObjects::new(self.view, self.sending.ignores_status);
            for write in &results.writes {
                known.written(write.target.key(), write.after.clone());
            }
            known
        });
        // The server's answer takes time, so the watches have the last word.
        let checked = self.ask_server(&known).and_then(|()| self.ask_watches(&known));
        self.known = Some(known);
        checked
    }

    fn ask_server(&mut self, known: &KnownObjects) -> Result<(), ActionError> {
        match &self.confirmation {
            Some(Ok(at)) if at.elapsed() < CONFIRMATION_LIFETIME => return Ok(()),
            Some(Err(error)) => return Err(ActionError::Write(error.clone())),
            _ => {}
        }
        let confirmed = self.confirmed(known.outdated_read(self.view, self.subject));
        self.confirmation = match &confirmed {
            Ok(()) => Some(Ok(Instant::now())),
            Err(ActionError::Write(error)) => Some(Err(error.clone())),
            Err(_) => None,
        };
        confirmed
    }

    fn ask_watches(&mut self, known: &KnownObjects) -> Result<(), ActionError> {
        let changes = (self.sending.changes)(self.changes_seen);
        self.changes_seen += changes.len();
        let is_accounted_for = |key| known.accounts_for(self.view, self.subject, key);
        match changes.iter().find(|change| !change.as_ref().is_some_and(is_accounted_for)) {
            Some(change) => Err(self.outdated(change.as_ref().unwrap_or(&self.subject.key))),
            None => Ok(()),
        }
    }

    fn confirmed(&self, outdated: Result<Option<ObjectKey>, ReadError>) -> Result<(), ActionError> {
        match outdated {
            Ok(None) => Ok(()),
            Ok(Some(key)) => Err(self.outdated(&key)),
            Err(error) => Err(ActionError::refused(
                RefusalReason::Unavailable,
                format!("the server did not confirm what the pass read: {error}"),
            )),
        }
    }

    fn outdated(&self, key: &ObjectKey) -> ActionError {
        let ObjectKey { kind, namespace, name, .. } = key.clone();
        let served = self.view.store.kind(&key.group_kind());
        let api_version =
            served.map(|kind| kind.api_version(&kind.versions[0])).unwrap_or_default();
        ActionError::Outdated(ObjectRef { api_version, kind, namespace, name })
    }
}
