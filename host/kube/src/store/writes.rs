//! Sends a write, and brings its outcome into the cache.

use std::sync::Arc;

use serde_json::json;
use trimtab_contract::Object;
use trimtab_core::store::{
    ApplyPrecondition, CachedObject, Operation, RefusalReason, Write, WriteError, is_manual_manager,
};

use super::api::{ApiClient, ApiFailure};
use super::cache::KindCache;
use super::resource::Resource;
use super::split::TOO_DEEP;
use super::watch::WatchSink as _;
use super::watch_cache::Observation;
use super::without_managed_fields::WithoutManagedFields;
use super::write_request::{WriteRequest, expecting};
use super::{managers, repair};

/// The field manager of a repair. The apply that follows the repair removes it again.
const REPAIRER: &str = "trimtab-repair";

pub(super) struct WriteSender<'a> {
    pub api: &'a ApiClient,
    pub cache: Arc<KindCache>,
    pub write: &'a Write,
}

impl WriteSender<'_> {
    pub async fn run(&self) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let request = WriteRequest::of(self.write);
        if request.body.contains(TOO_DEEP) {
            let why = "it would overwrite a value that is nested too deeply to be read";
            return Err(WriteError::refused(RefusalReason::Invalid, why));
        }
        let answer = match self.send(request).await {
            Err(failure) if self.repair(&failure).await.is_some() => {
                self.send(WriteRequest::of(self.write)).await
            }
            answer => answer,
        };
        let object = match answer {
            Ok(object) => object,
            Err(failure) => return self.handle_failure(failure).await,
        };
        let object = match &self.write.operation {
            // The answer is a Status, or the object as it last was.
            Operation::Delete { precondition, .. } if !object.is_deleting() => {
                self.observe(self.version(), None, &precondition.resource_version);
                return Ok(None);
            }
            Operation::Apply { precondition: ApplyPrecondition::Adopted(_), .. } => {
                self.remove_managers(object, is_manual_manager).await
            }
            Operation::Apply { .. } => {
                self.remove_managers(object, |manager| manager == REPAIRER).await
            }
            _ => object,
        };
        if object.is_deleting() && object.finalizers().next().is_none() {
            // The object looks the same whether it went with this request or has a grace period
            // left.
            return Ok(match self.refresh().await {
                Ok(live) => live.filter(|live| live.uid() == object.uid()),
                Err(_) => Some(Arc::new(CachedObject::new(object))),
            });
        }
        let cached = self.observe(self.version(), Some(object), "");
        self.refresh_other_versions().await;
        Ok(cached)
    }

    /// Tries a [`mod@repair`], and returns `Some` if that has cleared the way for another apply.
    async fn repair(&self, failure: &ApiFailure) -> Option<()> {
        let (
            ApiFailure::Status(refusal),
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
        let repaired =
            self.send(WriteRequest::merge_patch(self.write, body, REPAIRER)).await.ok()?;
        self.observe(self.version(), Some(repaired), "");
        tracing::info!(
            "{} was invalid with what others had added, so that is removed",
            self.write.target
        );
        Some(())
    }

    async fn send(&self, request: WriteRequest) -> Result<Object, ApiFailure> {
        let resource = self.resource(self.version());
        let answer = self.api.send(request.head(self.api.deadline), request.body.into()).await?;
        Ok(resource.typed(match self.write.operation {
            // The object's field managers may have to be edited.
            Operation::Apply { .. } => answer.value().await?,
            _ => answer.value::<WithoutManagedFields>().await?.0,
        }))
    }

    async fn handle_failure(
        &self,
        failure: ApiFailure,
    ) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let write = self.write;
        let status = match failure {
            ApiFailure::Status(status) => status,
            ApiFailure::Stopped => {
                return Err(WriteError::refused(RefusalReason::Unavailable, failure));
            }
            ApiFailure::NoAnswer(why) => {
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
        } else if status.shows_failed_precondition(write)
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

    /// Removes some field managers, and none of their fields. It follows the apply, so that a
    /// refused adoption leaves no trace. Returns the newest state that it saw.
    async fn remove_managers(
        &self,
        mut object: Object,
        is_removed: impl Fn(&str) -> bool,
    ) -> Object {
        let target = &self.write.target;
        for _ in 0..5 {
            let Some(kept) = managers::without(&object, &is_removed) else { return object };
            let patch = json!({"metadata": {"managedFields": kept}});
            let body =
                expecting(&patch, Some(object.uid()), object.text("/metadata/resourceVersion"));
            let request = WriteRequest::merge_patch(self.write, body, &self.write.field_manager());
            match self.send(request).await {
                Ok(patched) => return patched,
                Err(ApiFailure::Stopped) => break,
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
    async fn refresh(&self) -> Result<Option<Arc<CachedObject>>, ApiFailure> {
        let live = self.refresh_at(self.version()).await;
        self.refresh_other_versions().await;
        live
    }

    /// Reads the object at every other cached version, since only the server can convert it.
    async fn refresh_other_versions(&self) {
        for version in self.cache.versions_of(&self.write.target) {
            if version != self.version() {
                _ = self.refresh_at(&version).await;
            }
        }
    }

    async fn refresh_at(&self, version: &str) -> Result<Option<Arc<CachedObject>>, ApiFailure> {
        let target = &self.write.target;
        let (live, resource_version) = self.look_up(version).await.inspect_err(|failure| {
            let why = format!("the outcome of a write to {target} is not known: {failure}");
            self.cache.invalidate(version, target, &why);
        })?;
        Ok(self.observe(version, live, &resource_version))
    }

    async fn look_up(&self, version: &str) -> Result<(Option<Object>, String), ApiFailure> {
        let target = &self.write.target;
        self.resource(version).look_up(self.api, target.namespace.as_deref(), &target.name).await
    }

    fn observe(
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
        self.cache.observe(version, &observation);
        observation.object
    }

    fn version(&self) -> &str {
        self.write.target.version()
    }

    fn resource(&self, version: &str) -> Resource {
        Resource { kind: self.write.kind.clone(), version: version.to_owned() }
    }
}
