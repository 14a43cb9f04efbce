//! `--record`: turns calls into cases, on a thread of its own.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_core::hash::fingerprint;
use trimtab_core::kind_name::ObjectName;
use trimtab_core::observer::{CallObserver, CallRecord, CallSummary, Exchange};
use trimtab_core::secrets::Masked;
use trimtab_wasm::WasmGuest;

use super::folder::Folder;
use super::{Call, RecordedRead, outcome_json, verdict_json};
use crate::testing::format::CASE_VERSION;

/// Calls that come while this many wait to be written are not recorded.
const QUEUE: usize = 32;
const MAX_REMEMBERED: usize = 10_000;

/// Which calls to record.
#[derive(Clone, Debug)]
pub enum Choice {
    /// Each distinct failure once, since a failing call is tried again and again.
    Failing,
    All,
    Object(ObjectName),
}

pub struct Recorder {
    choice: Choice,
    queue: SyncSender<(RecordedPlugin, CallRecord)>,
    recorded: Mutex<HashSet<u64>>,
}

#[derive(Clone)]
struct RecordedPlugin {
    name: String,
    guest: Arc<WasmGuest>,
}

struct PluginObserver {
    recorder: Arc<Recorder>,
    plugin: RecordedPlugin,
}

impl Recorder {
    /// Its files in `path` take up at most `limit` bytes.
    pub fn start(path: &Path, choice: Choice, limit: usize) -> Result<Self> {
        let mut folder = Folder::open(path, limit)
            .with_context(|| format!("cannot record into {}", path.display()))?;
        let (queue, records) = sync_channel::<(RecordedPlugin, CallRecord)>(QUEUE);
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            for (recorded, record) in records {
                let (plugin, object) = (&recorded.name, record.summary.object.clone());
                let (now, about) = (record.summary.now, format!("{plugin} {object}"));
                match case_of(&recorded, record).and_then(|text| folder.add(now, &about, &text)) {
                    Ok(file) => tracing::info!(plugin, %object, "recorded {}", file.display()),
                    Err(error) => {
                        tracing::warn!(plugin, %object, "cannot record a call: {error:#}")
                    }
                }
            }
        })?;
        Ok(Self { choice, queue, recorded: Mutex::default() })
    }

    /// Returns an observer that records the calls of one plugin.
    pub fn observer(self: &Arc<Self>, name: &str, guest: &Arc<WasmGuest>) -> Arc<dyn CallObserver> {
        let plugin = RecordedPlugin { name: name.to_owned(), guest: guest.clone() };
        Arc::new(PluginObserver { recorder: self.clone(), plugin })
    }
}

impl CallObserver for PluginObserver {
    fn wants(&self, call: &CallSummary) -> bool {
        match &self.recorder.choice {
            Choice::All => true,
            Choice::Object(name) => name.matches(&call.object, &call.plural),
            Choice::Failing => {
                !call.problems.is_empty()
                    && !self.recorder.recorded.lock().contains(&self.identify(call))
            }
        }
    }

    fn observe(&self, record: CallRecord) {
        let id = self.identify(&record.summary);
        if self.recorder.queue.try_send((self.plugin.clone(), record)).is_err() {
            return tracing::debug!("a call is not recorded, since others wait to be written");
        }
        let mut recorded = self.recorder.recorded.lock();
        if recorded.len() >= MAX_REMEMBERED {
            recorded.clear();
        }
        recorded.insert(id);
    }
}

impl PluginObserver {
    fn identify(&self, call: &CallSummary) -> u64 {
        fingerprint((self.plugin.guest.digest(), &self.plugin.name, &call.object, &call.problems))
    }
}

/// Returns the text of the case that replays a call.
fn case_of(RecordedPlugin { name, guest }: &RecordedPlugin, record: CallRecord) -> Result<String> {
    let CallRecord { summary, exchange, reads, mut secrets } = record;
    let CallSummary { object, now, problems, .. } = summary;
    let problems = problems.into_iter().map(Masked::into_inner).collect();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let reads = reads.into_iter().map(|(ask, result)| match result {
        Ok(answer) => RecordedRead { ask, answer: answer.to_json(), error: None },
        Err(error) => RecordedRead { ask, answer: Value::Null, error: Some(error) },
    });
    let (digest, limits) = (guest.digest().to_owned(), guest.limits());
    let call = Call { digest, problems, limits, reads: reads.collect(), ..Call::default() };
    let (original, result) = match exchange {
        Exchange::Reconcile { subject, leaving, refusals, result } => (
            Call { subject: parse(&subject), leaving, refusals, ..call },
            result.map(|it| outcome_json(&it)),
        ),
        Exchange::Admit { request, result } => {
            (Call { request: parse(&request), ..call }, result.map(verdict_json))
        }
    };

    let (mut call, original_config) = (original.clone(), parse(guest.config()));
    let mut config = original_config.clone();
    secrets.learn(config.clone());
    let answers = call.reads.iter_mut().map(|read| &mut read.answer);
    for input in answers.chain([&mut call.subject, &mut call.request, &mut config]) {
        secrets.redact_input(input);
    }
    (call.refusals.iter_mut().map(|refusal| &mut refusal.message))
        .chain(&mut call.problems)
        .for_each(|text| *text = secrets.mask(std::mem::take(text)).into_inner());
    call.redacted = call != original || config != original_config;
    // The real result may hold a hash or a piece of a value, and would not come out of a replay.
    let result = match call.redacted {
        false => call.written(result),
        true if config == original_config => call.replay(guest, now).0,
        true => {
            call.replay(
                &guest.reconfigured(&config, limits).context("with Secret values redacted")?,
                now,
            )
            .0
        }
    };

    let mut text = String::from("# A recorded call. `trimtab test` replays it.\n");
    if call.redacted {
        text +=
            "# Secret values are redacted, and `expect` is what the plugin returns without them.\n";
    }
    for part in [
        json!({"caseVersion": CASE_VERSION, "name": format!("{object} at {now}"), "plugin": name}),
        json!({"config": config, "now": now}),
        json!({"call": call, "expect": {"result": result}}),
    ] {
        text += &trimtab_yaml::to_string(&part);
    }
    Ok(text)
}
