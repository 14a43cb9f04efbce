//! Applies a JSON patch as the API server's library does, which is laxer than RFC 6902.

use trimtab_sdk::json_patch::{PatchOperation, patch_unsafe};
use trimtab_sdk::{Object, Value, json};

/// With the limit on a patch's own depth, this keeps an object within what a parser reads.
const MAX_DEPTH: usize = 50;

/// A `test` that fails leaves the whole object as it was. `max_copied` bounds the bytes that `copy`
/// may add, since each one can double the object.
pub fn apply(object: &Object, patch: &Value, mut max_copied: usize) -> Result<Object, String> {
    let mut result = Value::clone(object);
    for step in patch.as_array().ok_or("the result is not a list")? {
        let text = |field: &str| step[field].as_str().unwrap_or_default();
        let (op, value) = (text("op"), &step["value"]);
        let fail = |why: &dyn std::fmt::Display| {
            format!("error in {op} for path: '{}': {why}", text("path"))
        };
        let missing = || fail(&"missing value");
        let path = resolve(&result, text("path"), matches!(op, "add" | "move" | "copy"));
        let path = path.ok_or_else(missing)?;
        if path.matches('/').count() > MAX_DEPTH {
            return Err(fail(&"the path is too deep"));
        }
        let from = || resolve(&result, text("from"), false).ok_or_else(missing);
        // In a map, a key that is absent reads as null.
        let is_in_map = |path: &str| parent(&result, path).is_some_and(Value::is_object);
        let read = |path: &str| {
            result.pointer(path).or(is_in_map(path).then_some(&Value::Null)).ok_or_else(missing)
        };
        let operation = match op {
            "test" if result.pointer(&path) == Some(value) => continue,
            "test" => return read(&path).map(|_| object.clone()),
            "replace" if is_in_map(&path) => json!({"op": "add", "path": path, "value": value}),
            "add" | "replace" | "remove" => json!({"op": op, "path": path, "value": value}),
            "move" => json!({"op": op, "path": path, "from": from()?}),
            "copy" => {
                let copied = read(&from()?)?;
                let left = max_copied.checked_sub(copied.to_string().len());
                max_copied = left.ok_or_else(|| fail(&"the patch copies too much"))?;
                json!({"op": "add", "path": path, "value": copied})
            }
            _ => return Err(format!("Unexpected kind: {op}")),
        };
        let operation: PatchOperation =
            serde_json::from_value(operation).map_err(|it| fail(&it))?;
        patch_unsafe(&mut result, &[operation]).map_err(|_| missing())?;
    }
    if result.is_object() { Ok(result.into()) } else { Err("the result is not an object".into()) }
}

fn parent<'v>(document: &'v Value, path: &str) -> Option<&'v Value> {
    document.pointer(path.rsplit_once('/')?.0)
}

/// Returns a path as RFC 6901 spells it. The library ignores what comes before the first slash, and
/// counts a negative index from the end, where an insertion has one more place.
fn resolve(document: &Value, path: &str, inserts: bool) -> Option<String> {
    if path.is_empty() {
        return Some(String::new());
    }
    let mut resolved = String::new();
    let mut keys = path.split_once('/')?.1.split('/').peekable();
    while let Some(key) = keys.next() {
        let key = match (document.pointer(&resolved)?, key.parse::<isize>()) {
            (Value::Array(items), Ok(index @ ..0)) => {
                let places = items.len() + usize::from(inserts && keys.peek().is_none());
                places.checked_add_signed(index)?.to_string()
            }
            _ => key.to_owned(),
        };
        resolved.extend(["/", &key]);
    }
    Some(resolved)
}
