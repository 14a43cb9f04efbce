//! Answers a plugin's reads.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use trimtab_contract::kinds::Kind;

use super::store::FakeStore;
use crate::{
    Artifact, EndpointRead, EndpointWrite, FetchError, FetchRequest, KindInfo, Object, ObjectKey,
    ObjectRef, Ownership, Query, ReadError, Response, Source, Staged, Standing,
};

/// The reads of one call, in which the subject decides the default namespace and what is owned.
pub(super) struct StoreSource<'a> {
    pub store: &'a FakeStore,
    pub subject: &'a Object,
    pub outside: &'a Outside,
}

/// What a test says of outside services, and what the last call staged.
#[derive(Default)]
pub(super) struct Outside {
    /// The answers to GETs, by endpoint and path.
    pub answers: BTreeMap<(String, String), Response>,
    /// The responses that writes will get, by name.
    pub responses: BTreeMap<String, Response>,
    pub sent: Vec<EndpointWrite>,
    /// The responses that wait for a subject's next pass.
    pub received: BTreeMap<(ObjectKey, String), Response>,
    staged: Mutex<Vec<Staged>>,
}

impl Outside {
    pub fn staged(&self) -> MutexGuard<'_, Vec<Staged>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source for StoreSource<'_> {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError> {
        let key = self.store.locate(self.subject, target)?;
        Ok(self.store.live(&key).map(|object| object.to_string()))
    }

    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError> {
        let kind = self.store.kind(&query.group, &query.kind, query.version.as_deref())?;
        let namespace = query.namespace.as_deref().filter(|_| kind.namespaced);
        let matching = self.store.objects.values().filter(|object| {
            object.is(&query.group, &query.kind)
                && (namespace.is_none() || object.namespace() == namespace)
                && query.selector.matches(object)
        });
        Ok(matching.map(|object| self.store.form.for_plugin(object).to_string()).collect())
    }

    fn owned(&self, group: &str, kind: &str) -> Result<Vec<String>, ReadError> {
        self.store.kind(group, kind, None)?;
        let owned = self.store.objects.iter().filter(|(key, object)| {
            let owner = self.store.owner(self.subject, key);
            object.is(group, kind)
                && owner.is_some_and(|owner| owner.ownership != Ownership::Shared)
        });
        Ok(owned.map(|(_, object)| self.store.form.for_plugin(object).to_string()).collect())
    }

    fn compare(&self, wanted: &Object) -> Result<Standing, ReadError> {
        let key = self.store.locate(self.subject, &wanted.reference())?;
        let Some(live) = self.store.live(&key) else { return Ok(Standing::Absent) };
        let Some(owner) = self.store.owner(self.subject, &key) else {
            return Ok(Standing::Foreign);
        };
        let desired = self.store.desired(wanted, &key);
        let ignores_drift = wanted.annotation(crate::IGNORE_DRIFT_ANNOTATION) == Some("true");
        let is_intact = || self.store.applied(&desired, true).is_ok_and(|(again, _)| again == live);
        let current = owner.applied == desired.object && (ignores_drift || is_intact());
        Ok(if current { Standing::Current } else { Standing::Outdated })
    }

    fn describe(&self, group: &str, kind: &str) -> Result<KindInfo, ReadError> {
        Ok(self.store.kind(group, kind, None)?.info())
    }

    fn fetch(&self, request: &FetchRequest) -> Result<Artifact, FetchError> {
        self.store.server.fetch(request)
    }

    fn read_endpoint(&self, read: &EndpointRead) -> Result<Response, ReadError> {
        let answer = self.outside.answers.get(&(read.endpoint.clone(), read.path.clone()));
        let answer = answer.filter(|answer| answer.is_success() || answer.is_absent()).cloned();
        answer.ok_or_else(|| ReadError::Unavailable(format!("{read} has no answer")))
    }

    fn response_to(&self, name: &str) -> Option<Response> {
        self.outside.received.get(&(self.subject.key(), name.to_owned())).cloned()
    }

    fn stage(&self, staged: Staged) {
        self.outside.staged().push(staged);
    }

    fn served(&self, kind: &str) -> Result<Vec<KindInfo>, ReadError> {
        Ok(self.store.kinds.values().filter(|k| k.id.kind == kind).map(Kind::info).collect())
    }
}
