//! Applies a guest's patches in the host, within bounds.

use json_patch::{PatchErrorKind, PatchOperation};
use serde_json::Value;
use trimtab_contract::Object;

use crate::runtime::{MAX_DEPTH, depth};

/// The API server's own limit.
const MAX_OPERATIONS: usize = 10_000;
/// Each `copy` can double a document.
const MAX_COPIED_BYTES: usize = 16 << 20;

/// An RFC 6902 patch applied to a copy of `object`. An error names no value.
pub fn json_patched(object: &Object, operations: &[PatchOperation]) -> Result<Object, String> {
    if operations.len() > MAX_OPERATIONS {
        return Err(format!("the patch has more than {MAX_OPERATIONS} operations"));
    }
    let (mut patched, mut copied) = (object.clone(), 0);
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

/// An RFC 7386 patch applied to a copy of `object`.
pub fn merge_patched(object: &Object, body: &Value) -> Object {
    let mut patched = object.clone();
    json_patch::merge(&mut patched, body);
    patched
}
