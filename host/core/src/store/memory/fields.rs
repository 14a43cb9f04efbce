//! Server-side apply with no schema: maps merge by key, and a list is one field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use trimtab_contract::{Object, patch};

use crate::store::SHARED_LISTS;

const MANAGED_FIELDS: &str = "/metadata/managedFields";
const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

/// The fields of one object that each manager has applied, as JSON pointers.
#[derive(Clone, Default)]
pub(super) struct FieldManagers(BTreeMap<String, BTreeSet<String>>);

impl FieldManagers {
    /// Returns `live` with `wanted` applied, or else the fields that only force can take.
    pub fn apply(
        &mut self,
        manager: &str,
        live: &Object,
        wanted: &Object,
        force: bool,
    ) -> Result<Object, Vec<String>> {
        let mut fields = BTreeSet::new();
        collect_leaves(wanted, String::new(), &mut fields);
        fields.retain(|field| !IDENTITY.contains(&field.as_str()));
        let before = self.0.get(manager).cloned().unwrap_or_default();
        let contested: Vec<_> = (fields.difference(&before))
            .filter(|field| !SHARED_LISTS.contains(&field.as_str()))
            .filter(|field| !wanted.at(field).is_object() && !live.at(field).is_null())
            .filter(|field| live.at(field) != wanted.at(field))
            .cloned()
            .collect();
        if !force && !contested.is_empty() {
            return Err(contested);
        }

        self.0.remove(manager);
        let mut object = live.clone();
        for dropped in before.difference(&fields) {
            if self.0.values().all(|others| !others.contains(dropped)) {
                remove_with_emptied_parents(&mut object, dropped);
            }
        }
        json_patch::merge(&mut object, wanted);
        for list in SHARED_LISTS {
            let mut kept = live.items(list).to_vec();
            // The controller reference was this manager's own, and it has stopped sending it.
            if before.contains(list) && !fields.contains(list) {
                kept.retain(|entry| entry["controller"] != true);
            }
            let entries = union(wanted.items(list), &kept);
            if !entries.is_empty() {
                object.set(list, entries);
            }
        }
        self.disown_changes(live, &object);
        self.0.insert(manager.to_owned(), fields);
        Ok(object)
    }

    pub fn disown_manual(&mut self) {
        self.0.retain(|manager, _| !crate::store::is_manual_manager(manager));
    }

    pub fn disown_changes(&mut self, old: &Object, new: &Object) {
        for fields in self.0.values_mut() {
            fields.retain(|field| old.at(field) == new.at(field));
        }
    }

    /// Reads and removes `metadata.managedFields`.
    pub fn take_from(object: &mut Object) -> Option<Self> {
        let entries = object.remove(MANAGED_FIELDS)?;
        let applies = entries.as_array()?.iter().filter(|entry| entry["operation"] == "Apply");
        let field_managers: BTreeMap<_, _> = applies
            .filter_map(|entry| {
                let mut fields = BTreeSet::new();
                read_field_set(&entry["fieldsV1"], String::new(), &mut fields);
                Some((entry["manager"].as_str()?.to_owned(), fields))
            })
            .collect();
        (!field_managers.is_empty()).then_some(Self(field_managers))
    }

    pub fn write_into(&self, object: &mut Object) {
        let entry = |(manager, fields): (&String, &BTreeSet<String>)| {
            let mut set = Object::from(json!({}));
            fields.iter().for_each(|field| set.set(&field.replace('/', "/f:"), json!({})));
            json!({
                "manager": manager,
                "operation": "Apply",
                "apiVersion": object.api_version(),
                "fieldsType": "FieldsV1",
                "fieldsV1": set,
            })
        };
        let entries: Vec<_> = self.0.iter().map(entry).collect();
        object.set(MANAGED_FIELDS, entries);
    }
}

/// Owner references are the same entry if they name the same object, whatever its UID is now.
fn union(wanted: &[Value], live: &[Value]) -> Vec<Value> {
    let same = |a: &Value, b: &Value| match a.is_object() {
        true => (&a["kind"], &a["name"]) == (&b["kind"], &b["name"]),
        false => a == b,
    };
    let updated = live.iter().map(|old| wanted.iter().find(|new| same(new, old)).unwrap_or(old));
    let added = wanted.iter().filter(|new| live.iter().all(|old| !same(new, old)));
    updated.chain(added).cloned().collect()
}

fn collect_leaves(value: &Value, path: String, leaves: &mut BTreeSet<String>) {
    match value {
        Value::Null => {}
        Value::Object(entries) if !entries.is_empty() => {
            for (key, value) in entries {
                collect_leaves(value, format!("{path}/{}", patch::escape(key)), leaves);
            }
        }
        _ => _ = leaves.insert(path),
    }
}

fn read_field_set(set: &Value, path: String, leaves: &mut BTreeSet<String>) {
    let entries = set.as_object().into_iter().flatten();
    let mut named =
        entries.filter_map(|(key, set)| Some((key.strip_prefix("f:")?, set))).peekable();
    if named.peek().is_none() && !path.is_empty() {
        leaves.insert(path.clone());
    }
    for (key, set) in named {
        read_field_set(set, format!("{path}/{}", patch::escape(key)), leaves);
    }
}

fn remove_with_emptied_parents(object: &mut Object, mut field: &str) {
    // A map that was applied empty may since hold the fields of others.
    while object.at(field).as_object().is_none_or(|entries| entries.is_empty()) {
        object.remove(field);
        match field.rsplit_once('/') {
            Some((parent, _)) if object.at(parent).is_object() => field = parent,
            _ => break,
        }
    }
}
