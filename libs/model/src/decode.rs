//! What is lost when the server reads a value into its type.

use serde_json::Value;

use crate::schema::{Schema, Structure};

/// Removes each null field whose schema does not allow null, and the empty maps and lists of an
/// object's metadata.
pub fn decode(schema: &Schema, value: &mut Value) {
    match value {
        _ if matches!(schema.structure(), Structure::Deduced) => {}
        Value::Object(entries) => entries.retain(|name, value| {
            let field = schema.field(name);
            decode(field, value);
            match value {
                Value::Null => field.nullable,
                Value::Array(items) if items.is_empty() => !schema.is_object_meta(),
                Value::Object(entries) if entries.is_empty() => !schema.is_object_meta(),
                _ => true,
            }
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| decode(schema.items(), item)),
        _ => {}
    }
}
