//! What `inspect` says about a plugin, as JSON or as text.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use trimtab_contract::manifest::{Admits, Manifest, Subjects};
use trimtab_contract::{GroupKind, format_duration};
use trimtab_core::grants::listing::{ListedPermits, clauses, scope_words};
use trimtab_core::grants::{Approval, Grants};
use trimtab_core::plugin::Mode;
use trimtab_core::text::counted;
use trimtab_load::ConfiguredPlugin;
use trimtab_wasm::Limits;

use super::{BOLD, RED, plain, styled};

const SECRETS_MAY_LEAVE: &str =
    "it may both read Secrets and reach outside the cluster, so it could send them there";

#[derive(Serialize)]
pub struct Inspection<'a> {
    source: String,
    digest: &'a str,
    /// The size of the component, in bytes.
    size: usize,
    mode: Mode,
    limits: Limits,
    imports: &'a [String],
    manifest: &'a Manifest,
    grants: GrantDecision,
}

#[derive(Serialize)]
struct GrantDecision {
    asked: ListedPermits,
    /// Nothing is given to a plugin that would not start.
    given: Option<ListedPermits>,
    refusal: Option<String>,
}

impl<'a> Inspection<'a> {
    pub fn of(
        ConfiguredPlugin { guest, manifest, pinned_source, spec, .. }: &'a ConfiguredPlugin,
    ) -> Result<Self> {
        let permits =
            |approval| Grants::new(manifest, approval).map(|grants| ListedPermits::of(&grants));
        let given = permits(&spec.grants);
        Ok(Self {
            source: pinned_source.to_string(),
            digest: guest.digest(),
            size: guest.wasm().len(),
            mode: spec.mode,
            limits: guest.limits(),
            imports: guest.imports(),
            manifest,
            grants: GrantDecision {
                asked: permits(&Approval::Requested)?,
                refusal: given.as_ref().err().map(|error| format!("{error:#}")),
                given: given.ok(),
            },
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { manifest, grants: GrantDecision { asked, given, refusal }, .. } = self;
        let Limits { time, memory, output, reads, log } = self.limits;
        let time = format_duration(time);
        let limits =
            format!("time {time}, memory {memory}, output {output}, reads {reads}, log {log}");
        let gets = match given {
            Some(given) if given == asked => vec!["all that it asks for".into()],
            Some(given) => given.lines(),
            None => Vec::new(),
        };
        let policies = |key| format!("the objects of --policies, in its configuration's `{key}`");
        let may_send_secrets = given.as_ref().unwrap_or(asked).may_send_secrets;
        let rows = [
            ("Name", vec![manifest.name.clone()]),
            ("Version", vec![manifest.version.clone()]),
            ("Source", vec![self.source.clone()]),
            ("Digest", vec![self.digest.into()]),
            ("Size", vec![format!("{} KiB", self.size.div_ceil(1024))]),
            ("Mode", vec![format!("{:?}", self.mode).to_lowercase()]),
            ("Limits", vec![limits]),
            ("Imports", imports(self.imports)),
            ("Reconciles", manifest.reconciles.iter().map(subjects).collect()),
            ("Admits", manifest.admits.iter().map(admits).collect()),
            ("Defines", manifest.crds.iter().map(|crd| crd.name().into()).collect()),
            ("Is given", Vec::from_iter(manifest.policies_key.as_ref().map(policies))),
            ("Asks for", asked.lines()),
            ("Gets", gets),
            ("Notice", Vec::from_iter(may_send_secrets.then(|| SECRETS_MAY_LEAVE.into()))),
        ];
        let label = |text| styled(BOLD, format_args!("{text:12}"));
        for (title, lines) in rows {
            for (index, line) in lines.iter().enumerate() {
                writeln!(out, "{}{}", label(if index == 0 { title } else { "" }), plain(line))?;
            }
        }
        refusal.iter().try_for_each(|why| {
            let verdict = styled(RED, "nothing, and would not start on a cluster:");
            writeln!(out, "{}{verdict} {}", label("Gets"), plain(why))
        })
    }
}

/// WASI's dozens of interfaces take one line.
fn imports(names: &[String]) -> Vec<String> {
    let (wasi, mut lines): (Vec<_>, Vec<_>) =
        names.iter().cloned().partition(|name| name.starts_with("wasi:"));
    if !wasi.is_empty() {
        let interfaces = counted(wasi.len(), "WASI interface");
        lines.push(format!("{interfaces}, with no files, network or environment behind them"));
    }
    lines
}

fn subjects(entry: &Subjects) -> String {
    let Subjects { group, kind, version, namespaces, names, selector, finalizer, .. } = entry;
    clauses([
        Some(format!(
            "{}{}",
            GroupKind::new(group, kind),
            scope_words(namespaces, names, selector)
        )),
        version.as_ref().map(|version| format!("at {version}")),
        finalizer.then(|| "with a finalizer".into()),
        entry.impersonate.as_ref().map(|it| format!("as the ServiceAccount at {}", it.path)),
    ])
}

fn admits(entry: &Admits) -> String {
    let Admits { group, resources, operations, selector, namespace_selector, mutates, .. } = entry;
    let operations = operations.join("/");
    let resources = resources.join(" ");
    clauses([
        Some(format!("{operations} {resources}{}", scope_words(&[], &[], selector))),
        (!group.is_empty()).then(|| format!("in group {group}")),
        entry.scope.map(|scope| format!("of scope {scope:?}")),
        (!namespace_selector.is_empty())
            .then(|| format!("in namespaces labelled {namespace_selector}")),
        mutates.then(|| "and may change them".into()),
    ])
}
