//! `trimtab ui`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::runtime::Runtime;
use trimtab_core::clock::Clock;
use trimtab_daemon::http::{Address, Listener, Shutdown};
use trimtab_load::{FileProvider, Trust, plugins_of};

use super::args::{ClusterArgs, GlobalArgs, dns_label};
use super::loading::loader;
use super::output::Exit;
use crate::status::{Follower, Selection, UserReader};
use crate::ui::{self, Audit, ClusterFeed, Feed, FileFeed, Site, read_plan};

/// Serve a read-only page of every subject's health on loopback, for a cluster or for files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab ui
  trimtab ui -c trimtab.yaml --context staging -n shop --plan plan.json
  trimtab ui -f examples/demo/objects -c examples/demo/trimtab.yaml --assume-ready")]
pub struct Args {
    /// Files, folders (read recursively), or - for standard input, in place of a cluster
    #[arg(short = 'f', long = "filename", num_args = 1.., value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    paths: Vec<PathBuf>,
    /// With -f, give workloads a healthy status, as their controllers would
    #[arg(long, requires = "paths")]
    assume_ready: bool,
    /// Only what is in this namespace, or installs into it; with -f, that of objects that name none
    /// [default: all]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Policies to judge the objects by [default: the cluster's own]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    policies: Vec<PathBuf>,
    /// Also show this output of `trimtab plan -o json`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// An IP:PORT on loopback
    #[arg(long, default_value = "127.0.0.1:8485", value_name = "ADDR", value_parser = loopback)]
    listen: SocketAddr,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let plan = args.plan.as_deref().map(read_plan).transpose()?;
    let is_on_files = !args.paths.is_empty();
    let loader = loader(if is_on_files { Trust::Full } else { Trust::AsApproved })?;
    let loaded = loader.load_all(&mut FileProvider::new(global.sources()))?;
    let plugins = plugins_of(&loaded);
    let runtime = Runtime::new()?;
    let audit = Audit::new(args.flags_for_check(global));
    let (mut feed, source): (Box<dyn Feed>, _) = if is_on_files {
        let names = Vec::from_iter(args.paths.iter().map(|path| path.display().to_string()));
        let namespace = args.namespace.unwrap_or("default".into());
        let feed = FileFeed::open(args.paths, plugins, namespace, args.assume_ready)?;
        (Box::new(feed), names.join(", "))
    } else {
        let (store, connection) = args.cluster.connect(&runtime, UserReader::store_options())?;
        let store = Arc::new(store);
        let reader = UserReader::new(store.clone());
        let selection =
            Selection { namespace: args.namespace, keeps_to_namespace: true, ..Default::default() };
        let follower = Follower::new(reader.clone(), &plugins, selection, Clock::system());
        loader.fetcher.poll_for(&follower.engine)?;
        let source = args.cluster.context.unwrap_or_else(|| connection.url());
        (Box::new(ClusterFeed { store, reader, follower }), source)
    };
    let listener = runtime.block_on(Listener::bind(&Address::Tcp(args.listen), None))?;
    let site = Site::new(source, loaded, plan, audit, feed.snapshot());
    runtime.spawn(listener.serve(ui::router(site.clone()), Shutdown::default()));
    loop {
        feed.pause();
        site.publish(feed.snapshot());
    }
}

impl Args {
    fn flags_for_check(&self, global: &GlobalArgs) -> Vec<OsString> {
        let files = [("--config", &global.config), ("--kubeconfig", &self.cluster.kubeconfig)];
        let files = (files.into_iter().filter_map(|(flag, file)| Some((flag, file.as_ref()?))))
            .chain(global.plugin_dir.iter().map(|folder| ("--plugin-dir", folder)))
            .chain(self.policies.iter().map(|path| ("--policies", path)));
        let names = [("--context", &self.cluster.context), ("--namespace", &self.namespace)];
        let names =
            names.into_iter().filter_map(|(flag, name)| Some((flag, name.as_ref()?.into())));
        let all = files.map(|(flag, path)| (flag, OsString::from(path))).chain(names);
        all.flat_map(|(flag, value)| [flag.into(), value]).collect()
    }
}

fn loopback(text: &str) -> Result<SocketAddr> {
    match text.parse() {
        Ok(Address::Tcp(address)) if address.ip().is_loopback() => Ok(address),
        _ => {
            bail!("the page has no login, so it must be an IP:PORT on loopback, as 127.0.0.1:8485")
        }
    }
}
