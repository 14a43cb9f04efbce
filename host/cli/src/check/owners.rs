//! Groups a cluster's findings by the object at the top of each chain of controllers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef};
use trimtab_core::hash::fingerprint;
use trimtab_kube::KubernetesStore;

use super::results::{CheckedObject, Finding, Reported};

/// Owners may form a loop.
const MAX_CHAIN: usize = 8;

pub struct ByOwner<'a> {
    kinds: HashMap<&'a GroupKind, &'a Arc<Kind>>,
    groups: BTreeMap<ObjectKey, Group>,
    /// One copy of each distinct finding, by its fingerprint.
    shared: HashMap<u64, Arc<Finding>>,
}

struct Group {
    api_version: String,
    /// Whether the owner is known to have no controller of its own.
    is_top: bool,
    /// Each finding, with what tells it from the others.
    findings: Vec<(u64, Reported)>,
}

impl<'a> ByOwner<'a> {
    pub fn new(served: &'a [Arc<Kind>]) -> Self {
        let kinds = served.iter().map(|kind| (&kind.id, kind)).collect();
        Self { kinds, groups: BTreeMap::new(), shared: HashMap::new() }
    }

    pub fn add(&mut self, object: &Object, violations: Vec<Reported>) {
        if violations.is_empty() {
            return;
        }
        let controller = self.controller_of(object);
        let example = controller.is_some().then(|| Arc::new(object.reference()));
        let identified = violations.into_iter().map(|mut reported| {
            let Finding { plugin, violation, .. } = &*reported.finding;
            // Replicas differ in their names, which a message may quote.
            let message = match &example {
                Some(example) => violation.message.replace(&example.name, ""),
                None => violation.message.clone(),
            };
            let id = fingerprint(&(
                plugin,
                &violation.rule,
                violation.severity as u8,
                reported.change,
                message,
            ));
            let content = fingerprint(serde_json::to_string(&reported.finding).unwrap_or_default());
            reported.finding = self.shared.entry(content).or_insert(reported.finding).clone();
            reported.example.clone_from(&example);
            (id, reported)
        });
        let findings = identified.collect();
        self.merge(controller.unwrap_or_else(|| object.reference()), example.is_none(), findings);
    }

    fn merge(&mut self, owner: ObjectRef, is_top: bool, findings: Vec<(u64, Reported)>) {
        let key = owner.key();
        let new = Group { api_version: owner.api_version, is_top, findings: Vec::new() };
        let group = self.groups.entry(key).or_insert(new);
        group.is_top |= is_top;
        group.findings.reserve_exact(if group.findings.is_empty() { findings.len() } else { 0 });
        for (id, mut new) in findings {
            let Some((_, known)) = group.findings.iter_mut().find(|(known, _)| *known == id) else {
                group.findings.push((id, new));
                continue;
            };
            // The same example is shown whichever thread finished first.
            let order = |it: &Reported| it.example.as_ref().map(|example| example.key());
            if order(&new) < order(known) {
                std::mem::swap(known, &mut new);
            }
            known.count += new.count;
        }
    }

    /// Moves the findings up to the topmost owners. One that may not be listed stays as it is.
    pub fn finish(
        mut self,
        store: &KubernetesStore,
        namespace: Option<&str>,
    ) -> Vec<CheckedObject> {
        for _ in 0..MAX_CHAIN {
            let open = self.groups.iter().filter(|(_, group)| !group.is_top);
            let kinds: BTreeSet<_> = open.map(|(key, _)| key.group_kind()).collect();
            let mut moves = Vec::new();
            for kind in kinds.iter().filter_map(|id| self.kinds.get(id)) {
                let note = |owner: Object| {
                    if self.groups.get(&owner.key()).is_some_and(|group| !group.is_top) {
                        moves.extend(self.controller_of(&owner).map(|above| (owner.key(), above)));
                    }
                };
                if let Err(why) = store.scan(kind, namespace.filter(|_| kind.namespaced), note) {
                    tracing::info!("the owners of each {} are not known: {why}", kind.id);
                }
            }
            // All are taken out first, since one may move to where another has just left.
            let taken = moves
                .into_iter()
                .filter_map(|(key, above)| Some((self.groups.remove(&key)?, above)));
            let taken: Vec<_> = taken.collect();
            self.groups.values_mut().for_each(|group| group.is_top = true);
            taken.into_iter().for_each(|(group, above)| self.merge(above, false, group.findings));
        }
        let checked = |(key, mut group): (ObjectKey, Group)| {
            let ObjectKey { kind, namespace, name, .. } = key;
            group.findings.sort_by_cached_key(|(_, it)| it.finding.headline());
            CheckedObject {
                origin: None,
                reference: ObjectRef { api_version: group.api_version, kind, namespace, name },
                is_update: false,
                violations: group.findings.into_iter().map(|(_, reported)| reported).collect(),
                mutated: None,
                mutated_at: Vec::new(),
            }
        };
        self.groups.into_iter().map(checked).collect()
    }

    fn controller_of(&self, object: &Object) -> Option<ObjectRef> {
        let owners = object.items("/metadata/ownerReferences");
        let owner = owners.iter().find(|owner| owner["controller"] == true)?;
        let [api_version, kind, name] = ["apiVersion", "kind", "name"].map(|it| owner[it].as_str());
        let mut owner = ObjectRef::new(api_version?, kind?, name?);
        let is_namespaced =
            self.kinds.get(&owner.key().group_kind()).is_none_or(|it| it.namespaced);
        owner.namespace = object.namespace().filter(|_| is_namespaced).map(str::to_owned);
        Some(owner)
    }
}
