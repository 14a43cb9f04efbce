//! One of the two webhook configurations.

use anyhow::{Context, Result};
use serde_json::Value;
use trimtab_contract::Object;
use trimtab_core::webhooks::plugin_of;
use trimtab_kube::own_object::{OwnKind, OwnObject};

const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// The kinds of configuration, each with whether it mutates.
pub const CONFIGURATIONS: [(OwnKind, bool); 2] = [
    (kind("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"), true),
    (kind("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"), false),
];

const fn kind(kind: &'static str, plural: &'static str) -> OwnKind {
    OwnKind { api_version: API_VERSION, kind, plural }
}

/// The webhooks that were last sent, and those that the server made of them. It fills in defaults,
/// so the two never compare equal.
#[derive(Default)]
pub struct LastWrite(Option<(Vec<Value>, Vec<Value>)>);

impl LastWrite {
    /// Makes the configuration hold these webhooks. Returns false if it has changed since the read.
    pub async fn update(
        &mut self,
        target: &OwnObject<'_>,
        mut live: Object,
        wanted: Vec<Value>,
    ) -> Result<bool> {
        let is_known = |(sent, stored): &(Vec<Value>, Vec<Value>)| {
            *sent == wanted && stored == live.items("/webhooks") && !live.uid().is_empty()
        };
        if self.0.as_ref().is_some_and(is_known) {
            return Ok(true);
        }
        live.set("/webhooks", wanted.clone());
        let stored =
            target.swap(&live).await.with_context(|| format!("cannot write the {target}"))?;
        self.0 = stored.map(|stored| (wanted, stored.items("/webhooks").to_vec()));
        Ok(self.0.is_some())
    }
}

/// Returns `own` for the plugins that all replicas agree on, and what is `live` for the rest.
///
/// With no `ca_bundle`, the one that is there stays, since someone else injects it.
pub fn merged(
    live: &[Value],
    own: Vec<Value>,
    is_agreed: impl Fn(&str) -> bool,
    ca_bundle: Option<&str>,
) -> Vec<Value> {
    let injected = live.iter().find_map(|webhook| webhook["clientConfig"]["caBundle"].as_str());
    let kept = live.iter().filter(|webhook| !is_agreed(plugin_of(webhook))).cloned();
    let agreed = own.into_iter().filter(|webhook| is_agreed(plugin_of(webhook)));
    let mut webhooks: Vec<_> = kept.chain(agreed).collect();
    // Mutating webhooks run in this order, which is that of `trimtab check`.
    webhooks.sort_by(|a, b| plugin_of(a).cmp(plugin_of(b)));
    if let Some(bundle) = ca_bundle.or(injected) {
        webhooks.iter_mut().for_each(|it| it["clientConfig"]["caBundle"] = bundle.into());
    }
    webhooks
}
