//! Takes Secret values out of a recording, and leaves it in a shape that a plugin can still read.

use serde_json::Value;

use super::embedded::{Embedded, for_each_embedded};
use super::known::Secrets;
use super::objects::{MASK, VALUE_MAPS, for_each_string, for_each_value, mask_embedded_secrets};
use crate::store::mark;

/// The word `redacted` in base64, so that a plugin can decode it.
const STAND_IN: &str = "cmVkYWN0ZWQ=";

impl Secrets {
    /// Learns all that [`redact_input`](Self::redact_input) hides, so that it can hide copies too.
    /// That includes the Secrets in strings, which are too costly to look for in every call.
    pub fn learn_input(&mut self, mut input: Value) {
        for_each_string(&mut input, &mut |text| {
            for_each_embedded(text, &mut |part| {
                if let Embedded::Secret(secret) = part {
                    let maps = VALUE_MAPS.iter().filter_map(|map| secret.get(*map));
                    maps.for_each(|values| self.learn_value(values));
                }
            });
        });
        self.learn(input);
    }

    /// Redacts the Secrets in what a plugin was given, and any copies of the known values.
    pub fn redact_input(&self, value: &mut Value) {
        let given = value.clone();
        // Copies go last, since a mask within manifests could hide that they hold a Secret.
        for_each_value(value, &mut |value| *value = STAND_IN.into());
        mask_embedded_secrets(value, |_| MASK.into());
        for_each_string(value, &mut |text| self.mask_copies(text));
        for_each_value(value, &mut |value| *value = STAND_IN.into());
        if *value != given {
            drop_hashes(value);
        }
    }

    fn mask_copies(&self, text: &mut String) {
        if self.is_empty() {
            return;
        }
        self.mask_text(text);
        let mut has_encoded_copy = false;
        for_each_embedded(text, &mut |part| {
            if let Embedded::Decoded(decoded) = part {
                has_encoded_copy |= *self.mask(decoded.to_owned()) != decoded;
            }
        });
        if has_encoded_copy {
            *text = MASK.into();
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
    mask_embedded_secrets(result, |_| MASK.into());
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
