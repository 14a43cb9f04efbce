//! The `request` of an AdmissionReview, parsed no further than the host needs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use trimtab_contract::admission::OPERATIONS;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::{ANY, Admits, Scope};
use trimtab_contract::{Object, ObjectKey, Selector, split_api_version};

use crate::store::fold_string_data;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest<'a> {
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    pub operation: Cow<'a, str>,
    #[serde(borrow)]
    kind: RequestKind<'a>,
    #[serde(borrow)]
    resource: RequestResource<'a>,
    sub_resource: Option<String>,
    namespace: Option<String>,
    /// The name is absent while the object has only a `generateName`.
    name: Option<String>,
    object: Option<&'a RawValue>,
    old_object: Option<&'a RawValue>,
    #[serde(skip)]
    json: &'a str,
}

#[derive(Clone, Deserialize)]
struct RequestKind<'a> {
    #[serde(borrow, default)]
    group: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
}

#[derive(Clone, Deserialize)]
struct RequestResource<'a> {
    #[serde(borrow, default)]
    group: Cow<'a, str>,
    #[serde(borrow)]
    resource: Cow<'a, str>,
}

impl<'a> AdmissionRequest<'a> {
    pub fn parse(json: &'a str) -> Result<Self, String> {
        let request: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        if !OPERATIONS.contains(&&*request.operation) {
            return Err(format!("its operation is not one of {}", OPERATIONS.join(", ")));
        }
        if [request.object, request.old_object].iter().flatten().any(|o| !o.get().starts_with('{'))
        {
            return Err("its object and oldObject must each be a JSON object or null".into());
        }
        Ok(Self { json, ..request })
    }

    pub fn json(&self) -> &'a str {
        self.json
    }

    /// Returns the same request with another text, which may only have further members.
    pub(super) fn with_json(&self, json: &'a str) -> Self {
        Self { json, ..self.clone() }
    }

    /// Returns the key of the object under review.
    pub fn key(&self) -> ObjectKey {
        // A request for a Namespace names it as its namespace too.
        let is_namespace = self.kind.group.is_empty() && self.kind.kind == "Namespace";
        ObjectKey {
            group: self.kind.group.to_string(),
            kind: self.kind.kind.to_string(),
            namespace: self.namespace.clone().filter(|name| !name.is_empty() && !is_namespace),
            name: self.name.clone().unwrap_or_default(),
        }
    }

    pub(super) fn plural(&self) -> &str {
        &self.resource.resource
    }

    pub fn is_for_secret(&self) -> bool {
        (self.kind.group.is_empty() && self.kind.kind == "Secret")
            || (self.resource.group.is_empty() && self.resource.resource == "secrets")
    }

    pub(super) fn object(&self) -> Option<Object> {
        serde_json::from_str(self.object?.get()).ok()
    }

    fn scope(&self) -> Scope {
        if self.key().namespace.is_some() { Scope::Namespaced } else { Scope::Cluster }
    }

    /// Matches the request by the rules of a webhook configuration. Any version is equivalent, and
    /// the Namespace's labels are left to the plugin, which can say what an unknown one means.
    pub fn matches(&self, admits: &Admits) -> bool {
        let fits = |pattern: &str, word: &str| pattern == ANY || pattern == word;
        let names_resource = |pattern: &String| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, &self.resource.resource)
                && fits(subresource, self.sub_resource.as_deref().unwrap_or_default())
        };
        let mut states = [self.object, self.old_object].into_iter().flatten();
        fits(&admits.group, &self.resource.group)
            && admits.resources.iter().any(names_resource)
            && admits.operations.iter().any(|pattern| fits(pattern, &self.operation))
            && admits.scope.is_none_or(|scope| scope == self.scope())
            && (admits.selector.is_empty() || states.any(|state| selects(&admits.selector, state)))
    }
}

/// Labels that cannot be read are no way around a plugin, so they count as a match.
fn selects(selector: &Selector, object: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Labelled {
        metadata: Option<Metadata>,
    }
    #[derive(Deserialize)]
    struct Metadata {
        labels: Option<BTreeMap<String, String>>,
    }
    let Ok(Labelled { metadata }) = serde_json::from_str(object.get()) else { return true };
    let labels = metadata.and_then(|metadata| metadata.labels).unwrap_or_default();
    selector.matches_labels(|key| labels.get(key).map(String::as_str))
}

/// Builds the request that the API server would send: a CREATE of `new`, an UPDATE from `old` to
/// `new`, or a DELETE of `old`. The objects must have their namespace, if the kind has one.
pub fn admission_request(kind: &Kind, mut old: Option<Object>, mut new: Option<Object>) -> Value {
    old.iter_mut().chain(&mut new).for_each(fold_string_data);
    let (operation, options) = match (&old, &new) {
        (None, _) => ("CREATE", "CreateOptions"),
        (Some(_), Some(_)) => ("UPDATE", "UpdateOptions"),
        (Some(_), None) => ("DELETE", "DeleteOptions"),
    };
    let nothing = Object::default();
    let object = new.as_ref().or(old.as_ref()).unwrap_or(&nothing);
    let group = &kind.id.group;
    let (_, version) = split_api_version(object.api_version());
    let of_kind = json!({"group": group, "version": version, "kind": kind.id.kind});
    let resource = json!({"group": group, "version": version, "resource": kind.plural});
    let mut request = json!({
        "uid": "00000000-0000-0000-0000-000000000000",
        "operation": operation,
        "kind": of_kind,
        "requestKind": of_kind,
        "resource": resource,
        "requestResource": resource,
        "userInfo": {"username": "trimtab", "groups": ["system:authenticated"]},
        "dryRun": false,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": options},
    });
    let namespace =
        if kind.id.is("", "Namespace") { Some(object.name()) } else { object.namespace() };
    for (member, text) in [("name", object.name()), ("namespace", namespace.unwrap_or_default())] {
        if !text.is_empty() {
            request[member] = text.into();
        }
    }
    request["object"] = new.unwrap_or_default().into();
    request["oldObject"] = old.unwrap_or_default().into();
    request
}
