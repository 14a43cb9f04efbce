//! Parses only what the rules for built-in kinds look at.

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer};
use trimtab_contract::Part::{self, All, Only};
use trimtab_contract::{Object, kinds};

/// An object without its bulk, such as Pod templates and data. It keeps its identity, its
/// annotations and its owners, and [`assess`](crate::assess()) gives it the verdict of the whole.
pub struct Essentials(pub Object);

impl Essentials {
    /// Returns whether the essentials are enough to assess this kind. The rule for a custom kind
    /// may look anywhere.
    pub fn suffice_for(group: &str, kind: &str) -> bool {
        kinds::is_built_in(group, kind)
    }
}

const OBJECT: Part = Only(&[
    ("apiVersion", All),
    ("kind", All),
    ("metadata", METADATA),
    ("spec", SPEC),
    ("status", All),
]);

const METADATA: Part = Only(&[
    ("annotations", All),
    ("deletionTimestamp", All),
    ("generation", All),
    ("name", All),
    ("namespace", All),
    ("ownerReferences", All),
    ("selfLink", All),
]);

const SPEC: Part = Only(&[
    ("minReadySeconds", All),
    ("paused", All),
    ("replicas", All),
    ("restartPolicy", All),
    ("suspend", All),
    ("type", All),
    ("updateStrategy", All),
]);

impl<'de> Deserialize<'de> for Essentials {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        OBJECT.deserialize(input).map(|object| Self(object.into()))
    }
}
