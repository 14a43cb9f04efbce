//! Runs the engine against a cluster.
//!
//! Passes run on blocking threads, watches on the async ones, and the election on a thread and a
//! connection of its own, so that none of them waits for another.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::{Builder, Handle};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use trimtab_kube::election::Election;
use trimtab_kube::lease::Lease;
use trimtab_load::{FollowedFiles, Loader};

use self::plugin_objects::PluginObjects;
use self::replicas::Replica;
use self::state::Controller;
use self::webhooks::{Issuer, Webhooks};
use crate::api::{self, Api, ApiLimits};
use crate::http::{Listener, TlsSettings};
use crate::metrics::Metrics;
use crate::signals::stop_requested;

mod access_review;
mod allocator;
mod background;
mod brakes;
mod driver;
mod event_filter;
pub mod explain;
mod last_pass;
mod metrics;
mod panics;
pub mod plugin_objects;
mod readiness;
mod replicas;
mod reporting;
pub mod rights;
mod routes;
mod settings;
mod state;
pub mod webhooks;

pub use settings::ControllerSettings;

/// The address at which an installed controller answers `trimtab explain`.
pub const EXPLAIN_ADDRESS: &str = "127.0.0.1:9444";

/// A whole shutdown stays within the 30 seconds that Kubernetes gives a Pod.
const SHUTDOWN: Duration = Duration::from_secs(28);
/// These are the limits of a shutdown's stages. Requests in progress get the time that they leave.
const FINISH_PASSES: Duration = Duration::from_secs(5);
const FINISH_EVENTS: Duration = Duration::from_secs(2);
const FINISH_WRITES: Duration = Duration::from_secs(12);
const RELEASE_LEASE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    BySignal,
    /// The host panicked outside a pass, so part of it may have stopped working.
    ByFault,
}

/// Blocks until SIGTERM or SIGINT.
pub fn run(settings: &ControllerSettings, loader: Loader, files: FollowedFiles) -> Result<Ended> {
    allocator::keep_little();
    // The engine bounds the threads, by plugin. A shared limit would let one plugin hold up
    // another.
    let main = Builder::new_multi_thread().max_blocking_threads(1 << 16).enable_all().build()?;
    let elections = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let ended = main.block_on(serve(settings, loader, files, elections.handle()));
    // A guest that still loops is not waited for.
    main.shutdown_background();
    elections.shutdown_background();
    ended
}

async fn serve(
    settings: &ControllerSettings,
    loader: Loader,
    files: FollowedFiles,
    elections: &Handle,
) -> Result<Ended> {
    let mut signalled = pin!(stop_requested(settings.shutdown_delay)?);
    let identity = identity();
    // A credential plugin may hang.
    let controller = tokio::select! {
        controller = Controller::new(settings, loader, files, &identity) => controller?,
        _ = &mut signalled => return Ok(Ended::BySignal),
    };
    let fault = panics::watch();
    let release = CancellationToken::new();
    let servers = TaskTracker::new();
    let (listeners, webhooks) = bind(&controller, settings).await?;
    let election =
        stand_for_election(&controller, settings, &identity, elections, &release).await?;
    for (listener, router) in listeners {
        servers.spawn(listener.serve(router, controller.shutdown.clone()));
    }
    let closed = CancellationToken::new();
    if !settings.dry_run && (webhooks.is_some() || settings.plugin_namespace.is_some()) {
        let replica = Replica::new(&controller, settings, &identity, webhooks);
        servers.spawn(replica.run(closed.clone().cancelled_owned()));
    }
    if let Some(namespace) = settings.plugin_namespace.clone() {
        let installation = settings.installation(&controller.lease.connection);
        let objects = PluginObjects::new(&controller, installation, namespace);
        spawn_blocking(|| objects.follow());
    }
    background::start(&controller);
    let driver = spawn_blocking({
        let controller = controller.clone();
        move || driver::drive(&controller)
    });

    let (ended, delay) = tokio::select! {
        delay = signalled => (Ok(Ended::BySignal), delay),
        () = fault.cancelled() => (Ok(Ended::ByFault), Duration::ZERO),
        Err(mistake) = start(&controller) => (Err(mistake), Duration::ZERO),
    };
    tracing::info!("stopping");
    let stopped_at = Instant::now();
    controller.shutdown.drain();
    controller.stop.cancel();
    _ = driver.await;
    if finish_writing(&controller).await {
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
    sleep_until(stopped_at + delay).await;
    controller.shutdown.close();
    closed.cancel();
    servers.close();
    _ = timeout_at(stopped_at + SHUTDOWN.max(delay + FINISH_PASSES), servers.wait()).await;
    ended
}

async fn start(controller: &Controller) -> Result<()> {
    controller.plugins.started().await?;
    let plugins = controller.plugins.current();
    let names: Vec<_> = plugins.iter().map(|loaded| loaded.plugin.name()).collect();
    tracing::info!("running {} against {}", names.join(", "), controller.lease.connection.url());
    Ok(())
}

async fn bind(
    controller: &Arc<Controller>,
    settings: &ControllerSettings,
) -> Result<(Vec<(Listener, axum::Router)>, Option<Webhooks>)> {
    let (mut listeners, mut webhooks) = (Vec::new(), None);
    if let Some(address) = &settings.listen {
        let issues = settings.webhooks.as_ref().filter(|_| settings.identity.is_none());
        let issuer = issues.map(|it| Issuer::new(it.certificate_lifetime)).transpose()?;
        let identity = issuer.as_ref().map(Issuer::identity).or(settings.identity.clone());
        let tls = identity
            .map(|identity| TlsSettings { identity, client_ca: settings.client_ca.clone() });
        let metrics = Metrics::new(&controller.plugins);
        metrics.register_collector(metrics::ControllerCollector(controller.clone()));
        let mut router = routes::probes(controller).merge(metrics.router());
        if let Some(access) = settings.admission.clone() {
            let api = Api::new(
                controller.plugins.clone(),
                Some(controller.store.clone()),
                access,
                ApiLimits::default(),
                &metrics,
            );
            router = router.merge(api::admission_router(&api));
            let installation = (settings.lease_name.as_str(), &controller.lease);
            let keep = |wanted| Webhooks::new(wanted, installation, issuer, api);
            webhooks = settings.webhooks.clone().map(keep).transpose()?;
        } else if tls.is_some() {
            tracing::warn!(
                "admission is not served at {address} without --client-ca, --token-file or \
                 --allow-unauthenticated"
            );
        }
        if address.is_local() {
            router = router.merge(routes::explain(controller));
        }
        listeners.push((Listener::bind(address, tls).await?, router));
    }
    if let Some(address) = &settings.explain_listen {
        listeners.push((Listener::bind(address, None).await?, routes::explain(controller)));
    }
    Ok((listeners, webhooks))
}

/// Starts the election, if there is to be one. A dry run never leads, which is a second reason why
/// it cannot write.
async fn stand_for_election(
    controller: &Controller,
    settings: &ControllerSettings,
    identity: &str,
    elections: &Handle,
    release: &CancellationToken,
) -> Result<Option<JoinHandle<()>>> {
    if controller.dry_run {
        tracing::info!("this is a dry run: nothing is written");
        return Ok(None);
    }
    if !settings.leader_elect {
        controller.leadership.lead_unelected();
        return Ok(None);
    }
    let file = settings.kubeconfig.clone();
    let context = settings.context.clone();
    let connect = async move { trimtab_kube::connect(file.as_deref(), context.as_deref()).await };
    let lease = Lease { connection: elections.spawn(connect).await??, ..controller.lease.clone() };
    let leadership = controller.leadership.clone();
    let error = controller.lease_error.clone();
    let election =
        Election::new(lease, identity.into(), settings.lease_duration, leadership, error);
    Ok(Some(elections.spawn(election.run(release.clone()))))
}

/// Lets passes finish and then stops all writes. Returns whether every write that was sent has been
/// answered.
async fn finish_writing(controller: &Controller) -> bool {
    controller.passes.close();
    _ = timeout(FINISH_PASSES, controller.passes.wait()).await;
    _ = timeout(FINISH_EVENTS, controller.events.flush()).await;
    controller.leadership.resign();
    controller.writer.in_flight.close();
    timeout(FINISH_WRITES, controller.writer.in_flight.wait()).await.is_ok()
}

/// Returns the Pod's name, and a part that no earlier process in that Pod had.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "trimtab".to_owned());
    format!("{host}_{:08x}", rand::random::<u32>())
}
