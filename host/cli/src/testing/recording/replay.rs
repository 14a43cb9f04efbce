//! Replays a recorded call, and compares its result with the recorded one.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use trimtab_contract::Time;
use trimtab_contract::admission::{Coverage, Verdict};
use trimtab_contract::cluster::ReadError;
use trimtab_contract::staged::Staged;
use trimtab_core::files::outcome_json;
use trimtab_core::guest::{Answer, CallError, Guest, Read, Reads, Request};
use trimtab_core::secrets::{Secrets, redact_result};
use trimtab_wasm::WasmGuest;

use crate::testing::finding::CaseFinding;
use crate::testing::format::{Case, RecordedCall, RecordedRead};

/// Answers each read as it was answered then. One that was made twice may have had two answers.
struct Playback {
    reads: Vec<RecordedRead>,
    used: Mutex<Vec<bool>>,
    unrecorded: Mutex<Vec<Read>>,
    staged: Mutex<Vec<Staged>>,
}

impl RecordedCall {
    /// Replays the call, whose result must be exactly the expected one.
    pub fn check(&self, case: &Case, guest: &WasmGuest) -> Option<CaseFinding> {
        let at = "expect.result";
        let expected = case.file.value(at);
        let (found, unrecorded) = self.replay(guest, case.now);
        let is_reworded = self.digest == guest.digest() && is_the_same_fault(expected, &found);
        // An earlier release may have redacted less of the result than this one does.
        if *expected == found || is_reworded || self.as_written(Ok(expected.clone())) == found {
            return None;
        }
        // The recording was redacted when it was made, so the plugin has seen no value to quote.
        let secrets = Secrets::default();
        let notes = unrecorded.iter().map(|ask| format!("not recorded: {}", json!(ask)));
        Some(CaseFinding {
            diff: Some(secrets.mask_mismatch(expected.clone(), found.clone())),
            notes: secrets.mask_each(notes.collect()),
            replacement: Some(found),
            ..CaseFinding::new(at, "the call's result is not as expected")
        })
    }

    pub fn remarks(&self, guest: &WasmGuest) -> Vec<String> {
        let digest = format!("recorded with another build of the plugin: {}", self.digest);
        let problems = self.problems.iter().map(|problem| format!("recorded because {problem}"));
        (problems.chain((self.digest != guest.digest()).then_some(digest)))
            .chain(self.redacted.then(|| "Secret values were redacted".to_owned()))
            .collect()
    }

    /// Returns the result, and the reads that the recording has no answer to.
    pub(super) fn replay(&self, guest: &WasmGuest, now: Time) -> (Value, Vec<Read>) {
        let reads = Arc::new(Playback {
            reads: self.reads.clone(),
            used: Mutex::new(vec![false; self.reads.len()]),
            unrecorded: Mutex::default(),
            staged: Mutex::default(),
        });
        let result = if self.request.is_null() {
            let request = Request {
                subject: &self.subject.to_string(),
                leaving: self.leaving,
                now,
                refusals: &self.refusals,
            };
            let result = guest.reconcile(&request, reads.clone()).result;
            result.map(|it| outcome_json(&it, &reads.staged.lock()))
        } else {
            guest.admit(&self.request.to_string(), now, reads.clone()).result.map(verdict_json)
        };
        (self.as_written(result), std::mem::take(&mut reads.unrecorded.lock()))
    }

    /// Returns a result in the form in which a case holds it.
    pub(super) fn as_written(&self, result: Result<Value, CallError>) -> Value {
        let mut result = result.unwrap_or_else(|failure| json!({"failure": failure}));
        redact_result(&mut result, self.request["kind"]["kind"] == "Secret");
        // The file cannot tell 1.0 from 1.
        let text = trimtab_yaml::to_string(&result);
        let read_back = trimtab_yaml::documents(&text).next().and_then(Result::ok);
        read_back.map_or(result, |document| document.value)
    }
}

/// The host's and wasmtime's words for a fault may change between releases, so only a plugin's own
/// words are compared.
fn is_the_same_fault(expected: &Value, found: &Value) -> bool {
    let in_our_words = |result: &Value| {
        let [kind, message] = ["kind", "message"].map(|key| result["failure"][key].as_str());
        let is_bare_trap = message?.starts_with("wasm trap");
        kind.filter(|kind| is_bare_trap || matches!(*kind, "timeout" | "limit" | "malformed"))
            .map(str::to_owned)
    };
    in_our_words(expected).is_some_and(|kind| Some(kind) == in_our_words(found))
}

/// What a plugin tells only the host is left out, as recordings from before it did so lack it.
pub(super) fn verdict_json(mut verdict: Verdict) -> Value {
    Coverage::take_from(&mut verdict);
    let Verdict { violations, audit_annotations, patch } = verdict;
    json!({"violations": violations, "auditAnnotations": audit_annotations, "patch": patch})
}

impl Reads for Playback {
    fn read(&self, read: Read) -> Result<Answer, ReadError> {
        let read = read.recorded();
        let mut used = self.used.lock();
        let mut same = (0..self.reads.len()).filter(|index| self.reads[*index].ask == read);
        let Some(index) = same.clone().find(|index| !used[*index]).or_else(|| same.next_back())
        else {
            self.unrecorded.lock().push(read);
            return Err(ReadError::Unavailable("the recording has no such read".into()));
        };
        used[index] = true;
        let RecordedRead { answer, error, .. } = &self.reads[index];
        let misshapen = |_| ReadError::Unavailable("the recorded answer is misshapen".into());
        error.clone().map_or_else(|| Answer::from_json(&read, answer).map_err(misshapen), Err)
    }

    fn stage(&self, staged: Staged) -> Result<(), CallError> {
        self.staged.lock().push(staged);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_words_for_a_fault_may_differ() {
        let failure = |kind, message| json!({"failure": {"kind": kind, "message": message}});
        let same = |(a, b), (c, d)| is_the_same_fault(&failure(a, b), &failure(c, d));
        assert!(same(("timeout", "too slow"), ("timeout", "ran too long")));
        assert!(same(("trap", "wasm trap: stack"), ("trap", "wasm trap: call stack")));
        assert!(!same(("timeout", "a"), ("limit", "a")));
        assert!(!same(("trap", "panicked: a"), ("trap", "panicked: b")));
        assert!(!same(("invalid", "a"), ("invalid", "b")));
        assert!(!is_the_same_fault(&json!({"steps": []}), &json!({"steps": [[]]})));
    }
}
