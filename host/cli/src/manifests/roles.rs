//! Rights as roles and their bindings.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_contract::kinds::Kind;
use trimtab_core::grants::RBAC;
use trimtab_core::rbac::Right;
use trimtab_daemon::controller::webhooks::qualified_name;

use super::installation::Installation;

/// Returns the roles of this `name` that give an `account` of the installation's namespace these
/// rights: a ClusterRole if any needs one, and a Role for each namespace.
pub fn granting(
    installation: &Installation,
    name: &str,
    account: &str,
    rights: &BTreeSet<Right>,
) -> Vec<Object> {
    let home = &installation.namespace;
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    let is_implied = |right: &Right| rights.iter().any(|r| r != right && r.includes(right));
    for right in rights.iter().filter(|right| !is_implied(right)) {
        by_namespace.entry(right.namespace.as_deref()).or_default().push(right);
    }

    let mut objects = Vec::new();
    for (namespace, rights) in by_namespace {
        let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let role_name =
            if namespace == Some(home) { name.to_owned() } else { qualified_name(name, home) };
        let binding = json!({
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role_name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": home}],
        });
        for (kind, body) in [
            (kind.to_owned(), json!({"rules": rules(&rights)})),
            (format!("{kind}Binding"), binding),
        ] {
            let api_version = format!("{RBAC}/v1");
            objects.push(installation.object_at(&api_version, &kind, namespace, &role_name, body));
        }
    }
    objects
}

/// Returns the roles that add these kinds to Kubernetes' own `admin`, `edit` and `view`.
pub fn aggregated(installation: &Installation, kinds: &[&Kind]) -> Vec<Object> {
    let read = ["get", "list", "watch"];
    let write = [&read[..], &["create", "update", "patch", "delete", "deletecollection"]].concat();
    let role = |(name, verbs, targets): (&str, &[&str], &[&str])| {
        let rule = |kind: &&Kind| json!({"apiGroups": [kind.id.group], "resources": [kind.plural], "verbs": verbs});
        let body = json!({"rules": kinds.iter().map(rule).collect::<Value>()});
        let name = format!("{}.{name}", installation.qualified_name());
        let mut role =
            installation.object_at(&format!("{RBAC}/v1"), "ClusterRole", None, &name, body);
        targets.iter().for_each(|it| role.set_label(&format!("{RBAC}/aggregate-to-{it}"), "true"));
        role
    };
    let roles: [(_, &[_], &[_]); 2] =
        [("edit", &write, &["admin", "edit"]), ("view", &read, &["view"])];
    roles.into_iter().filter(|_| !kinds.is_empty()).map(role).collect()
}

/// Joins verbs, then names, then resources, wherever all else is equal, so that nothing widens.
fn rules(rights: &[&Right]) -> Vec<Value> {
    let verbs = grouped(rights.iter().map(|r| ((&r.group, &r.resource, &r.name), r.verb)));
    let names =
        grouped(verbs.into_iter().map(|((group, resource, name), verbs)| {
            ((group, resource, verbs, name.is_some()), name)
        }));
    let resources = grouped(
        (names.into_iter())
            .map(|((group, resource, verbs, _), names)| ((group, verbs, names), resource)),
    );
    let rules = resources.into_iter().map(|((group, verbs, names), resources)| {
        let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        if !names.contains(&None) {
            rule["resourceNames"] = json!(names);
        }
        rule
    });
    rules.collect()
}

fn grouped<K: Ord, V: Ord>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, BTreeSet<V>> {
    let mut groups = BTreeMap::<K, BTreeSet<V>>::new();
    pairs.for_each(|(key, value)| _ = groups.entry(key).or_default().insert(value));
    groups
}
