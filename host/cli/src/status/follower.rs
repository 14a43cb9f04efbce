//! Keeps every selected subject's status up to date. The engine knows which passes a change
//! affects, so only those are run again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_contract::{GroupKind, ObjectKey, Selector};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Engine, EngineOptions, JobResult};
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_health::State;

use super::gaps::{NotingFetcher, NotingStore};
use super::outline::Outline;
use super::reader::{UserReader, why_unread};
use super::selection::Selection;
use super::subject::SubjectStatus;

/// Changes within this time are drawn together.
const PAUSE: Duration = Duration::from_millis(200);

#[derive(Default, PartialEq)]
pub struct Overview {
    /// The worst comes first.
    pub subjects: Vec<Arc<SubjectStatus>>,
    /// Why some subjects may be missing.
    pub unread: Vec<String>,
}

pub struct Follower {
    pub engine: Arc<Engine>,
    reader: Arc<UserReader>,
    store: Arc<NotingStore>,
    selection: Selection,
    reconciled: BTreeSet<GroupKind>,
    passes: BTreeMap<(ObjectKey, Arc<str>), LastPass>,
    unlisted: BTreeMap<(GroupKind, Arc<str>), String>,
    overview: Arc<Overview>,
    /// How long the last drawing took.
    effort: Duration,
}

struct LastPass {
    outline: Outline,
    drawn: Option<Arc<SubjectStatus>>,
}

impl Follower {
    pub fn new(
        reader: Arc<UserReader>,
        plugins: &[Arc<Plugin>],
        selection: Selection,
        clock: Clock,
    ) -> Self {
        let store = NotingStore::new(reader.clone());
        let narrow = |plugin: &Arc<Plugin>| {
            let mut plugin = Plugin::clone(plugin);
            let entries = plugin.manifest.reconciles.iter();
            plugin.manifest.reconciles =
                entries.filter_map(|of| selection.narrow(&*reader, of)).collect();
            let noting = |fetcher| Arc::new(NotingFetcher { fetcher, store: store.clone() }) as _;
            // A plugin that is paused still has subjects to tell of.
            Arc::new(Plugin { fetcher: plugin.fetcher.map(noting), mode: Mode::Observe, ..plugin })
        };
        let plugins: Vec<_> = plugins.iter().map(narrow).collect();
        let options = EngineOptions { dry_run: true, ..EngineOptions::default() };
        let engine = Engine::new(store.clone(), store.clone(), clock, options);
        engine.set_plugins(&plugins);
        Self {
            reconciled: plugins.iter().flat_map(|plugin| plugin.subject_kinds()).collect(),
            engine,
            reader,
            store,
            selection,
            passes: BTreeMap::new(),
            unlisted: BTreeMap::new(),
            overview: Arc::default(),
            effort: Duration::ZERO,
        }
    }

    /// Runs the passes that are due. Returns the same `Arc` for as long as nothing has changed.
    pub fn refresh(&mut self) -> Arc<Overview> {
        let has_changed = self.store.take_change();
        if self.work() || has_changed {
            let started = Instant::now();
            let overview = self.draw();
            self.effort = started.elapsed().min(Duration::from_secs(1));
            if overview != *self.overview {
                self.overview = Arc::new(overview);
            }
        }
        self.overview()
    }

    pub fn overview(&self) -> Arc<Overview> {
        self.overview.clone()
    }

    /// Sleeps until the next refresh is due. A busy cluster must not keep a core drawing.
    pub fn pause(&mut self) {
        std::thread::sleep(PAUSE + std::mem::take(&mut self.effort) * 2);
    }

    /// Works one round of jobs, and another for the subjects of a listing. Returns whether any ran.
    fn work(&mut self) -> bool {
        let (mut has_worked, mut has_listed) = (false, true);
        while std::mem::take(&mut has_listed) {
            let due: usize = self.engine.depths().iter().map(|depth| depth.due).sum();
            for _ in 0..due {
                let Some(job) = self.engine.take() else { break };
                let result = self.engine.work(job);
                has_listed |= matches!(result, JobResult::Listed { .. });
                has_worked = true;
                self.note(result);
            }
        }
        has_worked
    }

    fn note(&mut self, result: JobResult) {
        let gaps = self.store.take_gaps();
        let answered = match result {
            JobResult::Pass { pass, .. } => {
                let (key, plugin) = (&pass.input.subject.key, Arc::from(pass.plugin.name()));
                let outline = Outline::of(&pass, gaps);
                self.passes
                    .insert((key.clone(), Arc::clone(&plugin)), LastPass { outline, drawn: None });
                (key.group_kind(), plugin)
            }
            JobResult::Forgotten { plugin, subject } => {
                self.passes.remove(&(subject.clone(), plugin.clone()));
                (subject.group_kind(), plugin)
            }
            JobResult::Listed { plugin, kind } => (kind, plugin),
            JobResult::Stalled { plugin, kind, error } => {
                self.passes.retain(|(key, by), _| *by != plugin || key.group_kind() != kind);
                let why = format!("no {} is shown, since {}", kind.kind, why_unread(&error));
                self.unlisted.insert((kind, plugin), why);
                return;
            }
        };
        self.unlisted.remove(&answered);
    }

    fn draw(&mut self) -> Overview {
        let mut unread: BTreeSet<_> = self.unlisted.values().cloned().collect();
        let mut subjects = self.draw_those_without_a_pass(&mut unread);
        for LastPass { outline, drawn } in self.passes.values_mut() {
            if !self.selection.includes(&outline.subject) {
                continue;
            }
            // Any other tree shows objects that the pass did not read, so the engine cannot tell.
            let is_as_reported = |it: &Arc<SubjectStatus>| {
                it.parts.is_empty() && it.tree.find(&|node| node.is_unhealthy()).is_none()
            };
            let status = drawn.take().filter(is_as_reported);
            let status =
                status.unwrap_or_else(|| SubjectStatus::draw(&self.reader, outline).into());
            subjects.push(drawn.insert(status).clone());
        }
        subjects.sort_by_cached_key(|it| {
            let is_broken_below = it.health != State::Healthy
                && it.tree.find(&|node| node.health == Some(State::Degraded)).is_some();
            (Reverse((is_broken_below, it.health)), it.parts.is_empty(), it.object.key())
        });
        Overview { subjects, unread: unread.into_iter().collect() }
    }

    /// Draws the paused subjects, and the objects of a named kind that no plugin here reconciles.
    fn draw_those_without_a_pass(&self, unread: &mut BTreeSet<String>) -> Vec<Arc<SubjectStatus>> {
        let named = self.selection.kind.iter().map(|kind| &kind.id);
        let mut subjects = Vec::new();
        for kind in named.chain(&self.reconciled).collect::<BTreeSet<_>>() {
            let is_reconciled = self.reconciled.contains(kind);
            let namespace = self.selection.namespace.as_deref();
            let objects = self.reader.list(kind, namespace, Selector::default());
            if let (Err(error), false) = (&objects, is_reconciled) {
                unread.insert(format!("no {} is shown, since {}", kind.kind, why_unread(error)));
            }
            let objects = objects.iter().flatten().filter(|it| it.is_paused() || !is_reconciled);
            for object in objects.map(|it| it.parse()).filter(|it| self.selection.includes(it)) {
                let outline = Outline::without_pass(object);
                subjects.push(SubjectStatus::draw(&self.reader, &outline).into());
            }
        }
        subjects
    }
}
