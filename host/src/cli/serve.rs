//! `trimtab serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Status;
use super::args::{AccessArgs, ClusterArgs, GlobalArgs, runtime};
use crate::loader::{LivePlugins, Setup, Stakes};
use crate::metrics::Metrics;
use crate::server::{Address, Api, Listener};
use crate::store::Store;
use crate::store::kubernetes::{self, KubernetesStore};

/// Half of a webhook's usual timeout, so that the caller hears why a read failed.
const SYNC_TIMEOUT: Duration = Duration::from_secs(5);

/// Offer the plugins over HTTP, as a sidecar or an admission webhook
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab serve
  trimtab serve --listen unix:/run/trimtab/api.sock --plugin-dir plugins/
  trimtab serve --listen 0.0.0.0:8443 --tls-cert tls.crt --tls-key tls.key --client-ca ca.crt \\
      --policies policies/ --cluster")]
#[command(mut_arg("kubeconfig", |arg| arg.requires("cluster")))]
#[command(mut_arg("context", |arg| arg.requires("cluster")))]
pub struct Args {
    /// IP:PORT or unix:PATH
    #[arg(long, default_value = "127.0.0.1:8484", value_name = "ADDR")]
    listen: Address,
    /// ValidatingAdmissionPolicies, with their bindings and parameters; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    policies: Vec<PathBuf>,
    /// Answer plugins' reads from a cluster; nothing is written to it
    #[arg(long)]
    cluster: bool,
    #[command(flatten)]
    connection: ClusterArgs,
    #[command(flatten)]
    access: AccessArgs,
    /// Calls at once, for each plugin [default: the cores, from 2 to 16]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    #[command(flatten)]
    record: super::record::RecordArgs,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Status> {
    let (listen, tls) = (&args.listen, args.access.tls());
    let access = args.access.at(listen)?.with_context(|| {
        format!(
            "anyone who reaches {listen} could call the plugins; give --token-file or --client-ca, \
             or else --allow-unauthenticated"
        )
    })?;
    if !listen.is_local() && tls.is_none() {
        tracing::warn!("without --tls-cert, tokens and objects cross the network unencrypted");
    }

    let stakes = if args.cluster { Stakes::Cluster } else { Stakes::Admission };
    let setup = Setup { policies: args.policies.clone(), ..global.setup(stakes) };
    let plugins = LivePlugins::start(args.record.add_to(setup)?, runtime()?, |_| Ok(()))?;
    if !args.policies.is_empty() {
        super::check::ensure_any_admits(&crate::loader::plugins_of(&plugins.current()))?;
    }

    // Plugins run on threads of their own, and these only move bytes.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
    let tokio = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let cluster = args.cluster.then(|| watch(&args.connection, &tokio)).transpose()?;
    let metrics = Metrics::new(&plugins);
    let api = Api::new(plugins, cluster, access.into(), args.concurrency.map(Into::into), &metrics);
    tokio.block_on(async {
        let stop = stop_on_signal()?;
        Listener::bind(listen, tls).await?.serve(api.router(&metrics), stop).await;
        Ok(Status::Fine)
    })
}

/// The API server need not be up: it may be waiting for this very webhook.
fn watch(args: &ClusterArgs, tokio: &Runtime) -> Result<Arc<dyn Store>> {
    let connecting = kubernetes::connect(args.kubeconfig.as_deref(), args.context.as_deref());
    let options = kubernetes::Options {
        may_write: Arc::new(|| false),
        sync_timeout: SYNC_TIMEOUT,
        ..Default::default()
    };
    Ok(Arc::new(KubernetesStore::new(tokio.block_on(connecting)?, tokio.handle().clone(), options)))
}

fn stop_on_signal() -> Result<CancellationToken> {
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let stopping = stop.clone();
    tokio::spawn(async move {
        tokio::select! { _ = term.recv() => {}, _ = int.recv() => {} }
        tracing::info!("stopping once the requests in progress are answered");
        stopping.cancel();
    });
    Ok(stop)
}
