//! What is lost when the server reads a value into its type.

use serde_json::Value;

use crate::schema::{Schema, Shape};

/// Removes each null field whose schema does not allow null.
pub(crate) fn drop_nulls(schema: &Schema, value: &mut Value) {
    match value {
        _ if matches!(schema.shape(), Shape::Deduced) => {}
        Value::Object(entries) => entries.retain(|name, value| {
            let field = schema.field(name);
            drop_nulls(field, value);
            field.nullable || !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(schema.items(), item)),
        _ => {}
    }
}
