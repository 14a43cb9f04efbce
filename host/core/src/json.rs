//! The bound on JSON that comes from plugins and from HTTP clients.

use serde_json::Value;

/// How deeply JSON may be nested. It leaves room below serde_json's limit of 128.
pub const MAX_DEPTH: usize = 110;

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
