//! The HTTP request for each kind of write.

use std::fmt::Write as _;
use std::time::Duration;

use http::{Method, Request};
use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_core::store::{ApplyPrecondition, Operation, Precondition, Write};

use super::resource::Resource;
use crate::request_path::RequestPath;

const JSON: &str = "application/json";
const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";

/// No object has this resource version. An apply that creates ignores it, and one that would update
/// conflicts.
const NO_SUCH_VERSION: &str = "1";

pub(super) struct WriteRequest {
    method: Method,
    path: RequestPath,
    content_type: &'static str,
    pub body: String,
    manager: String,
}

impl WriteRequest {
    pub fn of(write: &Write) -> Self {
        Self::new(write, false)
    }

    /// Returns a request that stores nothing, and that holds for any version of the object. A write
    /// that no pass makes is a user's, whose unknown fields kubectl would have the server refuse.
    pub fn dry_run_of(write: &Write) -> Self {
        let mut request = Self::new(write, true).dry_run();
        if write.subject.is_none() {
            request.path = request.path.query("fieldValidation", "Strict");
        }
        request
    }

    fn new(write: &Write, is_dry_run: bool) -> Self {
        let checked = |body: &Value, Precondition { uid, resource_version }: &Precondition| {
            expecting(body, Some(uid), (!is_dry_run).then_some(resource_version))
        };
        let (method, path, content_type, body) = match &write.operation {
            Operation::Create { object } => {
                (Method::POST, collection_path(write), JSON, expecting(object, None, None))
            }
            Operation::Apply { object, force, precondition } => {
                let body = match precondition {
                    ApplyPrecondition::Nothing => expecting(object, None, Some(NO_SUCH_VERSION)),
                    ApplyPrecondition::Own { uid } => expecting(object, Some(uid), None),
                    ApplyPrecondition::Adopted(precondition) => checked(object, precondition),
                };
                (Method::PATCH, object_path(write).query("force", force), APPLY, as_yaml(body))
            }
            Operation::Merge { body, status: false, precondition } => {
                (Method::PATCH, object_path(write), MERGE, checked(body, precondition))
            }
            Operation::Merge { body, status: true, precondition } => {
                let mut path = object_path(write);
                if write.kind.has_status_subresource(write.target.version()) {
                    path = path.segment("status");
                }
                let only_status = body.get("status").map_or(json!({}), |s| json!({"status": s}));
                (Method::PATCH, path, MERGE, checked(&only_status, precondition))
            }
            Operation::Delete { foreground, precondition } => {
                let Precondition { uid, resource_version } = precondition;
                let mut options = json!({
                    "preconditions": {"uid": uid, "resourceVersion": resource_version},
                    "propagationPolicy": if *foreground { "Foreground" } else { "Background" },
                });
                if is_dry_run {
                    // The server ignores the query of a deletion that has a body.
                    options["dryRun"] = json!(["All"]);
                    options["preconditions"] = json!({"uid": uid});
                }
                (Method::DELETE, object_path(write), JSON, options.to_string())
            }
            // A resource version would be checked only after the budget had been spent.
            Operation::Evict { grace_period_seconds, uid } => {
                let eviction = json!({
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": write.target.name},
                    "deleteOptions": {
                        "preconditions": {"uid": uid},
                        "gracePeriodSeconds": grace_period_seconds,
                    },
                });
                (Method::POST, object_path(write).segment("eviction"), JSON, eviction.to_string())
            }
            Operation::Scale { replicas, precondition } => {
                let body = checked(&json!({"spec": {"replicas": replicas}}), precondition);
                (Method::PATCH, object_path(write).segment("scale"), MERGE, body)
            }
        };
        Self { method, path, content_type, body, manager: write.field_manager() }
    }

    /// Returns a merge patch to the target of `write`, whatever its own operation is.
    pub fn merge_patch(write: &Write, body: String, manager: &str) -> Self {
        Self {
            method: Method::PATCH,
            path: object_path(write),
            content_type: MERGE,
            body,
            manager: manager.to_owned(),
        }
    }

    pub fn dry_run(self) -> Self {
        Self { path: self.path.query("dryRun", "All"), ..self }
    }

    /// Returns the request without its body. The timeout makes the server give up when the client
    /// does, and not a minute later.
    pub fn head(&self, timeout: Duration) -> http::request::Builder {
        let path = (self.path.clone())
            .query("fieldManager", &self.manager)
            .query("timeout", format!("{}ms", timeout.as_millis()));
        Request::builder()
            .method(&self.method)
            .uri(path.to_string())
            .header("content-type", self.content_type)
    }
}

fn collection_path(write: &Write) -> RequestPath {
    let resource =
        Resource { kind: write.kind.clone(), version: write.target.version().to_owned() };
    resource.collection(write.target.namespace.as_deref())
}

fn object_path(write: &Write) -> RequestPath {
    collection_path(write).segment(&write.target.name)
}

/// Returns the body with these preconditions and no others.
pub(super) fn expecting(body: &Value, uid: Option<&str>, resource_version: Option<&str>) -> String {
    let mut body = Object::from(body.clone());
    for (pointer, value) in
        [("/metadata/uid", uid), ("/metadata/resourceVersion", resource_version)]
    {
        match value {
            Some(value) => body.set(pointer, value),
            None => _ = body.remove(pointer),
        }
    }
    body.to_string()
}

/// The server reads an apply as YAML, which forbids or folds some characters that JSON leaves bare.
fn as_yaml(json: String) -> String {
    let is_special = |c| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(is_special) {
        return json;
    }
    json.chars().fold(String::new(), |mut yaml, c| {
        match is_special(c) {
            true => _ = write!(yaml, "\\u{:04x}", u32::from(c)),
            false => yaml.push(c),
        }
        yaml
    })
}

#[cfg(test)]
mod tests {
    use trimtab_contract::ObjectRef;

    use super::*;

    const COMMON: &str = "fieldManager=trimtab%2Fdemo&timeout=30000ms";

    fn write(Resource { kind, version }: Resource, name: &str, operation: Operation) -> Write {
        let target = ObjectRef {
            api_version: kind.api_version(&version),
            kind: kind.id.kind.clone(),
            namespace: kind.namespaced.then(|| "web".to_owned()),
            name: name.to_owned(),
        };
        Write::new(kind, target, "demo", operation)
    }

    fn request_line(request: &WriteRequest) -> String {
        let head = request.head(Duration::from_secs(30)).body(()).unwrap();
        format!("{} {}", head.method(), head.uri())
    }

    fn line_of(resource: Resource, name: &str, operation: Operation) -> String {
        request_line(&WriteRequest::of(&write(resource, name, operation)))
    }

    fn precondition() -> Precondition {
        Precondition { uid: "u".to_owned(), resource_version: "7".to_owned() }
    }

    fn merge(status: bool) -> Operation {
        Operation::Merge { body: json!({}), status, precondition: precondition() }
    }

    #[test]
    fn a_create_goes_to_the_collection() {
        let create = Operation::Create { object: json!({}).into() };
        assert_eq!(
            line_of(Resource::example("", "pods", true), "a", create),
            format!("POST /api/v1/namespaces/web/pods?{COMMON}")
        );
    }

    #[test]
    fn the_dry_run_of_a_deletion_says_so_in_its_body() {
        let delete = Operation::Delete { foreground: false, precondition: precondition() };
        let write = write(Resource::example("", "pods", true), "a", delete);
        let body: Value = serde_json::from_str(&WriteRequest::dry_run_of(&write).body).unwrap();
        assert_eq!(body["dryRun"], json!(["All"]));
    }

    #[test]
    fn an_apply_says_whether_it_forces() {
        for force in [false, true] {
            let precondition = ApplyPrecondition::Nothing;
            let apply = Operation::Apply { object: json!({}).into(), force, precondition };
            assert_eq!(
                line_of(Resource::example("apps", "deployments", true), "a", apply),
                format!("PATCH /apis/apps/v1/namespaces/web/deployments/a?force={force}&{COMMON}")
            );
        }
    }

    #[test]
    fn status_goes_to_the_subresource_only_if_the_kind_has_one() {
        let line =
            |plural, status| line_of(Resource::example("", plural, true), "a", merge(status));
        let patch = "PATCH /api/v1/namespaces/web";
        assert_eq!(line("pods", true), format!("{patch}/pods/a/status?{COMMON}"));
        assert_eq!(line("pods", false), format!("{patch}/pods/a?{COMMON}"));
        assert_eq!(line("configmaps", true), format!("{patch}/configmaps/a?{COMMON}"));
    }

    #[test]
    fn a_name_with_reserved_characters_stays_one_segment() {
        let roles = || Resource::example("rbac.authorization.k8s.io", "clusterroles", false);
        let collection = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
        let delete = Operation::Delete { foreground: false, precondition: precondition() };
        assert_eq!(
            line_of(roles(), "system:node", delete),
            format!("DELETE {collection}/system%3Anode?{COMMON}")
        );
        assert_eq!(
            line_of(roles(), "a?b", merge(true)),
            format!("PATCH {collection}/a%3Fb/status?{COMMON}")
        );
    }

    #[test]
    fn a_follow_up_patch_goes_to_the_object_under_the_given_manager() {
        let write = write(Resource::example("", "nodes", false), "a", merge(true));
        assert_eq!(
            request_line(&WriteRequest::merge_patch(&write, String::new(), "other")),
            "PATCH /api/v1/nodes/a?fieldManager=other&timeout=30000ms"
        );
    }
}
