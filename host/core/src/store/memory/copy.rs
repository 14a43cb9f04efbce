//! What the store needs to stand in for a cluster whose objects are copied as they are first read.

use serde_json::{Value, json};
use trimtab_contract::kinds::{Kind, is_built_in};
use trimtab_contract::{Object, ObjectKey};

use super::MemoryStore;
use super::assume_ready::assume_ready;
use super::state::Author;
use crate::store::{Write, WriteError};

impl MemoryStore {
    /// Serves a kind as a cluster's discovery describes it.
    pub fn serve_kind(&self, kind: Kind) {
        self.change(|state| state.serve(kind));
    }

    /// Holds an object exactly as a server gave it. As with a watch's first listing, the event
    /// handler does not hear of it.
    pub fn load(&self, object: Object) {
        self.change(|state| state.load(object));
    }

    /// Returns the object as a write would leave it, and changes nothing. No other object has a say.
    pub fn dry_run(&self, write: &Write) -> Result<Option<Object>, WriteError> {
        let key = write.target.key();
        let mut alone = self.state.read().with_only(&key);
        alone.write(write)?;
        Ok(alone.object(&key).map(|object| object.parse()))
    }

    /// Gives one object the status that its controller would when all goes well. A Job or a Pod
    /// that has ended keeps its result.
    pub fn assume_ready(&self, key: &ObjectKey) {
        self.change(|state| {
            let Some(old) = state.object(key).map(|old| old.parse()) else { return };
            let mut new = old.clone();
            if is_built_in(&key.group, &key.kind) {
                if !has_ended(&old) {
                    assume_ready(&mut new);
                }
            } else if state.learn(&old).has_status_subresource(old.reference().version()) {
                assume_custom_ready(&mut new);
            }
            state.update(&old, new, Author::Server, state.written(key));
        });
    }
}

fn has_ended(object: &Object) -> bool {
    let is_final =
        |it: &Value| it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed");
    object.is("batch", "Job") && object.items("/status/conditions").iter().any(is_final)
        || object.is("", "Pod")
            && matches!(object.text("/status/phase"), Some("Succeeded" | "Failed"))
}

/// By convention, an operator reports `Ready` and the generation that it has seen.
fn assume_custom_ready(object: &mut Object) {
    let mut conditions = object.items("/status/conditions").to_vec();
    conditions.retain(|condition| condition["type"] != "Ready");
    conditions.push(json!({"type": "Ready", "status": "True"}));
    for seen in conditions.iter_mut().filter_map(|it| it.get_mut("observedGeneration")) {
        *seen = object.generation().into();
    }
    object.set("/status/conditions", conditions);
    object.set("/status/observedGeneration", object.generation());
}
