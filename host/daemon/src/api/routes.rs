//! The routes, and what each does before and after its blocking work.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, Uri};
use serde_json::{Value, json};
use trimtab_load::LoadedPlugin;

use super::state::Api;
use super::{admit, reconcile, run};
use crate::http::{ApiError, Shutdown};
use crate::metrics::Metrics;

const OPENAPI: &str = include_str!("openapi.json");
/// The lane of `/v1/run`. No plugin can have this name.
const RUN_LANE: &str = "/v1/run";

type RouteResult = Result<Response, ApiError>;
/// A blocking function that turns a request's body into the answer's body.
type BlockingHandler = fn(&Api, &LoadedPlugin, &str) -> Result<Vec<u8>, ApiError>;

/// Returns the routes that webhooks need.
pub fn admission_router(api: &Arc<Api>) -> Router {
    let calling = |handler: BlockingHandler| {
        post(async move |State(api): State<Arc<Api>>, name: PluginName, request: Request| {
            call_plugin(api, &name.map_err(ApiError::bad_request)?, request, handler).await
        })
    };
    Router::new()
        .route("/v1/plugins/{name}/admit", calling(admit::review))
        .route("/v1/plugins/{name}/admit/mutating", calling(admit::mutate))
        .route("/v1/plugins/{name}/admit/validating", calling(admit::validate))
        .with_state(api.clone())
}

/// Returns every route of `trimtab serve`. The server listens only once its plugins are loaded, so
/// it is ready until it drains.
pub fn router(api: &Arc<Api>, metrics: &Metrics, shutdown: &Shutdown) -> Router {
    let shutdown = shutdown.clone();
    let readiness = async move || match shutdown.is_draining() {
        true => Err(ApiError::unavailable("it is stopping")),
        false => Ok("ok\n"),
    };
    Router::new()
        .route("/v1/plugins", get(list))
        .route("/v1/plugins/{name}/reconcile", post(reconcile))
        .route("/v1/run", post(run))
        .route("/openapi.json", get(async || json_response(OPENAPI.into())))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .with_state(api.clone())
        .merge(admission_router(api))
        .merge(metrics.router())
        .method_not_allowed_fallback(async |method: Method| {
            let why = format!("this route does not take {method}");
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, why)
        })
        .fallback(async |uri: Uri| {
            let why = format!("there is no route {}; see /openapi.json", uri.path());
            ApiError::new(StatusCode::NOT_FOUND, why)
        })
}

async fn call_plugin(
    api: Arc<Api>,
    name: &str,
    request: Request,
    handler: BlockingHandler,
) -> RouteResult {
    let (head, body) = request.into_parts();
    api.access.check(&head)?;
    let plugin = api.plugin(name)?;
    let body = api.bodies.receive(&head.headers, body).await?;
    let shared = api.clone();
    api.lanes.run(name, move |_| handler(&shared, &plugin, body.json()?)).await.map(json_response)
}

type PluginName = Result<Path<String>, axum::extract::rejection::PathRejection>;

async fn reconcile(State(api): State<Arc<Api>>, name: PluginName, request: Request) -> RouteResult {
    call_plugin(api, &name.map_err(ApiError::bad_request)?, request, reconcile::once).await
}

async fn run(State(api): State<Arc<Api>>, request: Request) -> RouteResult {
    let (head, body) = request.into_parts();
    api.access.check(&head)?;
    let body = api.bodies.receive(&head.headers, body).await?;
    let shared = api.clone();
    let answer = api
        .lanes
        .run(RUN_LANE, move |is_abandoned| run::until_settled(&shared, body.json()?, is_abandoned));
    answer.await.map(json_response)
}

async fn list(State(api): State<Arc<Api>>, head: Parts) -> RouteResult {
    api.access.check(&head)?;
    let describe = |LoadedPlugin { plugin, guest, .. }: &LoadedPlugin| {
        let manifest = &plugin.manifest;
        json!({
            "name": manifest.name,
            "version": manifest.version,
            "digest": guest.digest(),
            "mode": plugin.mode,
            "reconciles": manifest.reconciles,
            "admits": manifest.admits,
        })
    };
    let plugins: Vec<Value> = api.plugins.current().iter().map(describe).collect();
    Ok(Json(json!({"plugins": plugins})).into_response())
}

fn json_response(json: Vec<u8>) -> Response {
    let mut response = Response::new(json.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
