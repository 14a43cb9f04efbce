//! `--record`: turns calls into cases, on a thread of its own.

use std::collections::HashSet;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_contract::ObjectKey;

use super::folder::Folder;
use super::{Call, Read, outcome_json, redact, verdict_json};
use crate::cases::format::CASE_VERSION;
use crate::engine::{Answer, Exchange, Plugin, Transcript, Witness};
use crate::hash::fingerprint;

/// Calls that come while this many wait to be written are not recorded.
const QUEUE: usize = 32;
const MAX_REMEMBERED: usize = 10_000;

/// Which calls to record.
#[derive(Clone, Debug)]
pub enum Choice {
    /// Each distinct failure once, since a failing call is tried again and again.
    Failing,
    All,
    /// Every call for one object, as `Kind name` or `Kind namespace/name`.
    Object(String),
}

#[derive(Debug)]
pub struct Recorder {
    choice: Choice,
    queue: SyncSender<Transcript>,
    recorded: Mutex<HashSet<u64>>,
}

impl Recorder {
    /// Its files in `path` take up at most `limit` bytes.
    pub fn start(path: &Path, choice: Choice, limit: usize) -> Result<Self> {
        let mut folder = Folder::open(path, limit)
            .with_context(|| format!("cannot record into {}", path.display()))?;
        let (queue, transcripts) = sync_channel::<Transcript>(QUEUE);
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            for transcript in transcripts {
                let (plugin, object) =
                    (transcript.plugin.name().to_owned(), transcript.object.clone());
                let (now, about) = (transcript.now, format!("{plugin} {object}"));
                match case_of(transcript).and_then(|text| folder.add(now, &about, &text)) {
                    Ok(file) => tracing::info!(plugin, %object, "recorded {}", file.display()),
                    Err(error) => {
                        tracing::warn!(plugin, %object, "cannot record a call: {error:#}")
                    }
                }
            }
        })?;
        Ok(Self { choice, queue, recorded: Mutex::default() })
    }
}

impl Witness for Recorder {
    fn wants(&self, plugin: &Plugin, object: &ObjectKey, problems: &[String]) -> bool {
        match &self.choice {
            Choice::All => true,
            Choice::Object(name) => object.to_string().eq_ignore_ascii_case(name),
            Choice::Failing => {
                !problems.is_empty()
                    && !self.recorded.lock().contains(&identify(plugin, object, problems))
            }
        }
    }

    fn hear(&self, transcript: Transcript) {
        let id = identify(&transcript.plugin, &transcript.object, &transcript.problems);
        if self.queue.try_send(transcript).is_err() {
            return tracing::debug!("a call is not recorded, since others wait to be written");
        }
        let mut recorded = self.recorded.lock();
        if recorded.len() >= MAX_REMEMBERED {
            recorded.clear();
        }
        recorded.insert(id);
    }
}

fn identify(plugin: &Plugin, object: &ObjectKey, problems: &[String]) -> u64 {
    fingerprint((plugin.guest.digest(), plugin.name(), object, problems))
}

/// The text of the case.
fn case_of(transcript: Transcript) -> Result<String> {
    let Transcript { plugin, object, now, exchange, reads, problems, mut secrets } = transcript;
    let guest = &plugin.guest;
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let reads = reads.into_iter().map(|(ask, result)| match result {
        Ok(Answer::Objects(all)) => {
            Read { ask, answer: all.iter().map(|o| parse(o)).collect(), error: None }
        }
        Ok(Answer::Other(answer)) => Read { ask, answer, error: None },
        Err(error) => Read { ask, answer: Value::Null, error: Some(error) },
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
        redact::inputs(input, &secrets);
    }
    (call.refusals.iter_mut().map(|refusal| &mut refusal.message))
        .chain(&mut call.problems)
        .for_each(|text| secrets.mask(text));
    call.redacted = call != original || config != original_config;
    // The real result may hold a hash or a piece of a value, and would not come out of a replay.
    let result = match call.redacted {
        false => call.written(result),
        true if config == original_config => call.replay(guest, now).0,
        true => {
            call.replay(&guest.reconfigured(&config).context("with Secret values redacted")?, now).0
        }
    };

    let mut text = String::from("# A recorded call. `trimtab test` replays it.\n");
    if call.redacted {
        text +=
            "# Secret values are redacted, and `expect` is what the plugin returns without them.\n";
    }
    for part in [
        json!({"caseVersion": CASE_VERSION, "name": format!("{object} at {now}"), "plugin": plugin.name()}),
        json!({"config": config, "now": now}),
        json!({"call": call, "expect": {"result": result}}),
    ] {
        text += &trimtab_yaml::to_string(&part);
    }
    Ok(text)
}
