//! The outside services of a case, which answer as the case scripts them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::{EndpointRead, EndpointWrite, Method, Response};
use trimtab_core::services::{OutsideWrite, Services};
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{CachedObject, RefusalReason, StoreWriter, Write, WriteError};

use super::format::{Script, ScriptedAnswer};

/// An endpoint's name, a method and a path.
type Route = (String, Method, String);

#[derive(Default)]
pub struct ScriptedServices(pub Mutex<ServiceState>);

#[derive(Clone, Default)]
pub struct ServiceState {
    answers: BTreeMap<Route, ScriptedAnswer>,
    /// The response to each idempotency key that has had a conclusive one.
    replies: HashMap<String, Response>,
    /// The bodies of the writes that have had an effect.
    effects: BTreeMap<Route, Vec<Option<String>>>,
    /// The requests that the case has no answer to.
    pub unscripted: BTreeSet<String>,
    pub reads: usize,
    /// The GET that gets no answer, by how many come before it.
    pub failing_read: Option<usize>,
    /// Whether a step has changed the answers since a plugin last read one.
    pub has_news: bool,
}

impl ServiceState {
    pub fn script(&mut self, script: &Script) {
        script.iter().for_each(|(endpoint, answers)| self.put(endpoint, answers));
    }

    fn put(&mut self, endpoint: &str, answers: &[ScriptedAnswer]) {
        let route = |it: &ScriptedAnswer| (endpoint.to_owned(), it.method, it.path.clone());
        self.answers.extend(answers.iter().map(|answer| (route(answer), answer.clone())));
    }

    fn answer(&mut self, route: &Route) -> Result<ScriptedAnswer, String> {
        let Some(answer) = self.answers.get(route).cloned() else {
            self.unscripted.insert(describe(route));
            return Err("the case has no answer to it".into());
        };
        self.put(&route.0, &answer.then);
        Ok(answer)
    }

    /// Returns the first way in which the services ended up otherwise than in the `faultless` runs.
    /// It quotes only paths that the case itself has.
    pub fn divergence_from(&self, faultless: &[&Self]) -> Option<String> {
        let runs = || faultless.iter();
        for (route, bodies) in self.effects.iter().filter(|(route, _)| route.1 == Method::Post) {
            let usual = runs().filter_map(|run| run.effects.get(route)).map(Vec::len).max();
            if bodies.len() > usual.unwrap_or(0) {
                return Some(format!("{} is made more often than without faults", describe(route)));
            }
        }
        for (route, bodies) in &faultless.first()?.effects {
            let has = |run: &Self, body| run.effects.get(route).is_some_and(|it| it.contains(body));
            if bodies.iter().any(|body| runs().all(|run| has(run, body)) && !has(self, body)) {
                return Some(format!("{} is lost", describe(route)));
            }
        }
        let usual = &faultless.first()?.answers;
        let differs = |route: &&Route| {
            runs().all(|run| run.answers.get(*route) == usual.get(*route))
                && self.answers.get(*route) != usual.get(*route)
        };
        let route = usual.keys().chain(self.answers.keys()).find(differs)?;
        Some(format!("the answer to {} ends otherwise than without faults", describe(route)))
    }
}

fn describe((endpoint, method, path): &Route) -> String {
    format!("{method} {path} at {endpoint}")
}

fn response_of(ScriptedAnswer { status, headers, body, .. }: &ScriptedAnswer) -> Response {
    let body = match body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    let headers = headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
    Response { status: *status, headers: headers.collect(), body }
}

impl Services for ScriptedServices {
    fn get(&self, read: &EndpointRead) -> Result<(Response, Duration), ReadError> {
        let mut state = self.0.lock();
        (state.reads, state.has_news) = (state.reads + 1, false);
        let answer = match state.failing_read == Some(state.reads - 1) {
            true => Err("no answer came".into()),
            false => state.answer(&(read.endpoint.clone(), Method::Get, read.path.clone())),
        };
        let answer = answer.map_err(|why| ReadError::Unavailable(format!("{read}: {why}")))?;
        Ok((response_of(&answer), Duration::ZERO))
    }

    fn send(&self, write: &EndpointWrite, idempotency_key: &str) -> Result<Response, WriteError> {
        let mut state = self.0.lock();
        if let Some(reply) = state.replies.get(idempotency_key) {
            return Ok(reply.clone());
        }
        let route = (write.endpoint.clone(), write.method, write.path.clone());
        let answer =
            state.answer(&route).map_err(|why| WriteError::refused(RefusalReason::NotSent, why))?;
        let response = response_of(&answer);
        if response.is_success() {
            state.effects.entry(route).or_default().push(write.body.clone());
        }
        if matches!(write.method, Method::Post | Method::Patch)
            && !answer.ignores_idempotency_key
            && !response.is_inconclusive()
        {
            state.replies.insert(idempotency_key.to_owned(), response.clone());
        }
        Ok(response)
    }
}

/// The writer of a case. It lets writes to endpoints through, since those are scripted.
pub struct CaseWriter(pub Arc<MemoryStore>);

impl StoreWriter for CaseWriter {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        self.0.write(write)
    }

    fn send(&self, write: &OutsideWrite) -> Result<Response, WriteError> {
        write.deliver()
    }
}
