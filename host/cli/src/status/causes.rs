//! Follows an unhealthy object down to its Pods, and to what Kubernetes has warned of.

use std::cmp::Reverse;

use serde_json::Value;
use trimtab_contract::kinds::is_built_in;
use trimtab_contract::{GroupKind, Object, Selector};
use trimtab_health::State;

use super::events::events_of;
use super::node::Node;
use super::reader::{UserReader, why_unread};

const MAX_PODS: usize = 3;
/// A container often crashes once or twice while what it needs is starting.
const RESTARTS_OF_A_LOOP: i64 = 3;
const WORKLOADS: [(&str, &str); 5] = [
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("apps", "ReplicaSet"),
    ("batch", "Job"),
];
/// Owners may form a cycle.
const MAX_OWNERS: usize = 3;

/// Adds the causes below each unhealthy leaf that stands for an object.
pub fn add_causes(reader: &UserReader, node: &mut Node) {
    if !node.children.is_empty() {
        return node.children.iter_mut().for_each(|child| add_causes(reader, child));
    }
    if matches!(node.health, Some(State::Progressing | State::Degraded))
        && let Some(Ok(Some(object))) = node.object.as_ref().map(|key| reader.object(key))
    {
        explain(reader, node, &object, 0);
    }
}

fn explain(reader: &UserReader, node: &mut Node, object: &Object, owners: usize) {
    if object.is("", "Pod") {
        explain_pod(node, object);
    } else if WORKLOADS.contains(&(object.group(), object.kind())) {
        node.children = unhealthy_pods(reader, object);
        let mut conditions = object.items("/status/conditions").iter();
        let failure =
            conditions.find(|it| it["type"] == "ReplicaFailure" && it["status"] == "True");
        append(node, failure.and_then(|it| it["message"].as_str()).unwrap_or_default());
    } else if !object.group().is_empty() && owners < MAX_OWNERS {
        node.children = unhealthy_dependents(reader, object, owners + 1);
    }
    // A custom object's conditions are fresher than its Events, which outlive their cause.
    if node.children.is_empty() && !node.is_stuck && is_built_in(object.group(), object.kind()) {
        let events = events_of(reader, &object.key(), Some(object.uid())).unwrap_or_default();
        if let Some(warning) = events.iter().find(|event| event.warning)
            && !node.message.contains(&warning.message)
        {
            append(node, &format!("last warning: {}: {}", warning.reason, warning.message));
        }
    }
}

fn append(node: &mut Node, text: &str) {
    if !node.message.contains(text) {
        node.message += if node.message.is_empty() { "" } else { "; " };
        node.message += text;
    }
}

/// The health rules leave out the kubelet's own words, and do not blame a Pod that is meant to end.
fn explain_pod(node: &mut Node, pod: &Object) {
    let lists = ["/status/initContainerStatuses", "/status/containerStatuses"];
    let waiting = |container: &'_ Value| {
        let reason = container["state"]["waiting"]["reason"].as_str()?;
        let is_fault = ["Err", "Invalid", "BackOff"].iter().any(|word| reason.contains(word));
        is_fault.then(|| (container.clone(), reason.to_owned()))
    };
    let Some((container, reason)) = lists.iter().flat_map(|it| pod.items(it)).find_map(waiting)
    else {
        return;
    };
    let name = container["name"].as_str().unwrap_or_default();
    let words = container["state"]["waiting"]["message"].as_str().map(|it| format!(": {it}"));
    node.set(State::Degraded, format!("container {name}: {reason}{}", words.unwrap_or_default()));
    if let Some(code) = container["lastState"]["terminated"]["exitCode"].as_i64() {
        let why = container["lastState"]["terminated"]["reason"].as_str().unwrap_or("Error");
        append(node, &format!("it last exited with code {code} ({why})"));
    }
    node.is_stuck = reason != "CrashLoopBackOff"
        || container["restartCount"].as_i64().is_some_and(|count| count >= RESTARTS_OF_A_LOOP);
}

fn unhealthy_pods(reader: &UserReader, workload: &Object) -> Vec<Node> {
    let selector = Selector::from_label_selector(&workload["spec"]["selector"]).ok();
    let Some(selector) = selector.filter(|it| !it.is_empty()) else { return Vec::new() };
    let mut pods = match reader.list(&GroupKind::new("", "Pod"), workload.namespace(), selector) {
        Ok(pods) => Vec::from_iter(pods.iter().filter(|it| !it.is_deleting()).map(|it| it.parse())),
        Err(error) => return vec![Node::new("Pods", State::Unknown, why_unread(&error))],
    };
    pods.sort_by_key(|pod| Reverse(pod.created()));
    let newest = pods.first().filter(|_| has_begun_its_rollout(workload)).map(version_of);
    let judge = |pod: &Object| {
        let mut node = Some(Node::assessed(pod)).filter(Node::is_unhealthy)?;
        explain_pod(&mut node, pod);
        Some((node.health, pod.clone()))
    };
    let mut unhealthy: Vec<_> = pods.iter().filter_map(judge).collect();
    unhealthy.sort_by_key(|(health, _)| Reverse(*health));
    let draw = |(_, pod): &(_, Object)| {
        let mut node = Node::assessed(pod);
        explain(reader, &mut node, pod, 0);
        // A rollout that mends a workload leaves its broken Pods for a while.
        node.is_stuck &= newest == Some(version_of(pod));
        node
    };
    let mut nodes: Vec<_> = unhealthy.iter().take(MAX_PODS).map(draw).collect();
    if let more @ 1.. = unhealthy.len() - nodes.len() {
        nodes.push(Node { name: format!("and {more} more"), ..Node::default() });
    }
    nodes
}

fn version_of(pod: &Object) -> Option<&str> {
    pod.label("pod-template-hash").or(pod.label("controller-revision-hash"))
}

/// Returns whether some Pod is of the workload's present template.
fn has_begun_its_rollout(workload: &Object) -> bool {
    let status = &workload["status"];
    let updated = ["updatedReplicas", "updatedNumberScheduled"];
    matches!(workload.kind(), "Job" | "ReplicaSet")
        || (status["observedGeneration"].as_i64() == workload.generation()
            && updated.iter().any(|field| status[field].as_i64().is_some_and(|count| count > 0)))
}

/// Nothing says which kinds an owner makes, so a kind that may not be read is passed over.
fn unhealthy_dependents(reader: &UserReader, owner: &Object, owners: usize) -> Vec<Node> {
    let Some(namespace) = owner.namespace().filter(|_| !owner.uid().is_empty()) else {
        return Vec::new();
    };
    let list = |(group, kind)| {
        let kind = GroupKind::new(group, kind);
        reader.list(&kind, Some(namespace), Selector::default()).unwrap_or_default()
    };
    let all = WORKLOADS.into_iter().chain([("", "Pod")]).flat_map(list);
    let likely = all.filter(|it| it.json().contains(owner.uid())).map(|it| it.parse());
    let is_owned = |object: &Object| {
        object.items("/metadata/ownerReferences").iter().any(|it| it["uid"] == owner.uid())
    };
    let draw = |object: Object| {
        let mut node = Some(Node::assessed(&object)).filter(Node::is_unhealthy)?;
        explain(reader, &mut node, &object, owners);
        Some(node)
    };
    likely.filter(is_owned).filter_map(draw).take(MAX_PODS).collect()
}
