//! Runs the plugins until nothing changes, and plays the part of other controllers in between.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use trimtab_contract::outcome::{self, Refusal};
use trimtab_contract::{ObjectKey, ObjectRef};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Engine, EngineOptions, JobResult, Pass, settle};
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::secrets::Secrets;
use trimtab_core::store::RefusalReason;
use trimtab_core::text::cut_middle;

use super::finalizers::finish_deletions;
use super::journal::Journal;
use super::resumed::{lifted, resumed};
use super::waiting::{causes, waiting_report};

/// A plugin that asks to go on at once sets a timer too. Longer timers and back-offs do not fire.
const MOMENT: Duration = Duration::from_millis(20);
const MAX_ROUNDS: usize = 1000;
const MAX_CAUSE_BYTES: usize = 400;

#[derive(Default)]
pub struct Passes {
    /// The last pass of each plugin over each object that is still its subject.
    pub last: BTreeMap<(String, ObjectKey), LastPass>,
    /// Every subject that there was.
    pub subjects: BTreeMap<ObjectKey, ObjectRef>,
    /// The Secret values that plugins came across, and so may have copied anywhere.
    pub secrets: Secrets,
    pub suspended: BTreeSet<ObjectKey>,
    /// The objects that the plan leaves alone, and that had to be healthy for it to go on.
    recovered: BTreeSet<ObjectKey>,
    unsettled: Option<String>,
}

pub struct LastPass {
    /// Each refusal, with whether it is of a deletion.
    pub refusals: Vec<(Refusal, bool)>,
    /// Why later writes may be missing.
    gaps: Vec<String>,
    /// The objects that the report blames.
    awaited: Vec<ObjectKey>,
}

impl Passes {
    /// With `namespace`, only the subjects in it count.
    pub fn settle(
        journal: &Arc<Journal>,
        plugins: &[Arc<Plugin>],
        clock: &Clock,
        namespace: Option<&str>,
    ) -> Self {
        let namespace = namespace.map(str::to_owned);
        let options = EngineOptions { namespace, includes_paused: true, ..Default::default() };
        let engine = Engine::new(journal.overlay.clone(), journal.clone(), clock.clone(), options);
        let running = plugins.iter().filter(|plugin| plugin.mode != Mode::Paused);
        engine.set_plugins(&Vec::from_iter(running.map(resumed)));
        let (mut passes, mut tried) = (Self::default(), HashSet::new());
        for _ in 0..MAX_ROUNDS {
            let settled = settle(&engine, clock.now() + MOMENT, |result| passes.note(result));
            passes.unsettled = settled.err().map(|unsettled| unsettled.to_string());
            if passes.unsettled.is_some()
                || !(finish_deletions(&journal.overlay) | passes.recover(journal, &mut tried))
            {
                return passes;
            }
        }
        passes.unsettled = Some("nothing settled: objects keep being made and deleted".into());
        passes
    }

    pub fn gaps(&self) -> impl Iterator<Item = String> {
        self.last.values().flat_map(|last| &last.gaps).chain(&self.unsettled).cloned()
    }

    pub fn assumptions(&self) -> Vec<String> {
        let suspended = (self.suspended.iter())
            .map(|subject| format!("{subject} is suspended, and is planned as if it were resumed"));
        let recovered =
            self.recovered.iter().map(|key| format!("{key} becomes healthy, which it is not now"));
        suspended.chain(recovered).collect()
    }

    fn note(&mut self, result: &JobResult) {
        match result {
            JobResult::Pass { pass, .. } => {
                let subject = &pass.input.subject;
                if !pass.writes.is_empty() || !pass.refusals.is_empty() {
                    self.secrets.extend(pass.secrets());
                }
                let is_lifted = || lifted(&pass.plugin, subject.object.json()).is_some();
                if subject.object.is_paused() || !pass.input.leaving && is_lifted() {
                    self.suspended.insert(subject.key.clone());
                }
                self.subjects.insert(subject.key.clone(), subject.reference.clone());
                let job = (pass.plugin.name().to_owned(), subject.key.clone());
                self.last.insert(job, LastPass::of(pass));
            }
            JobResult::Forgotten { plugin, subject } => {
                self.last.remove(&(plugin.to_string(), subject.clone()));
            }
            // The overlay reports what could not be listed.
            JobResult::Listed { .. } | JobResult::Stalled { .. } => {}
        }
    }

    /// Makes healthy what was applied earlier and is waited for. Returns whether anything changed.
    fn recover(&mut self, journal: &Journal, tried: &mut HashSet<ObjectKey>) -> bool {
        let (overlay, mut has_changed) = (&journal.overlay, false);
        for key in self.last.values().flat_map(|last| &last.awaited) {
            let version = || overlay.memory.object(key).map(|held| held.precondition());
            let before = version();
            if tried.insert(key.clone()) {
                journal.assume_ready(key);
            }
            if version() != before {
                self.recovered.insert(key.clone());
                has_changed = true;
            }
        }
        has_changed
    }
}

impl LastPass {
    fn of(pass: &Pass) -> Self {
        let (subject, plugin) = (&pass.input.subject.key, pass.plugin.name());
        let is_sent = |it: &Refusal| it.reason != RefusalReason::NotSent.as_str();
        let deletes = |refusal: &Refusal| {
            let mut actions = pass.steps.iter().flatten();
            let key = refusal.target.key();
            actions
                .any(|it| matches!(it, outcome::Action::Delete { .. }) && it.target().key() == key)
        };
        let refusals = pass.refusals.iter().filter(|it| is_sent(it));
        let refusals: Vec<_> = refusals.map(|it| (Refusal::clone(it), deletes(it))).collect();

        let report = waiting_report(pass);
        let causes = report.as_deref().map(causes).unwrap_or_default();
        let names: HashSet<_> = causes.iter().map(|cause| &cause.name).collect();
        let is_refused = |key: &ObjectKey| refusals.iter().any(|(it, _)| it.target.key() == *key);
        let applied = pass.seen.iter().filter(|(_, seen)| seen.object.mark().is_some());
        let awaited = applied.map(|(key, _)| key).filter(|key| names.contains(&key.to_string()));
        let awaited = awaited.filter(|key| !is_refused(key)).cloned().collect();

        let request = |what| {
            format!(
                "plugin {plugin} would send {what} for {subject}, and what follows depends on the answer"
            )
        };
        let mut gaps = Vec::from_iter(pass.describe_requests().into_iter().map(request));
        let stops =
            |why| format!("{subject} stops short, so what waits behind this is left out: {why}");
        if let Some(failure) = &pass.failure {
            gaps.push(format!("plugin {plugin} fails on {subject}: {failure}"));
        } else if let Some(cause) = causes.first() {
            let message = cut_middle(&cause.message, MAX_CAUSE_BYTES);
            gaps.push(stops(format!("{}: {message}", cause.name)));
        } else if let Some((refusal, _)) = refusals.first() {
            gaps.push(stops(format!("the write to {} is refused", refusal.target)));
        } else if let Some(why) = pass.retry() {
            gaps.push(stops(why.to_string()));
        }
        Self { refusals, gaps, awaited }
    }
}
