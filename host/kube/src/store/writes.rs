//! Each kind of write as a request, and its outcome brought into the cache.

use std::fmt::Write as _;
use std::sync::Arc;

use http::{Method, Request};
use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_core::store::{
    ApplyPrecondition, CachedObject, Operation, Precondition, RefusalReason, Write, WriteError,
    is_manual_manager,
};

use super::api::{Api, Failure};
use super::cache::Cache;
use super::resource::{Resource, encode};
use super::split::TOO_DEEP;
use super::watch_cache::Observation;
use super::without_managed_fields::WithoutManagedFields;
use super::{managers, repair};

const JSON: &str = "application/json";
const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";

/// No object has it. An apply that creates ignores it, and one that would update conflicts.
const NO_SUCH_VERSION: &str = "1";

/// Stands for a moment as the manager of what a repair replaced.
const REPAIRER: &str = "trimtab-repair";

pub(super) struct WriteSender<'a> {
    pub api: &'a Api,
    pub cache: Arc<Cache>,
    pub write: &'a Write,
}

struct WriteRequest {
    method: Method,
    /// After the collection's.
    path: String,
    content_type: &'static str,
    body: String,
    manager: String,
}

impl WriteSender<'_> {
    pub async fn run(&self) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let call = self.call();
        if call.body.contains(TOO_DEEP) {
            let why = "it would overwrite a value that is nested too deeply to be read";
            return Err(WriteError::refused(RefusalReason::Invalid, why));
        }
        let answer = match self.send(call).await {
            Err(failure) if self.repair(&failure).await.is_some() => self.send(self.call()).await,
            answer => answer,
        };
        let object = match answer {
            Ok(object) => object,
            Err(failure) => return self.explain(failure).await,
        };
        let object = match &self.write.operation {
            // The answer is a Status, or the object as it last was.
            Operation::Delete { precondition, .. } if !object.is_deleting() => {
                self.take(self.version(), None, &precondition.resource_version);
                return Ok(None);
            }
            Operation::Apply { precondition: ApplyPrecondition::Adopted(_), .. } => {
                self.disown(object, is_manual_manager).await
            }
            Operation::Apply { .. } => self.disown(object, |manager| manager == REPAIRER).await,
            _ => object,
        };
        if object.is_deleting() && object.finalizers().next().is_none() {
            // It looks the same whether it went with this request or has a grace period left.
            return Ok(match self.refresh().await {
                Ok(live) => live.filter(|live| live.uid() == object.uid()),
                Err(_) => Some(Arc::new(CachedObject::new(object))),
            });
        }
        let stored = self.take(self.version(), Some(object), "");
        self.refresh_other_versions().await;
        Ok(stored)
    }

    fn call(&self) -> WriteRequest {
        let name = format!("/{}?", encode(&self.write.target.name));
        let (method, path, content_type, body) = match &self.write.operation {
            Operation::Create { object } => {
                (Method::POST, "?".to_owned(), JSON, expecting(object, None, None))
            }
            Operation::Apply { object, force, precondition } => {
                let body = match precondition {
                    ApplyPrecondition::Nothing => expecting(object, None, Some(NO_SUCH_VERSION)),
                    ApplyPrecondition::Own { uid } => expecting(object, Some(uid), None),
                    ApplyPrecondition::Adopted(precondition) => checked(object, precondition),
                };
                (Method::PATCH, format!("{name}force={force}&"), APPLY, as_yaml(body))
            }
            Operation::Merge { body, status: false, precondition } => {
                (Method::PATCH, name, MERGE, checked(body, precondition))
            }
            Operation::Merge { body, status: true, precondition } => {
                let apart = self.write.kind.has_status_subresource(self.version());
                let path = if apart { name.replace('?', "/status?") } else { name };
                let only_status = body.get("status").map_or(json!({}), |s| json!({"status": s}));
                (Method::PATCH, path, MERGE, checked(&only_status, precondition))
            }
            Operation::Delete { foreground, precondition } => {
                let options = json!({
                    "preconditions": {"uid": precondition.uid, "resourceVersion": precondition.resource_version},
                    "propagationPolicy": if *foreground { "Foreground" } else { "Background" },
                });
                (Method::DELETE, name, JSON, options.to_string())
            }
        };
        WriteRequest { method, path, content_type, body, manager: self.write.field_manager() }
    }

    fn merge_call(&self, body: String, manager: String) -> WriteRequest {
        let path = format!("/{}?", encode(&self.write.target.name));
        WriteRequest { method: Method::PATCH, path, content_type: MERGE, body, manager }
    }

    /// `None` unless a [`repair`] has cleared the way for another try.
    async fn repair(&self, failure: &Failure) -> Option<()> {
        let (
            Failure::Status(refusal),
            Operation::Apply { object, force: true, precondition: ApplyPrecondition::Own { uid } },
        ) = (failure, &self.write.operation)
        else {
            return None;
        };
        if refusal.code != 422 {
            return None;
        }
        let live = self.look_up(self.version()).await.ok()?.0.filter(|live| live.uid() == uid)?;
        let patch = repair::patch(refusal, object, &live, &self.write.field_manager())?;
        let body = expecting(&patch, Some(uid), live.text("/metadata/resourceVersion"));
        let repaired = self.send(self.merge_call(body, REPAIRER.into())).await.ok()?;
        self.take(self.version(), Some(repaired), "");
        tracing::info!(
            "{} was invalid with what others had added, so that is removed",
            self.write.target
        );
        Some(())
    }

    async fn send(&self, call: WriteRequest) -> Result<Object, Failure> {
        let resource = self.resource(self.version());
        // With the timeout the server gives up when we do, and not a minute later.
        let uri = format!(
            "{}{}fieldManager={}&timeout={}ms",
            resource.collection(self.write.target.namespace.as_deref()),
            call.path,
            encode(&call.manager),
            self.api.deadline.as_millis(),
        );
        let request = Request::builder()
            .method(call.method)
            .uri(uri)
            .header("content-type", call.content_type);
        let answer = self.api.send(request, call.body.into()).await?;
        Ok(resource.typed(match self.write.operation {
            // Its managers may have to be edited.
            Operation::Apply { .. } => answer.value().await?,
            _ => answer.value::<WithoutManagedFields>().await?.0,
        }))
    }

    async fn explain(&self, failure: Failure) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let write = self.write;
        let status = match failure {
            Failure::Status(status) => status,
            Failure::Stopped => {
                return Err(WriteError::refused(RefusalReason::Unavailable, failure));
            }
            Failure::NoAnswer(why) => {
                _ = self.refresh().await;
                return Err(WriteError::refused(RefusalReason::Unavailable, why));
            }
        };
        if !status.is_inconclusive() && !matches!(status.code, 404 | 409 | 422) {
            return Err(status.refusal(write));
        }
        // The server may find fault with the content before it checks that the object is the same.
        let live = self.refresh().await;
        let is_delete = matches!(write.operation, Operation::Delete { .. });
        if status.is_inconclusive() {
            Err(status.refusal(write))
        } else if is_delete && (status.misses_target(write) || matches!(live, Ok(None))) {
            Ok(None)
        } else if status.shows_a_race(write)
            || live.is_ok_and(|live| !self.expects(live.as_deref()))
        {
            Err(WriteError::Conflict)
        } else {
            Err(status.refusal(write))
        }
    }

    fn expects(&self, live: Option<&CachedObject>) -> bool {
        match &self.write.operation {
            Operation::Create { .. }
            | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. } => live.is_none(),
            Operation::Apply { precondition: ApplyPrecondition::Own { uid }, .. } => {
                live.is_some_and(|o| o.uid() == uid)
            }
            Operation::Apply { precondition: ApplyPrecondition::Adopted(precondition), .. }
            | Operation::Merge { precondition, .. }
            | Operation::Delete { precondition, .. } => {
                live.is_some_and(|live| live.precondition() == *precondition)
            }
        }
    }

    /// Removes some managers, and none of their fields. It follows the apply, so that a refused
    /// adoption leaves no trace. Returns the newest state that it saw.
    async fn disown(&self, mut object: Object, goes: impl Fn(&str) -> bool) -> Object {
        let target = &self.write.target;
        for _ in 0..5 {
            let Some(kept) = managers::without(&object, &goes) else { return object };
            let patch = json!({"metadata": {"managedFields": kept}});
            let body =
                expecting(&patch, Some(object.uid()), object.text("/metadata/resourceVersion"));
            match self.send(self.merge_call(body, self.write.field_manager())).await {
                Ok(patched) => return patched,
                Err(Failure::Stopped) => break,
                Err(_) => {}
            }
            match self.look_up(self.version()).await {
                Ok((Some(newer), _)) if newer.uid() == object.uid() => object = newer,
                _ => break,
            }
        }
        tracing::warn!("{target} is applied, but an earlier manager still shares its fields");
        object
    }

    /// Makes reads show the object as it is now, or else fail.
    async fn refresh(&self) -> Result<Option<Arc<CachedObject>>, Failure> {
        let live = self.refresh_at(self.version()).await;
        self.refresh_other_versions().await;
        live
    }

    /// Only the server can convert between versions.
    async fn refresh_other_versions(&self) {
        for version in self.cache.versions_of(&self.write.target) {
            if version != self.version() {
                _ = self.refresh_at(&version).await;
            }
        }
    }

    async fn refresh_at(&self, version: &str) -> Result<Option<Arc<CachedObject>>, Failure> {
        let target = &self.write.target;
        let (live, moment) = self.look_up(version).await.inspect_err(|failure| {
            let why = format!("the outcome of a write to {target} is not known: {failure}");
            self.cache.distrust(version, target, &why);
        })?;
        Ok(self.take(version, live, &moment))
    }

    async fn look_up(&self, version: &str) -> Result<(Option<Object>, String), Failure> {
        let target = &self.write.target;
        self.resource(version).look_up(self.api, target.namespace.as_deref(), &target.name).await
    }

    fn take(
        &self,
        version: &str,
        object: Option<Object>,
        gone_at: &str,
    ) -> Option<Arc<CachedObject>> {
        let target = &self.write.target;
        let observation = match object {
            Some(object) => Observation::of(self.cache.intern(version, CachedObject::new(object))),
            None => Observation::gone(target.namespace.as_deref(), &target.name, gone_at),
        };
        self.cache.take(version, &observation);
        observation.object
    }

    fn version(&self) -> &str {
        self.write.target.version()
    }

    fn resource(&self, version: &str) -> Resource {
        Resource { kind: self.write.kind.clone(), version: version.to_owned() }
    }
}

fn checked(body: &Value, precondition: &Precondition) -> String {
    expecting(body, Some(&precondition.uid), Some(&precondition.resource_version))
}

/// The body with these preconditions and no others.
fn expecting(body: &Value, uid: Option<&str>, resource_version: Option<&str>) -> String {
    let mut body = Object::from(body.clone());
    for (pointer, value) in
        [("/metadata/uid", uid), ("/metadata/resourceVersion", resource_version)]
    {
        match value {
            Some(value) => body.set(pointer, value),
            None => _ = body.remove(pointer),
        }
    }
    body.to_string()
}

/// The server reads an apply as YAML, which forbids or folds some characters that JSON leaves bare.
fn as_yaml(json: String) -> String {
    let is_special = |c| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(is_special) {
        return json;
    }
    json.chars().fold(String::new(), |mut yaml, c| {
        match is_special(c) {
            true => _ = write!(yaml, "\\u{:04x}", u32::from(c)),
            false => yaml.push(c),
        }
        yaml
    })
}
