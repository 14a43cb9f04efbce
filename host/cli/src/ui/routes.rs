//! The page's routes. All are GETs, and only the page may rely on their shapes.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::routing::get;
use axum::{Json, Router, middleware};
use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use trimtab_contract::ObjectKey;
use trimtab_daemon::http::ApiError;

use super::site::Site;
use super::{assets, guard, plugins, views};

/// The page gives up on a request that takes much longer, and says that the connection is lost.
const LONGEST_POLL: Duration = Duration::from_secs(15);

type Answer = Result<Json<Value>, ApiError>;

pub fn router(site: Arc<Site>) -> Router {
    assets::router()
        .route("/api/overview", get(overview))
        .route("/api/subject", get(subject))
        .route("/api/object", get(object))
        .route("/api/plugins", get(plugins))
        .route("/api/policies", get(policies))
        .route("/api/plan", get(plan))
        .layer(middleware::from_fn(guard::guard))
        .with_state(site)
}

#[derive(Deserialize)]
struct After {
    after: Option<u64>,
}

#[derive(Deserialize)]
struct Again {
    #[serde(default)]
    again: bool,
}

/// Waits for a version other than the one that the page has.
async fn overview(State(site): State<Arc<Site>>, Query(After { after }): Query<After>) -> Answer {
    let mut newest = site.newest.subscribe();
    let newer = newest.wait_for(|(version, _)| Some(*version) != after);
    _ = tokio::time::timeout(LONGEST_POLL, newer).await;
    answer(move || Some(views::overview(&site))).await
}

async fn subject(State(site): State<Arc<Site>>, Query(key): Query<ObjectKey>) -> Answer {
    answer(move || views::subject(&site.snapshot(), &key)).await
}

async fn object(State(site): State<Arc<Site>>, Query(key): Query<ObjectKey>) -> Answer {
    answer(move || views::object(&site.snapshot(), &key)).await
}

async fn plugins(State(site): State<Arc<Site>>) -> Answer {
    answer(move || Some(plugins::view(&site.plugins, &site.snapshot()))).await
}

async fn policies(State(site): State<Arc<Site>>, Query(Again { again }): Query<Again>) -> Answer {
    answer(move || Some(site.audit.findings(site.snapshot().files, again))).await
}

async fn plan(State(site): State<Arc<Site>>) -> Answer {
    answer(move || site.plan.clone()).await
}

/// A store blocks its caller, so no view is made on the runtime's own threads.
async fn answer(view: impl FnOnce() -> Option<Value> + Send + 'static) -> Answer {
    let view = tokio::task::spawn_blocking(view).await.map_err(ApiError::unavailable)?;
    let absent = || ApiError::new(StatusCode::NOT_FOUND, "it is not among what is shown");
    view.map(Json).ok_or_else(absent)
}
