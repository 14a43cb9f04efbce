//! What the API server does for `/eviction` and `/scale`.

use trimtab_contract::{GroupKind, Object, ObjectKey, Selector};

use super::state::{Author, MemoryState};
use crate::store::{RefusalReason, Write, WriteError};

const ALLOWED: &str = "/status/disruptionsAllowed";
const SCALABLE: [(&str, &str); 4] = [
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("", "ReplicationController"),
];

impl MemoryState {
    /// Deletes a Pod, and takes one disruption from its budget. Nothing here gives that back.
    pub(super) fn evict(&mut self, pod: &Object) -> Result<(), WriteError> {
        let is_down = matches!(pod.text("/status/phase"), Some("Pending" | "Succeeded" | "Failed"));
        let selects_it = |budget: &Object| {
            let selector = Some(budget.at("/spec/selector")).filter(|it| !it.is_null());
            let selector = selector.and_then(|it| Selector::from_label_selector(it).ok());
            !is_down
                && budget.namespace() == pod.namespace()
                && selector.is_some_and(|selector| selector.matches(pod))
        };
        let all = self.indexes.get(&GroupKind::new("policy", "PodDisruptionBudget"));
        let all = all.into_iter().flat_map(|index| index.iter()).map(|budget| budget.parse());
        match &all.filter(selects_it).collect::<Vec<_>>()[..] {
            [] => {}
            [old] => {
                let Some(left) = old.at(ALLOWED).as_u64().and_then(|it| it.checked_sub(1)) else {
                    let why = "Cannot evict pod as it would violate the pod's disruption budget.";
                    return Err(WriteError::refused("TooManyRequests".into(), why));
                };
                let mut new = old.clone();
                new.set(ALLOWED, left);
                let written = self.normalize_edit(old, &mut new);
                self.update(old, new, Author::Server, written);
            }
            _ => {
                let why = "the Pod has more than one PodDisruptionBudget";
                return Err(WriteError::refused(RefusalReason::Unavailable, why));
            }
        }
        self.delete(&pod.key());
        Ok(())
    }

    /// A custom kind whose CRD is not among the objects is taken to keep them in `spec.replicas`.
    pub(super) fn replicas_pointer(&self, write: &Write) -> Result<String, WriteError> {
        let GroupKind { group, kind } = &write.kind.id;
        let crd = self.object(&ObjectKey {
            group: "apiextensions.k8s.io".into(),
            kind: "CustomResourceDefinition".into(),
            namespace: None,
            name: format!("{}.{group}", write.kind.plural),
        });
        let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
        let pointer = match crd.map(|crd| crd.parse()) {
            Some(crd) => (crd.items("/spec/versions").iter())
                .find(|version| version["name"] == write.target.version())
                .and_then(|version| version["subresources"]["scale"]["specReplicasPath"].as_str())
                .map(|path| path.replace('.', "/")),
            None => {
                (is_custom || SCALABLE.contains(&(group, kind))).then(|| "/spec/replicas".into())
            }
        };
        let none = || format!("{} has no scale subresource", write.kind.id);
        pointer.ok_or_else(|| WriteError::refused(RefusalReason::NotFound, none()))
    }
}
