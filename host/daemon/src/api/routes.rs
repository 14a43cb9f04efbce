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
use trimtab_core::clock::Clock;
use trimtab_core::store::StoreReader;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::{LivePlugins, LoadedPlugin, named};

use super::calls::Calls;
use super::lanes::Lanes;
use super::{admit, reconcile};
use crate::http::{Access, ApiError, Bodies};
use crate::metrics::Metrics;

const OPENAPI: &str = include_str!("openapi.json");
/// No plugin can have this name.
const RUN_LANE: &str = "/v1/run";

type Answer = Result<Response, ApiError>;
/// From a request's body to the answer's. It blocks.
type Call = fn(&Api, &LoadedPlugin, &str) -> Result<Vec<u8>, ApiError>;

pub struct Api {
    /// Asked at each request, which then keeps its version of a plugin to its end.
    pub(super) plugins: Arc<LivePlugins>,
    pub(super) cluster: Option<Arc<dyn StoreReader>>,
    /// What an admission call reads when there is no cluster.
    pub(super) nothing: Arc<dyn StoreReader>,
    pub(super) calls: Calls,
    access: Arc<Access>,
    bodies: Bodies,
    lanes: Lanes,
}

impl Api {
    /// `concurrency` is the calls at once for each plugin. By default there is one for each core.
    pub fn new(
        plugins: Arc<LivePlugins>,
        cluster: Option<Arc<dyn StoreReader>>,
        access: Arc<Access>,
        concurrency: Option<usize>,
        metrics: &Metrics,
    ) -> Arc<Self> {
        let cores = || std::thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 16));
        Arc::new(Self {
            plugins,
            cluster,
            nothing: Arc::new(MemoryStore::new(Clock::system(), false)),
            calls: Calls::new(metrics),
            access,
            bodies: Bodies::default(),
            lanes: Lanes::new(concurrency.unwrap_or_else(cores)),
        })
    }

    /// The one route that a webhook needs.
    pub fn admission_router(self: &Arc<Self>) -> Router {
        Router::new().route("/v1/plugins/{name}/admit", post(admit)).with_state(self.clone())
    }

    /// Every route of `trimtab serve`. It listens only once its plugins are loaded, so it is ready
    /// whenever it answers.
    pub fn router(self: &Arc<Self>, metrics: &Metrics) -> Router {
        Router::new()
            .route("/v1/plugins", get(list))
            .route("/v1/plugins/{name}/reconcile", post(reconcile))
            .route("/v1/run", post(run))
            .route("/openapi.json", get(async || json_response(OPENAPI.into())))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(async || "ok\n"))
            .with_state(self.clone())
            .merge(self.admission_router())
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

    async fn call_plugin(self: Arc<Self>, name: &str, request: Request, call: Call) -> Answer {
        let (head, body) = request.into_parts();
        self.access.check(&head)?;
        let plugin = named(&self.plugins.current(), name).cloned();
        let plugin = plugin.map_err(|why| ApiError::new(StatusCode::NOT_FOUND, why))?;
        let (api, body) = (self.clone(), self.bodies.receive(&head.headers, body).await?);
        self.lanes.run(name, move || call(&api, &plugin, body.json()?)).await.map(json_response)
    }
}

type PluginName = Result<Path<String>, axum::extract::rejection::PathRejection>;

async fn admit(State(api): State<Arc<Api>>, name: PluginName, request: Request) -> Answer {
    api.call_plugin(&name.map_err(ApiError::bad_request)?, request, admit::review).await
}

async fn reconcile(State(api): State<Arc<Api>>, name: PluginName, request: Request) -> Answer {
    api.call_plugin(&name.map_err(ApiError::bad_request)?, request, reconcile::once).await
}

async fn run(State(api): State<Arc<Api>>, request: Request) -> Answer {
    let (head, body) = request.into_parts();
    api.access.check(&head)?;
    let (shared, body) = (api.clone(), api.bodies.receive(&head.headers, body).await?);
    let work = move || reconcile::until_settled(&shared, body.json()?);
    api.lanes.run(RUN_LANE, work).await.map(json_response)
}

async fn list(State(api): State<Arc<Api>>, head: Parts) -> Answer {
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
