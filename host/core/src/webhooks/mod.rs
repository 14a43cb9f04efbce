//! The webhooks that send the API server's requests to the plugins that asked for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::manifest::{ANY, Admits};
use trimtab_contract::{Requirement, Selector};

use crate::plugin::{FailurePolicy, Mode, Plugin};

mod grouping;
mod reach;

use grouping::Webhook;
pub use reach::never_sent;

/// A webhook that fails closed must not stop what keeps nodes, and so itself, alive.
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-node-lease", "kube-system"];

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Where the API server finds one installation, and what it keeps from it.
pub struct Endpoint<'a> {
    /// The namespace of the Service. It is exempt too.
    pub namespace: &'a str,
    pub service: &'a str,
    /// A base URL, with no final slash, to call in place of the Service.
    pub url: Option<&'a str>,
    pub ca_bundle: Option<&'a str>,
    pub exempt_namespaces: &'a [String],
}

impl Endpoint<'_> {
    /// Returns the `webhooks` of the mutating configuration, or of the validating one.
    pub fn webhooks(&self, plugins: &[Arc<Plugin>], mutating: bool) -> Vec<Value> {
        let of_plugins = plugins.iter().flat_map(|plugin| {
            let webhooks = grouping::webhooks(entries(plugin, mutating), mutating);
            let numbered = webhooks.into_iter().enumerate();
            numbered.map(move |(position, webhook)| self.render(plugin, position, &webhook))
        });
        of_plugins.collect()
    }

    fn render(&self, plugin: &Plugin, position: usize, Webhook(entries): &Webhook) -> Value {
        let first = &entries[0];
        let number = if position == 0 { String::new() } else { format!("{}.", position + 1) };
        let mut namespaces =
            vec![json!({"key": NAME_LABEL, "operator": "NotIn", "values": self.exempt()})];
        namespaces.extend(expressions(&first.namespace_selector));
        let mut webhook = json!({
            "name": format!("{number}{}.trimtab.dev", plugin.name()),
            "admissionReviewVersions": ["v1"],
            "clientConfig": self.client_config(plugin, first.mutates),
            "failurePolicy": first.failure_policy,
            "namespaceSelector": {"matchExpressions": namespaces},
            "rules": entries.iter().flat_map(rules).collect::<Vec<_>>(),
            "sideEffects": "None",
            "timeoutSeconds": 10,
        });
        if !first.selector.is_empty() {
            webhook["objectSelector"] = json!({"matchExpressions": expressions(&first.selector)});
        }
        if entries.iter().any(reach::may_cover_reviews) {
            webhook["matchConditions"] =
                json!([{"name": "not-a-review", "expression": reach::not_a_review()}]);
        }
        // A later webhook may add what this one should have changed, such as a sidecar.
        if first.mutates {
            webhook["reinvocationPolicy"] =
                json!(entries.iter().map(|it| it.reinvocation_policy).max());
        }
        webhook
    }

    fn exempt(&self) -> BTreeSet<&str> {
        let named = self.exempt_namespaces.iter().map(String::as_str);
        named.chain(SYSTEM_NAMESPACES).chain([self.namespace]).collect()
    }

    fn client_config(&self, plugin: &Plugin, mutating: bool) -> Value {
        let Self { namespace, service, .. } = self;
        let mut path = format!("/v1/plugins/{}/admit", plugin.name());
        // Nothing in a request says which webhook sent it, and only a mutating one may get a patch.
        if plugin.manifest.separates_phases && plugin.manifest.admits.iter().any(|it| it.mutates) {
            path += if mutating { "/mutating" } else { "/validating" };
        }
        let mut config = match self.url {
            Some(url) => json!({"url": format!("{url}{path}")}),
            None => json!({"service": {"namespace": namespace, "name": service, "path": path}}),
        };
        if let Some(bundle) = self.ca_bundle {
            config["caBundle"] = bundle.into();
        }
        config
    }
}

/// Returns the name of the plugin that a webhook was made for.
pub fn plugin_of(webhook: &Value) -> &str {
    webhook["name"].as_str().and_then(|name| name.rsplit('.').nth(2)).unwrap_or_default()
}

/// Returns the plugin's entries for one phase, each with the failure policy that holds for it.
fn entries(plugin: &Plugin, mutating: bool) -> Vec<Admits> {
    let mut entries = plugin.manifest.admits.clone();
    entries.retain(|entry| entry.mutates == mutating);
    if plugin.mode != Mode::Active || plugin.failure_policy == FailurePolicy::Ignore {
        entries.iter_mut().for_each(|entry| entry.failure_policy = FailurePolicy::Ignore);
    }
    entries
}

/// A selector serialises in kubectl's spelling, which the API server does not take here.
fn expressions(selector: &Selector) -> Vec<Value> {
    let expressions = selector.requirements().iter().map(|Requirement { key, operator, values }| {
        json!({"key": key, "operator": format!("{operator:?}"), "values": values})
    });
    expressions.collect()
}

/// The API server refuses a list that has both a wildcard and something that it covers.
fn rules(entry: &Admits) -> Vec<Value> {
    let any_operation = entry.operations.iter().any(|operation| operation == ANY);
    let operations = if any_operation { json!([ANY]) } else { json!(entry.operations) };
    let (wild, named): (Vec<_>, Vec<_>) = entry.resources.iter().partition(|r| r.contains(ANY));
    let lists = wild.into_iter().map(|resource| vec![resource]).chain([named]);
    let rule = |resources| {
        let mut rule = json!({
            "apiGroups": [entry.group],
            "apiVersions": if entry.versions.is_empty() { json!([ANY]) } else { json!(entry.versions) },
            "operations": operations,
            "resources": resources,
        });
        if let Some(scope) = entry.scope {
            rule["scope"] = json!(scope);
        }
        rule
    };
    lists.filter(|list| !list.is_empty()).map(rule).collect()
}
