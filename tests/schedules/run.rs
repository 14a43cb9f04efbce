//! Plays one schedule.

use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use trimtab_contract::Time;
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Engine, EngineOptions, JobResult};
use trimtab_core::plugin::Plugin;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{Operation, Write};
use trimtab_faults::{Attempt, FaultPlan, FaultyWriter, LaggingReader, WriteFault};

use crate::referee::{Referee, Tally};
use crate::schedule::{Change, Mishap, MishapKind, Moment, Schedule, Step};
use crate::user::User;
use crate::{guest, others};

/// The line of a trace that says what is wrong starts with this.
pub const VERDICT: &str = "WRONG:";
const START: Time = Time::from_unix_ms(1_893_456_000_000);
/// A step waits this long for a timer or a back-off.
const PATIENCE: Duration = Duration::from_secs(2);
/// This is what the controller waits on a cluster.
const FINALIZER_DELAY: Duration = Duration::from_secs(1);
const MAX_PASSES_TO_SETTLE: usize = 300;

static EMPTY_STORE: LazyLock<MemoryStore> = LazyLock::new(|| {
    let store = MemoryStore::new(Clock::stopped_at(START), false);
    guest::MANIFEST.crds.iter().for_each(|crd| store.serve(crd));
    store
});

/// Returns the trace up to the first broken promise, if there is one.
pub fn play(schedule: &Schedule) -> Result<Tally, String> {
    let run = Run::new();
    run.restart();
    let lines = run.user.lock().start(&schedule.start, &run.store);
    run.trace_all(lines);
    run.settle(false);
    schedule.steps.iter().for_each(|step| run.step(step));
    run.settle(false);
    // A Bundle that is wanted again while it is being deleted can only be made once it has gone.
    for round in 0.. {
        let lines = run.user.lock().mend(&run.store);
        if round > 0 && lines.is_empty() {
            break;
        }
        run.trace_all(lines);
        run.referee.lock().after_edit();
        run.settle(true);
    }
    let log = run.log.lock();
    if log.failed { Err(log.trace.join("\n")) } else { Ok(run.referee.lock().tally) }
}

/// No lock is held while the engine works, since a pass calls back into the run.
struct Run {
    clock: Clock,
    store: Arc<MemoryStore>,
    reader: Arc<LaggingReader>,
    writer: Arc<FaultyWriter>,
    plugin: Arc<Plugin>,
    engine: Mutex<Option<Arc<Engine>>>,
    user: Mutex<User>,
    referee: Mutex<Referee>,
    weather: Mutex<Weather>,
    log: Mutex<Log>,
}

/// What is still to go wrong in the current step.
#[derive(Default)]
struct Weather {
    late_kinds: Vec<&'static str>,
    merges_changes: bool,
    mishaps: Vec<Mishap>,
    restarts: bool,
}

#[derive(Default)]
struct Log {
    trace: Vec<String>,
    failed: bool,
    /// How many writes have landed.
    writes: usize,
}

/// The writer's way back to the run that owns it.
struct RunPlan(Weak<Run>);

impl Run {
    fn new() -> Arc<Self> {
        let clock = Clock::stopped_at(START);
        let store = Arc::new(EMPTY_STORE.fork(clock.clone()));
        let reader = Arc::new(LaggingReader::new(store.clone()));
        Arc::new_cyclic(|run: &Weak<Self>| {
            let plan = Arc::new(RunPlan(run.clone()));
            let run = run.clone();
            Self {
                writer: Arc::new(FaultyWriter::new(store.clone(), reader.clone(), plan)),
                plugin: guest::plugin(move |moment| _ = run.upgrade().unwrap().reach(&[moment])),
                referee: Mutex::new(Referee::new(store.clone(), reader.clone())),
                engine: Mutex::default(),
                user: Mutex::default(),
                weather: Mutex::default(),
                log: Mutex::default(),
                clock,
                store,
                reader,
            }
        })
    }

    fn engine(&self) -> Arc<Engine> {
        self.engine.lock().clone().expect("the host has started")
    }

    fn restart(&self) {
        self.reader.relist();
        let options =
            EngineOptions { finalizer_delay: FINALIZER_DELAY, ..EngineOptions::default() };
        let engine =
            Engine::new(self.reader.clone(), self.writer.clone(), self.clock.clone(), options);
        engine.set_plugins(std::slice::from_ref(&self.plugin));
        *self.engine.lock() = Some(engine);
    }

    fn restart_if_due(&self) {
        if self.writer.take_crash() | std::mem::take(&mut self.weather.lock().restarts) {
            self.trace("the host restarts".into());
            self.restart();
        }
    }

    fn step(&self, step: &Step) {
        *self.weather.lock() = Weather {
            late_kinds: step.late_kinds.clone(),
            merges_changes: step.merges_changes,
            mishaps: step.mishaps.clone(),
            restarts: false,
        };
        match step.late_kinds.join(", ").as_str() {
            "" => self.trace("-- no watch is late".into()),
            kinds => self.trace(format!("-- late watches: {kinds}")),
        }
        step.changes.iter().for_each(|change| self.change(change));
        self.restart_if_due();
        for _ in 0..step.passes {
            self.deliver();
            let soon = self.engine().next_due().filter(|due| *due <= self.clock.now() + PATIENCE);
            soon.into_iter().for_each(|due| self.clock.advance_to(due));
            self.pass();
            self.restart_if_due();
        }
        if step.settles {
            self.settle(false);
        }
    }

    /// Ends all faults, and judges the cluster each time that it falls quiet.
    fn settle(&self, mended: bool) {
        *self.weather.lock() = Weather::default();
        self.trace("-- faults stop".into());
        let mut passes_left = MAX_PASSES_TO_SETTLE;
        while !self.log.lock().failed {
            if !self.work_until_quiet(&mut passes_left) {
                return self.fail("nothing settles".into());
            }
            let verdict = self.referee.lock().judge_quiet();
            verdict.unwrap_or_else(|why| self.fail(why));
            let lines = others::end_rollouts(&self.store);
            if lines.is_empty() {
                let verdict = self.referee.lock().judge_convergence(mended);
                return verdict.unwrap_or_else(|why| self.fail(why));
            }
            self.trace_all(lines);
        }
    }

    /// A Bundle that is stuck is retried for ever, so it is quiet once each has been tried again
    /// and none has written.
    fn work_until_quiet(&self, passes_left: &mut usize) -> bool {
        let engine = self.engine();
        let mut writes_at_retry = None;
        loop {
            self.deliver();
            while self.pass() {
                let Some(left) = passes_left.checked_sub(1) else { return false };
                *passes_left = left;
                self.deliver();
            }
            let writes = Some(self.log.lock().writes);
            let Some(last) = engine.pending().pop().filter(|_| writes != writes_at_retry) else {
                return true;
            };
            writes_at_retry = writes;
            self.clock.advance_to(last.due);
        }
    }

    /// Runs one pass, and returns whether any was due.
    fn pass(&self) -> bool {
        let engine = self.engine();
        while let Some(job) = engine.take().filter(|_| !self.log.lock().failed) {
            let line = self.log.lock().trace.len();
            self.referee.lock().begin_pass();
            let result = engine.work(job);
            self.referee.lock().end_pass();
            if let JobResult::Pass { pass, .. } = result {
                let mut log = self.log.lock();
                log.trace[line..].iter_mut().for_each(|line| line.insert_str(0, "    "));
                log.trace.insert(line, format!("a pass over {}", pass.input.subject.key));
                drop(log);
                self.trace_all(pass.problems().iter().map(|problem| format!("    {problem}")));
                self.trace_all(
                    pass.conflict.iter().map(|it| format!("    it ends, as {it} has changed")),
                );
                return true;
            }
        }
        false
    }

    fn deliver(&self) {
        let weather = self.weather.lock();
        self.reader.deliver(weather.merges_changes, |id| !weather.late_kinds.contains(&&*id.kind));
    }

    fn change(&self, change: &Change) {
        match change {
            Change::Edit(edit) => {
                self.trace_all(self.user.lock().edit(edit, &self.store));
                self.referee.lock().after_edit();
            }
            Change::Drift(object, drift) => {
                self.trace_all(others::drift(&self.store, *object, *drift))
            }
            Change::RolloutsEnd => self.trace_all(others::end_rollouts(&self.store)),
            Change::Restart => self.weather.lock().restarts = true,
        }
    }

    /// Lets happen what waits for one of these moments, and returns the fault among it, if any.
    fn reach(&self, moments: &[Moment]) -> Option<WriteFault> {
        let is_due = |mishap: &mut Mishap| {
            moments.contains(&mishap.moment)
                && mishap.skips.checked_sub(1).inspect(|left| mishap.skips = *left).is_none()
        };
        let due: Vec<_> = self.weather.lock().mishaps.extract_if(.., is_due).collect();
        let mut fault = None;
        for mishap in due {
            if let MishapKind::Fault(kind) = mishap.kind {
                fault = Some(kind);
                continue;
            }
            self.trace(format!("{:?}:", mishap.moment));
            self.referee.lock().before_mishap();
            match &mishap.kind {
                MishapKind::Change(change) => self.change(change),
                _ => _ = self.pass(),
            }
            self.deliver();
            self.referee.lock().after_mishap();
        }
        fault
    }

    fn trace(&self, line: String) {
        self.trace_all([line]);
    }

    fn trace_all(&self, lines: impl IntoIterator<Item = String>) {
        let mut log = self.log.lock();
        if !log.failed {
            log.trace.extend(lines);
        }
    }

    fn fail(&self, why: String) {
        self.trace(format!("{VERDICT} {why}"));
        self.log.lock().failed = true;
    }
}

impl FaultPlan for RunPlan {
    fn before_write(&self, write: &Write) -> Option<WriteFault> {
        let run = self.0.upgrade().unwrap();
        run.referee.lock().write_is_sent();
        let fault = match write.operation {
            Operation::Delete { .. } => run.reach(&[Moment::DuringWrite, Moment::DuringDeletion]),
            _ => run.reach(&[Moment::DuringWrite]),
        };
        run.referee.lock().write_arrives();
        fault
    }

    fn after_write(&self, attempt: &Attempt) {
        let run = self.0.upgrade().unwrap();
        run.trace(attempt.to_string());
        run.log.lock().writes += usize::from(attempt.result.is_ok());
        let verdict = run.referee.lock().judge_write(attempt);
        verdict.unwrap_or_else(|why| run.fail(why));
        match attempt.deleted() {
            true => run.reach(&[Moment::AfterWrite, Moment::AfterDeletion]),
            false => run.reach(&[Moment::AfterWrite]),
        };
    }
}
