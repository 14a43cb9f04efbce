//! Plays a case with no faults.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use trimtab_contract::outcome::Event;
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Admission, Cause, Engine, JobResult, admission_request, settle};
use trimtab_core::files::Input;
use trimtab_core::plugin::Plugin;
use trimtab_core::secrets::Secrets;
use trimtab_core::store::{CachedObject, StoreReader};

use super::Finding;
use super::check::Check;
use super::format::{Action, Admit, Case, Step};
use super::matching::shown;
use super::world::World;

/// Kubernetes writes times in whole seconds, so a shorter wait would not show in one.
const RESTART: Duration = Duration::from_secs(1);
const MAX_LOG_LINES: usize = 10;

/// Why each subject's last pass failed, by subject and plugin.
#[derive(Clone, Default)]
pub struct Failing(pub BTreeMap<(ObjectKey, String), String>);

impl Failing {
    pub fn note(&mut self, result: &JobResult) {
        match result {
            JobResult::Pass { pass, .. } => {
                let id = (pass.input.subject.key.clone(), pass.plugin.name().to_owned());
                match pass.problems() {
                    problems if problems.is_empty() => self.0.remove(&id),
                    problems => self.0.insert(id, problems.join("; ")),
                };
            }
            JobResult::Forgotten { plugin, subject } => {
                self.0.remove(&(subject.clone(), plugin.to_string()));
            }
            JobResult::Listed { .. } | JobResult::Stalled { .. } => {}
        }
    }
}

/// What came of one step.
#[derive(Default)]
pub struct Seen {
    pub before: BTreeMap<ObjectKey, Arc<CachedObject>>,
    pub events: Vec<(ObjectKey, Event)>,
    pub failing: Failing,
    pub verdict: Value,
    pub secrets: Secrets,
    logs: Vec<String>,
}

pub fn run(case: &Case, plugins: &[Arc<Plugin>]) -> Result<Vec<Finding>> {
    let world = World::new(case, plugins)?;
    let engine = world.start(world.store.clone(), world.clock.clone());
    let (mut seen, mut was_called) = (Seen::default(), false);
    for step in &case.steps {
        seen = Seen { failing: seen.failing, secrets: seen.secrets, ..Seen::default() };
        if let Err(error) = world.act(step) {
            return Ok(vec![Finding::new(step.at(""), format!("{step} cannot happen: {error}"))]);
        }
        seen.before = world.store.objects().into_iter().collect();
        let mut until = world.clock.now();
        match &step.action {
            Action::Advance(time) => until = until + *time,
            Action::Admit(admit) => ask(case, step, admit, &world, &mut seen)?,
            _ => {}
        }
        let settled = settle(&engine, until, |result| {
            was_called |= matches!(result, JobResult::Pass { .. });
            seen.note(result);
        });
        seen.secrets.extend(world.secrets());
        let mut findings = match settled {
            Ok(()) => Check { case, step, world: &world, seen: &seen }.all()?,
            Err(unsettled) => vec![Finding::new(step.at(""), format!("after {step}, {unsettled}"))],
        };
        if findings.is_empty() {
            findings.extend(second_pass(step, &world, &engine, &seen));
        }
        // Later steps build on this one, so their failures would only repeat it.
        if let Some(last) = findings.last_mut() {
            last.notes.extend(seen.logs.drain(seen.logs.len().saturating_sub(MAX_LOG_LINES)..));
            if !was_called && seen.verdict.is_null() {
                last.notes.push("no object so far is a subject, so no plugin was called".into());
            }
            return Ok(findings);
        }
    }
    Ok(Vec::new())
}

impl Seen {
    fn note(&mut self, result: &JobResult) {
        self.failing.note(result);
        let JobResult::Pass { pass, .. } = result else { return };
        let (plugin, subject) = (pass.plugin.name(), &pass.input.subject.key);
        for event in pass.events.iter().map(|event| (subject.clone(), Event::clone(event))) {
            if !self.events.contains(&event) {
                self.events.push(event);
            }
        }
        let lines = pass.logs.iter().map(|line| &line.message);
        self.logs.extend(lines.map(|line| format!("{plugin} logged for {subject}: {line}")));
        self.secrets.extend(pass.secrets());
    }
}

fn ask(case: &Case, step: &Step, admit: &Admit, world: &World, seen: &mut Seen) -> Result<()> {
    let read = |key: &str, value: &Option<Value>| -> Result<Option<Object>> {
        let origin = || case.file.origin(&step.at(&format!("admit.{key}")));
        let input = value.clone().map(|value| Input::new(origin(), value)).transpose()?;
        Ok(input.map(|input| world.placed(input.object())))
    };
    let (old, new) = (read("oldObject", &admit.old_object)?, read("object", &admit.object)?);
    let Some(kind) = new.as_ref().or(old.as_ref()).map(|object| world.store.learn(object)) else {
        return Err(case.file.error(&step.at("admit"), "it needs an `object` or an `oldObject`"));
    };
    let mut request = admission_request(&kind, old, new);
    if let Some(user) = &admit.user_info {
        request["userInfo"] = user.clone();
    }
    let store: Arc<dyn StoreReader> = world.store.clone();
    let admissions = Admission::run_all(&store, &world.plugins, &mut request, world.clock.now())
        .map_err(|why| anyhow!(why))?;
    seen.secrets.learn(request.clone());

    let annotations = admissions.iter().flat_map(|admission| admission.audit_annotations.clone());
    let mut failures = admissions.iter().flat_map(|admission| &admission.failure);
    seen.verdict = json!({
        "allowed": admissions.iter().all(Admission::is_allowed),
        "violations": admissions.iter().flat_map(|it| &it.violations).collect::<Vec<_>>(),
        "auditAnnotations": annotations.collect::<BTreeMap<_, _>>(),
        "object": request["object"],
        "failure": failures.next().map(|failure| &failure.message),
    });
    for Admission { plugin, logs, .. } in &admissions {
        seen.logs
            .extend(logs.iter().map(|line| format!("{} logged: {}", plugin.name(), line.message)));
    }
    if admissions.is_empty() {
        seen.logs.push("no plugin's `admits` match the request, so none was asked".into());
    }
    Ok(())
}

/// Restarts the host on a copy of the settled store, where it must find nothing to do.
fn second_pass(step: &Step, world: &World, settled: &Engine, seen: &Seen) -> Option<Finding> {
    let (now, pending) = (world.clock.now(), settled.pending());
    let later = now + RESTART;
    let timer_is_near = pending.iter().any(|next| next.cause == Cause::Timer && next.due <= later);
    let clock = Clock::stopped_at(if timer_is_near { now } else { later });
    let engine = world.start(Arc::new(world.store.fork(clock.clone())), clock);

    // A subject that is failing has work left, and has lost what it was told of refusals.
    while let Some(due_job) = engine.take() {
        let JobResult::Pass { pass, .. } = engine.work(due_job) else { continue };
        let (plugin, subject) = (pass.plugin.name(), &pass.input.subject.key);
        for write in &pass.writes {
            let [before, after] = [&write.before, &write.after]
                .map(|side| side.as_deref().map(CachedObject::comparable).unwrap_or_default());
            let [was, is] = [&write.before, &write.after]
                .map(|side| side.as_deref().and_then(CachedObject::mark));
            if before == after && was == is {
                continue;
            }
            if seen.failing.0.contains_key(&(subject.clone(), plugin.to_owned())) {
                return None;
            }
            let (verb, target) = (write.verb, &write.target);
            let message = format!(
                "after {step}, a second pass of {plugin} over {subject} writes again: {verb} {target}"
            );
            let mut secrets = pass.secrets();
            secrets.extend(seen.secrets.clone());
            let diff = Some(shown(&before, &after, &secrets));
            return Some(Finding { diff, ..Finding::new(step.at(""), message) });
        }
    }
    None
}
