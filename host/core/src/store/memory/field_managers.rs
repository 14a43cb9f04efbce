//! The `managedFields` of each object that has any.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use trimtab_contract::{Object, ObjectKey};
use trimtab_model::{ManagedFields, Schemas};

pub(super) const MANAGED_FIELDS: &str = "/metadata/managedFields";

/// Reads the `managedFields` that an object from a file came with.
pub(super) fn read(schemas: &Schemas, entries: &Value, object: &Object) -> ManagedFields {
    let mut managed = ManagedFields::from_value(entries);
    managed.refine(schemas.of(object), object);
    managed
}

/// They are kept as JSON, which is several times smaller than a tree and cheap to clone.
#[derive(Clone, Default)]
pub(super) struct FieldManagers(HashMap<ObjectKey, Arc<str>>);

impl FieldManagers {
    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.0.contains_key(key)
    }

    pub fn only(&self, key: &ObjectKey) -> Self {
        Self(self.0.get(key).map(|json| (key.clone(), json.clone())).into_iter().collect())
    }

    pub fn entries(&self, key: &ObjectKey) -> Option<Value> {
        serde_json::from_str(self.0.get(key)?).ok()
    }

    pub fn get(&self, key: &ObjectKey) -> ManagedFields {
        self.entries(key).as_ref().map(ManagedFields::from_value).unwrap_or_default()
    }

    /// Returns whether anything changed.
    pub fn set(&mut self, key: &ObjectKey, managed: &ManagedFields) -> bool {
        if managed.is_empty() {
            return self.0.remove(key).is_some();
        }
        let json = Arc::<str>::from(managed.to_value().to_string());
        self.0.insert(key.clone(), json.clone()).is_none_or(|old| old != json)
    }

    /// Moves the `managedFields` of an object that is new to the store here, if it has any.
    pub fn take_from(&mut self, schemas: &Schemas, key: &ObjectKey, object: &mut Object) {
        let Some(Value::Array(entries)) = object.remove(MANAGED_FIELDS) else { return };
        // An entry with a time is a server's, so it is exact and need not be parsed yet.
        if !entries.is_empty() && entries.iter().all(|entry| entry["time"].is_string()) {
            self.0.insert(key.clone(), Value::Array(entries).to_string().into());
            return;
        }
        self.set(key, &read(schemas, &entries.into(), object));
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.0.remove(key);
    }
}
