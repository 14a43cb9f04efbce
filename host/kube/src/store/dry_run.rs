//! Asks the server what it would say to a write, which it then does not store.

use trimtab_contract::Object;
use trimtab_core::store::{ApplyPrecondition, Operation, Write, WriteError};

use super::api::{ApiClient, ApiFailure, ApiStatus};
use super::write_request::WriteRequest;
use super::{KubernetesStore, ignored_fields, repair};

/// The server's words when an authorizer refuses a request, or a role that would escalate.
const UNAUTHORIZED: [&str; 2] =
    ["is forbidden: User \"", "is attempting to grant RBAC permissions"];

pub enum DryRun {
    Accepted,
    Refused(WriteError),
    /// Whoever asks lacks a right, which says nothing about the write.
    Unauthorized,
    /// The server could not judge it, for this reason.
    Unanswered(String),
}

impl KubernetesStore {
    /// Sends the write with `dryRun=All`, even while writes are stopped. It holds for any version of
    /// the object. A creation is judged as if no object had its name.
    pub fn dry_run(&self, write: &Write) -> DryRun {
        let api = &self.context.api;
        let api = ApiClient::ungated(api.connection.clone(), api.deadline);
        if write.service_account.is_some() && api.connection.impersonates() {
            return DryRun::Unauthorized;
        }
        let send = |request: WriteRequest| {
            self.context.runtime.block_on(async {
                let account = write.service_account.as_ref();
                let head = api.impersonating(account, request.head(api.deadline))?;
                let answer = api.send(head, request.body.into()).await?;
                let warnings = answer.warnings();
                answer.bytes().await.map(|_| warnings)
            })
        };
        match send(WriteRequest::dry_run_of(&self.keeping_ignored_fields(write))) {
            Ok(warnings) => {
                // A warning about a Secret may quote it.
                let shown = warnings.into_iter().filter(|_| !write.kind.id.is("", "Secret"));
                shown.for_each(|warning| write.warnings.add(warning));
                DryRun::Accepted
            }
            Err(ApiFailure::Status(status)) => {
                let mut trials = self.repair_trials(write, &status).into_iter();
                match trials.any(|trial| send(trial).is_ok()) {
                    true => DryRun::Accepted,
                    false => status.as_dry_run_of(write),
                }
            }
            Err(failure) => DryRun::Unanswered(failure.to_string()),
        }
    }

    /// A real apply first hands the ignored fields over, and a dry run can only send them along.
    fn keeping_ignored_fields(&self, write: &Write) -> Write {
        let mut kept = write.clone();
        if !write.ignored_fields.is_empty()
            && let Operation::Apply { object, precondition, .. } = &mut kept.operation
            && let Some(live) = self.object_under(write, precondition)
        {
            for field in ignored_fields::find(&write.ignored_fields, object, &live) {
                field.copy_into(object);
            }
        }
        kept
    }

    /// Returns the trial of each [`repair`] that a real apply would try after this refusal.
    fn repair_trials(&self, write: &Write, refusal: &ApiStatus) -> Vec<WriteRequest> {
        if refusal.code == 422
            && let Operation::Apply { object, force: true, precondition } = &write.operation
            && let Some(live) = self.object_under(write, precondition)
        {
            let repairs = repair::candidates(refusal, object, &live, &write.ignored_fields);
            let trial = |repair: repair::Repair| {
                WriteRequest::merge_patch(write, repair.trial.to_string(), &write.field_manager())
            };
            return repairs.into_iter().map(trial).map(WriteRequest::dry_run).collect();
        }
        Vec::new()
    }

    fn object_under(&self, write: &Write, precondition: &ApplyPrecondition) -> Option<Object> {
        match precondition {
            ApplyPrecondition::Nothing => None,
            _ => self.uncached(&write.target).ok()?,
        }
    }
}

impl ApiStatus {
    fn as_dry_run_of(&self, write: &Write) -> DryRun {
        let is_about_account = (write.service_account.iter())
            .any(|account| self.message.contains(&format!("\"{}\"", account.username())));
        let is_unauthorized = UNAUTHORIZED.iter().any(|words| self.message.contains(words));
        match self.code {
            // The server looks for the name last of all.
            409 if self.reason == "AlreadyExists" => DryRun::Accepted,
            403 if is_unauthorized && !is_about_account => DryRun::Unauthorized,
            _ if self.shows_failed_precondition(write) => {
                DryRun::Unanswered("the object has changed since it was read".into())
            }
            _ if self.is_inconclusive() || matches!(self.code, 401 | 429) => {
                DryRun::Unanswered(self.refusal(write).to_string())
            }
            _ => DryRun::Refused(self.refusal(write)),
        }
    }
}
