//! Plays the finalizers that are not a plugin's: those of other controllers, and the server's own.

use trimtab_contract::kinds::Kind;
use trimtab_contract::{Object, ObjectKey};

use super::overlay::{Overlay, is_crd};

const FINALIZERS: &str = "/metadata/finalizers";
/// With this, the server keeps a CRD until its objects have gone.
const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

pub fn is_a_plugins(finalizer: &str) -> bool {
    finalizer.contains("trimtab.dev/")
}

/// Makes a CRD outlast its deletion, so that plugins can tell why its objects go. Returns those.
pub fn hold_crd(overlay: &Overlay, mut crd: Object, kind: &Kind) -> Vec<ObjectKey> {
    overlay.copy_all(kind);
    let others = crd.finalizers().filter(|it| *it != CRD_CLEANUP);
    let finalizers = Vec::from_iter(others.chain([CRD_CLEANUP]).map(str::to_owned));
    crd.set(FINALIZERS, finalizers);
    // Loading keeps the resource version, which is the deletion's precondition.
    overlay.memory.load(crd);
    objects_of(overlay, kind)
}

/// Takes others' finalizers off what the plan has deleted. Returns whether there were any.
pub fn finish_deletions(overlay: &Overlay) -> bool {
    let mut has_changed = false;
    for (key, held) in overlay.memory.objects() {
        if held.is_deleting() && !overlay.is_untouched(&key) {
            let mut object = held.parse();
            let defined = is_crd(&key).then(|| Kind::from_crd(&object)).flatten();
            let has_objects = defined.is_some_and(|kind| !objects_of(overlay, &kind).is_empty());
            let (staying, going): (Vec<_>, Vec<_>) = (object.finalizers().map(str::to_owned))
                .partition(|it| is_a_plugins(it) || has_objects && it == CRD_CLEANUP);
            if !going.is_empty() {
                object.set(FINALIZERS, staying);
                overlay.memory.put(object);
                has_changed = true;
            }
        }
    }
    has_changed
}

fn objects_of(overlay: &Overlay, kind: &Kind) -> Vec<ObjectKey> {
    let keys = overlay.memory.objects().into_iter().map(|(key, _)| key);
    keys.filter(|key| kind.id.is(&key.group, &key.kind)).collect()
}
