//! Parses an object without its `metadata.managedFields`, which is often half of it and is kept
//! only for an object with an ownership mark.

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer};
use trimtab_contract::Object;
use trimtab_contract::Part::{self, AllBut, Nothing};
use trimtab_core::store::mark;

const KEPT: Part = AllBut(&[("metadata", AllBut(&[("managedFields", Nothing)]))]);

pub(super) struct WithoutManagedFields(pub Object);

/// Returns whether some JSON may hold an ownership mark. A search costs far less than a parse.
pub(super) fn may_be_marked(json: &[u8]) -> bool {
    str::from_utf8(json).is_ok_and(|json| json.contains(mark::ANNOTATION))
}

impl<'de> Deserialize<'de> for WithoutManagedFields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        KEPT.deserialize(input).map(|object| Self(object.into()))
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
        let WithoutManagedFields(parsed) = serde_json::from_str(&whole.to_string()).unwrap();
        whole.remove("/metadata/managedFields");
        assert_eq!(parsed, whole);
    }
}
