//! How a MutatingAdmissionPolicy's `ApplyConfiguration` is merged into an object.

use std::collections::BTreeSet;

use serde_json::Value;
use trimtab_contract::Object;

use crate::fields::{PathElement, merge};
use crate::schema::{ListType, ScalarType, Schema, Schemas, Structure};

impl Schemas {
    /// Merges as an apply does, but with no managers. The server refuses a configuration that does
    /// not fit the schema, or that has an atomic value, which would drop what it leaves out.
    pub fn apply_configuration(&self, object: &Object, sent: &Value) -> Result<Object, String> {
        let schema = self.of(object);
        let mut walk = Walk { has_schema: self.find(object).is_some(), atomics: Vec::new() };
        walk.value(schema, sent, "", true)
            .map_err(|why| format!("failed to convert patch object to typed object: {why}"))?;
        if !walk.atomics.is_empty() {
            return Err(format!(
                "invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {}",
                walk.atomics.join(", ")
            ));
        }
        Ok(merge(schema, object, sent).into())
    }
}

struct Walk {
    has_schema: bool,
    atomics: Vec<String>,
}

impl Walk {
    /// The server looks for atomic values only in the fields that a schema names.
    fn value(
        &mut self,
        schema: &Schema,
        value: &Value,
        path: &str,
        is_named: bool,
    ) -> Result<(), String> {
        if is_named && schema.is_atomic() {
            self.atomics.push(path.to_owned());
        }
        let expected = match (schema.structure(), value) {
            (Structure::Deduced, Value::Array(_)) if !self.has_schema => {
                return Err(format!("{path}: how this list merges is not known without its CRD"));
            }
            (Structure::Deduced | Structure::Map { .. }, Value::Object(entries)) => {
                let is_closed = self.has_schema
                    && schema.field_names().is_some()
                    && !schema.preserves_unknown_fields();
                return entries.iter().try_for_each(|(key, entry)| {
                    let (path, is_declared) = (format!("{path}.{key}"), schema.declares(key));
                    if is_closed && !is_declared {
                        return Err(format!("{path}: field not declared in schema"));
                    }
                    self.value(schema.field(key), entry, &path, is_named && is_declared)
                });
            }
            (Structure::List { items, list_type }, Value::Array(list)) => {
                check_keys(schema, list_type, list).map_err(|why| format!("{path}: {why}"))?;
                return list.iter().enumerate().try_for_each(|(at, item)| {
                    self.value(items, item, &format!("{path}[{at}]"), is_named)
                });
            }
            // The server has no form for CEL's null, so it cannot be used to remove a field.
            (_, Value::Null) => "a value",
            (Structure::Deduced | Structure::Reference(_), _) => return Ok(()),
            (Structure::Map { .. }, _) => "map",
            (Structure::List { .. }, _) => "list",
            (Structure::Scalar(scalar_type), _) => match (scalar_type, value) {
                (ScalarType::Boolean, Value::Bool(_))
                | (ScalarType::String | ScalarType::NumberOrString, Value::String(_)) => {
                    return Ok(());
                }
                (ScalarType::Boolean, _) => "boolean",
                (ScalarType::String, _) => "string",
                (_, Value::Number(_)) => return Ok(()),
                _ => "numeric (int or float)",
            },
        };
        Err(format!("{path}: expected {expected}, got {}", type_name(value)))
    }
}

fn check_keys(schema: &Schema, list_type: &ListType, list: &[Value]) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for (at, item) in list.iter().enumerate() {
        let element = PathElement::item(schema, item);
        match list_type {
            ListType::Atomic => break,
            ListType::Map(keys) if element.keys().is_some_and(|found| found.is_empty()) => {
                return Err(format!(
                    "element {at}: associative list with keys has an element that omits all key \
                     fields {keys:?}"
                ));
            }
            _ if !seen.insert(element) => return Err(format!("element {at}: duplicate entry")),
            _ => {}
        }
    }
    Ok(())
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "list",
        Value::Object(_) => "map",
    }
}
