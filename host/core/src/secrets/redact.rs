//! Takes Secret values out of a recording, and leaves it in a shape that a plugin can still read.

use serde_json::Value;

use super::known::Secrets;
use super::objects::{MASK, for_each_value, mask_embedded_secrets};
use crate::store::mark;

/// The word `redacted` in base64, so that a plugin can decode it.
const STAND_IN: &str = "cmVkYWN0ZWQ=";
/// These keys say which object is meant, so they are not masked: a Secret's value may well be
/// `default`, or an app's name.
const IDENTITY: [&str; 6] = ["apiVersion", "group", "version", "kind", "namespace", "name"];

impl Secrets {
    /// Redacts the Secrets in what a plugin was given, and any copies of the known values.
    pub fn redact_input(&self, value: &mut Value) {
        let given = value.clone();
        mask_copies(value, self);
        for_each_value(value, &mut |value| *value = STAND_IN.into());
        mask_embedded_secrets(value);
        if *value != given {
            drop_hashes(value);
        }
    }
}

fn drop_hashes(value: &mut Value) {
    mark::drop_hash(value);
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_hashes),
        Value::Object(fields) => fields.values_mut().for_each(drop_hashes),
        _ => {}
    }
}

fn mask_copies(value: &mut Value, known: &Secrets) {
    match value {
        Value::String(text) => known.mask_text(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_copies(item, known)),
        Value::Object(fields) => (fields.iter_mut())
            .filter(|(key, field)| !(field.is_string() && IDENTITY.contains(&key.as_str())))
            .for_each(|(_, field)| mask_copies(field, known)),
        _ => {}
    }
}

/// Masks what a result would write into Secrets.
pub fn redact_result(result: &mut Value, admits_a_secret: bool) {
    let steps = result.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
    for action in steps.filter_map(Value::as_array_mut).flatten() {
        if action["target"]["kind"] == "Secret" {
            action.get_mut("body").into_iter().for_each(mask_patch);
        }
    }
    result.get_mut("patch").filter(|_| admits_a_secret).into_iter().for_each(mask_patch);
    for_each_value(result, &mut |value| *value = MASK.into());
    mask_embedded_secrets(result);
}

/// Masks the values in a JSON patch or a merge patch of a Secret.
fn mask_patch(body: &mut Value) {
    match body {
        Value::Array(operations) => operations.iter_mut().for_each(mask_patch),
        Value::Object(fields) => (fields.iter_mut())
            .filter(|(key, _)| ["value", "data", "stringData"].contains(&key.as_str()))
            .for_each(|(_, value)| *value = MASK.into()),
        _ => {}
    }
}
