//! What the controller needs of RBAC for itself, whichever plugins it runs.

use trimtab_core::rbac::Right;
use trimtab_kube::lease::LEASE;
use trimtab_kube::own_object::OwnKind;

use super::plugin_objects::PLUGIN;
use super::webhooks::{CONFIGURATIONS, SECRET, certificates_secret, qualified_name};

pub fn for_leases(namespace: &str) -> Vec<Right> {
    on(LEASE, ["get", "create", "update"]).map(|it| it.in_namespace(Some(namespace))).into()
}

/// Events are raised wherever subjects are.
pub fn for_events(namespace: Option<&str>) -> Vec<Right> {
    let right = |verb| Right::new(verb, "events.k8s.io", "events").in_namespace(namespace);
    ["create", "patch"].map(right).into()
}

pub fn for_plugin_objects() -> Vec<Right> {
    let status = Right::new("update", PLUGIN.group(), &format!("{}/status", PLUGIN.plural));
    on(PLUGIN, ["list", "watch", "patch"]).into_iter().chain([status]).collect()
}

/// RBAC cannot narrow `create` by name, so the installation makes these objects, empty.
pub fn for_webhooks(name: &str, namespace: &str) -> Vec<Right> {
    let swapping = |kind| on(kind, ["get", "update"]);
    let secret = swapping(SECRET)
        .map(|it| it.named(&certificates_secret(name)).in_namespace(Some(namespace)));
    let configurations = CONFIGURATIONS.into_iter().flat_map(|(kind, _)| swapping(kind));
    configurations.map(|it| it.named(&qualified_name(name, namespace))).chain(secret).collect()
}

fn on<const N: usize>(kind: OwnKind, verbs: [&'static str; N]) -> [Right; N] {
    verbs.map(|verb| Right::new(verb, kind.group(), kind.plural))
}
