//! Runs plugins over a store. Every way in, on files or on a cluster, goes through here.
//!
//! The engine has no threads of its own. A driver takes each due [`Ticket`] and works it: [`settle`]
//! does so in turn on virtual time, and the controller on many threads.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::{GroupKind, ObjectKey, Selector, Time};

use self::pass::Writing;
use self::schedule::{Agenda, History, Job, JobId, Task};
use self::subjects::Role;
use crate::store::{Change, Clock, Store, Stored};

mod admission;
mod desired;
mod drift;
pub mod grants;
mod pass;
mod plugin;
mod respelling;
mod schedule;
mod settle;
mod subjects;
mod view;
mod witness;

pub use admission::{Admission, AdmissionRequest, FailurePolicy, admission_request};
pub use pass::{Pass, PassInput, WriteVerb, Written, json_patched, log_lines, merge_patched};
pub use plugin::{Mode, Plugin, read_manifest};
pub use schedule::{Cause, Churn, ChurnKind};
pub use settle::{Unsettled, settle};
pub use trimtab_contract::manifest::is_plugin_name;
pub use view::{Read, Seen, Subject, View};
pub use witness::{Answer, Asked, Exchange, Transcript, Witness};

#[derive(Clone, Debug)]
pub struct Options {
    /// Only subjects in this namespace.
    pub namespace: Option<String>,
    /// Only subjects that match. Reads are never narrowed by it.
    pub shard: Selector,
    /// Passes at once, for each plugin.
    pub concurrency: usize,
    /// How many times a subject may write the same value again before it counts as [`Churn`].
    pub patience: u32,
    /// Treats every active plugin as observing.
    pub dry_run: bool,
    /// Fills `random-fields` from the object's name. For tests only.
    pub predictable_random: bool,
}

impl Default for Options {
    /// Suits [`settle`].
    fn default() -> Self {
        Self {
            namespace: None,
            shard: Selector::default(),
            concurrency: usize::MAX,
            patience: 25,
            dry_run: false,
            predictable_random: false,
        }
    }
}

pub struct Engine {
    store: Arc<dyn Store>,
    clock: Clock,
    options: Options,
    /// Paused plugins are left out.
    plugins: RwLock<BTreeMap<Arc<str>, Arc<Plugin>>>,
    agenda: Arc<Mutex<Agenda>>,
    woken: Condvar,
}

/// A job that is due. It counts as running until it has been given to [`Engine::work`].
#[must_use]
pub struct Ticket {
    id: JobId,
    job: Arc<Job>,
    cause: Cause,
    history: Box<History>,
}

/// What came of a ticket.
pub enum Worked {
    Pass {
        pass: Box<Pass>,
        cause: Cause,
        churn: Option<Churn>,
    },
    /// The object is gone or is no subject any more, or the plugin is.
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
pub struct Pending {
    pub due: Time,
    pub plugin: Arc<str>,
    pub subject: ObjectKey,
    pub cause: Cause,
}

/// How much work one plugin has.
#[derive(Clone, Debug)]
pub struct Depth {
    pub plugin: String,
    pub due: usize,
    pub running: usize,
}

impl Engine {
    /// Becomes the store's listener.
    pub fn new(store: Arc<dyn Store>, clock: Clock, options: Options) -> Arc<Self> {
        let agenda = Arc::new(Mutex::new(Agenda::new(options.concurrency)));
        let (plugins, woken) = Default::default();
        let engine = Arc::new(Self { store, clock, options, plugins, agenda, woken });
        let listening = Arc::downgrade(&engine);
        engine.store.listen(Arc::new(move |change| {
            if let Some(engine) = listening.upgrade() {
                engine.notice(change);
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
        self.schedule(|agenda, now| {
            for (name, plugin) in new.iter().filter(|(name, _)| changed(name)) {
                for kind in plugin.subject_kinds() {
                    agenda.ensure(Job { plugin: name.clone(), task: Task::List(kind) });
                }
            }
            for id in agenda.ids_where(|job| changed(&job.plugin)) {
                agenda.wake(id, now, Cause::Listed, None);
            }
        });
    }

    pub fn take(&self) -> Option<Ticket> {
        let (id, job, cause, history) = self.agenda.lock().start(self.clock.now())?;
        Some(Ticket { id, job, cause, history })
    }

    /// Returns when a ticket may be due, or after `longest`. For a clock that moves by itself.
    pub fn wait(&self, longest: Duration) {
        let mut agenda = self.agenda.lock();
        let until_due = agenda.queue.next_due().map(|due| due.since(self.clock.now()));
        self.woken.wait_for(&mut agenda, until_due.map_or(longest, |wait| wait.min(longest)));
    }

    /// Blocks while the plugin is called and its outcome is written.
    pub fn work(&self, ticket: Ticket) -> Worked {
        let Ticket { id, job, cause, history } = ticket;
        let (name, plugin) = (job.plugin.clone(), self.plugins.read().get(&job.plugin).cloned());
        let (store, options) = (&*self.store, &self.options);
        let (kind, error) = match &job.task {
            Task::List(kind) => {
                match plugin.map_or(Ok(Vec::new()), |p| p.list_subjects(store, kind, options)) {
                    Ok(subjects) => {
                        self.enlist(id, &name, subjects);
                        return Worked::Listed { plugin: name, kind: kind.clone() };
                    }
                    Err(error) => (kind.clone(), error),
                }
            }
            Task::Reconcile(key) => {
                let found =
                    plugin.as_ref().map_or(Ok(None), |p| p.find_subject(store, key, options));
                match (plugin, found) {
                    (Some(plugin), Ok(Some((subject, role)))) => {
                        return self.pass(
                            Ticket { id, job, cause, history },
                            plugin,
                            subject,
                            role,
                        );
                    }
                    (_, Ok(_)) => {
                        self.schedule(|agenda, now| agenda.finish_for_good(id, now));
                        return Worked::Forgotten { plugin: name, subject: key.clone() };
                    }
                    (_, Err(error)) => (key.group_kind(), error),
                }
            }
        };
        self.schedule(|agenda, now| agenda.finish_quietly(id, history, false, now));
        Worked::Stalled { plugin: name, kind, error }
    }

    /// Like [`work`](Self::work), but a panic in the host costs only this job, which is tried again
    /// with back-off. The error says which job that is.
    pub fn work_or_recover(&self, ticket: Ticket) -> Result<Worked, String> {
        let (id, job) = (ticket.id, ticket.job.clone());
        catch_unwind(AssertUnwindSafe(|| self.work(ticket))).map_err(|_| {
            self.schedule(|agenda, now| agenda.finish_quietly(id, Box::default(), false, now));
            match &job.task {
                Task::List(kind) => format!("listing {kind} for {}", job.plugin),
                Task::Reconcile(subject) => format!("the pass of {} on {subject}", job.plugin),
            }
        })
    }

    /// Makes every job of these plugins due, when what held up their writes has passed.
    pub fn run_again(&self, wanted: impl Fn(&str) -> bool) {
        self.schedule(|agenda, now| {
            for id in agenda.ids_where(|job| wanted(&job.plugin)) {
                agenda.wake(id, now, Cause::Resumed, None);
            }
        });
    }

    pub fn has_subject(&self, plugin: &Arc<str>, subject: &ObjectKey) -> bool {
        let job = Job { plugin: plugin.clone(), task: Task::Reconcile(subject.clone()) };
        self.agenda.lock().id_of(&job).is_some()
    }

    /// Whether any job waits to hear of changes to this kind.
    pub fn follows(&self, kind: &GroupKind) -> bool {
        let has_subjects = self.plugins.read().values().any(|plugin| plugin.reconciles(kind));
        has_subjects || self.agenda.lock().readers_of_kind(kind).next().is_some()
    }

    /// Sorted by time.
    pub fn pending(&self) -> Vec<Pending> {
        let agenda = self.agenda.lock();
        let waiting = agenda.queue.waiting().filter_map(|(due, id, cause)| match agenda.job(id) {
            Job { plugin, task: Task::Reconcile(subject) } => Some(Pending {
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

    /// When and why one subject runs next, unless it is waiting for a change.
    pub fn next_pass(&self, plugin: &str, subject: &ObjectKey) -> Option<(Time, Cause)> {
        let agenda = self.agenda.lock();
        let id =
            agenda.id_of(&Job { plugin: plugin.into(), task: Task::Reconcile(subject.clone()) })?;
        agenda.queue.place_of(plugin, id).map(|(due, cause)| (due, cause.clone()))
    }

    /// Makes due now whatever is waiting to be tried again.
    pub fn skip_back_off(&self) {
        self.schedule(|agenda, now| {
            let waiting = agenda.queue.waiting().map(|(_, id, cause)| (id, cause.clone()));
            for (id, cause) in waiting.collect::<Vec<_>>() {
                if matches!(cause, Cause::BackOff | Cause::Conflict(_)) {
                    agenda.wake(id, now, cause, None);
                }
            }
        });
    }

    pub fn next_due(&self) -> Option<Time> {
        self.agenda.lock().queue.next_due()
    }

    pub fn depths(&self) -> Vec<Depth> {
        let depth =
            |(plugin, due, running): (&str, _, _)| Depth { plugin: plugin.into(), due, running };
        self.agenda.lock().queue.depths(self.clock.now()).map(depth).collect()
    }

    fn schedule(&self, change: impl FnOnce(&mut Agenda, Time)) {
        change(&mut self.agenda.lock(), self.clock.now());
        self.woken.notify_one();
    }

    fn enlist(&self, listing: JobId, plugin: &Arc<str>, subjects: Vec<Subject>) {
        self.schedule(|agenda, now| {
            for subject in subjects {
                let job = Job { plugin: plugin.clone(), task: Task::Reconcile(subject.key) };
                if agenda.id_of(&job).is_none() {
                    let id = agenda.ensure(job);
                    agenda.wake(id, now, Cause::Listed, None);
                }
            }
            agenda.finish_quietly(listing, Box::default(), true, now);
        });
    }

    fn pass(&self, ticket: Ticket, plugin: Arc<Plugin>, subject: Subject, role: Role) -> Worked {
        let Ticket { id, cause, mut history, .. } = ticket;
        if history.uid != subject.object.uid() {
            *history = History::default();
            history.uid = subject.object.uid().to_owned();
        }
        let writing = match self.options.dry_run || plugin.mode == Mode::Observe {
            true => Writing::Rehearse,
            false => Writing::Send { predictable_random: self.options.predictable_random },
        };
        let agenda = self.agenda.clone();
        let view = View::new(self.store.clone(), plugin, Some(subject.clone())).tracked(
            Box::new(move |read| agenda.lock().track(id, read)),
            std::mem::take(&mut history.normalised),
        );
        let input = PassInput {
            subject,
            leaving: role == Role::Leaving,
            now: self.clock.now(),
            refusals: history.refusals.clone(),
        };
        let (pass, normalised) = Pass::run(view, input, writing);
        history.normalised = normalised;
        let next = history.conclude(&pass, &cause, self.clock.now(), self.options.patience);
        self.schedule(|agenda, now| agenda.finish_pass(id, history, &pass, &next, now));
        Worked::Pass { pass: Box::new(pass), cause, churn: next.churn }
    }

    fn notice(&self, change: &Change) {
        match change {
            Change::Object { kind, old, new } => {
                self.notice_object(kind, old.as_deref(), new.as_deref())
            }
            Change::Kind(kind) => self.schedule(|agenda, now| {
                let of_this_kind = agenda.ids_where(|job| match &job.task {
                    Task::List(listed) => listed == kind,
                    Task::Reconcile(subject) => kind.is(&subject.group, &subject.kind),
                });
                for id in of_this_kind.into_iter().chain(agenda.readers_of_kind(kind)) {
                    agenda.wake(id, now, Cause::KindChanged(Box::new(kind.clone())), None);
                }
            }),
        }
    }

    fn notice_object(&self, kind: &GroupKind, old: Option<&Stored>, new: Option<&Stored>) {
        let Some(key) = new.or(old).map(|object| object.key(kind)) else { return };
        let plugins = self.plugins.read();
        self.schedule(|agenda, now| {
            let states = old.into_iter().chain(new);
            let mut ids: Vec<_> =
                states.flat_map(|object| agenda.readers_of(kind, object)).collect();
            for (name, plugin) in plugins.iter().filter(|(_, plugin)| plugin.reconciles(kind)) {
                let job = Job { plugin: name.clone(), task: Task::Reconcile(key.clone()) };
                let id = match new.and_then(|object| plugin.role_of(kind, object, &self.options)) {
                    Some(_) => agenda.ensure(job),
                    None => match agenda.id_of(&job) {
                        Some(id) => id,
                        None => continue,
                    },
                };
                if old.map(Stored::uid) != new.map(Stored::uid) {
                    if old.is_some_and(|old| {
                        old.has_finalizer(&plugin.finalizer) && !old.is_deleting()
                    }) {
                        // Someone may have meant to orphan its objects, so they are left alone.
                        let what = "it went with no last pass; what it tracked may be left behind";
                        tracing::warn!(plugin = &**name, object = %key, "{what}");
                    }
                    agenda.forgive(id);
                }
                ids.push(id);
            }
            for id in ids {
                let cause = Cause::Changed(Box::new(key.clone()));
                agenda.wake(id, now, cause, new.map(Stored::resource_version));
            }
        });
    }
}
