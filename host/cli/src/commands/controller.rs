//! `trimtab controller`.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use trimtab_contract::{Selector, parse_duration};
use trimtab_daemon::controller::{self, ControllerSettings};
use trimtab_daemon::http::Address;
use trimtab_load::{FollowedFiles, Trust};

use super::args::{AccessArgs, ClusterArgs, GlobalArgs, dns_label, loader};
use super::output::Exit;

/// Reconcile a cluster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab controller -c trimtab.yaml --listen 127.0.0.1:9444
  trimtab controller --dry-run --context staging
  trimtab controller --namespace shop --shard 'tier in (web,api)'")]
#[command(mut_arg("tls_cert", |arg| arg.requires("listen")))]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Read and write only in this namespace, so that a Role is enough [default: all]
    #[arg(short, long, value_parser = dns_label, value_name = "NAME")]
    namespace: Option<String>,
    /// Reconcile only subjects whose labels match, under a Lease of their own
    #[arg(long, value_name = "SELECTOR")]
    shard: Option<Selector>,
    /// Passes at once, for each plugin
    #[arg(long, default_value = "16", value_name = "N")]
    concurrency: NonZeroUsize,
    /// Log what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Serve /metrics, /healthz, /readyz and, with TLS, admission at IP:PORT or unix:PATH
    #[arg(long, value_name = "ADDR")]
    listen: Option<Address>,
    #[command(flatten)]
    access: AccessArgs,
    /// Answer `trimtab explain` at this loopback address; a loopback --listen does so anyway
    #[arg(long, value_parser = local_address, value_name = "ADDR")]
    explain_listen: Option<Address>,
    /// Write only while holding the Lease
    #[arg(
        long,
        default_value_t = true,
        action = clap::ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "true",
        value_name = "BOOL"
    )]
    leader_elect: bool,
    /// What its Leases are named after
    #[arg(long, default_value = "trimtab", value_parser = dns_label, value_name = "NAME")]
    lease_name: String,
    /// Where its Leases are [default: --namespace, else the Pod's or the context's]
    #[arg(long, value_parser = dns_label, value_name = "NAME")]
    lease_namespace: Option<String>,
    /// How long a standby waits for a silent leader
    #[arg(long, default_value = "15s", value_parser = lease_duration, value_name = "DURATION")]
    lease_duration: Duration,
    #[command(flatten)]
    record: super::record_args::RecordArgs,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let tls = args.access.tls();
    let webhook = args.listen.as_ref().filter(|_| tls.is_some());
    let admission = webhook.map(|address| args.access.at(address)).transpose()?.flatten();
    let settings = ControllerSettings {
        kubeconfig: args.cluster.kubeconfig,
        context: args.cluster.context,
        namespace: args.namespace,
        shard: args.shard.unwrap_or_default(),
        concurrency: args.concurrency.get(),
        dry_run: args.dry_run,
        listen: args.listen,
        tls,
        admission: admission.map(Arc::new),
        explain_listen: args.explain_listen,
        leader_elect: args.leader_elect,
        lease_name: args.lease_name,
        lease_namespace: args.lease_namespace,
        lease_duration: args.lease_duration,
    };
    let loader = args.record.add_to(loader(Trust::AsApproved)?)?;
    let ended =
        controller::run(&settings, loader, Box::new(FollowedFiles::new(global.sources())?))?;
    Ok(Exit::failed_if(ended == controller::Ended::ByFault))
}

fn local_address(text: &str) -> Result<Address> {
    let address: Address = text.parse().map_err(|why| anyhow!("{why}"))?;
    ensure!(address.is_local(), "it reveals names and reports, so it must be on loopback");
    Ok(address)
}

fn lease_duration(text: &str) -> Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!((1..=3600).contains(&duration.as_secs()), "it must be between 1s and 1h");
    Ok(duration)
}
