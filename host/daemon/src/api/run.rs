//! `POST /v1/run`, which settles the objects of a request within a time and a size.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use trimtab_contract::outcome::Event;
use trimtab_contract::{ObjectKey, Time, format_duration};
use trimtab_core::clock::Clock;
use trimtab_core::engine::Pass;
use trimtab_core::files::{self, Run, SubjectEvent};
use trimtab_core::secrets::Masked;
use trimtab_core::store::CachedObject;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::plugins_of;

use super::inputs::{NAMESPACE, inputs, parse, refused};
use super::lanes::IsAbandoned;
use super::state::Api;
use crate::http::ApiError;

/// A run may add this much to its input, in objects, reports, events and the record of its reads.
const MAX_GROWTH_BYTES: usize = 64 << 20;
/// This is roughly what it takes to keep track of one object, event or read.
const ENTRY_BYTES: usize = 128;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RunBody<'a> {
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
    now: Option<Time>,
    #[serde(default)]
    assume_ready: bool,
}

#[derive(Serialize)]
struct RunAnswer<'a> {
    events: Vec<RunEvent<'a>>,
    #[serde(serialize_with = "each_object")]
    objects: &'a MemoryStore,
    problems: Vec<Masked<String>>,
    reports: Vec<RunReport<'a>>,
}

#[derive(Serialize)]
struct RunEvent<'a> {
    event: &'a Masked<Event>,
    plugin: &'a str,
    subject: &'a ObjectKey,
}

#[derive(Serialize)]
struct RunReport<'a> {
    plugin: &'a str,
    report: &'a Masked<Box<RawValue>>,
    subject: &'a ObjectKey,
}

/// Why a run was ended before it had settled.
#[derive(Clone, Copy)]
enum Cutoff {
    Abandoned,
    Timeout,
    TooLarge,
}

/// An estimate of the memory that a run's passes have added.
#[derive(Default)]
struct Growth {
    bytes: usize,
    /// The part of `bytes` that each subject's next pass replaces.
    of_last_pass: HashMap<(String, ObjectKey), usize>,
    events_counted: usize,
}

pub fn until_settled(
    api: &Api,
    body: &str,
    is_abandoned: IsAbandoned,
) -> Result<Vec<u8>, ApiError> {
    let started = Instant::now();
    let RunBody { objects, now, assume_ready } = parse(body)?;
    let plugins = plugins_of(&api.plugins.current());
    let clock = Clock::stopped_at_or_now(now);
    let store = Arc::new(MemoryStore::new(clock.clone(), assume_ready));
    files::seed(&store, &plugins, &inputs("objects", &objects)?, NAMESPACE).map_err(refused)?;

    let mut growth = Growth::default();
    let mut cutoff = None;
    let run = files::run_while(&store, &plugins, &clock, Duration::ZERO, |run, pass| {
        growth.add(run, pass);
        cutoff = match growth.bytes {
            _ if is_abandoned() => Some(Cutoff::Abandoned),
            _ if started.elapsed() > api.run_timeout => Some(Cutoff::Timeout),
            bytes => (bytes > MAX_GROWTH_BYTES).then_some(Cutoff::TooLarge),
        };
        cutoff.is_none()
    });
    if let Some(cutoff) = cutoff {
        api.calls.ran(cutoff.label(), started.elapsed());
        return Err(cutoff.error(api.run_timeout));
    }
    let answer = RunAnswer::of(&run, &store);
    api.calls.ran(if answer.problems.is_empty() { "ok" } else { "failed" }, started.elapsed());
    Ok(serde_json::to_vec(&answer).expect("its keys are all strings"))
}

impl<'a> RunAnswer<'a> {
    fn of(run: &'a Run, objects: &'a MemoryStore) -> Self {
        let events = (run.events.iter()).map(|SubjectEvent { plugin, subject, event }| RunEvent {
            event,
            plugin,
            subject,
        });
        let reports = run.results.iter().filter_map(|((plugin, subject), result)| {
            Some(RunReport { plugin, report: result.report.as_ref()?, subject })
        });
        let problems = run.problems();
        Self { events: events.collect(), objects, problems, reports: reports.collect() }
    }
}

/// Writes one object at a time, so that they are never all in memory as parsed values.
fn each_object<S: Serializer>(store: &&MemoryStore, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(store.objects().iter().map(|(_, object)| store.export(object)))
}

impl Growth {
    fn add(&mut self, run: &Run, pass: &Pass) {
        let size = |object: &Option<Arc<CachedObject>>| {
            object.as_ref().map_or(0, |object| object.json().len() + ENTRY_BYTES)
        };
        for write in pass.writes.iter().filter(|_| pass.sent) {
            self.bytes = (self.bytes + size(&write.after)).saturating_sub(size(&write.before));
        }
        for new in &run.events[self.events_counted..] {
            self.bytes += new.event.message.len() + ENTRY_BYTES;
        }
        self.events_counted = run.events.len();

        let id = (pass.plugin.name().to_owned(), pass.input.subject.key.clone());
        let result = &run.results[&id];
        let kept = result.report.as_ref().map_or(0, |report| report.get().len())
            + result.problems.iter().map(|problem| problem.len() + ENTRY_BYTES).sum::<usize>()
            + pass.reads.len() * ENTRY_BYTES;
        let replaced = self.of_last_pass.insert(id, kept).unwrap_or(0);
        self.bytes = (self.bytes + kept).saturating_sub(replaced);
    }
}

impl Cutoff {
    fn label(self) -> &'static str {
        match self {
            Self::Abandoned => "abandoned",
            Self::Timeout => "timeout",
            Self::TooLarge => "too-large",
        }
    }

    fn error(self, timeout: Duration) -> ApiError {
        match self {
            Self::Abandoned => ApiError::unavailable("the caller has gone"),
            Self::Timeout => {
                let why = format!("nothing settled within {}", format_duration(timeout));
                ApiError::new(StatusCode::GATEWAY_TIMEOUT, why + "; see --run-timeout")
            }
            Self::TooLarge => {
                let limit = MAX_GROWTH_BYTES >> 20;
                let why = format!("the run grew by more than {limit} MiB; send fewer objects");
                ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why)
            }
        }
    }
}
