//! `--record`: turns calls into cases, on a thread of its own.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::EndpointRead;
use trimtab_core::files::outcome_json;
use trimtab_core::guest::Read;
use trimtab_core::hash::fingerprint;
use trimtab_core::kind_name::ObjectName;
use trimtab_core::observer::{CallObserver, CallRecord, CallSummary, Exchange};
use trimtab_core::secrets::Masked;
use trimtab_wasm::WasmGuest;

use super::folder::Folder;
use super::replay::verdict_json;
use crate::testing::format::{CASE_VERSION, RecordedCall, RecordedRead};

/// Calls that come while this many wait to be written are not recorded.
const QUEUE: usize = 32;
const MAX_REMEMBERED: usize = 10_000;

/// Which calls to record.
#[derive(Clone, Debug)]
pub enum CallFilter {
    /// Each distinct failure is recorded once, since a failing call is tried again and again.
    Failing,
    All,
    Object(ObjectName),
}

pub struct Recorder {
    filter: CallFilter,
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
    /// Starts the recording thread. Its files in `path` take up at most `limit` bytes.
    pub fn start(path: &Path, filter: CallFilter, limit: usize) -> Result<Self> {
        let mut folder = Folder::open(path, limit)
            .with_context(|| format!("cannot record into {}", path.display()))?;
        let (queue, records) = sync_channel::<(RecordedPlugin, CallRecord)>(QUEUE);
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            for (recorded, record) in records {
                let plugin = &recorded.name;
                let object = record.summary.object.clone();
                let now = record.summary.now;
                let about = format!("{plugin} {object}");
                match case_of(&recorded, record).and_then(|text| folder.add(now, &about, &text)) {
                    Ok(file) => tracing::info!(plugin, %object, "recorded {}", file.display()),
                    Err(error) => {
                        tracing::warn!(plugin, %object, "cannot record a call: {error:#}")
                    }
                }
            }
        })?;
        Ok(Self { filter, queue, recorded: Mutex::default() })
    }

    /// Returns an observer that records the calls of one plugin.
    pub fn observer(self: &Arc<Self>, name: &str, guest: &Arc<WasmGuest>) -> Arc<dyn CallObserver> {
        let plugin = RecordedPlugin { name: name.to_owned(), guest: guest.clone() };
        Arc::new(PluginObserver { recorder: self.clone(), plugin })
    }
}

impl CallObserver for PluginObserver {
    fn wants(&self, call: &CallSummary) -> bool {
        match &self.recorder.filter {
            CallFilter::All => true,
            CallFilter::Object(name) => name.matches(&call.object, &call.plural),
            CallFilter::Failing => {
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
    let CallRecord { summary, exchange, reads, is_abridged, mut secrets } = record;
    let CallSummary { object, now, problems, .. } = summary;
    let problems = problems.into_iter().map(Masked::into_inner).collect();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let reads = reads.into_iter().map(|(ask, result)| match result {
        Ok(answer) => RecordedRead { ask, answer: answer.to_json(), error: None },
        Err(error) => RecordedRead { ask, answer: Value::Null, error: Some(error) },
    });
    let digest = guest.digest().to_owned();
    let limits = guest.limits();
    let call = RecordedCall {
        digest,
        problems,
        limits,
        reads: reads.collect(),
        ..RecordedCall::default()
    };
    let (original, result) = match exchange {
        Exchange::Reconcile { subject, leaving, refusals, result, staged } => (
            RecordedCall { subject: parse(&subject), leaving, refusals, ..call },
            result.map(|it| outcome_json(&it, &staged)),
        ),
        Exchange::Admit { request, result } => {
            (RecordedCall { request: parse(&request), ..call }, result.map(verdict_json))
        }
    };

    let mut call = original.clone();
    let original_config = parse(guest.config());
    let mut config = original_config.clone();
    let answers = call.reads.iter_mut().map(|read| &mut read.answer);
    let inputs: Vec<_> =
        answers.chain([&mut call.subject, &mut call.request, &mut config]).collect();
    inputs.iter().for_each(|input| secrets.learn_input(Value::clone(input)));
    inputs.into_iter().for_each(|input| secrets.redact_input(input));
    let refusals = call.refusals.iter_mut().map(|refusal| &mut refusal.message);
    let asked = call.reads.iter_mut().flat_map(|RecordedRead { ask, error, .. }| {
        let (Read::Endpoint(EndpointRead { path: text, .. }) | Read::ResponseTo(text)) = ask else {
            return Vec::new();
        };
        match error {
            Some(ReadError::Denied(why) | ReadError::Unavailable(why)) => vec![text, why],
            _ => vec![text],
        }
    });
    for text in refusals.chain(&mut call.problems).chain(asked) {
        let mut message = Value::from(text.as_str());
        secrets.redact_input(&mut message);
        *text = message.as_str().unwrap_or_default().to_owned();
    }
    call.redacted = is_abridged || call != original || config != original_config;
    // The real result may hold a hash or a piece of a value, and would not come out of a replay.
    let result = match call.redacted {
        false => call.as_written(result),
        true if config == original_config => call.replay(guest, now).0,
        true => {
            let reconfigured = guest.reconfigured(&config, limits);
            call.replay(&reconfigured.context("with Secret values redacted")?, now).0
        }
    };

    let mut text = String::from("# A recorded call. `trimtab test` replays it.\n");
    if is_abridged {
        text += "# Large fetched content is left out, and `expect` is what the plugin returns without it.\n";
    } else if call.redacted {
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
