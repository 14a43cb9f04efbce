//! `trimtab fn`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use trimtab_contract::admission::Severity;
use trimtab_contract::manifest::FINALIZER_PREFIX;
use trimtab_contract::patch::merge_diff;
use trimtab_contract::{Object, ObjectRef, Time};
use trimtab_core::clock::Clock;
use trimtab_core::engine::merge_patched;
use trimtab_core::files::{self, CheckResult, Input, ObjectChange, Origin, SubjectEvent};
use trimtab_core::plugin::Plugin;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{OWNERS, fold_string_data, mark};
use trimtab_load::{PluginSources, Trust, input, plugins_of};

use super::args::{GlobalArgs, dns_label, load};
use super::check::ensure_any_admits;
use super::{Exit, print_data};

const API_VERSION: &str = "config.kubernetes.io/v1";
/// Such an item configures the build, and is not meant for a cluster.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// What only means something in the store that made it up.
const STORE_ONLY: [&str; 7] = [
    "/status",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/creationTimestamp",
    OWNERS,
    mark::POINTER,
];

/// Reconcile and check a ResourceList on standard input, as a KRM function of kustomize or kpt
#[derive(clap::Args)]
#[command(after_help = "\
Example, listed under `transformers` for `kustomize build --enable-alpha-plugins --enable-exec`:
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: trimtab
    annotations:
      config.kubernetes.io/function: |
        exec: {path: trimtab, args: [fn, --policies, policies]}")]
pub struct Args {
    /// ValidatingAdmissionPolicies, with their bindings and parameters; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    policies: Vec<PathBuf>,
    /// Only judge the items, and leave them as they are
    #[arg(long)]
    check_only: bool,
    /// Take workloads to become healthy, so that later waves are rendered too
    #[arg(long, conflicts_with = "check_only")]
    assume_ready: bool,
    /// The namespace in which plugins see items that name none
    #[arg(short, long, default_value = "default", value_parser = dns_label)]
    namespace: String,
    /// The time that plugins see, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
}

pub fn execute(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let is_local =
        |item: &Input| item.object().annotation(LOCAL_CONFIG).is_some_and(|value| value != "false");
    let (local, mut items): (Vec<_>, Vec<_>) = read_items()?.into_iter().partition(is_local);
    let sources = PluginSources { policies: args.policies.clone(), ..global.sources() };
    let plugins = plugins_of(&load(sources, Trust::Full)?);
    if args.check_only || !args.policies.is_empty() {
        ensure_any_admits(&plugins)?;
    }
    let (now, mut results) = (Clock::stopped_at_or_now(args.now).now(), Vec::new());
    if !args.check_only {
        items = reconcile(&args, &plugins, items, now, &mut results)?;
    }

    let mut objects = Vec::new();
    for (item, checked) in items.iter().zip(files::check(&plugins, &items, &args.namespace, now)?) {
        let CheckResult { violations, mutated, .. } = checked;
        for (_, violation) in &violations {
            let severity = match violation.severity {
                Severity::Deny => "error",
                Severity::Warn => "warning",
                Severity::Audit => "info",
            };
            results.push(result(severity, Some(&item.reference), violation.to_string()));
        }
        objects.push(match mutated.filter(|_| !args.check_only) {
            Some(mutated) => with_namespace_of(&item.reference, mutated),
            None => item.object(),
        });
    }
    objects.extend(local.iter().map(Input::object));

    let failed = results.iter().any(|result| result["severity"] == "error");
    let list = json!({
        "apiVersion": API_VERSION, "kind": "ResourceList", "items": objects, "results": results,
    });
    print_data(|out| out.write_all(trimtab_yaml::to_string(&list).as_bytes()))?;
    Ok(Exit::failed_if(failed))
}

fn read_items() -> Result<Vec<Input>> {
    let (stdin, not_a_list) = (Path::new("-"), "standard input is not one ResourceList");
    let (text, name) = (input::read_text(stdin)?, input::name_of(stdin));
    let mut documents = trimtab_yaml::documents(&text);
    let mut list = input::located(&name, documents.next().context(not_a_list)?)?.value;
    ensure!(list["kind"] == "ResourceList" && documents.next().is_none(), not_a_list);
    let items: Option<Vec<Value>> =
        serde_json::from_value(list["items"].take()).ok().context("its `items` are not a list")?;
    Input::numbered("items", items.unwrap_or_default())
}

/// The items with only the plugins' changes, in their order, and then what the plugins made.
fn reconcile(
    args: &Args,
    plugins: &[Arc<Plugin>],
    items: Vec<Input>,
    now: Time,
    results: &mut Vec<Value>,
) -> Result<Vec<Input>> {
    let clock = Clock::stopped_at(now);
    let store = Arc::new(MemoryStore::new(clock.clone(), args.assume_ready));
    let named: Vec<_> = items.iter().filter(|it| !it.reference.name.is_empty()).cloned().collect();
    files::seed(&store, plugins, &named, &args.namespace)?;
    let run = files::run(&store, plugins, &clock, Default::default());
    results.extend(run.problems().into_iter().map(|problem| result("error", None, problem)));
    for SubjectEvent { subject, event, .. } in run.events.iter().filter(|noted| noted.event.warning)
    {
        results.push(result("warning", None, format!("{subject}: {}", event.message)));
    }

    let changes: HashMap<_, _> = run.changes.iter().map(|change| (&change.key, change)).collect();
    let mut reconciled = Vec::new();
    for item in items {
        let mut placed = item.object();
        store.place(&mut placed, &args.namespace);
        match changes.get(&placed.key()) {
            Some(ObjectChange { after: None, .. }) => {}
            Some(ObjectChange { before: Some(before), after: Some(after), .. }) => {
                let difference = merge_diff(&portable(before.parse()), &portable(after.parse()));
                let (difference, mut given) = (difference.unwrap_or(json!({})), item.object());
                // The API server would let the old `stringData` win over the new `data`.
                if !difference["data"].is_null() {
                    fold_string_data(&mut given);
                }
                let changed = merge_patched(&given, &difference);
                reconciled.push(Input::new(item.origin, changed.into())?);
            }
            _ => reconciled.push(item),
        }
    }
    for made in run.changes.iter().filter(|it| it.before.is_none()).flat_map(|it| &it.after) {
        let origin = Origin { file: "items".into(), line: reconciled.len() + 1 };
        reconciled.push(Input::new(origin, portable(made.parse()).into())?);
    }
    Ok(reconciled)
}

fn portable(mut object: Object) -> Object {
    STORE_ONLY.iter().for_each(|pointer| _ = object.remove(pointer));
    let own = object.finalizers().filter(|name| !name.starts_with(FINALIZER_PREFIX));
    let own: Vec<_> = own.map(str::to_owned).collect();
    object.set("/metadata/finalizers", own);
    // Emptied, it would stand for a difference, or be printed.
    trimtab_core::store::drop_empty_metadata(&mut object);
    object
}

/// A later transformer may be the one to give an item its namespace.
fn with_namespace_of(original: &ObjectRef, mut object: Object) -> Object {
    match &original.namespace {
        Some(namespace) => object.set("/metadata/namespace", namespace.as_str()),
        None => _ = object.remove("/metadata/namespace"),
    }
    object
}

/// It is logged too, since kustomize shows only what goes to stderr.
fn result(severity: &str, about: Option<&ObjectRef>, message: String) -> Value {
    let object = about.map(tracing::field::display);
    match severity {
        "error" => tracing::error!(object, "{message}"),
        "warning" => tracing::warn!(object, "{message}"),
        _ => tracing::info!(object, "{message}"),
    }
    let mut result = json!({"severity": severity, "message": message});
    about.iter().for_each(|reference| result["resourceRef"] = json!(reference));
    result
}
