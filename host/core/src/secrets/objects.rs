//! Where in an object the values of Secrets are.

use serde_json::Value;
use trimtab_contract::{GroupKind, Object};

pub const MASK: &str = "***";

const VALUE_MAPS: [&str; 2] = ["data", "stringData"];
/// kubectl keeps a whole copy of the object here.
const LAST_APPLIED: &str =
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

pub fn is_secret(kind: &GroupKind) -> bool {
    kind.is("", "Secret")
}

/// Returns a Secret as a plugin sees it without a grant that names Secrets.
pub fn without_values(mut secret: Object) -> Object {
    // The mark's hash would let a weak password be guessed.
    for pointer in ["/data", "/stringData", LAST_APPLIED, crate::store::mark::POINTER] {
        secret.remove(pointer);
    }
    secret
}

/// Returns whether `value` is a Secret that has values, or has one inside it.
pub fn has_secret_values(mut value: Value) -> bool {
    let mut found = false;
    for_each_value(&mut value, &mut |_| found = true);
    found
}

/// Calls `visit` on each value of each Secret in `value`, including Secrets inside other objects.
pub(super) fn for_each_value(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    let is_secret = value["kind"] == "Secret";
    if is_secret {
        for map in VALUE_MAPS {
            match value.get_mut(map) {
                Some(Value::Object(values)) => values.values_mut().for_each(&mut *visit),
                Some(Value::Null) | None => {}
                Some(misshapen) => visit(misshapen),
            }
        }
    }
    let holds_secret = |copy: &&mut Value| copy.as_str().is_some_and(|c| c.contains("\"Secret\""));
    if let Some(copy) = value.pointer_mut(LAST_APPLIED).filter(|c| is_secret || holds_secret(c)) {
        visit(copy);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_value(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| for_each_value(item, visit)),
        _ => {}
    }
}

/// Masks strings that are manifests with a Secret in them, as a ConfigMap may hold.
pub(super) fn mask_embedded_secrets(value: &mut Value) {
    let holds_a_secret = |text: &str| {
        let mut objects = trimtab_yaml::objects(text).flatten();
        text.contains("Secret") && objects.any(|object| object.value["kind"] == "Secret")
    };
    match value {
        Value::String(text) if text.contains("kind") && holds_a_secret(text) => {
            *text = format!("{MASK} (manifests with a Secret)");
        }
        Value::Array(items) => items.iter_mut().for_each(mask_embedded_secrets),
        Value::Object(entries) => entries.values_mut().for_each(mask_embedded_secrets),
        _ => {}
    }
}
