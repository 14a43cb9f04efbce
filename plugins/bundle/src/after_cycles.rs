//! Finds the applications that wait, through other Bundles, for themselves.
//!
//! A cycle stays within one kind, since no Bundle waits for a NamespacedBundle.

use std::collections::BTreeMap;

use trimtab_sdk::{Cluster, Object};

use crate::after::sibling;
use crate::finding::Finding;
use crate::preset::Presets;
use crate::spec::{After, Application, Spec};

/// The search reads no more Bundles than this.
const MAX_BUNDLES: usize = 100;

/// A Bundle's name, and one of its applications.
type Node<'a> = (&'a str, &'a str);

pub struct CycleSearch<'a> {
    bundle: &'a Object,
    /// The enabled applications of each Bundle that `after` leads to. It is empty if none of those
    /// leads back, which spares a search from each application.
    specs: BTreeMap<String, Vec<Application>>,
}

impl<'a> CycleSearch<'a> {
    pub fn new(bundle: &'a Object, presets: &Presets, cluster: Cluster) -> Self {
        let read = |name: &str| {
            let other = cluster.get(&sibling(bundle, name)).ok()??;
            let ranked = presets.resolve(&Spec::of(&other).ok()?).ok()?;
            Some(ranked.into_iter().map(|it| it.application).filter(|it| it.enabled).collect())
        };
        let (mut specs, mut leads_back) = (BTreeMap::new(), false);
        let mut unread = vec![bundle.name().to_owned()];
        while let Some(name) = unread.pop().filter(|_| specs.len() < MAX_BUNDLES) {
            specs.entry(name).or_insert_with_key(|name| {
                let applications: Vec<Application> = read(name).unwrap_or_default();
                for after in applications.iter().flat_map(|it| &it.after) {
                    leads_back |= after.bundle == bundle.name();
                    unread.push(after.bundle.clone());
                }
                applications
            });
        }
        Self { bundle, specs: if leads_back { specs } else { BTreeMap::new() } }
    }

    pub fn find(&self, application: &Application) -> Option<Finding> {
        let start = (self.bundle.name(), application.name.as_str());
        let mut reached_from = BTreeMap::<Node, Node>::new();
        let mut unvisited = vec![start];
        while !reached_from.contains_key(&start) {
            let node = unvisited.pop()?;
            for next in self.needs(node) {
                reached_from.entry(next).or_insert_with(|| {
                    unvisited.push(next);
                    node
                });
            }
        }
        let mut path = vec![start, reached_from[&start]];
        while path[path.len() - 1] != start {
            path.push(reached_from[&path[path.len() - 1]]);
        }
        let path: Vec<_> = path.iter().rev().map(|(bundle, it)| format!("{bundle}/{it}")).collect();
        Some(Finding::stuck(
            &self.bundle.key(),
            format!("`after` makes a cycle: {}", path.join(" -> ")),
        ))
    }

    /// Returns the applications that this one waits for directly.
    fn needs<'s>(&'s self, (bundle, name): Node<'s>) -> Vec<Node<'s>> {
        let of = |bundle: &str| self.specs.get(bundle).into_iter().flatten();
        let Some(own) = of(bundle).find(|it| it.name == name) else { return Vec::new() };
        let within = of(bundle).filter(|other| own.waits_for(other));
        let mut needs: Vec<_> = within.map(|other| (bundle, other.name.as_str())).collect();
        for After { bundle, application } in &own.after {
            let named =
                |it: &&Application| application.as_ref().is_none_or(|name| it.name == *name);
            needs.extend(of(bundle).filter(named).map(|it| (bundle.as_str(), it.name.as_str())));
        }
        needs
    }
}
