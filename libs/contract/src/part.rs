//! Parses a part of a JSON document, and only skips over the rest.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// What to keep of a value. Use it through [`DeserializeSeed`].
#[derive(Clone, Copy)]
pub enum Part {
    All,
    Nothing,
    /// Of a map, these fields and no others.
    Only(&'static [(&'static str, Part)]),
    /// Of a map, these fields as given, and all of the others.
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
        while let Some(Key(key)) = entries.next_key()? {
            match self.of_field(&key) {
                Self::Nothing => _ = entries.next_value::<IgnoredAny>()?,
                part => _ = kept.insert(key.into(), entries.next_value_seed(part)?),
            }
        }
        Ok(kept.into())
    }
}

/// Borrowed unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
