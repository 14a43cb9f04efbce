//! An Application and all the Applications that it reaches.
//!
//! A verdict is the worst over everything reachable, and never depends on a nested Application's
//! stored status. So cycles and diamonds need no special case, and the order of passes is moot.

use std::borrow::Cow;
use std::collections::BTreeMap;

use trimtab_health::State;
use trimtab_sdk::Object;

use super::components::{Component, Components, Finder, Severity};
use crate::kappnav::{Kappnav, Priority};

/// The index of the Application that the pass is for.
pub const ROOT: usize = 0;

/// Every list has an entry for each Application, at its index.
pub struct Graph<'a> {
    applications: Vec<Cow<'a, Object>>,
    nodes: Vec<Components>,
    parents: Vec<Vec<usize>>,
    /// Whether each Application reaches nothing but Applications.
    empty: Vec<bool>,
    states: Vec<State>,
}

impl<'a> Graph<'a> {
    pub fn explore(root: &'a Object, finder: &Finder) -> Self {
        let mut applications = vec![Cow::Borrowed(root)];
        let mut indices = BTreeMap::from([(root.key(), ROOT)]);
        let mut nodes = Vec::new();
        while let Some(application) = applications.get(nodes.len()) {
            let mut new = Vec::new();
            nodes.push(finder.find(application, |nested| {
                let next = indices.len();
                *indices.entry(nested.key()).or_insert_with(|| {
                    new.push(Cow::Owned(nested));
                    next
                })
            }));
            applications.append(&mut new);
        }

        let mut parents = vec![Vec::new(); nodes.len()];
        for (parent, node) in nodes.iter().enumerate() {
            for member in &node.members {
                if let Component::Nested(child) = member {
                    parents[*child].push(parent);
                }
            }
        }
        let mut graph = Self { applications, nodes, parents, empty: vec![], states: vec![] };
        let has_leaves = graph.greatest_reachable(|index| {
            graph.nodes[index].members.iter().any(|member| !matches!(member, Component::Nested(_)))
        });
        graph.empty = has_leaves.into_iter().map(|has_leaves| !has_leaves).collect();
        graph.states = graph.greatest_reachable(|index| graph.own_state(index));
        graph
    }

    pub fn application(&self, index: usize) -> &Object {
        &self.applications[index]
    }

    pub fn node(&self, index: usize) -> &Components {
        &self.nodes[index]
    }

    pub fn state(&self, index: usize) -> State {
        self.states[index]
    }

    pub fn is_empty(&self, index: usize) -> bool {
        self.empty[index]
    }

    /// Returns the state that a component counts as. One that never reports is not waited for.
    pub fn state_of(&self, member: &Component) -> State {
        match member {
            Component::Leaf(_, health) if health.is_settled() => State::Healthy,
            Component::Leaf(_, health) => health.state,
            Component::Nested(index) => self.states[*index],
            Component::Lost(_) => State::Missing,
        }
    }

    /// Returns how many of an Application's components are ready, and how many it has.
    pub fn ready_count(&self, index: usize) -> (usize, usize) {
        let members = &self.nodes[index].members;
        let ready = members.iter().filter(|member| self.state_of(member) == State::Healthy);
        (ready.count(), members.len())
    }

    /// Returns, for each Application, whether it is `target` or reaches it.
    pub fn reaching(&self, target: usize) -> Vec<bool> {
        self.greatest_reachable(|index| index == target)
    }

    pub fn transient_error(&self) -> Option<&str> {
        let mut findings = self.nodes.iter().flat_map(|node| &node.findings);
        findings.find(|finding| finding.severity == Severity::Transient).map(|f| f.message.as_str())
    }

    /// Returns the priority of the root's kAppNav status. As in kAppNav, a kind that is not served
    /// does not count.
    pub fn highest_priority(&self, kappnav: &Kappnav) -> Option<Priority> {
        let members = self.nodes.iter().flat_map(|node| &node.members);
        let leaves = members.filter_map(|member| match member {
            Component::Leaf(component, health) => kappnav.priority(component, health),
            Component::Nested(_) => None,
            Component::Lost(_) => kappnav.unknown_priority(),
        });
        let mut errors = self.nodes.iter().flat_map(Components::errors);
        let in_doubt =
            self.empty.contains(&true) || errors.any(|error| error.reason != "UnknownKind");
        leaves.chain(kappnav.unknown_priority().filter(|_| in_doubt)).max()
    }

    fn own_state(&self, index: usize) -> State {
        let node = &self.nodes[index];
        let leaves = node.members.iter().filter(|member| !matches!(member, Component::Nested(_)));
        (leaves.map(|leaf| self.state_of(leaf)))
            .chain(node.errors().map(|_| State::Unknown))
            .chain(self.empty[index].then_some(State::Missing))
            .chain(self.applications[index].is_deleting().then_some(State::Progressing))
            .fold(State::Healthy, State::max)
    }

    /// Returns, for each Application, the greatest `own` value among itself and all that it
    /// reaches.
    fn greatest_reachable<T: Copy + Ord>(&self, own: impl Fn(usize) -> T) -> Vec<T> {
        let mut values: Vec<T> = (0..self.nodes.len()).map(own).collect();
        let mut raised: Vec<usize> = (0..values.len()).collect();
        while let Some(child) = raised.pop() {
            for &parent in &self.parents[child] {
                if values[parent] < values[child] {
                    values[parent] = values[child];
                    raised.push(parent);
                }
            }
        }
        values
    }
}
