//! Shows a policy the request at a version that it names, under `matchPolicy: Equivalent`.

use trimtab_contract::kinds::Kind;
use trimtab_model::Schemas;
use trimtab_sdk::{Object, Value};

use crate::request::Request;

pub struct Versions {
    pub kinds: Vec<Kind>,
    pub schemas: Schemas,
}

impl Versions {
    /// Returns the first of `named` at which the request's resource is, or may be, served.
    pub fn first_served<'n>(&self, request: &Request, named: &[&'n str]) -> Option<&'n str> {
        let resource = &request.resource;
        let is_requested =
            |kind: &&Kind| kind.id.group == resource.group && kind.plural == resource.resource;
        let kind = self.kinds.iter().find(is_requested);
        named.iter().copied().find(|version| kind.is_none_or(|kind| kind.serves(version)))
    }

    /// Returns the JSON of the request at another version, if its objects can be converted.
    pub fn convert(&self, request: &Request, version: &str) -> Option<String> {
        let mut json: Value = serde_json::from_str(request.json).ok()?;
        *json.pointer_mut("/resource/version")? = version.into();
        let (group, requested) = (&*request.resource.group, &*request.resource.version);
        // A subresource such as `scale` has the same kind at every version.
        if json["kind"]["group"].as_str().unwrap_or_default() == group
            && json["kind"]["version"] == requested
        {
            json["kind"]["version"] = version.into();
            let api_version = format!("{group}/{version}");
            for member in ["object", "oldObject"] {
                if let Some(object) = json.get_mut(member).filter(|object| !object.is_null()) {
                    let original = Object::from(object.take());
                    let converted =
                        self.schemas.convert(&original, api_version.trim_start_matches('/'))?;
                    *object = converted.into();
                }
            }
        }
        Some(json.to_string())
    }
}

pub fn inconvertible(version: &str) -> String {
    format!("the object cannot be converted to the policy's version, {version}")
}
