//! Where a run stands after a step, in a form that can be compared between runs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use trimtab_contract::patch::{changed_paths, is_within};
use trimtab_contract::{Object, ObjectKey, Time};
use trimtab_core::secrets::Masked;

use crate::testing::cluster::CaseCluster;
use crate::testing::endpoints::ServiceState;
use crate::testing::step_result::FailingSubjects;

pub struct ClusterState {
    objects: BTreeMap<ObjectKey, Object>,
    failing: BTreeMap<ObjectKey, Masked<String>>,
    services: ServiceState,
    /// Each object whose owner is gone, with that owner.
    pub orphans: BTreeMap<ObjectKey, ObjectKey>,
    /// The objects that have had the same UID since before the step.
    pub kept: BTreeSet<ObjectKey>,
    /// The objects that the step began with and that went, even if they were made again.
    pub deleted: BTreeSet<ObjectKey>,
}

pub struct Divergence {
    pub message: Masked<String>,
    /// The object without faults, and the object with them.
    pub objects: Option<[Object; 2]>,
}

impl ClusterState {
    /// `uids` are those of the objects that the step began with.
    pub fn of(
        CaseCluster { store, services, .. }: &CaseCluster,
        failing: &FailingSubjects,
        uids: &BTreeMap<ObjectKey, String>,
    ) -> Self {
        let is_kept = |key: &_| store.object(key).is_some_and(|live| live.uid() == uids[key]);
        let (kept, deleted) = uids.keys().cloned().partition(is_kept);
        let mut objects = BTreeMap::new();
        let mut orphans = BTreeMap::new();
        for (key, cached) in store.objects() {
            let mut object = cached.comparable();
            if let Some(mark) = cached.mark() {
                let owner = mark.owner.clone().filter(|owner| store.object(owner).is_none());
                orphans.extend(owner.filter(|_| !cached.is_deleting()).map(|o| (key.clone(), o)));
            }
            normalise(&mut object);
            objects.insert(key, object);
        }
        let failing = failing.0.iter().map(|((subject, _), why)| (subject.clone(), why.clone()));
        let services = services.0.lock().clone();
        Self { objects, failing: failing.collect(), services, orphans, kept, deleted }
    }

    /// Returns the first way in which this differs from `usual`. The `others` are runs without
    /// faults too, so whatever differs between one of them and `usual` is not caused by a fault.
    pub fn divergence_from(&self, usual: &Self, others: &[&Self]) -> Option<Divergence> {
        let plainly = |message: String| {
            Some(Divergence { message: Masked::host_words(message), objects: None })
        };
        if let Some((key, owner)) =
            self.orphans.iter().find(|(key, _)| !usual.orphans.contains_key(key))
        {
            return plainly(format!("{key} is orphaned: its owner, {owner}, is gone"));
        }
        for (subject, why) in &self.failing {
            if others.iter().chain([&usual]).all(|run| !run.failing.contains_key(subject)) {
                let message =
                    why.map(|why| format!("the plugin keeps failing on {subject}: {why}"));
                return Some(Divergence { message, objects: None });
            }
        }
        let faultless: Vec<_> = [&usual].into_iter().chain(others).map(|it| &it.services).collect();
        if let Some(message) = self.services.divergence_from(&faultless) {
            return plainly(message);
        }
        for key in self.objects.keys().chain(usual.objects.keys()).collect::<BTreeSet<_>>() {
            let alternatives = others.iter().map(|other| other.objects.get(key));
            match (usual.objects.get(key), self.objects.get(key)) {
                (usual, _) if alternatives.clone().any(|o| o.is_some() != usual.is_some()) => {}
                (Some(usual), Some(found)) => {
                    let varying: Vec<_> = alternatives
                        .flatten()
                        .flat_map(|other| changed_paths(usual, other))
                        .collect();
                    let mut differing = usual.clone();
                    for path in changed_paths(usual, found) {
                        match found.pointer(&path) {
                            _ if varying.iter().any(|varying| is_within(&path, varying)) => {}
                            Some(value) => differing.set(&path, value.clone()),
                            None => _ = differing.remove(&path),
                        }
                    }
                    if differing != *usual {
                        let message =
                            Masked::host_words(format!("{key} ends otherwise than without faults"));
                        return Some(Divergence {
                            message,
                            objects: Some([usual.clone(), differing]),
                        });
                    }
                }
                (Some(_), None) => return plainly(format!("{key} is missing")),
                (None, _) => return plainly(format!("{key} is left over")),
            }
        }
        None
    }
}

/// Evens out what tells how an object got here: times, counts of writes, and orders of arrival.
fn normalise(value: &mut Value) {
    match value {
        Value::String(text) if text.parse::<Time>().is_ok() => *text = "(a time)".into(),
        Value::Array(items) => items.iter_mut().for_each(normalise),
        Value::Object(fields) => {
            fields.remove("observedGeneration");
            for (key, field) in fields {
                normalise(field);
                if let ("conditions" | "finalizers" | "ownerReferences", Value::Array(items)) =
                    (key.as_str(), field)
                {
                    items.sort_by_cached_key(|item| item.get("type").unwrap_or(item).to_string());
                }
            }
        }
        _ => {}
    }
}
