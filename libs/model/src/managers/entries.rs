//! `metadata.managedFields`, in and out.

use serde_json::{Value, json};

use crate::fields::FieldSet;

/// The fields of one object that each manager owns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ManagedFields {
    /// No entry is empty, and no two have the same manager.
    pub(super) entries: Vec<ManagerEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ManagerEntry {
    pub manager: Manager,
    pub fields: FieldSet,
    /// The model has no clock, so it only keeps the times that a server gave.
    pub time: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Manager {
    pub operation: ManagerOperation,
    pub name: String,
    pub api_version: String,
    pub subresource: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ManagerOperation {
    Apply,
    Update,
}

impl Manager {
    /// An applier is the same at every API version, whereas an updater has an entry for each.
    pub fn is(&self, other: &Self) -> bool {
        (self.operation, &self.name, &self.subresource)
            == (other.operation, &other.name, &other.subresource)
            && (self.operation == ManagerOperation::Apply || self.api_version == other.api_version)
    }
}

impl ManagedFields {
    /// Reads the value of `metadata.managedFields`, and skips whatever is not an entry.
    pub fn from_value(entries: &Value) -> Self {
        let mut managed = Self::default();
        for entry in entries.as_array().into_iter().flatten() {
            let text = |key: &str| entry[key].as_str().map(str::to_owned);
            let operation = match entry["operation"].as_str() {
                Some("Apply") => ManagerOperation::Apply,
                Some("Update") => ManagerOperation::Update,
                _ => continue,
            };
            let [name, api_version, subresource] =
                ["manager", "apiVersion", "subresource"].map(|key| text(key).unwrap_or_default());
            let manager = Manager { operation, name, api_version, subresource };
            managed.add(manager, FieldSet::from_fields_v1(&entry["fieldsV1"]), text("time"));
        }
        managed
    }

    /// Returns the value of `metadata.managedFields`, with the appliers first and then by name.
    pub fn to_value(&self) -> Value {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|entry| &entry.manager);
        entries.into_iter().map(ManagerEntry::to_value).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn all_fields(&self) -> FieldSet {
        let mut all = FieldSet::default();
        self.entries.iter().for_each(|entry| all.extend(entry.fields.clone()));
        all
    }

    pub(super) fn add(&mut self, manager: Manager, fields: FieldSet, time: Option<String>) {
        match self.entries.iter_mut().find(|entry| entry.manager.is(&manager)) {
            Some(entry) => entry.fields.extend(fields),
            None if fields.is_empty() => {}
            None => self.entries.push(ManagerEntry { manager, fields, time }),
        }
    }

    /// Changes each entry, and drops those that end up empty.
    pub(super) fn edit(&mut self, mut edit: impl FnMut(&mut ManagerEntry)) {
        self.entries.retain_mut(|entry| {
            edit(entry);
            !entry.fields.is_empty()
        });
    }
}

impl ManagerEntry {
    fn to_value(&self) -> Value {
        let Manager { operation, name, api_version, subresource } = &self.manager;
        let mut entry = json!({
            "manager": name,
            "operation": if *operation == ManagerOperation::Apply { "Apply" } else { "Update" },
            "apiVersion": api_version,
            "fieldsType": "FieldsV1",
        });
        entry["fieldsV1"] = self.fields.to_fields_v1();
        if !subresource.is_empty() {
            entry["subresource"] = subresource.as_str().into();
        }
        if let Some(time) = &self.time {
            entry["time"] = time.as_str().into();
        }
        entry
    }
}
