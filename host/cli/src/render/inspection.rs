//! What `inspect` says about a plugin, as JSON or as text.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use trimtab_contract::endpoints::{EndpointGrant, Method};
use trimtab_contract::manifest::{ANY, Admits, Grant, Manifest, Subjects, Verb};
use trimtab_contract::{GroupKind, Selector, format_duration};
use trimtab_core::grants::{Approval, Grants, Permit};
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

#[derive(PartialEq, Serialize)]
struct ListedPermits {
    reads: Vec<ListedPermit>,
    writes: Vec<ListedPermit>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fetches: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    impersonate: Vec<Grant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoints: Vec<EndpointGrant>,
    /// Whether it may both read the data of Secrets and reach outside the cluster.
    #[serde(rename = "maySendSecrets", skip_serializing_if = "std::ops::Not::not")]
    may_send_secrets: bool,
}

/// A permit in the notation of a manifest.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedPermit {
    #[serde(flatten)]
    grant: Grant,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    subject_only: bool,
    /// Whether it lists `namespaces`, and reaches only the subject's among them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    subject_namespace_only: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reveals_secrets: bool,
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

impl ListedPermits {
    fn of(grants: &Grants) -> Self {
        let list = |permits: &[Permit]| permits.iter().map(ListedPermit::of).collect();
        let impersonate = grants.service_accounts.iter().map(|it| it.grant.clone()).collect();
        let (reads, writes) = (list(&grants.reads), list(&grants.writes));
        let (fetches, endpoints) = (grants.fetches, grants.endpoints.clone());
        let may_send_secrets =
            grants.reads.iter().any(|it| it.reveals_secrets) && (fetches || !endpoints.is_empty());
        Self { reads, writes, fetches, impersonate, endpoints, may_send_secrets }
    }

    fn lines(&self) -> Vec<String> {
        let accounts =
            self.impersonate.iter().map(|Grant { namespaces, names, selector, .. }| {
                format!("impersonate ServiceAccount{}", scope_words(namespaces, names, selector))
            });
        let permits = self.reads.iter().chain(&self.writes).map(ListedPermit::line);
        let fetches = self.fetches.then(|| "fetch from the prefixes under `sources`".into());
        let endpoints = self.endpoints.iter().map(|grant| {
            let methods: Vec<_> = grant.methods.iter().map(Method::to_string).collect();
            format!(
                "{} under {} at the endpoint {}",
                methods.join("/"),
                grant.path_prefix,
                grant.name
            )
        });
        let lines: Vec<_> = permits.chain(fetches).chain(endpoints).chain(accounts).collect();
        if lines.is_empty() { vec!["nothing but what it is called for".into()] } else { lines }
    }
}

impl ListedPermit {
    fn of(Permit { grant, confined, subject_only, reveals_secrets }: &Permit) -> Self {
        let subject_namespace_only = *confined && !grant.namespaces.is_empty();
        let mut grant = grant.clone();
        if !grant.verbs.is_empty() && !confined && grant.namespaces.is_empty() {
            grant.namespaces.push(ANY.into());
        }
        Self {
            grant,
            subject_only: *subject_only,
            subject_namespace_only,
            reveals_secrets: *reveals_secrets,
        }
    }

    fn line(&self) -> String {
        let Grant { group, kind, namespaces, names, selector, verbs, paths, .. } = &self.grant;
        let verbs: Vec<_> = verbs.iter().map(Verb::to_string).collect();
        let is_confined = !verbs.is_empty() && namespaces.is_empty() || self.subject_namespace_only;
        let verbs = if verbs.is_empty() { "read".into() } else { verbs.join("/") };
        let kind = match (group.as_str(), kind.as_str()) {
            (ANY, ANY) => "any kind".into(),
            _ => GroupKind::new(group, kind).to_string(),
        };
        clauses([
            Some(format!("{verbs} {kind}{}", scope_words(namespaces, names, selector))),
            (!paths.is_empty()).then(|| format!("at {}", paths.join(" and "))),
            self.subject_only.then(|| "the subject only".into()),
            (is_confined && !self.subject_only)
                .then(|| "within the subject's namespace if it has one".into()),
            self.reveals_secrets.then(|| "with its data".into()),
        ])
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

fn scope_words(namespaces: &[String], names: &[String], selector: &Selector) -> String {
    let mut text = String::new();
    if !names.is_empty() {
        text += &format!(" named {}", names.join(" or "));
    }
    if !selector.is_empty() {
        text += &format!(" labelled {selector}");
    }
    if namespaces.iter().any(|namespace| namespace == ANY) {
        text += " anywhere";
    } else if !namespaces.is_empty() {
        text += &format!(" in {}", namespaces.join(" or "));
    }
    text
}

fn clauses(clauses: impl IntoIterator<Item = Option<String>>) -> String {
    clauses.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
