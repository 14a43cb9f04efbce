//! Runs plugins over a store. Every way in, on files or on a cluster, goes through here.
//!
//! The engine has no threads of its own. A driver takes each [`DueJob`] and hands it to
//! [`Engine::work`]: [`settle()`] does so in turn on a stopped clock, and the controller on many
//! threads.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, ObjectKey, Time};

use self::pass::Sending;
use self::schedule::{History, Job, JobId, Scheduler, Task};
use self::subjects::SubjectState;
use self::wake::wake_affected;
use crate::clock::Clock;
use crate::plugin::{Mode, Plugin};
use crate::store::{ScopeFilter, StoreReader, StoreWriter, WatchEvent};

mod admission;
mod containment;
mod dependency;
mod desired;
mod drift;
mod endpoints;
mod fetches;
mod impersonation;
mod known_rewrites;
mod lost_fields;
mod memo;
mod nulls;
mod options;
mod pass;
mod schedule;
mod settle;
mod subjects;
mod view;
mod wake;

pub use admission::{Admission, AdmissionRequest, admission_request, describe_value};
pub use dependency::Dependency;
pub use endpoints::RequestRecord;
pub use options::EngineOptions;
pub use pass::{Pass, PassInput, WriteRecord, WriteVerb, json_patched, merge_patched};
pub use schedule::{Cause, WriteLoop, WriteLoopKind};
pub use settle::{Unsettled, settle, settle_while};
pub use subjects::Subject;
pub use view::{SeenObject, View};

/// Keeps track of every plugin's subjects, and runs their passes when a driver asks it to.
pub struct Engine {
    store: Arc<dyn StoreReader>,
    writer: Arc<dyn StoreWriter>,
    clock: Clock,
    options: EngineOptions,
    /// The plugins by name, without the paused ones. This lock is taken before the scheduler's.
    plugins: RwLock<BTreeMap<Arc<str>, Arc<Plugin>>>,
    scheduler: Arc<Mutex<Scheduler>>,
    woken: Condvar,
}

/// A job that is due. It counts as running until it has been given to [`Engine::work`].
#[must_use]
pub struct DueJob {
    id: JobId,
    job: Arc<Job>,
    cause: Cause,
    history: Box<History>,
}

/// The result of one job.
pub enum JobResult {
    Pass {
        pass: Box<Pass>,
        cause: Cause,
        write_loop: Option<WriteLoop>,
    },
    /// The job was dropped, because the object is gone or is no subject any more, or the plugin is
    /// gone.
    Forgotten {
        plugin: Arc<str>,
        subject: ObjectKey,
    },
    /// A plugin's subjects of one kind were queued. A kind that is not served has none.
    Listed {
        plugin: Arc<str>,
        kind: GroupKind,
    },
    /// The store could not say what the subjects are. It is asked again with back-off.
    Stalled {
        plugin: Arc<str>,
        kind: GroupKind,
        error: ReadError,
    },
}

/// A pass that is waiting for its time.
#[derive(Clone, Debug)]
pub struct PendingPass {
    pub due: Time,
    pub plugin: Arc<str>,
    pub subject: ObjectKey,
    pub cause: Cause,
}

/// How much work one plugin has.
#[derive(Clone, Debug)]
pub struct QueueDepth {
    pub plugin: String,
    pub due: usize,
    pub running: usize,
}

impl Engine {
    /// The engine becomes the store's event handler. `writer` writes to that same store.
    pub fn new(
        store: Arc<dyn StoreReader>,
        writer: Arc<dyn StoreWriter>,
        clock: Clock,
        options: EngineOptions,
    ) -> Arc<Self> {
        let scheduler = Arc::new(Mutex::new(Scheduler::new(options.concurrency)));
        let engine = Arc::new(Self {
            store,
            writer,
            clock,
            options,
            plugins: RwLock::default(),
            scheduler,
            woken: Condvar::new(),
        });
        let weak = Arc::downgrade(&engine);
        engine.store.set_event_handler(Arc::new(move |event| {
            if let Some(engine) = weak.upgrade() {
                engine.on_event(event);
            }
        }));
        engine
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Replaces the set of plugins. Passes in progress finish with the plugin that they began with,
    /// and only the subjects of a plugin that came, went or changed are run again.
    pub fn set_plugins(&self, plugins: &[Arc<Plugin>]) {
        let new: BTreeMap<Arc<str>, _> = (plugins.iter())
            .filter(|plugin| plugin.mode != Mode::Paused)
            .map(|plugin| (plugin.name().into(), plugin.clone()))
            .collect();
        let old = std::mem::replace(&mut *self.plugins.write(), new.clone());
        let changed = |name: &str| old.get(name).map(Arc::as_ptr) != new.get(name).map(Arc::as_ptr);
        self.schedule(|scheduler, now| {
            for (name, plugin) in new.iter().filter(|(name, _)| changed(name)) {
                for kind in plugin.subject_kinds() {
                    scheduler.ensure(Job { plugin: name.clone(), task: Task::List(kind) });
                }
            }
            for id in scheduler.ids_where(|job| changed(&job.plugin)) {
                scheduler.wake(id, now, Cause::Listed, None);
            }
        });
    }

    /// Whoever has worked a job calls this next, since the end of a pass wakes no [`wait`](Self::wait).
    pub fn take(&self) -> Option<DueJob> {
        let mut scheduler = self.scheduler.lock();
        let started = scheduler.start(self.clock.now());
        self.notify_if_queued(&scheduler);
        let (id, job, cause, history) = started?;
        Some(DueJob { id, job, cause, history })
    }

    /// Blocks until a job may be due, or for `longest`. It suits only a clock that moves by itself.
    pub fn wait(&self, longest: Duration) {
        let mut scheduler = self.scheduler.lock();
        let until_due = scheduler.queue.next_due().map(|due| due.since(self.clock.now()));
        self.woken.wait_for(&mut scheduler, until_due.map_or(longest, |wait| wait.min(longest)));
    }

    /// Blocks while the plugin is called and its outcome is written.
    pub fn work(&self, due_job: DueJob) -> JobResult {
        let DueJob { id, job, cause, history } = due_job;
        let name = job.plugin.clone();
        let plugin = self.plugins.read().get(&name).cloned();
        let store = &*self.store;
        let options = &self.options;
        let (kind, error) = match &job.task {
            Task::List(kind) => {
                match plugin.map_or(Ok(Vec::new()), |p| p.list_subjects(store, kind, options)) {
                    Ok(subjects) => {
                        self.enqueue_listed(id, &name, subjects);
                        return JobResult::Listed { plugin: name, kind: kind.clone() };
                    }
                    Err(error) => (kind.clone(), error),
                }
            }
            Task::Reconcile(key) => {
                let found =
                    plugin.as_ref().map_or(Ok(None), |p| p.find_subject(store, key, options));
                match (plugin, found) {
                    (Some(plugin), Ok(Some((subject, state)))) => {
                        return self.pass(
                            DueJob { id, job, cause, history },
                            plugin,
                            subject,
                            state,
                        );
                    }
                    (_, Ok(_)) => {
                        self.schedule(|scheduler, now| scheduler.finish_and_forget(id, now));
                        return JobResult::Forgotten { plugin: name, subject: key.clone() };
                    }
                    (_, Err(error)) => (key.group_kind(), error),
                }
            }
        };
        self.schedule(|scheduler, now| scheduler.finish_without_pass(id, history, false, now));
        JobResult::Stalled { plugin: name, kind, error }
    }

    /// Does the same as [`work`](Self::work), but a panic in the host costs only this job, which is
    /// tried again with back-off. The error says which job that is.
    pub fn work_or_recover(&self, due_job: DueJob) -> Result<JobResult, String> {
        let id = due_job.id;
        let job = due_job.job.clone();
        catch_unwind(AssertUnwindSafe(|| self.work(due_job))).map_err(|_| {
            self.schedule(|scheduler, now| {
                scheduler.finish_without_pass(id, Box::default(), false, now)
            });
            match &job.task {
                Task::List(kind) => format!("listing {kind} for {}", job.plugin),
                Task::Reconcile(subject) => format!("the pass of {} on {subject}", job.plugin),
            }
        })
    }

    /// Makes every job of these plugins due, when what held up their writes has passed.
    pub fn run_again(&self, wanted: impl Fn(&str) -> bool) {
        self.schedule(|scheduler, now| {
            for id in scheduler.ids_where(|job| wanted(&job.plugin)) {
                scheduler.wake(id, now, Cause::Resumed, None);
            }
        });
    }

    pub fn has_subject(&self, plugin: &Arc<str>, subject: &ObjectKey) -> bool {
        let job = Job { plugin: plugin.clone(), task: Task::Reconcile(subject.clone()) };
        self.scheduler.lock().id_of(&job).is_some()
    }

    /// Returns whether any job may wait to hear of changes from a watch with this filter.
    pub fn follows(&self, kind: &GroupKind, watch: &ScopeFilter) -> bool {
        let has_subjects = self.plugins.read().values().any(|plugin| plugin.reconciles(kind));
        has_subjects || self.scheduler.lock().may_rely_on(kind, watch)
    }

    /// Returns the passes that are queued, the earliest first.
    pub fn pending(&self) -> Vec<PendingPass> {
        let scheduler = self.scheduler.lock();
        let waiting =
            scheduler.queue.waiting().filter_map(|(due, id, cause)| match scheduler.job(id) {
                Job { plugin, task: Task::Reconcile(subject) } => Some(PendingPass {
                    due,
                    plugin: plugin.clone(),
                    subject: subject.clone(),
                    cause: cause.clone(),
                }),
                _ => None,
            });
        let mut pending: Vec<_> = waiting.collect();
        pending.sort_by_key(|pending| pending.due);
        pending
    }

    /// Returns when and why one subject runs next, unless it is waiting for a change.
    pub fn next_pass(&self, plugin: &str, subject: &ObjectKey) -> Option<(Time, Cause)> {
        let scheduler = self.scheduler.lock();
        let id = scheduler
            .id_of(&Job { plugin: plugin.into(), task: Task::Reconcile(subject.clone()) })?;
        scheduler.queue.due_of(plugin, id).map(|(due, cause)| (due, cause.clone()))
    }

    /// Makes due now whatever is waiting to be tried again.
    pub fn skip_back_off(&self) {
        self.schedule(|scheduler, now| {
            let waiting = scheduler.queue.waiting().map(|(_, id, cause)| (id, cause.clone()));
            for (id, cause) in waiting.collect::<Vec<_>>() {
                if matches!(cause, Cause::BackOff | Cause::Conflict(_)) {
                    scheduler.wake(id, now, cause, None);
                }
            }
        });
    }

    pub fn next_due(&self) -> Option<Time> {
        self.scheduler.lock().queue.next_due()
    }

    pub fn depths(&self) -> Vec<QueueDepth> {
        let depth = |(plugin, due, running): (&str, _, _)| QueueDepth {
            plugin: plugin.into(),
            due,
            running,
        };
        self.scheduler.lock().queue.depths(self.clock.now()).map(depth).collect()
    }

    fn schedule(&self, change: impl FnOnce(&mut Scheduler, Time)) {
        let mut scheduler = self.scheduler.lock();
        change(&mut scheduler, self.clock.now());
        self.notify_if_queued(&scheduler);
    }

    /// A switch of threads costs about as much as a small pass, so a busy engine wakes no driver.
    fn notify_if_queued(&self, scheduler: &Scheduler) {
        if scheduler.queue.next_due().is_some() {
            self.woken.notify_one();
        }
    }

    fn enqueue_listed(&self, listing: JobId, plugin: &Arc<str>, subjects: Vec<Subject>) {
        self.schedule(|scheduler, now| {
            for subject in subjects {
                let job = Job { plugin: plugin.clone(), task: Task::Reconcile(subject.key) };
                if scheduler.id_of(&job).is_none() {
                    let id = scheduler.ensure(job);
                    scheduler.wake(id, now, Cause::Listed, None);
                }
            }
            scheduler.finish_without_pass(listing, Box::default(), true, now);
        });
    }

    fn pass(
        &self,
        due_job: DueJob,
        plugin: Arc<Plugin>,
        subject: Subject,
        state: SubjectState,
    ) -> JobResult {
        let DueJob { id, cause, mut history, .. } = due_job;
        if history.uid != subject.object.uid() {
            *history = History::default();
            history.uid = subject.object.uid().to_owned();
        }
        history.held.expire(self.clock.now());
        let scheduler = self.scheduler.clone();
        let view = View::new(self.store.clone(), plugin, Some(subject.clone())).tracked(
            Box::new(move |read| scheduler.lock().track(id, read)),
            std::mem::take(&mut history.rewrites),
            std::mem::take(&mut history.memo),
        );
        view.read_log.lock().responses = history.requests.responses.clone();
        let input = PassInput {
            subject,
            leaving: state == SubjectState::Leaving,
            now: self.clock.now(),
            refusals: history.refusals.clone(),
        };
        let sends = !self.options.dry_run && view.plugin.mode != Mode::Observe;
        let sending = Sending {
            writer: &*self.writer,
            options: &self.options,
            changes: &|from| self.scheduler.lock().changes(id, from),
            held: &history.held,
            requests: &history.requests,
            unanswered: &history.unanswered,
            confirms_subject: history.postponed,
            ignores_status: history.is_starved(),
            status_held_until: history.status_held_until(&input),
        };
        let (mut pass, rewrites, memo) = Pass::run(view, input, sends.then_some(sending));
        if sends && history.keeps_failing(&pass) {
            self.report_failure(&mut pass, Sending { status_held_until: None, ..sending });
        }
        (history.rewrites, history.memo) = (rewrites, memo);
        let next = history.conclude(&pass, &cause, self.clock.now(), &self.options);
        self.scheduler.lock().finish_pass(id, history, &pass, &next, self.clock.now());
        JobResult::Pass { pass: Box::new(pass), cause, write_loop: next.write_loop }
    }

    fn report_failure(&self, pass: &mut Pass, sending: Sending) {
        let plugin = pass.plugin.clone();
        let kind = pass.input.subject.key.group_kind();
        let Some(condition_type) = plugin.failure_condition(&kind) else { return };
        // The pass may have written to the subject, and a later spec is not known to fail.
        let found = plugin.find_subject(&*self.store, &pass.input.subject.key, &self.options);
        let version = |subject: &Subject| {
            (subject.object.uid().to_owned(), subject.object.parse().generation())
        };
        if let Ok(Some((subject, _))) = found
            && version(&subject) == version(&pass.input.subject)
        {
            let view = View::new(self.store.clone(), plugin.clone(), Some(subject.clone()));
            pass.report_failure(&view, &subject, condition_type, sending);
        }
    }

    fn on_event(&self, event: &WatchEvent) {
        let plugins = self.plugins.read();
        self.schedule(|scheduler, now| {
            wake_affected(scheduler, event, &plugins, &self.options, now)
        });
    }
}
