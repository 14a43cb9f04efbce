//! Works an engine on a stopped clock until nothing is due.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use trimtab_contract::{ObjectKey, Time};

use super::{Engine, JobResult, Pass};

/// A round is the passes that are due at its start. Each wave of a rollout takes a few.
const MAX_ROUNDS: usize = 1000;
/// Writes are counted from this round on, so that a run which never settles can name the cause.
const SUSPICIOUS_ROUND: usize = 10;
const MAX_TIMER_ROUNDS: usize = 1_000_000;
/// A round with more due jobs than this, and `MAX_GROWTH` times as many as any early round, means
/// that subjects keep creating subjects.
const MAX_DUE: usize = 100_000;
const MAX_GROWTH: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsettled {
    Changing {
        object: Box<ObjectKey>,
        fields: Vec<String>,
        plugins: Vec<String>,
    },
    /// Passes keep coming, and none of them writes.
    Busy {
        plugin: String,
        subject: ObjectKey,
    },
    /// The driver ended the work.
    Interrupted,
}

impl fmt::Display for Unsettled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changing { object, fields, plugins } => {
                let who = match &plugins[..] {
                    [one] => format!("plugin {one} keeps"),
                    _ => format!("plugins {} keep", plugins.join(" and ")),
                };
                match fields.join(", ").as_str() {
                    "" => write!(f, "nothing settled: {who} creating or deleting, lately {object}"),
                    fields => write!(f, "nothing settled: {who} changing {fields} of {object}"),
                }
            }
            Self::Busy { plugin, subject } => {
                write!(f, "nothing settled: plugin {plugin} keeps being called for {subject}")
            }
            Self::Interrupted => f.write_str("nothing settled: the run was ended"),
        }
    }
}

impl std::error::Error for Unsettled {}

/// Works until nothing is due at or before `until`, and leaves the clock there.
pub fn settle(
    engine: &Engine,
    until: Time,
    mut observe: impl FnMut(&JobResult),
) -> Result<(), Unsettled> {
    settle_while(engine, until, |result| {
        observe(result);
        true
    })
}

/// Does the same as [`settle`], for as long as `observe` returns true.
pub fn settle_while(
    engine: &Engine,
    until: Time,
    mut observe: impl FnMut(&JobResult) -> bool,
) -> Result<(), Unsettled> {
    for _ in 0..MAX_TIMER_ROUNDS {
        settle_instant(engine, &mut observe)?;
        let Some(due) = engine.next_due().filter(|due| *due <= until) else {
            engine.clock().advance_to(until);
            return Ok(());
        };
        engine.clock().advance_to(due);
    }
    busy(engine)
}

fn settle_instant(
    engine: &Engine,
    observe: &mut impl FnMut(&JobResult) -> bool,
) -> Result<(), Unsettled> {
    let mut writers = WriteCounts::default();
    let mut usual = 0;
    for round in 0..MAX_ROUNDS {
        let due: usize = engine.depths().iter().map(|depth| depth.due).sum();
        if due == 0 {
            return Ok(());
        }
        if round < SUSPICIOUS_ROUND {
            usual = usual.max(due);
        } else if due > MAX_DUE.max(usual * MAX_GROWTH) {
            break;
        }
        for due_job in std::iter::from_fn(|| engine.take()).take(due) {
            let result = engine.work(due_job);
            if !observe(&result) {
                return Err(Unsettled::Interrupted);
            }
            let JobResult::Pass { pass, write_loop, .. } = &result else { continue };
            if round >= SUSPICIOUS_ROUND || write_loop.is_some() {
                writers.note(pass);
            }
            if let Some(write_loop) = write_loop {
                return Err(writers.blame(write_loop.target.key()));
            }
        }
    }
    match writers.busiest() {
        Some(object) => Err(writers.blame(object)),
        None => busy(engine),
    }
}

fn busy(engine: &Engine) -> Result<(), Unsettled> {
    match engine.pending().into_iter().next() {
        Some(next) => {
            Err(Unsettled::Busy { plugin: next.plugin.to_string(), subject: next.subject })
        }
        None => Ok(()),
    }
}

/// How often each field of each object was written, and by which plugins.
#[derive(Default)]
struct WriteCounts(BTreeMap<ObjectKey, BTreeMap<String, (usize, BTreeSet<String>)>>);

impl WriteCounts {
    fn note(&mut self, pass: &Pass) {
        for write in pass.writes.iter().filter(|_| pass.sent) {
            let fields = self.0.entry(write.target.key()).or_default();
            for (field, _) in &write.fields {
                let (count, plugins) = fields.entry(field.clone()).or_default();
                *count += 1;
                plugins.insert(pass.plugin.name().to_owned());
            }
        }
    }

    fn most_writes(&self, object: &ObjectKey) -> usize {
        self.0[object].values().map(|(count, _)| *count).max().unwrap_or(0)
    }

    fn busiest(&self) -> Option<ObjectKey> {
        self.0.keys().max_by_key(|object| self.most_writes(object)).cloned()
    }

    fn blame(&self, object: ObjectKey) -> Unsettled {
        let most = self.most_writes(&object);
        let hot = || self.0[&object].iter().filter(|(_, (count, _))| count * 3 > most);
        let plugins: BTreeSet<_> = hot().flat_map(|(_, (_, plugins))| plugins).cloned().collect();
        let fields =
            hot().map(|(field, _)| field.clone()).filter(|field| !field.is_empty()).collect();
        Unsettled::Changing {
            object: Box::new(object),
            fields,
            plugins: plugins.into_iter().collect(),
        }
    }
}
