//! Access to the fields of a stored entry.

use crate::Value;

/// Returns a field's text, which is empty if the field is missing.
pub(super) fn text<'a>(entry: &'a Value, field: &str) -> &'a str {
    entry[field].as_str().unwrap_or_default()
}

pub(super) fn set_or_remove(entry: &mut Value, field: &str, value: Option<impl Into<Value>>) {
    match (value, entry) {
        (Some(value), entry) => entry[field] = value.into(),
        (None, Value::Object(fields)) => _ = fields.remove(field),
        (None, _) => {}
    }
}

pub(super) fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
