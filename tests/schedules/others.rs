//! What other people and other controllers do to the objects that Bundles install.

use serde_json::json;
use trimtab_contract::Object;
use trimtab_core::store::memory::MemoryStore;

use crate::objects::{self, KEEP_ANNOTATIONS, OBJECTS, object_key, payload_pointer};
use crate::schedule::Drift;

/// Returns a line for the trace, unless that cannot happen to the object now.
pub fn drift(store: &MemoryStore, index: usize, drift: Drift) -> Option<String> {
    let key = object_key(index);
    let line = format!("somebody else: {drift:?} of {key}");
    let Some(live) = store.object(&key) else {
        return matches!(drift, Drift::CreateByHand).then(|| {
            store.put(objects::object(index, 100));
            line
        });
    };
    let mut object = live.parse();
    match drift {
        Drift::ChangeField => {
            object.set(&format!("{}/version", payload_pointer(&key.kind)), "drift")
        }
        Drift::AddToSelector if key.kind == "Service" => object.set("/spec/selector/stray", "yes"),
        Drift::Delete => return store.delete(&key).then_some(line),
        Drift::AskToKeep(by) => {
            object.set_annotation(KEEP_ANNOTATIONS[by].0, KEEP_ANNOTATIONS[by].1)
        }
        Drift::AddFinalizer if !live.is_deleting() => {
            object.set("/metadata/finalizers", vec!["example.com/slow"]);
        }
        Drift::LosePods if key.kind == "Deployment" => report_pods(&mut object, 0),
        _ => return None,
    }
    store.put(object);
    Some(line)
}

/// Finishes each rollout and each finalizer's work, and returns a line for each object that changed.
pub fn end_rollouts(store: &MemoryStore) -> Vec<String> {
    let mut lines = Vec::new();
    for key in (0..OBJECTS.len()).map(object_key) {
        let Some(live) = store.object(&key) else { continue };
        if !live.is_deleting() && key.kind != "Deployment" {
            continue;
        }
        let before = live.parse();
        let mut object = before.clone();
        if live.is_deleting() {
            object.remove("/metadata/finalizers");
            lines.push(format!("{key} loses its finalizer"));
        } else {
            report_pods(&mut object, 1);
            lines.extend((object != before).then(|| format!("{key} becomes healthy")));
        }
        if object != before {
            store.put(object);
        }
    }
    lines
}

fn report_pods(deployment: &mut Object, available: u32) {
    let status = json!({
        "observedGeneration": deployment.generation(),
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": available,
        "availableReplicas": available,
    });
    deployment.set("/status", status);
}
