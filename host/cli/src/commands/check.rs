//! `trimtab check`.

use std::path::PathBuf;

use anyhow::Result;
use trimtab_core::files::{self, CheckResult};
use trimtab_core::text::counted;
use trimtab_load::{PluginSources, Trust, input, plugins_of};

use super::args::{FileArgs, GlobalArgs, ensure_any_admits, load};
use super::output::{Exit, print, print_data};
use crate::render::check::{write_json, write_junit, write_text};

/// Judge files with admission policies and plugins, as if each object were being created
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  trimtab check -f manifests/ --policies policies/
  helm template shop ./chart | trimtab check -f - --policies policies/ -o junit > report.xml
  kubectl get namespaces,pods -A -o json | trimtab check -f - --policies policies/")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    /// ValidatingAdmissionPolicies, with their bindings and parameters; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    policies: Vec<PathBuf>,
    /// What to print
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: CheckFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CheckFormat {
    /// A line for each violation, and a summary
    Text,
    /// The number of objects, and the violations
    Json,
    /// JUnit XML, with a suite for each file and a case for each object
    Junit,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let inputs = input::read_objects(&args.files.paths)?;
    let sources = PluginSources { policies: args.policies, ..global.sources() };
    let plugins = plugins_of(&load(sources, Trust::Full)?);
    ensure_any_admits(&plugins)?;
    let now = args.files.clock().now();
    let checked = files::check(&plugins, &inputs, &args.files.namespace, now)?;
    match args.output {
        CheckFormat::Text => print(|out| write_text(out, &checked)),
        CheckFormat::Json => print_data(|out| write_json(out, &checked)),
        CheckFormat::Junit => print_data(|out| write_junit(out, &checked)),
    }?;
    if !checked.iter().any(|object| object.reviewed) {
        let objects = counted(checked.len(), "object");
        tracing::warn!("no policy or plugin applies to any of the {objects}");
    }
    Ok(Exit::failed_if(checked.iter().any(CheckResult::is_denied)))
}
