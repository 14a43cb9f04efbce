//! Applies a guest's patches in the host, within bounds.

use json_patch::{PatchErrorKind, PatchOperation};
use serde_json::Value;
use trimtab_contract::Object;
use trimtab_contract::patch::merge_diff;

use crate::engine::nulls::drop_all_nulls;
use crate::json::{MAX_DEPTH, depth};
use crate::secrets::without_values;
use crate::store::{drop_empty_metadata, fold_string_data};

/// The API server has the same limit.
const MAX_OPERATIONS: usize = 10_000;
/// The bytes that a patch copies are bounded, since each `copy` can double a document.
const MAX_COPIED_BYTES: usize = 16 << 20;

/// What a patch does to an object as the plugin sees it. The grants judge this.
pub(super) struct PatchEffect {
    pub before: Object,
    pub after: Object,
    /// The Secret with its values, if they are hidden from the plugin.
    whole: Option<Object>,
}

impl PatchEffect {
    /// A `hidden` Secret is patched without its values, or `copy` and `test` could read them.
    pub fn new(
        live: Object,
        hidden: bool,
        patch: impl FnOnce(&Object) -> Result<Object, String>,
    ) -> Result<Self, String> {
        let whole = hidden.then(|| live.clone());
        let mut before = if hidden { without_values(live) } else { live };
        let mut after = patch(&before)?;
        // A map would pass for its entries alone, though it took the place of a hidden text.
        let has_a_map =
            |at| after.at(at).as_object().is_some_and(|map| map.values().any(Value::is_object));
        if hidden && ["/data", "/metadata/annotations"].into_iter().any(has_a_map) {
            return Err("a Secret's data and annotations must be strings".into());
        }
        fold_string_data(&mut after);
        drop_empty_metadata(&mut before);
        drop_empty_metadata(&mut after);
        Ok(Self { before, after, whole })
    }

    /// Returns the whole object, before and after. What was hidden can be overwritten, but never
    /// removed: the grants saw no change in a null, or in the loss of a map that looked empty.
    pub fn into_whole(self) -> (Object, Object) {
        let Self { before, mut after, whole } = self;
        let Some(whole) = whole else { return (before, after) };
        let hidden = Object::from(merge_diff(&before, &whole).unwrap_or_default());
        drop_all_nulls(&mut after);
        let after = merge_patched(&hidden, &after);
        (whole, after)
    }
}

/// Applies an RFC 6902 patch to a copy of `object`. An error names no value.
pub fn json_patched(object: &Object, operations: &[PatchOperation]) -> Result<Object, String> {
    if operations.len() > MAX_OPERATIONS {
        return Err(format!("the patch has more than {MAX_OPERATIONS} operations"));
    }
    let mut patched = object.clone();
    let mut copied = 0;
    for (index, operation) in operations.iter().enumerate() {
        let placed = match operation {
            PatchOperation::Add(add) => &add.value,
            PatchOperation::Replace(replace) => &replace.value,
            PatchOperation::Move(moved) => patched.at(moved.from.as_str()),
            PatchOperation::Copy(copy) => patched.at(copy.from.as_str()),
            PatchOperation::Remove(_) | PatchOperation::Test(_) => &Value::Null,
        };
        if matches!(operation, PatchOperation::Copy(_) | PatchOperation::Move(_)) {
            copied += placed.to_string().len();
        }
        let path = operation.path();
        if copied > MAX_COPIED_BYTES || path.count() + depth(placed) > MAX_DEPTH {
            return Err(format!("operation {index} makes the object too large or too deep"));
        }
        json_patch::patch_unsafe(&mut patched, std::slice::from_ref(operation)).map_err(
            |error| {
                let why = match error.kind {
                    PatchErrorKind::TestFailed => "its test failed",
                    _ => "there is no such path",
                };
                format!("operation {index} at {path}: {why}")
            },
        )?;
    }
    Ok(patched)
}

/// Applies an RFC 7386 patch to a copy of `object`.
pub fn merge_patched(object: &Object, body: &Value) -> Object {
    let mut patched = object.clone();
    json_patch::merge(&mut patched, body);
    patched
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hidden_secret_after(operation: Value) -> Object {
        let annotations =
            json!({"ours": "x", "kubectl.kubernetes.io/last-applied-configuration": "{}"});
        let live = json!({"metadata": {"annotations": annotations}, "data": {"theirs": "eA=="}});
        let operations = [serde_json::from_value(operation).unwrap()];
        PatchEffect::new(live.into(), true, |seen| json_patched(seen, &operations))
            .unwrap()
            .into_whole()
            .1
    }

    #[test]
    fn a_null_beside_a_granted_key_does_not_remove_a_hidden_one() {
        let after = hidden_secret_after(
            json!({"op": "add", "path": "/data", "value": {"ours": "eQ==", "theirs": null}}),
        );
        assert_eq!(after["data"], json!({"ours": "eQ==", "theirs": "eA=="}));
    }

    #[test]
    fn removing_the_last_visible_annotation_spares_the_hidden_ones() {
        let after =
            hidden_secret_after(json!({"op": "remove", "path": "/metadata/annotations/ours"}));
        let hidden = json!({"kubectl.kubernetes.io/last-applied-configuration": "{}"});
        assert_eq!(after["metadata"]["annotations"], hidden);
    }
}
