//! A word-for-word account of one call, for whoever asked to be told of calls.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_contract::admission::Verdict;
use trimtab_contract::cluster::{KindInfo, Query, ReadError, Standing};
use trimtab_contract::outcome::{Outcome, Refusal};
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef, Time};

use super::Plugin;
use crate::runtime::{CallError, Reads};
use crate::secrets::Secrets;

/// It is told on the call's own thread, so it must not block.
pub trait Witness: Send + Sync + std::fmt::Debug {
    /// Whether it cares for a call that had these problems. Only then is a transcript made.
    fn wants(&self, plugin: &Plugin, object: &ObjectKey, problems: &[String]) -> bool;
    fn hear(&self, transcript: Transcript);
}

/// It holds Secret values.
pub struct Transcript {
    pub plugin: Arc<Plugin>,
    pub object: ObjectKey,
    pub now: Time,
    pub exchange: Exchange,
    pub reads: Vec<(Asked, Result<Answer, ReadError>)>,
    pub problems: Vec<String>,
    pub secrets: Secrets,
}

/// What the guest was given, and what it returned before the host checked it.
pub enum Exchange {
    Reconcile {
        subject: String,
        leaving: bool,
        refusals: Vec<Refusal>,
        result: Result<Outcome, CallError>,
    },
    Admit {
        request: String,
        result: Result<Verdict, CallError>,
    },
}

/// Recordings hold it, so its spelling is fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Asked {
    Get(ObjectRef),
    Find(Query),
    Owned(GroupKind),
    Compare(ObjectRef),
    Describe(GroupKind),
    Served(String),
}

pub enum Answer {
    /// As JSON, which is not parsed while a call waits.
    Objects(Vec<String>),
    Other(Value),
}

/// Passes reads through, and notes each with its answer.
pub(super) struct Tape {
    reads: Arc<dyn Reads>,
    noted: Mutex<Vec<(Asked, Result<Answer, ReadError>)>>,
}

impl Tape {
    /// What the guest should read from, and a tape of that if the plugin has a witness.
    pub fn over(reads: Arc<dyn Reads>, plugin: &Plugin) -> (Arc<dyn Reads>, Option<Arc<Self>>) {
        if plugin.witness.is_none() {
            return (reads, None);
        }
        let tape = Arc::new(Self { reads, noted: Mutex::default() });
        (tape.clone(), Some(tape))
    }

    pub fn tell(
        &self,
        plugin: &Arc<Plugin>,
        (object, now): (ObjectKey, Time),
        exchange: Exchange,
        problems: Vec<String>,
        secrets: impl FnOnce() -> Secrets,
    ) {
        if let Some(witness) =
            plugin.witness.as_ref().filter(|w| w.wants(plugin, &object, &problems))
        {
            let (plugin, reads) = (plugin.clone(), std::mem::take(&mut *self.noted.lock()));
            let secrets = secrets();
            witness.hear(Transcript { plugin, object, now, exchange, reads, problems, secrets });
        }
    }

    fn note<T>(
        &self,
        asked: Asked,
        result: Result<T, ReadError>,
        answer: impl FnOnce(&T) -> Answer,
    ) -> Result<T, ReadError> {
        self.noted.lock().push((asked, result.as_ref().map(answer).map_err(Clone::clone)));
        result
    }
}

impl Reads for Tape {
    fn get(&self, target: ObjectRef) -> Result<Option<String>, ReadError> {
        let answer = |found: &Option<_>| Answer::Objects(found.iter().cloned().collect());
        self.note(Asked::Get(target.clone()), self.reads.get(target), answer)
    }

    fn find(&self, query: Query) -> Result<Vec<String>, ReadError> {
        self.note(Asked::Find(query.clone()), self.reads.find(query), |all| {
            Answer::Objects(all.clone())
        })
    }

    fn owned(&self, group: String, kind: String) -> Result<Vec<String>, ReadError> {
        let asked = Asked::Owned(GroupKind::new(&group, &kind));
        self.note(asked, self.reads.owned(group, kind), |all| Answer::Objects(all.clone()))
    }

    fn compare(&self, wanted: Object) -> Result<Standing, ReadError> {
        let asked = Asked::Compare(wanted.reference());
        self.note(asked, self.reads.compare(wanted), |standing| Answer::Other(json!(standing)))
    }

    fn describe(&self, group: String, kind: String) -> Result<KindInfo, ReadError> {
        let asked = Asked::Describe(GroupKind::new(&group, &kind));
        self.note(asked, self.reads.describe(group, kind), |info| Answer::Other(json!(info)))
    }

    fn served(&self, kind: String) -> Result<Vec<KindInfo>, ReadError> {
        self.note(Asked::Served(kind.clone()), self.reads.served(kind), |all| {
            Answer::Other(json!(all))
        })
    }
}
