//! Parses only what the rules for built-in kinds look at.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use trimtab_contract::{Object, kinds};

/// An object without its bulk, such as Pod templates and data. It keeps its identity, its
/// annotations and its owners, and [`assess`](crate::assess) gives it the verdict of the whole.
pub struct Essentials(pub Object);

impl Essentials {
    /// Whether that holds for this kind. The rule for a custom kind may look anywhere.
    pub fn suffice_for(group: &str, kind: &str) -> bool {
        kinds::is_built_in(group, kind)
    }
}

#[derive(Clone, Copy)]
struct Fields(&'static [(&'static str, Option<Fields>)]);

const OBJECT: Fields = Fields(&[
    ("apiVersion", None),
    ("kind", None),
    ("metadata", Some(METADATA)),
    ("spec", Some(SPEC)),
    ("status", None),
]);

const METADATA: Fields = Fields(&[
    ("annotations", None),
    ("deletionTimestamp", None),
    ("generation", None),
    ("name", None),
    ("namespace", None),
    ("ownerReferences", None),
    ("selfLink", None),
]);

const SPEC: Fields = Fields(&[
    ("paused", None),
    ("replicas", None),
    ("restartPolicy", None),
    ("suspend", None),
    ("type", None),
    ("updateStrategy", None),
]);

impl<'de> Deserialize<'de> for Essentials {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        OBJECT.deserialize(input).map(|object| Self(object.into()))
    }
}

impl<'de> DeserializeSeed<'de> for Fields {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Fields {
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
            match self.0.iter().find(|(name, _)| *name == key) {
                Some((_, Some(inner))) => kept.insert(key.into(), entries.next_value_seed(*inner)?),
                Some((_, None)) => kept.insert(key.into(), entries.next_value()?),
                None => entries.next_value::<IgnoredAny>().map(|_| None)?,
            };
        }
        Ok(kept.into())
    }
}

/// Borrowed unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
