//! The steps of a path to a field.

use std::fmt::Write as _;

use serde_json::{Map, Value};

use crate::schema::{ListType, Schema, Structure};

/// One step, as `fieldsV1` spells it: `f:name`, `k:{"key":"value"}` or `v:"value"`. Its JSON is
/// compact and sorted, so equal steps have equal text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PathElement(String);

impl PathElement {
    pub fn field(name: &str) -> Self {
        Self(["f:", name].concat())
    }

    /// Names an item of a list. A key that the item lacks has its default, as a port's protocol does.
    pub fn item(list: &Schema, item: &Value) -> Self {
        match list.structure() {
            Structure::List { items, list_type: ListType::Map(keys) } if item.is_object() => {
                let values = keys.iter().filter_map(|key| {
                    let value = item.get(key).or(items.field(key).default.as_ref())?;
                    Some((key.clone(), value.clone()))
                });
                Self(format!("k:{}", Value::Object(values.collect())))
            }
            _ => Self(format!("v:{item}")),
        }
    }

    /// Returns `None` for a kind of step that is not known, which the server skips too.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':')? {
            ("f", _) => Some(Self(text.to_owned())),
            (kind @ ("k" | "v"), json) => {
                Some(Self(format!("{kind}:{}", serde_json::from_str::<Value>(json).ok()?)))
            }
            _ => None,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn field_name(&self) -> Option<&str> {
        self.0.strip_prefix("f:")
    }

    pub fn keys(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(self.0.strip_prefix("k:")?).ok()
    }

    /// Returns the schema of what this step leads to.
    pub fn schema_in<'a>(&self, parent: &'a Schema) -> &'a Schema {
        self.field_name().map_or_else(|| parent.items(), |name| parent.field(name))
    }
}

/// Spells a path as the server's messages do: `.spec.containers[name="web"].image`.
pub(crate) fn display_path(path: &[&PathElement]) -> String {
    path.iter().fold(String::new(), |mut text, element| {
        _ = match (element.field_name(), element.keys()) {
            (Some(name), _) => write!(text, ".{name}"),
            (_, Some(keys)) => {
                let pairs: Vec<_> =
                    keys.iter().map(|(key, value)| format!("{key}={value}")).collect();
                write!(text, "[{}]", pairs.join(","))
            }
            _ => write!(text, "[={}]", &element.0[2..]),
        };
        text
    })
}
