//! What the API server does to every object that it stores, whatever its schema.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use trimtab_contract::Object;
use trimtab_contract::kinds::Kind;

/// Moves a Secret's `stringData` into `data`, as the API server does on every write.
pub fn fold_string_data(object: &mut Object) {
    let all_text = |data: &serde_json::Map<_, _>| data.values().all(Value::is_string);
    if !object.is("", "Secret") || !object["stringData"].as_object().is_some_and(all_text) {
        return;
    }
    let plain = object.remove("/stringData").unwrap_or_default();
    for (key, value) in plain.as_object().into_iter().flatten() {
        let pointer = format!("/data/{}", trimtab_contract::patch::escape(key));
        object.set(&pointer, BASE64_STANDARD.encode(value.as_str().unwrap_or_default()));
    }
}

/// Removes metadata that is null or an empty map or list.
pub fn drop_empty_metadata(object: &mut Object) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            _ => true,
        });
    }
}

/// Gives an object of a namespaced kind a namespace if it has none, and takes it from any other.
pub fn place(object: &mut Object, kind: &Kind, default_namespace: &str) {
    match (kind.namespaced, object.namespace()) {
        (true, None) => object.set("/metadata/namespace", default_namespace),
        (true, Some(_)) => {}
        (false, _) => _ = object.remove("/metadata/namespace"),
    }
}
