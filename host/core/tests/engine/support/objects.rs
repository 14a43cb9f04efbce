//! Objects, and the reads and actions that name them.

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_contract::outcome::{Action, Ownership};
use trimtab_core::guest::Read;

pub const GROUP: &str = "test.example";
pub const PASSWORD: &str = "correct-horse";
pub const ENCODED_PASSWORD: &str = "Y29ycmVjdC1ob3JzZQ==";

pub fn object(api_version: &str, kind: &str, name: &str) -> Object {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).into()
}

/// Returns a subject of the plugin `probe`.
pub fn probe(name: &str) -> Object {
    object("test.example/v1", "Probe", name)
}

pub fn config_map(name: &str) -> Object {
    object("v1", "ConfigMap", name)
}

/// Returns the Secret `s`, with the password in its data and in the copy that kubectl keeps.
pub fn secret() -> Object {
    let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": PASSWORD});
    let secret = object("v1", "Secret", "s").with("/data/password", ENCODED_PASSWORD);
    secret.with("/metadata/annotations", copy)
}

/// Returns the definition of a namespaced kind with a status subresource.
pub fn crd(group: &str, kind: &str) -> Object {
    let plural = format!("{}s", kind.to_lowercase());
    let name = format!("{plural}.{group}");
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}}],
    });
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name).with("/spec", spec)
}

pub trait With {
    /// Returns the object with a value set at a JSON pointer.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Self;
}

impl With for Object {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        self.set(pointer, value);
        self
    }
}

pub fn get(object: &Object) -> Read {
    Read::Get(object.reference())
}

pub fn apply(object: Object, ownership: Ownership) -> Action {
    Action::Apply { object, ownership, adopt: false, force: true }
}

pub fn adopt(object: Object) -> Action {
    Action::Apply { object, ownership: Ownership::Tracked, adopt: true, force: true }
}

pub fn merge(object: &Object, body: Value) -> Action {
    Action::MergePatch { target: object.reference(), body }
}

pub fn json_patch(object: &Object, operations: Value) -> Action {
    let body = serde_json::from_value(operations).unwrap();
    Action::JsonPatch { target: object.reference(), body }
}

pub fn delete(object: &Object) -> Action {
    Action::Delete { target: object.reference(), foreground: false }
}

pub fn release(object: &Object) -> Action {
    Action::Release { target: object.reference() }
}
