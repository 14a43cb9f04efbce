//! Parses an object without its `metadata.managedFields`, which is often half of it and is not kept.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use trimtab_contract::Object;

pub(super) struct Lean(pub Object);

impl From<Lean> for Object {
    fn from(lean: Lean) -> Self {
        lean.0
    }
}

impl<'de> Deserialize<'de> for Lean {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Level::Top.deserialize(input).map(|object| Self(object.into()))
    }
}

#[derive(Clone, Copy)]
enum Level {
    Top,
    Metadata,
}

impl<'de> DeserializeSeed<'de> for Level {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match (self, key.as_str()) {
                (Self::Top, "metadata") => {
                    kept.insert(key, entries.next_value_seed(Self::Metadata)?)
                }
                (Self::Metadata, "managedFields") => {
                    entries.next_value::<IgnoredAny>().map(|_| None)?
                }
                _ => kept.insert(key, entries.next_value()?),
            };
        }
        Ok(kept.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_managed_fields_go() {
        let nested = json!({"metadata": {"managedFields": 2}});
        let mut whole = Object::from(
            json!({"metadata": {"name": "a", "managedFields": [{}]}, "managedFields": 1, "spec": nested}),
        );
        let Lean(lean) = serde_json::from_str(&whole.to_string()).unwrap();
        whole.remove("/metadata/managedFields");
        assert_eq!(lean, whole);
    }
}
