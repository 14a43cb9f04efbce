//! Partial parsing of JSON, which skips the fields that are not needed.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// The fields to keep while parsing a value. Use it through [`DeserializeSeed`].
///
/// ```
/// use serde::de::DeserializeSeed;
/// use trimtab_contract::Part;
///
/// let mut json = serde_json::Deserializer::from_str(r#"{"kind": "Pod", "spec": {}}"#);
/// let kept = Part::Only(&[("kind", Part::All)]).deserialize(&mut json)?;
/// assert_eq!(kept, serde_json::json!({"kind": "Pod"}));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy)]
pub enum Part {
    /// Keeps the whole value.
    All,
    /// Skips the value. A skipped field is left out of its map.
    Nothing,
    /// Keeps the listed fields of a map, each as its part says, and skips the others.
    Only(&'static [(&'static str, Part)]),
    /// Keeps the listed fields of a map, each as its part says, and the others whole.
    AllBut(&'static [(&'static str, Part)]),
}

impl Part {
    fn of_field(self, key: &str) -> Self {
        let (listed, otherwise) = match self {
            Self::Only(listed) => (listed, Self::Nothing),
            Self::AllBut(listed) => (listed, Self::All),
            Self::All | Self::Nothing => return self,
        };
        listed.iter().find(|(name, _)| *name == key).map_or(otherwise, |(_, part)| *part)
    }
}

impl<'de> DeserializeSeed<'de> for Part {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        match self {
            Self::All => Value::deserialize(input),
            Self::Nothing => IgnoredAny::deserialize(input).map(|_| Value::Null),
            Self::Only(_) | Self::AllBut(_) => input.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Part {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(FieldName(key)) = entries.next_key()? {
            match self.of_field(&key) {
                Self::Nothing => _ = entries.next_value::<IgnoredAny>()?,
                part => _ = kept.insert(key.into(), entries.next_value_seed(part)?),
            }
        }
        Ok(kept.into())
    }
}

/// A map's key, which is borrowed from the input unless it has escapes.
#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);
