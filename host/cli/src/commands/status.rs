//! `trimtab status`.

use std::io::{IsTerminal, stdout};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use trimtab_contract::kinds::Kind;
use trimtab_contract::{is_path_segment, parse_duration};
use trimtab_core::clock::Clock;
use trimtab_core::kind_name::KindName;
use trimtab_core::plugin::Plugin;
use trimtab_core::secrets::Masked;
use trimtab_kube::{KubernetesStore, StoreOptions};
use trimtab_load::{FileProvider, Trust, plugins_of};

use super::args::{ClusterArgs, GlobalArgs, dns_label};
use super::loading::loader;
use super::output::{Exit, print, print_data};
use crate::render::status::{overview_json, write_changes, write_overview};
use crate::status::{self, FIRST_LOOK, Follower, Gate, Overview, Readiness, Selection, UserReader};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Show how Bundles, Applications and other subjects stand on a cluster, and why. It only reads
#[derive(clap::Args)]
#[command(after_help = "\
Exit status:
  0  it has shown them, healthy or not; with --wait, all are ready
  1  what was named is absent, or nothing may be listed; with --wait, one has failed, or the time is up
  2  bad usage or input, or the cluster is out of reach

Examples:
  trimtab status -A
  trimtab status application/shop -n shop --watch
  trimtab status bundle/platform --wait --timeout 10m -c trimtab.yaml")]
pub struct Args {
    /// One subject, as in bundle/platform, or all of a kind [default: every plugin's subjects]
    #[arg(value_name = "KIND[/NAME]", value_parser = kind_and_name)]
    subject: Option<(KindName, Option<String>)>,
    /// Only what is in this namespace, or installs into it [default: the context's, and all that is
    /// cluster-scoped]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Keep showing it as it changes
    #[arg(short, long)]
    watch: bool,
    /// End when the sources as they are now have become ready, or when that has failed
    #[arg(long, conflicts_with = "watch")]
    wait: bool,
    /// How long to wait [default: 10m]
    #[arg(long, requires = "wait", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// What to print
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: StatusFormat,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StatusFormat {
    Text,
    Json,
}

impl StatusFormat {
    fn print(self, overview: &Overview) -> Result<()> {
        match self {
            Self::Text => print(|out| write_overview(out, overview)),
            Self::Json => print_data(|out| writeln!(out, "{:#}", overview_json(overview))),
        }
    }
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let follows = args.watch || args.wait;
    let timeout = args.timeout.unwrap_or(DEFAULT_TIMEOUT);
    // A look that has timed out may still be using it.
    let runtime = Box::leak(Box::new(tokio::runtime::Runtime::new()?));
    let mut options = StoreOptions { watches: follows, ..UserReader::store_options() };
    options.sync_timeout = options.sync_timeout.min(timeout.max(FIRST_LOOK));
    let limit = if args.wait { timeout.max(FIRST_LOOK) } else { Duration::MAX };
    let (store, connection) = args.cluster.connect_within(limit, runtime, options)?;
    let store = Arc::new(store);
    let loader = loader(Trust::AsApproved)?;
    let plugins = plugins_of(&loader.load_all(&mut FileProvider::new(global.sources()))?);
    let namespace = args.namespace.as_deref().unwrap_or(connection.default_namespace());
    let (kind, name) = args.subject.clone().unzip();
    let selection = Selection {
        kind: kind.map(|kind| served_kind(&store, &plugins, &kind)).transpose()?,
        name: name.flatten(),
        namespace: (!args.all_namespaces).then(|| namespace.to_owned()),
        keeps_to_namespace: args.namespace.is_some(),
    };
    let reader = UserReader::new(store.clone());
    let follower = Follower::new(reader, &plugins, selection.clone(), Clock::system());
    if follows {
        loader.fetcher.poll_for(&follower.engine)?;
    }
    let status = Status { store, follower, selection, output: args.output };
    match (args.wait, args.watch) {
        (true, _) => status.wait(timeout),
        (_, true) => status.watch(),
        _ => status.show(),
    }
}

struct Status {
    store: Arc<KubernetesStore>,
    follower: Follower,
    selection: Selection,
    output: StatusFormat,
}

impl Status {
    fn show(mut self) -> Result<Exit> {
        let overview = self.follower.refresh();
        self.output.print(&overview)?;
        let is_empty = overview.subjects.is_empty();
        let is_named = self.selection.name.is_some();
        match (is_empty && overview.unread.is_empty(), is_named) {
            (true, true) => tracing::error!("{}", self.absence()),
            (true, false) => tracing::info!("{}", self.absence()),
            (false, _) => {}
        }
        Ok(Exit::failed_if(is_empty && (is_named || !overview.unread.is_empty())))
    }

    fn watch(mut self) -> Result<Exit> {
        let (mut shown, mut was_cut_off) = (None::<Arc<Overview>>, false);
        loop {
            let outage = self.outage();
            match (&outage, std::mem::replace(&mut was_cut_off, outage.is_some())) {
                (Some(why), false) => tracing::warn!("{why}; what is shown may be old"),
                (None, true) => tracing::info!("the cluster answers again"),
                _ => {}
            }
            let new = outage.is_none().then(|| self.follower.refresh());
            if let Some(new) =
                new.filter(|new| shown.as_ref().is_none_or(|it| !Arc::ptr_eq(it, new)))
            {
                let mut has_reader = true;
                self.print_update(&shown.unwrap_or_default(), &new, &mut has_reader)?;
                if !has_reader {
                    return Ok(Exit::Fine);
                }
                if new.subjects.is_empty() && new.unread.is_empty() {
                    tracing::info!("{}", self.absence());
                }
                shown = Some(new);
            }
            self.follower.pause();
        }
    }

    fn wait(mut self, timeout: Duration) -> Result<Exit> {
        let (output, mut gate, mut has_looked) = (self.output, Gate::default(), false);
        let (overview, failure) = status::wait(timeout, move || {
            if std::mem::replace(&mut has_looked, true) {
                self.follower.pause();
            }
            if let Some(why) = self.outage() {
                return (self.follower.overview(), Readiness::Waiting(Masked::host_words(why)));
            }
            let overview = self.follower.refresh();
            let readiness = gate.judge(&self.awaited(&overview), Instant::now());
            (overview, readiness)
        })?;
        output.print(&overview)?;
        failure.iter().for_each(|why| tracing::error!("{why}"));
        Ok(Exit::failed_if(failure.is_some()))
    }

    /// What cannot be listed is never ready, and nor is nothing at all.
    fn awaited(&self, overview: &Overview) -> Vec<(String, Readiness)> {
        let subjects = overview.subjects.iter();
        let mut awaited: Vec<_> =
            subjects.map(|it| (it.object.to_string(), it.readiness.clone())).collect();
        let absence = awaited.is_empty().then(|| self.absence());
        let fault = overview.unread.first().cloned().or(absence).map(Masked::host_words);
        awaited.extend(fault.map(|why| (String::new(), Readiness::Failed(why))));
        awaited
    }

    fn outage(&self) -> Option<String> {
        self.store.outage().map(|(_, why)| format!("the cluster is out of reach: {why}"))
    }

    fn absence(&self) -> String {
        let Selection { kind, name, namespace, .. } = &self.selection;
        let is_namespaced = kind.as_ref().is_none_or(|kind| kind.namespaced);
        let place = namespace.as_ref().filter(|_| is_namespaced);
        let place = place.map(|it| format!(" in the namespace {it}")).unwrap_or_default();
        let what = kind.as_ref().map_or("subject", |kind| &kind.id.kind);
        let name = name.as_ref().map(|name| format!(" named {name}")).unwrap_or_default();
        format!("found no {what}{name}{place}")
    }

    /// A terminal is drawn again, and anything else is added to.
    fn print_update(&self, old: &Overview, new: &Overview, has_reader: &mut bool) -> Result<()> {
        let mut noting =
            |written: std::io::Result<()>| written.inspect_err(|_| *has_reader = false);
        match self.output {
            StatusFormat::Json => print_data(|out| {
                noting(writeln!(out, "{}", overview_json(new)).and_then(|()| out.flush()))
            }),
            StatusFormat::Text if stdout().is_terminal() => {
                print_data(|out| write!(out, "{CLEAR_SCREEN}"))?;
                self.output.print(new)
            }
            StatusFormat::Text => {
                print(|out| noting(write_changes(out, old, new).and_then(|()| out.flush())))
            }
        }
    }
}

/// Of kinds that share a name, as Argo CD's Application does, one that a plugin reconciles is meant.
fn served_kind(
    store: &KubernetesStore,
    plugins: &[Arc<Plugin>],
    name: &KindName,
) -> Result<Arc<Kind>> {
    let is_foreign =
        |kind: &Arc<Kind>| plugins.iter().all(|plugin| !plugin.subject_kinds().contains(&kind.id));
    (store.kinds_called(name)?.into_iter())
        .min_by_key(is_foreign)
        .with_context(|| format!("the cluster serves no kind `{name}`"))
}

fn kind_and_name(text: &str) -> Result<(KindName, Option<String>)> {
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
    ensure!(
        !kind.is_empty() && name.is_none_or(is_path_segment),
        "expected KIND or KIND/NAME, such as bundle/platform; a namespace goes after -n"
    );
    Ok((kind.to_owned().into(), name.map(str::to_owned)))
}
