//! A subject's dealings with outside services: its reads, and what is remembered of its writes.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::{EndpointRead, EndpointWrite, Method, Response, check_path};

use super::{Dependency, Pass, View};
use crate::hash::{fingerprint, uid_from};

/// A short maximum age makes each read fresh, but does not make the host poll faster than this.
const MIN_POLL: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: usize = 1000;
/// So many passes in a row may write to endpoints, or repeat a write, before the next one waits.
const MAX_STREAK: u32 = 100;
const MAX_REPEATS: u32 = 2;

impl View {
    pub(super) fn read_endpoint(&self, read: EndpointRead) -> Result<Response, ReadError> {
        let invalid = |why: &str| ReadError::InvalidQuery(why.into());
        self.subject_key().ok_or_else(|| invalid("an admission call cannot use an endpoint"))?;
        check_path(&read.path).map_err(ReadError::InvalidQuery)?;
        (self.plugin.grants.check_request(&read.endpoint, Method::Get, &read.path))
            .map_err(ReadError::Denied)?;
        let none = || ReadError::Denied("no endpoint can be used here".into());
        let services = self.plugin.services.as_ref().ok_or_else(none)?;
        self.track(&Dependency::Endpoint(read.clone()));
        let (response, age) = services.get(&read)?;
        // A plugin that took the body of an error for data might delete by it.
        if !response.is_success() && !response.is_absent() {
            return Err(ReadError::Unavailable(format!("{read} answered {}", response.status)));
        }
        let left = Duration::from_millis(read.max_age_ms).saturating_sub(age).max(MIN_POLL);
        let mut log = self.read_log.lock();
        log.expires_in = Some(log.expires_in.map_or(left, |sooner| sooner.min(left)));
        Ok(response)
    }
}

/// One write to an endpoint that was sent, or that a dry run would send.
#[derive(Clone, Debug)]
pub struct RequestRecord {
    pub write: EndpointWrite,
    pub response: Option<Response>,
}

/// What a subject remembers of its writes to endpoints.
#[derive(Default)]
pub struct SentRequests {
    pub responses: BTreeMap<String, Response>,
    /// How often each write, by its fingerprint, has had a conclusive answer.
    answers: HashMap<u64, u32>,
    streak: u32,
    repeats: u32,
}

impl SentRequests {
    /// Returns a key that changes only when the service has answered. A host that has restarted
    /// goes through the same keys again, so a service that honours them does nothing twice.
    pub fn idempotency_key(&self, plugin: &str, uid: &str, write: &EndpointWrite) -> String {
        let answers = self.answers.get(&fingerprint(write)).unwrap_or(&0);
        let EndpointWrite { name, endpoint, method, path, body, .. } = write;
        let parts = serde_json::json!([plugin, uid, answers, name, endpoint, method, path, body]);
        uid_from(parts.to_string())
    }

    /// Takes note of a pass. If the plugin has yet to hear of a response, it returns by how many
    /// passes the plugin has gone on writing for longer than any should need.
    pub fn note(&mut self, pass: &Pass) -> Option<u32> {
        let sent = if pass.sent { &pass.requests[..] } else { &[] };
        let is_repeat = sent.iter().any(|it| self.responses.contains_key(&it.write.name));
        let went_well = pass.conflict.is_none() && !pass.postponed && pass.problems().is_empty();
        if went_well || self.responses.len() > MAX_REMEMBERED {
            self.responses.clear();
        }
        if self.answers.len() > MAX_REMEMBERED {
            self.answers.clear();
        }
        for RequestRecord { write, response } in sent {
            self.responses.remove(&write.name);
            self.responses.extend(response.clone().map(|it| (write.name.clone(), it)));
            if response.as_ref().is_some_and(|response| !response.is_inconclusive()) {
                *self.answers.entry(fingerprint(write)).or_default() += 1;
            }
        }
        if sent.is_empty() {
            (self.streak, self.repeats) = (0, 0);
            return None;
        }
        self.streak = self.streak.saturating_add(1);
        self.repeats = if is_repeat && went_well { self.repeats.saturating_add(1) } else { 0 };
        Some(self.streak.saturating_sub(MAX_STREAK).max(self.repeats.saturating_sub(MAX_REPEATS)))
    }
}
