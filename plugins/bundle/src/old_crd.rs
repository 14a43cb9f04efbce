//! Works under the Bundle CRD of release 0.1, which drops every newer field of the status.

use std::time::Duration;

use trimtab_sdk::{Cluster, Object, Pass, Value};

use crate::orphaning::crd_of;

const STATUS_SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/status";
/// The API server takes up a changed CRD a moment after a watch has delivered it.
const CRD_DELAY: Duration = Duration::from_secs(5);

/// Returns the schema of the status, and warns, if the CRD has no room for `applications`.
///
/// The CRD is read only if no stored application has a revision. A change to it then starts a pass.
pub fn status_schema(bundle: &Object, applications: &Value, pass: &mut Pass) -> Option<Value> {
    let stored = bundle.at("/status/applications");
    if has_revision(stored)? || stored == applications {
        return None;
    }
    let crd = crd_of(bundle, pass.cluster()).ok()??;
    let schema = crd.at(STATUS_SCHEMA);
    if has_room(schema)? {
        if has_revision(applications)? {
            pass.requeue_after(CRD_DELAY);
        }
        return None;
    }
    let message = format!(
        "the CRD {} is of an earlier release, so no revision is recorded and hooks wait. Apply \
         what `trimtab manifests crds` prints",
        crd.name()
    );
    pass.warn("OutdatedCRD", message);
    Some(schema.clone())
}

/// Returns whether the CRD is known to have no room for what hooks record.
pub fn is_outdated(bundle: &Object, cluster: Cluster) -> bool {
    let crd_has_room = || has_room(crd_of(bundle, cluster).ok()??.at(STATUS_SCHEMA));
    has_revision(bundle.at("/status/applications")) != Some(true) && crd_has_room() == Some(false)
}

fn has_revision(applications: &Value) -> Option<bool> {
    Some(applications.as_array()?.iter().any(|it| it["revision"].is_string()))
}

fn has_room(schema: &Value) -> Option<bool> {
    let fields = schema["properties"]["applications"]["items"]["properties"].as_object()?;
    Some(fields.contains_key("revision"))
}

/// Removes what the server would drop, which every pass would otherwise send again.
pub fn prune(value: &mut Value, schema: &Value) {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| prune(item, &schema["items"])),
        (Value::Object(fields), Some(known)) => {
            fields.retain(|name, _| known.contains_key(name));
            fields.iter_mut().for_each(|(name, field)| prune(field, &known[name]));
        }
        _ => {}
    }
}
