//! Turns a type's JSON Schema into the structural one that a CRD needs.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::{Value, json};

const ANYTHING: &str = "x-kubernetes-preserve-unknown-fields";
/// The keywords that mean the same in both.
const KEPT: [&str; 13] = [
    "default",
    "description",
    "enum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "pattern",
    "required",
];
/// The API server warns of a format that it does not know, such as `uint32`.
const FORMATS: [&str; 12] = [
    "byte",
    "date",
    "date-time",
    "double",
    "email",
    "float",
    "int32",
    "int64",
    "ipv4",
    "ipv6",
    "uri",
    "uuid",
];

pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    structural(settings.into_generator().into_root_schema_for::<T>().as_value())
}

fn structural(schema: &Value) -> Value {
    let choices = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    let mut result = choices.map_or_else(|| json!({}), |choices| either(choices));
    for (key, value) in schema.as_object().into_iter().flatten() {
        match (key.as_str(), value) {
            (_, Value::Null) => {}
            ("type", Value::Array(types)) => {
                let types: Vec<_> = types.iter().filter(|it| *it != "null").collect();
                result["nullable"] = true.into();
                if let [only] = types[..] {
                    result["type"] = only.clone();
                }
            }
            ("const", _) => result["enum"] = json!([value]),
            ("properties", Value::Object(fields)) => {
                fields.iter().for_each(|(name, field)| result[key][name] = structural(field));
            }
            ("items", _) => result[key] = structural(value),
            // A CRD drops unknown fields by itself, and cannot have both kinds of property.
            ("additionalProperties", _) if *value == false => {}
            ("additionalProperties", _) if schema["properties"].is_null() => {
                result[key] = structural(value);
            }
            ("additionalProperties" | "patternProperties", _) => result[ANYTHING] = true.into(),
            ("format", Value::String(format)) if FORMATS.contains(&format.as_str()) => {
                result[key] = value.clone();
            }
            _ if key == "type"
                || KEPT.contains(&key.as_str())
                || key.starts_with("x-kubernetes-") =>
            {
                result[key] = value.clone();
            }
            _ => {}
        }
    }
    if result["type"] == "array" && result["items"].is_null() {
        result["items"] = json!({ANYTHING: true});
    }
    if result["x-kubernetes-int-or-string"] == true {
        result.as_object_mut().map(|keywords| keywords.remove(ANYTHING));
    } else if result["type"].is_null() {
        result[ANYTHING] = true.into();
    }
    result
}

/// A structural schema has one type at each place. An enum whose variants hold data is left open,
/// and is checked when the plugin reads it.
fn either(choices: &[Value]) -> Value {
    let (nulls, others): (Vec<_>, Vec<_>) = choices.iter().partition(|it| it["type"] == "null");
    let others: Vec<_> = others.into_iter().map(structural).collect();
    let words: Option<Vec<_>> =
        others.iter().map(|it| it["enum"].as_array().filter(|_| it["type"] == "string")).collect();
    let mut result = match (&others[..], words) {
        ([only], _) => only.clone(),
        (_, Some(words)) => {
            json!({"type": "string", "enum": words.into_iter().flatten().collect::<Vec<_>>()})
        }
        _ if others.iter().all(|it| it["type"] == "object") => {
            json!({"type": "object", ANYTHING: true})
        }
        _ => json!({ANYTHING: true}),
    };
    if !nulls.is_empty() {
        result["nullable"] = true.into();
    }
    result
}
