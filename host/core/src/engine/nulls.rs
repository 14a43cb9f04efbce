//! Which of an object's nulls are sent. In a custom resource a null can be a value, as in Helm's.

use serde_json::Value;
use trimtab_contract::{Object, kinds};

pub fn drop_all_nulls(object: &mut Object) {
    drop_nulls(object, "", &|_| true);
}

/// Drops the nulls that only stand for an absent field: all in a built-in kind, and elsewhere those
/// in `metadata` and at the top.
pub fn drop_meaningless_nulls(object: &mut Object) {
    let is_built_in = kinds::is_built_in(object.group(), object.kind());
    let is_meaningless =
        |path: &str| is_built_in || !path.contains('.') || path.starts_with("metadata.");
    drop_nulls(object, "", &is_meaningless);
}

/// Drops the nulls that a refusal blames, and returns whether there were any. The server would
/// prune them from a create, but refuses them in an apply.
pub fn drop_refused_nulls(object: &mut Object, refusal: &str) -> bool {
    drop_nulls(object, "", &|path| refusal.contains(&format!(" {path} in body must be of type")))
}

/// `unwanted` is given each path as the server writes it, with dots. Lists are left as they are.
fn drop_nulls(value: &mut Value, path: &str, unwanted: &dyn Fn(&str) -> bool) -> bool {
    let mut dropped = false;
    if let Value::Object(fields) = value {
        fields.retain(|key, value| {
            if !value.is_null() && !value.is_object() {
                return true;
            }
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let is_unwanted = value.is_null() && unwanted(&path);
            dropped |= is_unwanted || drop_nulls(value, &path, unwanted);
            !is_unwanted
        });
    }
    dropped
}
