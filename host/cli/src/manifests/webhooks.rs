//! Webhook configurations that send the API server's requests to the plugins that asked for them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use trimtab_contract::manifest::{ANY, Admits};
use trimtab_contract::{Object, Requirement, Selector};
use trimtab_core::plugin::{FailurePolicy, Mode, Plugin};
use trimtab_load::input;

use super::installation::Installation;

/// A webhook that fails closed must not stop what keeps nodes, and so itself, alive.
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-node-lease", "kube-system"];

pub struct Webhooks {
    /// The base URL, with no final slash. Without one, requests go to the installation's Service.
    pub url: Option<String>,
    pub ca_bundle: Option<String>,
    /// A cert-manager Certificate, as `NAMESPACE/NAME`.
    pub inject_ca_from: Option<String>,
    pub exempt_namespaces: Vec<String>,
}

/// Reads a file of PEM certificates as a `caBundle`.
pub fn read_ca_bundle(path: &Path) -> Result<String> {
    let name = path.display();
    let pem = input::read_file(path)?;
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    (certificates.ok().filter(|found| !found.is_empty()))
        .with_context(|| format!("{name}: it holds no PEM certificate"))?;
    ensure!(
        !String::from_utf8_lossy(&pem).contains("PRIVATE KEY"),
        "{name}: it holds a private key too, which a webhook configuration would publish"
    );
    Ok(BASE64_STANDARD.encode(pem))
}

impl Webhooks {
    /// Returns the mutating and the validating configuration. Both are there even if one is empty,
    /// so that applying them removes webhooks that have gone.
    pub fn objects(&self, installation: &Installation, plugins: &[Arc<Plugin>]) -> Vec<Object> {
        warn_of_reach(plugins);
        let configuration = |(kind, mutates)| {
            let webhooks = plugins.iter().flat_map(|p| self.of_plugin(installation, p, mutates));
            let mut object = installation.object_at(
                "admissionregistration.k8s.io/v1",
                kind,
                None,
                &installation.qualified_name(),
                json!({"webhooks": webhooks.collect::<Vec<_>>()}),
            );
            if let Some(certificate) = &self.inject_ca_from {
                object.set_annotation("cert-manager.io/inject-ca-from", certificate);
            }
            object
        };
        [("MutatingWebhookConfiguration", true), ("ValidatingWebhookConfiguration", false)]
            .map(configuration)
            .into()
    }

    fn of_plugin(&self, installation: &Installation, plugin: &Plugin, mutates: bool) -> Vec<Value> {
        let exempt: BTreeSet<_> = (self.exempt_namespaces.iter().map(String::as_str))
            .chain(SYSTEM_NAMESPACES)
            .chain([installation.namespace.as_str()])
            .collect();
        let webhook = |(position, entries): (usize, Vec<&Admits>)| {
            let number = if position == 0 { String::new() } else { format!("{}.", position + 1) };
            let mut webhook = json!({
                "name": format!("{number}{}.trimtab.dev", plugin.name()),
                "admissionReviewVersions": ["v1"],
                "clientConfig": self.client_config(installation, plugin.name()),
                "failurePolicy": if plugin.mode == Mode::Active { plugin.failure_policy } else { FailurePolicy::Ignore },
                "namespaceSelector": {"matchExpressions": [
                    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exempt},
                ]},
                "rules": entries.iter().flat_map(|entry| rules(entry)).collect::<Vec<_>>(),
                "sideEffects": "None",
                "timeoutSeconds": 10,
            });
            let selector = common_selector(&entries);
            if !selector.is_empty() {
                webhook["objectSelector"] = label_selector(&selector);
            }
            webhook
        };
        let entries = plugin.manifest.admits.iter().filter(|entry| entry.mutates == mutates);
        into_webhooks(entries).into_iter().enumerate().map(webhook).collect()
    }

    fn client_config(&self, installation: &Installation, plugin: &str) -> Value {
        let Installation { name, namespace, .. } = installation;
        let path = format!("/v1/plugins/{plugin}/admit");
        let mut config = match &self.url {
            Some(url) => json!({"url": format!("{url}{path}")}),
            None => json!({"service": {"namespace": namespace, "name": name, "path": path}}),
        };
        if let Some(bundle) = &self.ca_bundle {
            config["caBundle"] = bundle.as_str().into();
        }
        config
    }
}

fn warn_of_reach(plugins: &[Arc<Plugin>]) {
    if plugins.iter().all(|plugin| plugin.manifest.admits.is_empty()) {
        tracing::warn!(
            "no plugin admits anything, so there is no webhook; are --policies missing?"
        );
    }
    for plugin in plugins.iter().filter(|plugin| plugin.mode == Mode::Active) {
        let nodes = Admits::new("", ["nodes"], [ANY]);
        if plugin.manifest.admits.iter().any(|entry| may_overlap(entry, &nodes)) {
            tracing::warn!(
                "plugin {} admits nodes, which no namespace exempts: while trimtab is down, they \
                 cannot be changed",
                plugin.name()
            );
        }
    }
}

/// A webhook has one selector. Entries with different ones get a webhook each, unless one request
/// could match both: the plugin would then be called twice for it.
fn into_webhooks<'a>(entries: impl Iterator<Item = &'a Admits>) -> Vec<Vec<&'a Admits>> {
    let mut groups: Vec<Vec<&Admits>> = Vec::new();
    for entry in entries {
        let overlaps = |group: &mut Vec<&Admits>| group.iter().any(|e| may_overlap(e, entry));
        let joined: Vec<_> = groups.extract_if(.., overlaps).flatten().chain([entry]).collect();
        groups.push(joined);
    }
    let mut webhooks: Vec<Vec<&Admits>> = Vec::new();
    for group in groups {
        match webhooks.iter_mut().find(|w| common_selector(w) == common_selector(&group)) {
            Some(webhook) => webhook.extend(group),
            None => webhooks.push(group),
        }
    }
    webhooks
}

fn may_overlap(a: &Admits, b: &Admits) -> bool {
    let fits = |a: &str, b: &str| a == b || a == ANY || b == ANY;
    let resources_fit = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|resource| resource.split_once('/').unwrap_or((resource, "")));
        fits(a.0, b.0) && fits(a.1, b.1)
    };
    let any_pair = |a: &[String], b: &[String], fit: &dyn Fn(&str, &str) -> bool| {
        a.iter().any(|a| b.iter().any(|b| fit(a, b)))
    };
    fits(&a.group, &b.group)
        && any_pair(&a.operations, &b.operations, &fits)
        && any_pair(&a.resources, &b.resources, &resources_fit)
}

/// Returns the requirements that every entry has. The host checks the rest.
fn common_selector(entries: &[&Admits]) -> Selector {
    let all = entries.iter().flat_map(|entry| entry.selector.requirements());
    let common = all.filter(|one| entries.iter().all(|e| e.selector.requirements().contains(one)));
    Selector::new(common.cloned()).unwrap_or_default()
}

/// A selector serialises in kubectl's spelling, which the API server does not take here.
fn label_selector(selector: &Selector) -> Value {
    let expressions = selector.requirements().iter().map(|Requirement { key, operator, values }| {
        json!({"key": key, "operator": format!("{operator:?}"), "values": values})
    });
    json!({"matchExpressions": expressions.collect::<Vec<_>>()})
}

/// The API server refuses a list that has both a wildcard and something that it covers.
fn rules(entry: &Admits) -> Vec<Value> {
    let any_operation = entry.operations.iter().any(|operation| operation == ANY);
    let operations = if any_operation { json!([ANY]) } else { json!(entry.operations) };
    let (wild, named): (Vec<_>, Vec<_>) = entry.resources.iter().partition(|r| r.contains(ANY));
    let lists = wild.into_iter().map(|resource| vec![resource]).chain([named]);
    let rule = |resources| {
        json!({
            "apiGroups": [entry.group],
            "apiVersions": [ANY],
            "operations": operations,
            "resources": resources,
        })
    };
    lists.filter(|list| !list.is_empty()).map(rule).collect()
}
