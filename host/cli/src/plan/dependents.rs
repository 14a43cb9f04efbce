//! Finds what Kubernetes would delete along with the objects that the plan deletes.

use std::collections::{BTreeSet, HashMap};

use trimtab_contract::{Object, ObjectKey, ObjectRef};
use trimtab_core::store::OWNERS;

use super::Change;
use super::finalizers::is_a_plugins;
use super::journal::Journal;
use super::overlay::{crd_key, namespace_key};

/// An object of the cluster that may go with another.
struct Candidate {
    reference: ObjectRef,
    uid: String,
    owners: Vec<String>,
    /// The position of the change that deletes its Namespace or its CRD.
    container: Option<usize>,
}

/// Searches the metadata of every kind, in `only` or wherever a dependent can be. Returns the
/// reasons why some may be missing, or may not go.
pub fn add_to(changes: &mut [Change], journal: &Journal, only: Option<&str>) -> Vec<String> {
    let overlay = &*journal.overlay;
    let deleting = changes.iter().zip(0..).filter(|(change, _)| change.deletes());
    let keys = deleting.map(|(change, at)| (change.object.key(), at));
    let gone: HashMap<ObjectKey, usize> = keys.filter(|(key, _)| overlay.is_gone(key)).collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let mut namespaces: BTreeSet<_> = gone.keys().map(|key| key.namespace.as_deref()).collect();
    if namespaces.contains(&None) {
        namespaces = [only].into();
    }
    let (kinds, silent) = match overlay.live.served_kinds() {
        Ok(served) => served,
        Err(error) => return vec![format!("cannot search for dependents: {error}")],
    };
    let (mut candidates, mut unsearched) = (Vec::new(), BTreeSet::from_iter(silent));
    let mut held = HashMap::new();
    // Events are many, and expire anyway.
    for kind in kinds.iter().filter(|kind| kind.id.kind != "Event") {
        let crd = gone.get(&crd_key(kind));
        let mut keep = |object: Object| {
            let key = object.key();
            let namespace = key.namespace.as_deref().and_then(|it| gone.get(&namespace_key(it)));
            // The plan may have taken an owner reference off, to keep the object.
            let planned = overlay.memory.object(&key).map(|planned| planned.parse());
            let planned = planned.as_ref().unwrap_or(&object);
            let owners = planned.items(OWNERS).iter();
            let owners = Vec::from_iter(owners.filter_map(|it| Some(it["uid"].as_str()?.into())));
            let container = namespace.or(crd).copied();
            if !gone.contains_key(&key) && (container.is_some() || !owners.is_empty()) {
                let (reference, uid) = (object.reference(), object.uid().to_owned());
                if let Some(finalizer) = planned.finalizers().find(|it| is_a_plugins(it)) {
                    held.insert(key, finalizer.to_owned());
                }
                candidates.push(Candidate { reference, uid, owners, container });
            }
        };
        for namespace in namespaces.iter().filter(|it| kind.namespaced || it.is_none()) {
            if overlay.live.scan(kind, *namespace, &mut keep).is_err() {
                unsearched.insert(kind.id.to_string());
            }
        }
    }
    let by_uid = gone.iter().filter_map(|(key, at)| Some((overlay.live_uid(key)?, *at)));
    collect(changes, by_uid.collect(), candidates);
    let unsearched = Vec::from_iter(unsearched).join(", ");
    let line = format!("cannot search these for dependents of what is deleted: {unsearched}");
    // Had a plugin removed its finalizer, the object would be a change of its own.
    let held = changes.iter().flat_map(|change| &change.dependents).filter_map(|dependent| {
        let finalizer = held.get(&dependent.key())?;
        Some(format!("{dependent} would stay until its finalizer is removed: {finalizer}"))
    });
    held.chain((!unsearched.is_empty()).then_some(line)).collect()
}

/// An object goes with its last owner. `gone` has the change that takes each UID away.
fn collect(changes: &mut [Change], mut gone: HashMap<String, usize>, mut left: Vec<Candidate>) {
    loop {
        let count = left.len();
        left.retain(|Candidate { reference, uid, owners, container }| {
            let causes: Option<Vec<_>> = owners.iter().map(|it| gone.get(it).copied()).collect();
            let cause = causes.and_then(|causes| causes.first().copied()).or(*container);
            if let Some(cause) = cause {
                gone.insert(uid.clone(), cause);
                changes[cause].dependents.push(reference.clone());
            }
            cause.is_none()
        });
        if left.len() == count {
            return changes.iter_mut().for_each(|change| change.dependents.sort());
        }
    }
}
