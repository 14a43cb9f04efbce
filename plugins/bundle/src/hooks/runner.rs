//! Advances one phase of one application's hooks.

use trimtab_contract::cut_middle;
use trimtab_health::State;
use trimtab_sdk::{Action, Object, ObjectKey, ObjectRef, ReadError};

use super::finalizer;
use super::hook::{Hook, HookPhase, runs_to_completion};
use super::record::{HookRecord, RUN, Run, RunState};
use super::stalled::cannot_start;
use crate::apply_order::ApplyOrder;
use crate::context::Context;
use crate::finding::{Finding, refusals_of};
use crate::live::{self, Live};
use crate::render::JOB_TTL;
use crate::spec::{Application, Protected};
use crate::{adoption, generated, health, old_crd};

/// A new value of this annotation on the Bundle runs its failed hooks again.
const RETRY: &str = "bundle.trimtab.dev/retry";
/// This annotation on the Bundle lists the applications that go on without their hooks.
const SKIP: &str = "bundle.trimtab.dev/skip-hooks";
const NEEDS_CRD: &str = "starts once the status holds its run, which needs the current Bundle CRD";
const MAX_MESSAGE_BYTES: usize = 300;

pub struct Runner<'a> {
    pub context: &'a Context<'a>,
    pub name: &'a str,
    /// It is absent if the application has left the spec.
    pub application: Option<&'a Application>,
}

#[derive(Default)]
pub struct PhaseProgress {
    pub actions: Vec<Action>,
    /// It is empty once the phase is over.
    pub findings: Vec<Finding>,
    /// The weight of the hooks that have yet to succeed.
    pub weight: Option<i64>,
}

impl PhaseProgress {
    pub fn is_over(&self) -> bool {
        self.findings.is_empty()
    }
}

impl Runner<'_> {
    /// Enters the results of the runs that have ended, and forgets the failures that are retried.
    pub fn refresh(&self, record: &mut HookRecord) {
        for run in record.runs.iter_mut().filter(|run| run.state == RunState::Running) {
            match live::find(self.context.cluster, &run.target) {
                Ok(Live::Own(live)) if run.has_made(&live) => {
                    if let Ok((state, message)) = self.result(&live) {
                        (run.state, run.message) = (state, cut_middle(&message, MAX_MESSAGE_BYTES));
                    }
                }
                // A run has a message once its object has been seen.
                Ok(Live::Absent) if !run.message.is_empty() => {
                    run.state = RunState::Failed;
                    run.message = "it was deleted before its result was known".into();
                }
                _ => {}
            }
        }
        let retry = self.retry_request();
        if record.retry != retry {
            record.retry = retry;
            let runs = record.runs.len();
            record.runs.retain(|run| run.state != RunState::Failed);
            record.retries = record.retries.wrapping_add(u32::from(record.runs.len() < runs));
        }
    }

    pub(super) fn retry_request(&self) -> String {
        cut_middle(self.context.bundle.annotation(RETRY).unwrap_or_default(), MAX_MESSAGE_BYTES)
    }

    /// Takes the next step. Only hooks whose weight is at most `up_to` may start.
    pub fn advance(
        &self,
        record: &mut HookRecord,
        phase: HookPhase,
        hooks: &[Hook],
        up_to: Option<i64>,
    ) -> PhaseProgress {
        let mut progress = PhaseProgress::default();
        let due = if record.done { Vec::new() } else { record.due(phase, hooks) };
        for group in due.chunk_by(|a, b| a.order() == b.order()) {
            let may_start = up_to.is_some_and(|weight| group[0].weight <= weight);
            for hook in group {
                let key = hook.object.key();
                let finding = (self.step(record, phase, hook, may_start, &mut progress.actions))
                    .unwrap_or_else(|error| Some(Finding::unreadable(&key, error)));
                progress.findings.extend(finding.map(|finding| self.explained(finding, phase)));
            }
            if !progress.is_over() {
                return PhaseProgress { weight: Some(group[0].weight), ..progress };
            }
        }
        // Later hooks may use the earlier ones, so none goes before all have succeeded.
        for hook in due.iter().rev().filter(|hook| hook.goes_on_success()) {
            let key = hook.object.key();
            let run = record.run(phase, &key).filter(|run| run.state == RunState::Succeeded);
            let cleaning = run.map(|run| self.clean_up(run, hook, &mut progress.actions));
            let finding = (cleaning.unwrap_or(Ok(None)))
                .unwrap_or_else(|error| Some(Finding::unreadable(&key, error)));
            if !self.skips_hooks() {
                progress.findings.extend(finding.map(|finding| self.explained(finding, phase)));
            }
        }
        progress
    }

    /// Returns a finding for the first hook among or after the objects, if the status cannot say
    /// that it is due. Once the objects were applied, nothing else would.
    pub fn unrecordable(&self, record: &HookRecord, hooks: &[Hook]) -> Option<Finding> {
        let first_of = |phase| Some((phase, *record.due(phase, hooks).first()?));
        let (phase, hook) = [HookPhase::Sync, record.phases()[1]].into_iter().find_map(first_of)?;
        let finding = Finding::new(&hook.object.key(), State::Progressing, NEEDS_CRD);
        let waits =
            !self.skips_hooks() && old_crd::is_outdated(self.context.bundle, self.context.cluster);
        waits.then(|| self.explained(finding, phase))
    }

    /// Returns why the hook is not over, unless it is.
    fn step(
        &self,
        record: &mut HookRecord,
        phase: HookPhase,
        hook: &Hook,
        may_start: bool,
        actions: &mut Vec<Action>,
    ) -> Result<Option<Finding>, ReadError> {
        let key = hook.object.key();
        let run = record.run(phase, &key).cloned();
        if run
            .as_ref()
            .is_some_and(|it| [RunState::Succeeded, RunState::Skipped].contains(&it.state))
        {
            return Ok(None);
        }
        if let Some(why) = self.reason_to_skip(phase, &key).filter(|_| may_start) {
            record.enter(phase, hook, RunState::Skipped).message = why.to_owned();
            return Ok(None);
        }
        if let Some(failed) = run.as_ref().filter(|run| run.state == RunState::Failed) {
            if hook.goes_on_failure() {
                _ = self.clean_up(failed, hook, actions);
            }
            let message = format!(
                "failed: {}. To run it again, give the Bundle's annotation {RETRY} a new value",
                failed.message
            );
            return Ok(Some(Finding::stuck(&key, message)));
        }
        let live = live::find(self.context.cluster, &hook.object.reference())?;
        let serves_as_it_is = match &live {
            Live::Absent => false,
            Live::Foreign if Protected::of(&key) == Some(Protected::Namespace) => true,
            _ => hook.is_also_ordinary,
        };
        let progress = |message: &str| Ok(Some(Finding::new(&key, State::Progressing, message)));
        match (run, live) {
            (Some(run), Live::Own(live)) if run.has_made(&live) => progress(&self.result(&live)?.1),
            _ if !may_start => Ok(Some(Finding::new(&key, State::Missing, "waits for its turn"))),
            _ if serves_as_it_is => {
                record.enter(phase, hook, RunState::Succeeded);
                Ok(None)
            }
            // The object is made only once the entry has come back from the server, which drops it
            // if the Bundle CRD is of an earlier release.
            (None, _) => {
                record.enter(phase, hook, RunState::Running);
                progress(NEEDS_CRD)
            }
            (Some(run), live) => {
                let in_place = record.repeats_nothing_in(phase);
                self.start(&run, hook, live, in_place, actions).map(Some)
            }
        }
    }

    /// Makes the object of a run, or clears the way for it. With `in_place`, one that has not
    /// changed stays.
    fn start(
        &self,
        run: &Run,
        hook: &Hook,
        live: Live,
        in_place: bool,
        actions: &mut Vec<Action>,
    ) -> Result<Finding, ReadError> {
        let (key, target) = (hook.object.key(), hook.object.reference());
        let progress = |message: &str| Finding::new(&key, State::Progressing, message);
        if hook.is_withheld() {
            let message = "its manifest is too large or too secret to be kept in the status, and \
                the application's sources are gone or do not have it. Put them back, and list the \
                application with `enabled: false`";
            return Ok(Finding::stuck(&key, message));
        }
        let mut wanted = hook.object.clone();
        wanted.set_annotation(RUN, &run.id);
        if !self.context.bundle.at("/spec/serviceAccountName").is_null() {
            // Nobody could take a finalizer off once the account is gone, as with its namespace.
            wanted.remove(JOB_TTL);
        } else if runs_to_completion(&wanted) {
            finalizer::add(&mut wanted);
        }
        let catalog = self.context.catalog;
        let former = self.application.map_or(&[][..], |it| catalog.former_owners(it));
        let action = match live {
            Live::Own(live) if live.is_deleting() => {
                return Ok(progress("waits for the object of an earlier run to go"));
            }
            // A changed manifest may be the cure for a run that cannot start. Any other may be in
            // the middle of a migration.
            Live::Own(live)
                if self.result(&live)?.0 == RunState::Running
                    && (run.repeats(&live) || !cannot_start(&live, self.context.cluster)) =>
            {
                return Ok(progress("waits for an earlier run to end. Delete it to go on"));
            }
            Live::Own(live) if hook.replaces(&live) && !(in_place && run.repeats(&live)) => {
                Action::Delete { target, foreground: false }
            }
            Live::Absent if let Some(creation) = generated::creation(&wanted) => creation,
            Live::Own(_) | Live::Absent => adoption::apply(wanted, false, &[]),
            Live::Foreign => {
                let live = self.context.cluster.get(&target)?.unwrap_or_else(|| wanted.clone());
                let adopt = adoption::was_left_by_us(&wanted, &live)
                    || self.application.is_some_and(|application| application.adopt);
                // Only what is ours can be deleted, and a Job can be adopted only as it is.
                let object = if runs_to_completion(&live) { live } else { wanted };
                adoption::apply(object, adopt, former)
            }
        };
        actions.push(action);
        Ok(Finding::refused(&key, self.context.refusals).unwrap_or_else(|| progress("is starting")))
    }

    /// Deletes the object of a run that has ended, and says so until it is gone.
    fn clean_up(
        &self,
        run: &Run,
        hook: &Hook,
        actions: &mut Vec<Action>,
    ) -> Result<Option<Finding>, ReadError> {
        let Live::Own(live) = live::find(self.context.cluster, &run.target)? else {
            return Ok(None);
        };
        if !run.has_made(&live) || live.is_deleting() || !hook.may_delete(&live) {
            return Ok(None);
        }
        actions.push(Action::Delete { target: live.reference(), foreground: false });
        let deleting = || Finding::new(&live.key(), State::Progressing, "being deleted");
        Ok(Some(Finding::refused(&live.key(), self.context.refusals).unwrap_or_else(deleting)))
    }

    fn result(&self, live: &Object) -> Result<(RunState, String), ReadError> {
        let succeeded = Ok((RunState::Succeeded, String::new()));
        if !runs_to_completion(live) && ApplyOrder::of(&live.key()) != ApplyOrder::Prerequisite {
            return succeeded;
        }
        // A Job that its TTL has deleted still tells how it ended.
        let mut ended = live.clone();
        ended.remove("/metadata/deletionTimestamp");
        let is_pod = ended.is("", "Pod");
        if is_pod {
            ended.set("/spec/restartPolicy", "Never");
        }
        // A Pod that cannot pull its image, or that is restarted, may yet succeed.
        let has_failed =
            |state| state == State::Degraded && (!is_pod || live["status"]["phase"] == "Failed");
        match self.context.health.even_if_ignored(&ended)? {
            health if health.is_settled() => succeeded,
            health if has_failed(health.state) && health::is_ignored(live) => {
                Ok((RunState::Succeeded, format!("its failure is ignored: {}", health.message)))
            }
            health if has_failed(health.state) => Ok((RunState::Failed, health.message)),
            _ if live.is_deleting() => Ok((RunState::Failed, "it was deleted while it ran".into())),
            health => Ok((RunState::Running, health.message)),
        }
    }

    fn reason_to_skip(&self, phase: HookPhase, key: &ObjectKey) -> Option<&'static str> {
        if self.skips_hooks() {
            return Some("the Bundle's annotation asks for that");
        }
        let mut refusals = refusals_of(key, self.context.refusals);
        let is_refused = refusals.any(|it| ["Forbidden", "NotFound"].contains(&&*it.reason));
        let namespace = key.namespace.as_ref().filter(|_| phase.is_delete() && is_refused)?;
        let namespace = self.context.cluster.get(&ObjectRef::new("v1", "Namespace", namespace));
        namespace.ok()?.is_none_or(|it| it.is_deleting()).then_some("its Namespace is deleted")
    }

    fn skips_hooks(&self) -> bool {
        let names = self.context.bundle.annotation(SKIP).unwrap_or_default();
        names.split(',').any(|name| name.trim() == self.name)
    }

    /// A deletion has no later revision that could end the wait, so it always names the way out.
    fn explained(&self, finding: Finding, phase: HookPhase) -> Finding {
        let mut message = format!("{phase} hook: {}", finding.message);
        if finding.fault.is_some() || phase.is_delete() {
            let name = self.name;
            message += &format!(". To go on without hooks, annotate the Bundle with {SKIP}={name}");
        }
        Finding { message, ..finding }
    }
}
