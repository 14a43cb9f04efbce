//! An Application's `status`.
//!
//! It has only the fields of the upstream definition. A cluster that has that definition would
//! drop any other, and every pass would then write again.

use trimtab_health::State;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, conditions, serde_json::Map};

use super::components::Component;
use super::graph::{Graph, ROOT};
use super::lost::Lost;

pub fn write(application: &mut Object, graph: &Graph, now: Time) {
    let node = graph.node(ROOT);
    let (ready, total) = graph.ready_count(ROOT);
    application.set("/status/componentsReady", format!("{ready}/{total}"));
    if node.members.is_empty() {
        application.remove("/status/components");
    } else {
        let entries = node.members.iter().map(|member| entry(graph, member));
        application.set("/status/components", entries.collect::<Value>());
    }

    let errors: Vec<_> = node.errors().map(|error| error.message.as_str()).collect();
    let (holds, reason, message) = if !errors.is_empty() {
        (None, "ComponentsReadyUnknown", "see the Error condition".into())
    } else if total == 0 {
        (Some(false), "NoComponents", "no components".into())
    } else if ready == total {
        (Some(true), "ComponentsReady", "all components ready".into())
    } else {
        (Some(false), "ComponentsNotReady", format!("{} components not ready", total - ready))
    };
    set_condition(application, Condition::new("Ready", holds, reason, message), now);
    let error = match errors.is_empty() {
        true => Condition::new("Error", false, "NoError", "No error seen"),
        false => Condition::new("Error", true, "ErrorSeen", errors.join("; ")),
    };
    set_condition(application, error, now);
}

/// Sets `observedGeneration` in `edited`, once the rest of its status is written.
///
/// kAppNav's definition, like the first upstream one, has no status subresource. There each status
/// write raises the generation, and recording the one that was read would never end.
pub fn observe(edited: &mut Object, original: &Object, cluster: Cluster) {
    let Some(generation) = original.generation() else { return };
    let may_be_our_own_write = original["status"]["observedGeneration"] == generation - 1
        && edited["status"] == original["status"];
    let ahead = may_be_our_own_write && cluster.has_status_subresource(original) == Ok(false);
    edited.set("/status/observedGeneration", generation + i64::from(ahead));
}

fn entry(graph: &Graph, member: &Component) -> Value {
    let (group, kind, name, link) = match member {
        Component::Leaf(component, _) => identity(component),
        Component::Nested(index) => identity(graph.application(*index)),
        Component::Lost(Lost { component, .. }) => {
            (component.group(), &*component.kind, &*component.name, "")
        }
    };
    let status = match graph.state_of(member) {
        State::Healthy => "Ready",
        State::Unknown => "Unknown",
        _ => "InProgress",
    };
    let fields =
        [("group", group), ("kind", kind), ("link", link), ("name", name), ("status", status)];
    let mut entry = Map::new();
    for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        entry.insert(key.into(), value.into());
    }
    entry.into()
}

fn identity(component: &Object) -> (&str, &str, &str, &str) {
    let link = component["metadata"]["selfLink"].as_str().unwrap_or_default();
    (component.group(), component.kind(), component.name(), link)
}

/// `lastUpdateTime` moves with any change, and `lastTransitionTime` only with the status.
fn set_condition(application: &mut Object, condition: Condition, now: Time) {
    let Condition { type_, status, reason, message } = condition;
    let old = conditions::find(application, &type_).filter(|old| old["status"] == status);
    if old.is_some_and(|old| old["reason"] == reason && old["message"] == message) {
        return;
    }
    let now = now.to_string();
    let since = old.and_then(|old| old["lastTransitionTime"].as_str()).unwrap_or(&now);
    let entry = json!({
        "type": type_, "status": status, "reason": reason, "message": message,
        "lastUpdateTime": now, "lastTransitionTime": since,
    });
    let mut entries = application.items("/status/conditions").to_vec();
    match entries.iter_mut().find(|old| old["type"] == type_) {
        Some(old) => *old = entry,
        None => entries.push(entry),
    }
    application.set("/status/conditions", entries);
}
