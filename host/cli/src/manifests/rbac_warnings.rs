//! What an operator should know before granting a plugin's rights.

use std::collections::BTreeSet;

use trimtab_contract::GroupKind;
use trimtab_contract::manifest::ANY;
use trimtab_core::plugin::Plugin;
use trimtab_core::rbac::{Needs, Right};

pub fn log(plugin: &Plugin, needs: &Needs) {
    let (has_own_account, plugin) = (plugin.service_account.is_some(), plugin.name());
    let listed = |kinds: &BTreeSet<GroupKind>| {
        kinds.iter().map(GroupKind::to_string).collect::<Vec<_>>().join(", ")
    };
    let broadest = needs
        .rights
        .iter()
        .chain(&needs.for_impersonation)
        .filter_map(|right| Some((power_of(right)?, right)));
    if let Some(((_, power), right)) = broadest.min() {
        let place = right.namespace.as_deref().unwrap_or("the whole cluster");
        match has_own_account {
            true => tracing::warn!("plugin {plugin} may {power} in {place}; narrow its `grants`"),
            false => tracing::warn!(
                "plugin {plugin} makes the role broad: trimtab may {power} in {place}; narrow its \
                 `grants`, or turn it off with `plugins: {{{plugin}: {{enabled: false}}}}`"
            ),
        }
    }
    if !needs.guessed.is_empty() {
        tracing::warn!(
            "plugin {plugin} names no `resource` for {}, so the role guesses the plural; check it, \
             or pass the definitions with --cluster-crds",
            listed(&needs.guessed)
        );
    }
    if !needs.out_of_reach.is_empty() {
        tracing::warn!(
            "plugin {plugin} asks for {} beyond the namespace, and goes without",
            listed(&needs.out_of_reach)
        );
    }
}

/// Returns what makes a right broad, with its rank. The lowest rank is the broadest.
fn power_of(right: &Right) -> Option<(u8, &'static str)> {
    let any_group = right.group == ANY;
    let secrets = (any_group || right.group.is_empty())
        && (right.resource == ANY || right.resource == "secrets");
    match right.verb {
        "patch" | "create" | "delete" if any_group && right.resource == ANY => {
            Some((0, "write objects of every kind"))
        }
        "escalate" => Some((1, "give a role any right")),
        _ if right.name.is_some() => None,
        "impersonate" => Some((2, "act as any ServiceAccount")),
        "bind" => Some((2, "hand out any role")),
        "patch" | "create" | "delete" if secrets => Some((3, "read and write every Secret")),
        "list" if any_group && right.resource == ANY => {
            Some((4, "read objects of every kind, Secrets too,"))
        }
        "list" if secrets => Some((5, "read every Secret")),
        _ => None,
    }
}
