//! Keeps the catalog current by polling. An unchanged answer is only a 304, and every client may
//! poll, whereas a watch on CRDs needs a right.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, StatusCode};
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use trimtab_contract::GroupKind;
use trimtab_contract::cluster::ReadError;

use super::api::{ApiClient, ApiFailure};
use super::catalog::{DiscoveryDocument, KindCatalog};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The pauses between polls after a hint that kinds are about to change, last one first.
const HURRIED_MS: [u64; 6] = [800, 400, 200, 100, 50, 50];

#[derive(Default)]
pub(super) struct Discovery {
    state: Mutex<DiscoveryState>,
    polled: Condvar,
    hint: Notify,
    recovered: Notify,
}

#[derive(Default)]
struct DiscoveryState {
    /// There is no catalog until the first poll has succeeded or failed.
    catalog: Option<Arc<KindCatalog>>,
    /// The kinds whose look-up was unavailable. They may never be listed, so no difference between
    /// catalogs would announce them.
    unanswered: BTreeSet<GroupKind>,
    failing: Option<(Instant, String)>,
}

#[derive(Default)]
struct Polled {
    etag: Option<String>,
    document: DiscoveryDocument,
}

impl Discovery {
    /// Waits for the first poll. If the answer is unavailable, the event handler later hears of
    /// `about`.
    pub fn ask<T>(
        &self,
        about: &GroupKind,
        timeout: Duration,
        question: impl FnOnce(&KindCatalog) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let mut state = self.state.lock();
        self.polled.wait_while_for(&mut state, |state| state.catalog.is_none(), timeout);
        let answer = match &state.catalog {
            Some(catalog) => question(catalog),
            None => Err(ReadError::Unavailable("the API server has not answered yet".to_owned())),
        };
        if let Err(ReadError::Unavailable(_)) = answer {
            state.unanswered.insert(about.clone());
        }
        answer
    }

    /// Polls at once, and often for a while.
    pub fn hurry(&self) {
        self.hint.notify_one();
    }

    /// Waits until a server that was out of reach or not ready is ready again.
    pub async fn recovery(&self) {
        self.recovered.notified().await;
    }

    /// Returns for how long polls have failed, and why the last one did.
    pub fn failing(&self) -> Option<(Duration, String)> {
        self.state.lock().failing.clone().map(|(since, why)| (since.elapsed(), why))
    }

    /// Polls for ever. After each poll, once reads go by the new catalog, `on_poll` gets it and the
    /// kinds that changed.
    pub async fn run(
        &self,
        api: &ApiClient,
        interval: Duration,
        on_poll: impl Fn(&KindCatalog, BTreeSet<GroupKind>),
    ) {
        let mut polled = <[Polled; 2]>::default();
        let mut catalog = Arc::new(KindCatalog::default());
        let mut hurried = Vec::new();
        loop {
            let started = Instant::now();
            let was_in_doubt = catalog.doubt.is_some();
            let outcome = poll(api, &mut polled, &catalog).await;
            let failure = outcome.as_ref().err().map(ApiFailure::to_string);
            match outcome {
                Ok(None) => {}
                Ok(Some(next)) => catalog = Arc::new(next),
                Err(_) => Arc::make_mut(&mut catalog).doubt.clone_from(&failure),
            }
            let changed = self.publish(&catalog, failure.map(|why| (started, why)));
            on_poll(&catalog, changed);
            if was_in_doubt && catalog.doubt.is_none() {
                self.recovered.notify_waiters();
            }

            let pause = hurried.pop().map_or(interval, Duration::from_millis);
            if tokio::time::timeout(pause, self.hint.notified()).await.is_ok() {
                hurried = HURRIED_MS.to_vec();
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
    }

    fn publish(
        &self,
        catalog: &Arc<KindCatalog>,
        failure: Option<(Instant, String)>,
    ) -> BTreeSet<GroupKind> {
        let mut state = self.state.lock();
        let since = state.failing.take().map(|(since, _)| since);
        if let (None, Some((_, why))) = (since, &failure) {
            tracing::warn!("cannot discover the cluster's kinds: {why}");
        }
        state.failing = failure.map(|(started, why)| (since.unwrap_or(started), why));

        let old = state.catalog.replace(catalog.clone());
        self.polled.notify_all();
        let mut changed = match old {
            Some(old) if Arc::ptr_eq(&old, catalog) || old == *catalog => return BTreeSet::new(),
            Some(old) => old.differences(catalog),
            None => BTreeSet::new(),
        };
        if state.failing.is_none() {
            for id in std::mem::take(&mut state.unanswered) {
                changed.extend(catalog.known(&id.kind).map(|kind| kind.id.clone()));
                changed.insert(id);
            }
        }
        changed
    }
}

/// Returns the next catalog, unless it is sure to be the same.
async fn poll(
    api: &ApiClient,
    polled: &mut [Polled; 2],
    known: &KindCatalog,
) -> Result<Option<KindCatalog>, ApiFailure> {
    if !fetch(api, polled).await? && known.doubt.is_none() {
        return Ok(None);
    }
    // A server that is starting lists its built-in kinds before its custom ones. So only a document
    // that is fetched after it says that it is ready can prove that a kind is not served.
    let doubt = match api.get("/readyz").await {
        Ok(answer) => answer.bytes().await.map(|_| None)?,
        Err(failure) if matches!(failure.code(), Some(403 | 404)) => None,
        Err(ApiFailure::Status(_)) => Some("the API server is not ready".to_owned()),
        Err(failure) => return Err(failure),
    };
    fetch(api, polled).await?;
    Ok(Some(known.next(polled.iter().map(|polled| &polled.document), doubt)))
}

/// Returns whether anything has changed.
async fn fetch(api: &ApiClient, polled: &mut [Polled; 2]) -> Result<bool, ApiFailure> {
    let mut changed = false;
    for (path, polled) in ["/api", "/apis"].into_iter().zip(polled) {
        let mut request = Request::get(path).header("accept", AGGREGATED);
        if let Some(etag) = &polled.etag {
            request = request.header("if-none-match", etag);
        }
        let answer = api.send(request, Bytes::new()).await?;
        if answer.response.status() == StatusCode::NOT_MODIFIED {
            continue;
        }
        let etag = answer.header("etag").map(str::to_owned);
        let document: DiscoveryDocument = answer.value().await?;
        if document.kind != "APIGroupDiscoveryList" {
            let why = "the API server lacks aggregated discovery, which came with Kubernetes 1.27";
            return Err(ApiFailure::NoAnswer(why.to_owned()));
        }
        *polled = Polled { etag, document };
        changed = true;
    }
    Ok(changed)
}
