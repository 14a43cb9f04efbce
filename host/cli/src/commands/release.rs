//! `trimtab release`.

use anyhow::Result;
use trimtab_contract::manifest::finalizer_of;
use trimtab_core::kind_name::KindName;
use trimtab_core::text::counted;
use trimtab_kube::StoreOptions;
use trimtab_kube::finalizers::{Release, ReleaseResult, Released};

use super::args::{ClusterArgs, dns_label};
use super::output::{Exit, print};
use crate::render::plain;

/// Remove a retired plugin's finalizer from every object on a cluster, without its clean-up
#[derive(clap::Args)]
#[command(after_help = "\
Stop or unload the plugin first, or it puts its finalizer back.

Examples:
  trimtab release bundle --dry-run
  trimtab release database --namespace shop --kind databases.acme.example")]
pub struct Args {
    /// The plugin's name. It need not be configured any more
    #[arg(value_parser = dns_label)]
    plugin: String,
    /// Only objects in this namespace [default: all]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Search only this kind, as in Bundle or bundles.trimtab.dev; may be repeated [default: all]
    #[arg(long)]
    kind: Vec<KindName>,
    /// List the objects, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: Args) -> Result<Exit> {
    let Args { plugin, namespace, kind, dry_run, cluster } = args;
    let runtime = tokio::runtime::Runtime::new()?;
    let store = cluster.open(&runtime, StoreOptions::default())?;
    let release = Release {
        store: &store,
        runtime: runtime.handle(),
        plugin: &plugin,
        namespace: namespace.as_deref(),
        kinds: &kind,
        dry_run,
    };
    let ReleaseResult { released, problems, other_plugins } = release.run()?;

    let [verb, goes_away] =
        if dry_run { ["would release", "would go"] } else { ["released", "goes"] };
    print(|out| {
        for Released { object, is_deleted } in &released {
            let note = if *is_deleted {
                format!(", which was deleted and {goes_away}")
            } else {
                String::new()
            };
            writeln!(out, "{verb} {}{note}", plain(object))?;
        }
        writeln!(out, "{verb} {} from {}", counted(released.len(), "object"), finalizer_of(&plugin))
    })?;
    if released.is_empty() && !other_plugins.is_empty() {
        let others = Vec::from_iter(other_plugins).join(", ");
        tracing::info!("these plugins do hold finalizers: {others}");
    }
    problems.iter().for_each(|problem| tracing::error!("{problem}"));
    Ok(Exit::failed_if(!problems.is_empty()))
}
