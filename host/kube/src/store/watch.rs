//! The task behind one watch: list, follow, and start over when that breaks.
//!
//! kube-runtime's watcher is not used because it parses whole pages, and fails a kind for one
//! object that is nested too deeply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tokio::time::{sleep, timeout};
use trimtab_contract::Object;
use trimtab_core::store::{CachedObject, ObjectIndex, ScopeFilter};

use super::api::{ApiFailure, ApiStatus, parse};
use super::context::StoreContext;
use super::resource::{Detail, Resource};
use super::split::Splitter;
use super::watch_cache::Observation;
use super::without_managed_fields::{WithoutManagedFields, may_be_marked};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// The receiver of what a [`Watcher`] learns. The `task` argument says which watcher reports.
pub(super) trait WatchSink: Send + Sync {
    /// Returns whether the watch is recent enough that reads are answered from it.
    fn answers_reads(&self, task: u64) -> bool;

    /// Returns whether any watch of the kind is broken for this reason, which is then in the log.
    fn has_failed_with(&self, why: &str) -> bool;

    fn begin_list(&self, task: u64);

    /// Returns the object as caches hold it. That is the cached copy if there is one, so that a
    /// relist does not double memory.
    fn intern(&self, version: &str, object: Object) -> Arc<CachedObject>;

    fn end_list(&self, task: u64, index: ObjectIndex, resource_version: &str);

    /// Reports that the watch request was accepted.
    fn opened(&self, task: u64);

    /// Reports a watch event. A bookmark has no observation.
    fn advance(&self, task: u64, observation: Option<Observation>, resource_version: &str);

    /// Reports that the watch has delivered nothing after `since`. A refusal ends reads at once.
    fn failed(&self, task: u64, since: Instant, why: String, refusal: Option<u16>);
}

pub(super) struct Watcher {
    pub context: Arc<StoreContext>,
    pub sink: Arc<dyn WatchSink>,
    pub task: u64,
    pub resource: Resource,
    pub filter: ScopeFilter,
}

struct WatchProgress {
    /// The resource version to resume from. If there is none, a list comes first.
    resource_version: Option<String>,
    last_heard: Instant,
    opened: Option<Instant>,
}

#[derive(Deserialize)]
struct RawWatchEvent<T> {
    r#type: String,
    object: T,
}

impl Watcher {
    pub async fn run(self) {
        let mut progress =
            WatchProgress { resource_version: None, last_heard: Instant::now(), opened: None };
        let mut pause = FIRST_PAUSE;
        let mut last_warning = String::new();
        let mut server_was_ready = false;
        loop {
            let outcome = self.attempt(&mut progress).await;
            // The server ends a healthy watch too, but never at once.
            let lasted = progress.opened.take().is_some_and(|at| at.elapsed().as_millis() > 900);
            let is_confirmation = std::mem::take(&mut server_was_ready) && !lasted;
            if lasted {
                pause = FIRST_PAUSE;
                last_warning.clear();
            }
            match outcome {
                Ok(()) if lasted => continue,
                Ok(()) => {}
                Err(failure) => {
                    let code = failure.code();
                    let why = failure.to_string();
                    if code != Some(410) && why != last_warning && !self.sink.has_failed_with(&why)
                    {
                        tracing::warn!(kind = %self.resource.kind.id, "cannot watch: {why}");
                        last_warning.clone_from(&why);
                    }
                    if code == Some(404) {
                        self.context.discovery.hurry();
                    }
                    if matches!(code, Some(400 | 410 | 504)) {
                        progress.resource_version = None;
                    }
                    // A server that is starting refuses requests until it has read its roles and
                    // CRDs. So a refusal ends reads only if it comes again from one that is ready.
                    let mut refusal = code.filter(|code| matches!(code, 403 | 404));
                    if refusal.is_some() && !is_confirmation && self.sink.answers_reads(self.task) {
                        refusal = None;
                        server_was_ready = self.is_server_ready().await;
                    }
                    // A connection that ends with an error was alive until then, however quiet.
                    let silence = self.context.options.silence_timeout;
                    let was_silent = progress.last_heard.elapsed() >= silence;
                    let since = if was_silent { progress.last_heard } else { Instant::now() };
                    self.sink.failed(self.task, since, why, refusal);
                }
            }
            if server_was_ready {
                continue;
            }
            let jittered = pause.mul_f64(rand::random_range(0.5..1.0));
            _ = timeout(jittered, self.context.discovery.recovery()).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn is_server_ready(&self) -> bool {
        async { self.context.api.get("/readyz").await?.bytes().await }.await.is_ok()
    }

    async fn attempt(&self, progress: &mut WatchProgress) -> Result<(), ApiFailure> {
        let context = &self.context;
        // Resuming would let reads in before the watch has caught up.
        let from = match progress.resource_version.clone() {
            Some(version) if self.sink.answers_reads(self.task) => version,
            _ => {
                let version = self.list().await?;
                progress.last_heard = Instant::now();
                progress.resource_version.insert(version).clone()
            }
        };
        if !context.options.watches {
            self.sink.opened(self.task);
            return std::future::pending().await;
        }
        // The server ends the watch well within the limit, so that silence means a dead connection.
        let silence = context.options.silence_timeout;
        let seconds = silence.mul_f64(rand::random_range(0.5..0.75)).as_secs().max(1);
        let path = self.resource.watch_path(&self.filter, seconds, &from).to_string();
        let answer = match context.api.watch(&path).await {
            // Some kinds, such as metrics, can only be listed.
            Err(failure) if failure.code() == Some(405) => None,
            answer => Some(answer?),
        };
        self.sink.opened(self.task);
        progress.last_heard = *progress.opened.insert(Instant::now());
        if let Some(answer) = answer {
            let each = |event: &[u8]| self.handle(event, progress);
            answer.pieces(&mut Splitter::values(), silence, each).await?;
        } else {
            progress.resource_version = None;
            sleep(Duration::from_secs(seconds)).await;
        }
        progress.last_heard = Instant::now();
        Ok(())
    }

    async fn list(&self) -> Result<String, ApiFailure> {
        let Self { context, sink, resource, filter, .. } = self;
        sink.begin_list(self.task);
        let mut index = ObjectIndex::default();
        let keep = |object| {
            let object = sink.intern(&resource.version, object);
            if !filter.marked || object.mark().is_some() {
                index.insert(object);
            }
        };
        let page_size = context.options.page_size;
        let version =
            resource.list(&context.api, filter, Detail::ForCache, page_size, keep).await?;
        sink.end_list(self.task, index, &version);
        Ok(version)
    }

    fn handle(&self, event: &[u8], progress: &mut WatchProgress) -> Result<(), ApiFailure> {
        // An event that is not understood would come again after resuming.
        let resumable = progress.resource_version.take();
        let (r#type, object) = match may_be_marked(event) {
            true => parse(event).map(|it: RawWatchEvent<Object>| (it.r#type, it.object))?,
            false => parse(event)
                .map(|it: RawWatchEvent<WithoutManagedFields>| (it.r#type, it.object.0))?,
        };
        let version = object.text("/metadata/resourceVersion").map(str::to_owned);
        let version = version.or(resumable).unwrap_or_default();
        let observation = match r#type.as_str() {
            "ADDED" | "MODIFIED" => Some(Observation::of(Arc::new(
                self.context.to_cached(self.resource.completed(object)),
            ))),
            "DELETED" => Some(Observation::gone(object.namespace(), object.name(), &version)),
            "BOOKMARK" => None,
            _ => {
                return Err(ApiFailure::Status(
                    ApiStatus::deserialize(&*object).unwrap_or_default().into(),
                ));
            }
        };
        self.sink.advance(self.task, observation, &version);
        progress.resource_version = Some(version);
        progress.last_heard = Instant::now();
        Ok(())
    }
}
