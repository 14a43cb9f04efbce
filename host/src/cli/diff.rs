//! `trimtab diff`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use trimtab_contract::{ObjectRef, Time};

use super::args::{ClusterArgs, GlobalArgs, dns_label, ensure_local, runtime};
use super::{Status, print};
use crate::engine::Mode;
use crate::loader::{Loaded, Setup, Stakes, named, plugins_of};
use crate::preview::{Candidate, Preview, Tally, write_comparison, write_plans};
use crate::store::memory::MemoryStore;
use crate::store::{Clock, kubernetes};
use crate::{input, offline};

/// Show what the plugins would write next, on a cluster or on files. It writes nothing
#[derive(clap::Args)]
#[command(after_help = "\
Exit status:
  0  the preview is whole, with or without changes
  1  a plugin would fail or a write be refused (with --candidate: newly so), subjects cannot be
     listed, or with --exit-code, something differs
  2  bad usage or input, or the cluster is out of reach

Examples:
  trimtab diff -c trimtab.yaml --context staging --namespace shop
  trimtab diff -c trimtab.yaml --candidate database=target/database.wasm --brief
  kubectl get bundles,deployments -A -o json --show-managed-fields | trimtab diff -f -")]
pub struct Args {
    /// Files, folders (read recursively), or - for standard input, in place of a cluster
    #[arg(short = 'f', long = "filename", num_args = 1.., value_name = "PATH", conflicts_with_all = ["kubeconfig", "context", "namespaced"])]
    paths: Vec<PathBuf>,
    /// Only subjects in this namespace; with -f, also that of objects that name none [default: all]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Keep reads to that namespace too, as `trimtab controller --namespace` does
    #[arg(long, requires = "namespace")]
    namespaced: bool,
    /// Compare a plugin with this new version of it; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = name_and_file)]
    candidate: Vec<(String, PathBuf)>,
    /// One line for each object, without its diff
    #[arg(long)]
    brief: bool,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// The time that plugins see, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Status> {
    let stakes = if args.paths.is_empty() { Stakes::Cluster } else { Stakes::Files };
    let also = args.candidate.iter().map(|(name, _)| name.clone()).collect();
    let wasm = runtime()?;
    let loaded = Setup { also, ..global.setup(stakes) }.load(&wasm)?;
    let load = |(name, file): &(String, PathBuf)| {
        Candidate::load(&wasm, named(&loaded, name)?, file, stakes)
    };
    let candidates = args.candidate.iter().map(load).collect::<Result<Vec<_>>>()?;
    let (namespace, now) = (args.namespace.clone(), Clock::stopped_at_or_now(args.now).now());

    if stakes == Stakes::Files {
        let store = Arc::new(MemoryStore::new(Clock::stopped_at(now), false));
        let mut plugins = plugins_of(&loaded);
        plugins.extend(candidates.iter().map(|candidate| candidate.new.clone()));
        let inputs = input::read_objects(&args.paths)?;
        offline::seed(&store, &plugins, &inputs, namespace.as_deref().unwrap_or("default"))?;
        let managed_fields = &|target: &ObjectRef| {
            Ok(store.object(&target.key()).map(|object| store.export(&object)).unwrap_or_default())
        };
        let preview = Preview { store: store.clone(), managed_fields, namespace, now };
        return args.show(&preview, &loaded, candidates);
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let options = kubernetes::Options {
        namespace: namespace.clone().filter(|_| args.namespaced),
        may_write: Arc::new(|| false),
        ..Default::default()
    };
    let store = Arc::new(args.cluster.open(&runtime, options)?);
    let managed_fields =
        &|target: &ObjectRef| store.uncached(target).map(Option::unwrap_or_default);
    args.show(
        &Preview { store: store.clone(), managed_fields, namespace, now },
        &loaded,
        candidates,
    )
}

impl Args {
    fn show(
        &self,
        preview: &Preview,
        loaded: &[Loaded],
        candidates: Vec<Candidate>,
    ) -> Result<Status> {
        let mut tallies = Vec::new();
        if candidates.is_empty() {
            let (paused, running): (Vec<_>, Vec<_>) =
                plugins_of(loaded).into_iter().partition(|plugin| plugin.mode == Mode::Paused);
            for plugin in paused {
                tracing::info!("plugin {} is paused, and left out", plugin.name());
            }
            let plans: Vec<_> = running.iter().map(|plugin| preview.plans(plugin)).collect();
            print(|out| write_plans(out, &plans, self.brief))?;
            tallies.push(Tally::of_plans(&plans));
        }
        for candidate in candidates {
            let comparison = preview.compare(candidate);
            print(|out| write_comparison(out, &comparison, self.brief))?;
            tallies.push(Tally::of_comparison(&comparison));
        }
        let fails = |tally: &Tally| tally.failed || (self.exit_code && tally.differs);
        Ok(Status::failed_if(tallies.iter().any(fails)))
    }
}

fn name_and_file(text: &str) -> Result<(String, PathBuf)> {
    let parts = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    let (name, file) = parts.context("expected a plugin's name, = and a component's path")?;
    ensure_local(file)?;
    Ok((name.to_owned(), file.into()))
}
