//! Sends a pass's writes to the store, as far as they are still safe and useful.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_contract::cluster::ReadError;
use trimtab_contract::outcome::{DELETIONS_AHEAD_METRIC, Measure, Outcome};
use trimtab_contract::{ObjectKey, ObjectRef};

use super::confirmation::KnownObjects;
use super::held_writes::HeldWrites;
use super::intent::ActionError;
use super::write_events::{repair_event, warning_event};
use super::write_record::{WriteResults, WriteVerb};
use crate::engine::nulls::drop_refused_nulls;
use crate::engine::{EngineOptions, Subject, View};
use crate::store::{
    CachedObject, Operation, RefusalReason, Removal, StoreWriter, Write, WriteError,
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
    /// Whether the previous pass added the finalizer, which a deletion under way may have missed.
    pub confirms_subject: bool,
    /// Whether so many passes were cut short that a changing status must no longer do that.
    pub ignores_status: bool,
}

pub struct Sender<'a> {
    pub sending: Sending<'a>,
    view: &'a View,
    subject: &'a Subject,
    /// It is made for the passes that need it, before their first write.
    known: Option<KnownObjects>,
    deletions: u32,
    removal: RemovalState,
    changes_seen: usize,
}

enum RemovalState {
    NotBegun,
    ConfirmedAt(Instant),
    Refused(WriteError),
}

impl<'a> Sender<'a> {
    pub fn new(
        sending: Sending<'a>,
        view: &'a View,
        subject: &'a Subject,
        outcome: &Outcome,
        planned: &WriteResults,
    ) -> Self {
        let planned = planned.writes.iter().filter(|write| write.verb == WriteVerb::Delete).count();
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
            removal: RemovalState::NotBegun,
            changes_seen: 0,
        }
    }

    /// Fails with a conflict unless the server still has the subject as it was read.
    pub fn confirm_subject(&self) -> Result<(), ActionError> {
        let known = KnownObjects::new(self.view, self.sending.ignores_status);
        self.confirmed(known.outdated_subject(self.view, self.subject))
    }

    /// Sends one write. `results` holds the earlier ones, and gets the Events about this one.
    pub fn send(
        &mut self,
        write: &mut Write,
        before: Option<&CachedObject>,
        fields: &[(String, u64)],
        results: &mut WriteResults,
    ) -> Result<Option<Arc<CachedObject>>, ActionError> {
        let is_delete = matches!(write.operation, Operation::Delete { .. });
        if is_delete {
            self.check_deletion(results)?;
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

    fn check_deletion(&mut self, results: &WriteResults) -> Result<(), ActionError> {
        if let RemovalState::Refused(error) = &self.removal {
            return Err(ActionError::Write(error.clone()));
        }
        let checked = self.confirm_removal(results);
        if let Err(ActionError::Write(error)) = &checked {
            self.removal = RemovalState::Refused(error.clone());
        }
        checked
    }

    fn confirm_removal(&mut self, results: &WriteResults) -> Result<(), ActionError> {
        let Self { view, subject, sending, .. } = *self;
        let known = self.known.take().unwrap_or_else(|| {
            let mut known = KnownObjects::new(view, sending.ignores_status);
            results
                .writes
                .iter()
                .for_each(|write| known.written(write.target.key(), write.after.clone()));
            known
        });
        let checked = self.confirm_against(&known);
        self.known = Some(known);
        checked?;
        // The server's answer took time, so the watches have the last word.
        let changes = (sending.changes)(self.changes_seen);
        self.changes_seen += changes.len();
        let known = self.known.as_ref();
        let is_accounted_for =
            |key| known.is_some_and(|known| known.accounts_for(view, subject, key));
        match changes.iter().find(|change| !change.as_ref().is_some_and(is_accounted_for)) {
            Some(change) => Err(self.outdated(change.as_ref().unwrap_or(&subject.key))),
            None => Ok(()),
        }
    }

    fn confirm_against(&mut self, known: &KnownObjects) -> Result<(), ActionError> {
        if matches!(self.removal, RemovalState::ConfirmedAt(at) if at.elapsed() < CONFIRMATION_LIFETIME)
        {
            return Ok(());
        }
        self.confirmed(known.outdated_read(self.view, self.subject))?;
        if let RemovalState::NotBegun = self.removal {
            let removal = Removal {
                plugin: self.view.plugin.name().to_owned(),
                subject: self.subject.key.clone(),
                deletions: self.deletions,
            };
            self.sending.writer.begin_removal(&removal).map_err(ActionError::Write)?;
        }
        self.removal = RemovalState::ConfirmedAt(Instant::now());
        Ok(())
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
