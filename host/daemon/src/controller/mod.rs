//! Runs the engine against a cluster.
//!
//! Passes run on blocking threads, watches on the async ones, and the election on a thread and a
//! connection of its own, so that none of them waits for another.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use trimtab_contract::Selector;
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Engine, EngineOptions};
use trimtab_core::hash::sha256_hex;
use trimtab_kube::election::{Election, LeaseError};
use trimtab_kube::events::Events;
use trimtab_kube::leadership::Leadership;
use trimtab_kube::lease::Lease;
use trimtab_kube::{Connection, KubernetesStore};
use trimtab_load::{LivePlugins, Loader, SpecProvider};

use self::brakes::LimitedWriter;
use self::last_pass::LastPasses;
use self::metrics::PassMetrics;
use crate::api::Api;
use crate::http::{Access, Address, Listener, TlsFiles};
use crate::metrics::Metrics;
use crate::signals::stop_requested;

mod access_review;
mod background;
mod brakes;
mod driver;
mod event_filter;
pub mod explain;
mod last_pass;
mod metrics;
mod panics;
mod reporting;
mod rights;
mod routes;

pub use rights::own_rights;

/// Where an installed controller answers `trimtab explain`.
pub const EXPLAIN_ADDRESS: &str = "127.0.0.1:9444";

/// How many times a subject may write the same value again before it is slowed.
const REPEAT_LIMIT: u32 = 4;
/// Within the 30 seconds that Kubernetes gives a Pod.
const SHUTDOWN: Duration = Duration::from_secs(28);
/// The stages of a shutdown. Requests in progress get the time that they leave.
const FINISH_PASSES: Duration = Duration::from_secs(5);
const FINISH_EVENTS: Duration = Duration::from_secs(2);
const FINISH_WRITES: Duration = Duration::from_secs(12);
const RELEASE_LEASE: Duration = Duration::from_secs(5);

/// The flags of `trimtab controller`.
pub struct ControllerSettings {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub shard: Selector,
    pub concurrency: usize,
    pub dry_run: bool,
    pub listen: Option<Address>,
    pub tls: Option<TlsFiles>,
    /// Who may call the admission route at `listen`. `None` leaves it out.
    pub admission: Option<Arc<Access>>,
    pub explain_listen: Option<Address>,
    pub leader_elect: bool,
    pub lease_name: String,
    pub lease_namespace: Option<String>,
    pub lease_duration: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    BySignal,
    /// The host panicked outside a pass, so part of it may have stopped working.
    ByFault,
}

/// What the controller's tasks share.
struct Controller {
    plugins: Arc<LivePlugins>,
    store: Arc<KubernetesStore>,
    writer: Arc<LimitedWriter>,
    engine: Arc<Engine>,
    leadership: Arc<Leadership>,
    lease: Lease,
    lease_error: LeaseError,
    events: Events,
    last_passes: LastPasses,
    pass_metrics: PassMetrics,
    dry_run: bool,
    /// Whether the API server has answered yet.
    has_connected: AtomicBool,
    passes: TaskTracker,
    stop: CancellationToken,
    runtime: Handle,
}

/// Blocks until SIGTERM or SIGINT.
pub fn run(
    settings: &ControllerSettings,
    loader: Loader,
    provider: Box<dyn SpecProvider>,
) -> Result<Ended> {
    // The engine bounds the threads, by plugin. A shared limit would let one plugin hold up another.
    let main = Builder::new_multi_thread().max_blocking_threads(1 << 16).enable_all().build()?;
    let elections = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let ended = main.block_on(serve(settings, loader, provider, elections.handle()));
    // A guest that still loops is not waited for.
    main.shutdown_background();
    elections.shutdown_background();
    ended
}

async fn serve(
    settings: &ControllerSettings,
    loader: Loader,
    provider: Box<dyn SpecProvider>,
    elections: &Handle,
) -> Result<Ended> {
    let signalled = stop_requested()?;
    let identity = identity();
    let controller = Controller::new(settings, loader, provider, &identity).await?;
    let fault = panics::watch();
    let release = CancellationToken::new();
    let (servers, stop_serving) = (TaskTracker::new(), CancellationToken::new());
    let listeners = controller.bind(settings).await?;
    let election = controller.stand_for_election(settings, identity, elections, &release).await?;
    for (listener, router) in listeners {
        servers.spawn(listener.serve(router, stop_serving.clone()));
    }
    background::start(&controller);
    let driver = spawn_blocking({
        let controller = controller.clone();
        move || controller.drive()
    });

    let ended = tokio::select! {
        () = signalled => Ended::BySignal,
        () = fault.cancelled() => Ended::ByFault,
    };
    tracing::info!("stopping");
    let deadline = Instant::now() + SHUTDOWN;
    controller.stop.cancel();
    _ = driver.await;
    if controller.finish_writing().await {
        release.cancel();
        if let Some(election) = election {
            _ = timeout(RELEASE_LEASE, election).await;
        }
    } else {
        tracing::warn!(
            "a write is still unanswered, so the {} is left to expire",
            controller.lease
        );
    }
    stop_serving.cancel();
    servers.close();
    _ = timeout_at(deadline, servers.wait()).await;
    Ok(ended)
}

impl Controller {
    async fn new(
        settings: &ControllerSettings,
        loader: Loader,
        provider: Box<dyn SpecProvider>,
        identity: &str,
    ) -> Result<Arc<Self>> {
        let (connection, runtime) = (settings.connect().await?, Handle::current());
        let (leadership, lease) = (Arc::<Leadership>::default(), settings.lease(&connection));
        let gate = leadership.clone();
        let options = trimtab_kube::StoreOptions {
            namespace: settings.namespace.clone(),
            may_write: Arc::new(move || gate.is_leading()),
            ..Default::default()
        };
        let store = Arc::new(KubernetesStore::new(connection.clone(), runtime.clone(), options));
        let check = access_review::against_rbac(settings, connection.clone(), store.clone());
        let plugins = spawn_blocking(move || LivePlugins::start(loader, provider, check)).await??;
        let writer = Arc::new(LimitedWriter::new(
            store.clone(),
            leadership.clone(),
            lease.clone(),
            runtime.clone(),
        ));
        let options = EngineOptions {
            namespace: settings.namespace.clone(),
            shard: settings.shard.clone(),
            concurrency: settings.concurrency,
            repeat_limit: REPEAT_LIMIT,
            dry_run: settings.dry_run,
            ..Default::default()
        };
        let names: Vec<_> = plugins.current().iter().map(|l| l.plugin.name().to_owned()).collect();
        tracing::info!("running {} against {}", names.join(", "), connection.url());
        Ok(Arc::new(Self {
            engine: Engine::new(store.clone(), writer.clone(), Clock::system(), options),
            events: Events::start(connection, identity.to_owned(), leadership.clone()),
            plugins,
            store,
            writer,
            leadership,
            lease,
            lease_error: LeaseError::default(),
            last_passes: LastPasses::default(),
            pass_metrics: PassMetrics::default(),
            dry_run: settings.dry_run,
            has_connected: AtomicBool::new(false),
            passes: TaskTracker::new(),
            stop: CancellationToken::new(),
            runtime,
        }))
    }

    async fn bind(
        self: &Arc<Self>,
        settings: &ControllerSettings,
    ) -> Result<Vec<(Listener, axum::Router)>> {
        let mut listeners = Vec::new();
        if let Some(address) = &settings.listen {
            let metrics = Metrics::new(&self.plugins);
            metrics.register_collector(metrics::ControllerCollector(self.clone()));
            let mut router = routes::probes(self).merge(metrics.router());
            if let Some(access) = settings.admission.clone() {
                let api = Api::new(
                    self.plugins.clone(),
                    Some(self.store.clone()),
                    access,
                    None,
                    &metrics,
                );
                router = router.merge(api.admission_router());
            } else if settings.tls.is_some() {
                tracing::warn!(
                    "admission is not served at {address} without --client-ca, --token-file or \
                     --allow-unauthenticated"
                );
            }
            if address.is_local() {
                router = router.merge(routes::explain(self));
            }
            listeners.push((Listener::bind(address, settings.tls.clone()).await?, router));
        }
        if let Some(address) = &settings.explain_listen {
            listeners.push((Listener::bind(address, None).await?, routes::explain(self)));
        }
        Ok(listeners)
    }

    /// A dry run never leads, which is a second reason why it cannot write.
    async fn stand_for_election(
        &self,
        settings: &ControllerSettings,
        identity: String,
        elections: &Handle,
        release: &CancellationToken,
    ) -> Result<Option<JoinHandle<()>>> {
        if self.dry_run {
            tracing::info!("this is a dry run: nothing is written");
            return Ok(None);
        }
        if !settings.leader_elect {
            self.leadership.lead_unelected();
            return Ok(None);
        }
        let (file, context) = (settings.kubeconfig.clone(), settings.context.clone());
        let connect =
            async move { trimtab_kube::connect(file.as_deref(), context.as_deref()).await };
        let lease = Lease { connection: elections.spawn(connect).await??, ..self.lease.clone() };
        let (leadership, error) = (self.leadership.clone(), self.lease_error.clone());
        let election = Election::new(lease, identity, settings.lease_duration, leadership, error);
        Ok(Some(elections.spawn(election.run(release.clone()))))
    }

    /// Whether every write that was sent has been answered.
    async fn finish_writing(&self) -> bool {
        self.passes.close();
        _ = timeout(FINISH_PASSES, self.passes.wait()).await;
        _ = timeout(FINISH_EVENTS, self.events.flush()).await;
        self.leadership.resign();
        self.writer.in_flight.close();
        timeout(FINISH_WRITES, self.writer.in_flight.wait()).await.is_ok()
    }

    /// Whether passes are run here.
    fn is_working(&self) -> bool {
        self.dry_run || self.leadership.is_leading()
    }

    fn is_connected(&self) -> bool {
        self.has_connected.load(Ordering::Relaxed) && self.store.outage().is_none()
    }
}

impl ControllerSettings {
    async fn connect(&self) -> Result<Connection> {
        trimtab_kube::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    /// Controllers with different subjects get different Leases.
    fn lease(&self, connection: &Connection) -> Lease {
        let given = self.lease_namespace.as_deref().or(self.namespace.as_deref());
        let namespace = given.unwrap_or(connection.default_namespace()).to_owned();
        let elsewhere = self.namespace.as_deref().filter(|only| *only != namespace);
        let name = match (elsewhere, self.shard.is_empty()) {
            (None, true) => self.lease_name.clone(),
            _ => {
                let hash = sha256_hex(format!("{}/{}", elsewhere.unwrap_or_default(), self.shard));
                format!("{}-{}", self.lease_name, &hash[..8])
            }
        };
        Lease { connection: connection.clone(), namespace, name, deadline: Duration::from_secs(10) }
    }
}

/// The Pod's name, and a part that no earlier process in that Pod had.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "trimtab".to_owned());
    format!("{host}_{:08x}", rand::random::<u32>())
}
