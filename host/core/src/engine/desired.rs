//! An object that a plugin wants, made ready to write.

use serde_json::{Value, json};
use trimtab_contract::adoption::ADOPT_FROM_ANNOTATION;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::FINALIZER_PREFIX;
use trimtab_contract::outcome::{IGNORE_DRIFT_ANNOTATION, IGNORE_FIELDS_ANNOTATION, Ownership};
use trimtab_contract::{Object, ObjectRef, patch};

use super::nulls::drop_meaningless_nulls;
use super::subjects::Subject;
use crate::grants::RBAC;
use crate::hash::sha256_hex;
use crate::store::mark::{self, Mark};
use crate::store::{OWNERS, drop_empty_metadata, fold_string_data};

/// The rest of `metadata` is the server's to set, and a plugin may hand back what it has read.
const SETTABLE_METADATA: [&str; 5] =
    ["name", "labels", "annotations", "finalizers", "ownerReferences"];

pub struct Desired {
    pub object: Object,
    /// The fields that an apply leaves out, and whose values must stay.
    pub ignored_fields: Vec<String>,
}

impl Desired {
    /// Removes what the plugin may not set, and puts the object in the namespace of `target`.
    pub fn new(mut object: Object, target: &ObjectRef, kind: &Kind) -> Self {
        drop_meaningless_nulls(&mut object);
        let annotation = |key| format!("/metadata/annotations/{}", patch::escape(key));
        object.remove(&annotation(ADOPT_FROM_ANNOTATION));
        object.remove(&annotation(IGNORE_DRIFT_ANNOTATION));
        let mut ignored_fields: Vec<String> = (object
            .remove(&annotation(IGNORE_FIELDS_ANNOTATION)))
        .and_then(|list| serde_json::from_str(list.as_str()?).ok())
        .unwrap_or_default();
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|field, _| SETTABLE_METADATA.contains(&field.as_str()));
        }
        if let Some(namespace) = &target.namespace {
            object.set("/metadata/namespace", namespace.as_str());
        }
        object.remove(mark::POINTER);
        if let Some(Value::Array(finalizers)) = object.pointer_mut("/metadata/finalizers") {
            finalizers.retain(|name| {
                !name.as_str().is_some_and(|name| name.starts_with(FINALIZER_PREFIX))
            });
        }
        if kind.has_status_subresource(target.version()) {
            object.remove("/status");
        }
        // The control plane fills in an aggregated role's rules, and applying the customary `[]`
        // would empty them.
        if object.is(RBAC, "ClusterRole") && object["aggregationRule"].is_object() {
            object.remove("/rules");
        }
        fold_string_data(&mut object);
        if object.is("", "Secret") {
            let folded = ignored_fields.iter_mut().filter(|at| patch::is_within(at, "/stringData"));
            folded.for_each(|path| *path = path.replacen("/stringData", "/data", 1));
        }
        drop_empty_metadata(&mut object);
        Self { object, ignored_fields }
    }

    /// Returns the object with its ownership mark, and for a dependent, its owner reference.
    pub fn owned_by(self, plugin: &str, subject: &Subject, ownership: Ownership) -> Object {
        let mut object = self.object;
        let mark = Mark {
            plugin: plugin.to_owned(),
            ownership,
            owner: (ownership != Ownership::Shared).then(|| subject.key.clone()),
            object: object.key(),
            // Maps serialise with their keys sorted, so equal objects give equal hashes.
            hash: sha256_hex(object.to_string())[..32].to_owned(),
        };
        object.set_annotation(mark::ANNOTATION, mark.to_annotation());
        if ownership == Ownership::Dependent {
            let mut owners = object.items(OWNERS).to_vec();
            owners.push(json!({
                "apiVersion": subject.reference.api_version,
                "kind": subject.key.kind,
                "name": subject.key.name,
                "uid": subject.object.uid(),
                "controller": true,
            }));
            object.set(OWNERS, owners);
        }
        object
    }
}
