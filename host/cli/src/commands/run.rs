//! `trimtab run`.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use trimtab_contract::parse_duration;
use trimtab_core::files::{self, ObjectChange, Run, SubjectEvent};
use trimtab_core::store::CachedObject;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::text;
use trimtab_load::{Trust, input, plugins_of};

use super::args::{FileArgs, GlobalArgs, load};
use super::{Exit, print, print_data};
use crate::render::diff::write_diff;
use crate::render::tree;

/// Reconcile files, with no cluster, until nothing changes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab run -f manifests/ --assume-ready
  kubectl get applications,deployments,services -o json | trimtab run -f -
  trimtab run -c trimtab.yaml -f objects.yaml --advance 10m -o diff")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    /// What to print
    #[arg(short, long, value_enum, default_value = "tree", value_name = "FORMAT")]
    output: Output,
    /// Give workloads, Jobs, load balancers and claims a healthy status, as their controllers would
    #[arg(long)]
    assume_ready: bool,
    /// Let this much time pass, such as 90s or 2h, so that timers fire
    #[arg(long, value_parser = parse_duration, value_name = "DURATION")]
    advance: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Output {
    /// What changed, the events, and each subject's report
    Tree,
    /// A unified diff of each object that changed
    Diff,
    /// The final objects, as YAML documents
    Yaml,
    /// The final objects, as one List
    Json,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let inputs = input::read_objects(&args.files.paths)?;
    let plugins = plugins_of(&load(global.sources(), Trust::Full)?);
    let clock = args.files.clock();
    let store = Arc::new(MemoryStore::new(clock.clone(), args.assume_ready));
    files::seed(&store, &plugins, &inputs, &args.files.namespace)?;
    drop(inputs);

    let run = files::run(&store, &plugins, &clock, args.advance.unwrap_or_default());
    match args.output {
        Output::Tree => print(|out| tree::write_run(out, &run, clock.now())),
        Output::Diff => print(|out| write_diffs(out, &run)),
        Output::Yaml => print_data(|out| write_yaml(out, &store)),
        Output::Json => print_data(|out| write_list(out, &store)),
    }?;

    if args.output != Output::Tree {
        for SubjectEvent { plugin, subject, event } in run.events.iter().filter(|n| n.event.warning)
        {
            tracing::warn!(plugin, object = %subject, "{}: {}", event.reason, event.message);
        }
        run.pending
            .iter()
            .for_each(|next| tracing::info!("pending {}", tree::timer(next, clock.now())));
    }
    let problems = run.problems();
    problems.iter().for_each(|problem| tracing::error!("{problem}"));
    if run.passes == 0 {
        let objects = text::counted(store.count(), "object");
        tracing::info!("no plugin reconciles any of the input ({objects})");
    }
    Ok(Exit::failed_if(!problems.is_empty()))
}

fn write_diffs(out: &mut dyn Write, run: &Run) -> io::Result<()> {
    run.changes.iter().try_for_each(|ObjectChange { key, before, after }| {
        let [before, after] =
            [before, after].map(|side| side.as_deref().map(CachedObject::comparable));
        write_diff(out, key, before, after, &run.secrets)
    })
}

fn write_yaml(out: &mut dyn Write, store: &MemoryStore) -> io::Result<()> {
    store.objects().iter().try_for_each(|(_, object)| {
        write!(out, "---\n{}", trimtab_yaml::to_string(&store.export(object)))
    })
}

/// One item at a time, so that the whole list is never in memory as parsed values.
fn write_list(out: &mut dyn Write, store: &MemoryStore) -> io::Result<()> {
    write!(out, "{{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [")?;
    for (position, (_, object)) in store.objects().iter().enumerate() {
        let item = serde_json::to_string_pretty(&store.export(object))?.replace('\n', "\n    ");
        write!(out, "{}\n    {item}", if position == 0 { "" } else { "," })?;
    }
    writeln!(out, "\n  ]\n}}")
}
