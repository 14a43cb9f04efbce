//! `trimtab check`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use trimtab_contract::admission::{Severity, Violation};
use trimtab_core::files::{self, CheckResult};
use trimtab_core::plugin::{Mode, Plugin};
use trimtab_core::text::counted;
use trimtab_load::{PluginSources, Trust, input, plugins_of};

use super::args::{FileArgs, GlobalArgs, load};
use super::{Exit, print, print_data};
use crate::render::junit::{self, Case, Suite};
use crate::render::{DIM, RED, YELLOW, plain, styled};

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
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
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
        Output::Text => print(|out| write_text(out, &checked)),
        Output::Json => print_data(|out| write_json(out, &checked)),
        Output::Junit => print_data(|out| junit::write(out, &suites(&checked))),
    }?;
    if !checked.iter().any(|object| object.judged) {
        let objects = counted(checked.len(), "object");
        tracing::warn!("no policy or plugin applies to any of the {objects}");
    }
    Ok(Exit::failed_if(checked.iter().any(CheckResult::is_denied)))
}

/// A check that could deny nothing must not pass.
pub fn ensure_any_admits(plugins: &[Arc<Plugin>]) -> Result<()> {
    ensure!(
        plugins.iter().any(|it| it.mode != Mode::Paused && !it.manifest.admits.is_empty()),
        "there is nothing to check against; give --policies a policy with its binding, or load an \
         admission plugin"
    );
    Ok(())
}

fn write_text(out: &mut dyn Write, checked: &[CheckResult]) -> io::Result<()> {
    for CheckResult { origin, reference, violations, .. } in checked {
        for (_, violation) in violations {
            let severity = match violation.severity {
                Severity::Deny => styled(RED.bold(), "deny"),
                Severity::Warn => styled(YELLOW.bold(), "warn"),
                Severity::Audit => styled(DIM, "audit"),
            };
            let what = plain(format_args!("{reference}: {violation}"));
            writeln!(out, "{}: {severity}: {what}", plain(origin))?;
        }
    }
    let denied = checked.iter().filter(|object| object.is_denied()).count();
    let violations = checked.iter().flat_map(|object| &object.violations);
    let warnings = violations.filter(|(_, it)| it.severity == Severity::Warn).count();
    let (objects, warnings) = (counted(checked.len(), "object"), counted(warnings, "warning"));
    writeln!(out, "{objects} checked: {denied} denied, {warnings}")
}

fn write_json(out: &mut dyn Write, checked: &[CheckResult]) -> io::Result<()> {
    let mut found = Vec::new();
    for CheckResult { origin, reference, violations, .. } in checked {
        for (plugin, violation) in violations {
            let Violation { rule, severity, message, field, .. } = &**violation;
            let mut entry = json!({
                "file": origin.file, "line": origin.line, "object": reference,
                "plugin": plugin, "policy": rule, "severity": severity, "message": message,
            });
            entry["object"]["namespace"] = json!(reference.namespace);
            field.iter().for_each(|field| entry["field"] = json!(field));
            found.push(entry);
        }
    }
    writeln!(out, "{:#}", json!({"objects": checked.len(), "violations": found}))
}

fn suites(checked: &[CheckResult]) -> Vec<Suite> {
    let case = |object: &CheckResult| {
        let lines = |denials: bool| {
            let all = object.violations.iter().map(|(_, violation)| violation);
            let chosen = all.filter(|it| (it.severity == Severity::Deny) == denials);
            chosen.map(ToString::to_string).collect::<Vec<_>>().join("\n")
        };
        Case {
            name: object.reference.to_string(),
            file: Some(object.origin.file.to_string()),
            line: Some(object.origin.line),
            failure: object.is_denied().then(|| lines(true)),
            output: lines(false),
            ..Case::default()
        }
    };
    let suite = |file: &[CheckResult]| Suite {
        name: file[0].origin.file.to_string(),
        cases: file.iter().map(case).collect(),
    };
    checked.chunk_by(|a, b| a.origin.file == b.origin.file).map(suite).collect()
}
