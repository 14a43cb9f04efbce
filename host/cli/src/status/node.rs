//! A report's tree, with the object that each node stands for.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_contract::outcome::Report;
use trimtab_contract::{Object, ObjectKey};
use trimtab_core::secrets::{Masked, Secrets};
use trimtab_health::{State, assess};

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Node {
    pub name: String,
    /// The plugin's own word.
    pub state: String,
    /// What that word means, if it is known to mean anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<State>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
    /// Whether it is an object of an inventory that is as it should be. Text leaves it out.
    #[serde(skip)]
    pub is_as_expected: bool,
    /// Whether it is a Pod of its workload's newest version that will not start unaided.
    #[serde(skip)]
    pub is_stuck: bool,
}

pub fn health_of_word(word: &str) -> Option<State> {
    match word {
        "Ready" => Some(State::Healthy),
        "Failed" => Some(State::Degraded),
        "NotReady" | "Waiting" | "Pruning" | "Removing" => Some(State::Progressing),
        word => State::deserialize(json!(word)).ok(),
    }
}

impl Node {
    pub fn new(name: impl ToString, health: State, message: impl ToString) -> Self {
        let mut node = Self { name: name.to_string(), ..Self::default() };
        node.set(health, message);
        node
    }

    pub fn for_key(key: &ObjectKey, health: State, message: impl ToString) -> Self {
        Self { object: Some(key.clone()), ..Self::new(key, health, message) }
    }

    /// Judges an object by itself. One that never reports its health is not waited for.
    pub fn assessed(object: &Object) -> Self {
        match assess(object) {
            health if health.never_reported => Self::for_key(&object.key(), State::Healthy, ""),
            health => Self::for_key(&object.key(), health.state, health.message),
        }
    }

    /// `objects` has the objects that the pass read, by the names that a report gives them.
    pub fn of_report(report: Report, objects: &HashMap<String, ObjectKey>) -> Self {
        let Report { name, state, message, children } = report;
        Self {
            health: health_of_word(&state),
            object: objects.get(&name).cloned(),
            children: children.into_iter().map(|child| Self::of_report(child, objects)).collect(),
            name,
            state,
            message,
            ..Self::default()
        }
    }

    pub fn to_report(&self) -> Report {
        let shown = self.children.iter().filter(|it| !it.is_as_expected);
        let children = shown.map(Self::to_report).collect();
        Report { children, ..Report::new(&self.name, &self.state, &self.message) }
    }

    pub fn set(&mut self, health: State, message: impl ToString) {
        (self.state, self.health) = (health.to_string(), Some(health));
        self.message = message.to_string();
    }

    pub fn is_unhealthy(&self) -> bool {
        self.health.is_some_and(|health| health != State::Healthy)
    }

    pub fn find(&self, is_wanted: &impl Fn(&Self) -> bool) -> Option<&Self> {
        match is_wanted(self) {
            true => Some(self),
            false => self.children.iter().find_map(|child| child.find(is_wanted)),
        }
    }

    /// Says what explains its state best: the deepest of the gravest nodes, and the first of those.
    pub fn cause(&self) -> Option<String> {
        if let Some(child) = self.suspended_child() {
            return Some(child.line());
        }
        let mut unhealthy = Vec::new();
        self.gather_unhealthy(0, &mut unhealthy);
        let (mut node, depth) =
            unhealthy.into_iter().min_by_key(|(node, depth)| (node.rank(), Reverse(*depth)))?;
        if depth == 0 {
            return Some(self.message.clone());
        }
        // An object's Pods explain it, even if they are in a milder state.
        while let Some(below) = (node.children.iter())
            .filter(|it| node.object.is_some() && it.object.is_some() && it.is_unhealthy())
            .min_by_key(|child| child.rank())
        {
            node = below;
        }
        Some(node.line())
    }

    /// Returns the child that makes it suspended. What waits below that child is only the effect.
    pub fn suspended_child(&self) -> Option<&Self> {
        let is_suspended = |node: &&Self| node.health == Some(State::Suspended);
        Some(self).filter(is_suspended)?.children.iter().find(is_suspended)
    }

    fn line(&self) -> String {
        let why = if self.message.is_empty() { &self.state } else { &self.message };
        format!("{}: {why}", self.name)
    }

    /// What is missing mostly waits for what is in progress, and what is unknown explains least.
    fn rank(&self) -> u8 {
        match self.health {
            Some(State::Degraded) => 0,
            Some(State::Progressing) => 1,
            Some(State::Missing) => 2,
            Some(State::Suspended) => 3,
            _ => 4,
        }
    }

    fn gather_unhealthy<'a>(&'a self, depth: usize, found: &mut Vec<(&'a Self, usize)>) {
        if self.is_unhealthy() {
            found.push((self, depth));
            self.children.iter().for_each(|child| child.gather_unhealthy(depth + 1, found));
        }
    }

    /// Masks every message, since an object's status or an Event may quote a Secret too.
    pub fn masked(mut self, secrets: &Secrets) -> Masked<Self> {
        let mut messages = Vec::new();
        self.each_mut(&mut |node| messages.push(Value::String(std::mem::take(&mut node.message))));
        secrets.mask(Value::Array(messages)).map(|masked| {
            let mut masked = masked.as_array().into_iter().flatten().filter_map(Value::as_str);
            self.each_mut(&mut |node| node.message = masked.next().unwrap_or_default().into());
            self
        })
    }

    fn each_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.children.iter_mut().for_each(|child| child.each_mut(visit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(name: &str, health: State, children: Vec<Node>) -> Node {
        Node { children, ..Node::new(name, health, "why") }
    }

    #[test]
    fn the_cause_is_what_others_wait_for_and_not_what_could_not_be_read() {
        let db = [("Secret", State::Unknown), ("StatefulSet", State::Progressing)];
        let db = db.map(|(name, health)| node(name, health, Vec::new())).into();
        let web = vec![node("Deployment", State::Missing, Vec::new())];
        let parts = vec![node("web", State::Progressing, web), node("db", State::Progressing, db)];
        assert_eq!(node("shop", State::Progressing, parts).cause().unwrap(), "StatefulSet: why");
    }

    #[test]
    fn a_suspended_part_is_the_cause_and_not_what_waits_in_it() {
        let waiting = vec![node("ConfigMap", State::Progressing, Vec::new())];
        let parts = vec![node("web", State::Suspended, waiting)];
        assert_eq!(node("shop", State::Suspended, parts).cause().unwrap(), "web: why");
    }

    #[test]
    fn what_is_healthy_has_no_cause_whatever_is_below_it() {
        let ignored = vec![node("CronJob", State::Degraded, Vec::new())];
        assert_eq!(node("shop", State::Healthy, ignored).cause(), None);
    }
}
