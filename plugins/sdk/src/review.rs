//! One admission call: the request, and the verdict that it builds.

use serde::Deserialize;

use crate::{Cluster, Object, Result, Severity, Time, Value, Verdict, Violation};

/// The commonly used members of an AdmissionReview's `request`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdmissionRequest {
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: String,
    pub namespace: Option<String>,
    pub sub_resource: Option<String>,
    /// Null on `DELETE`.
    pub object: Object,
    /// Null on `CREATE`.
    pub old_object: Object,
    pub user_info: Value,
    pub dry_run: Option<bool>,
}

/// Collects a plugin's verdict. The request is allowed unless it is denied.
pub struct Review<'a> {
    request: &'a str,
    now: Time,
    cluster: Cluster<'a>,
    verdict: Verdict,
}

impl<'a> Review<'a> {
    pub(crate) fn new(request: &'a str, now: Time, cluster: Cluster<'a>) -> Self {
        Self { request, now, cluster, verdict: Verdict::default() }
    }

    pub fn request(&self) -> Result<AdmissionRequest> {
        self.request_as()
    }

    /// Parses only the members that `T` has.
    pub fn request_as<T: Deserialize<'a>>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.request)?)
    }

    /// The request as the host sent it.
    pub fn request_json(&self) -> &'a str {
        self.request
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn cluster(&self) -> Cluster<'a> {
        self.cluster
    }

    pub fn deny(&mut self, rule: &str, message: impl Into<String>) {
        self.violation(Violation::new(Severity::Deny, rule, message));
    }

    pub fn warn(&mut self, rule: &str, message: impl Into<String>) {
        self.violation(Violation::new(Severity::Warn, rule, message));
    }

    pub fn violation(&mut self, violation: Violation) {
        self.verdict.violations.push(violation);
    }

    pub fn audit_annotation(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.verdict.audit_annotations.push((key.into(), value.into()));
    }

    /// Edits a copy of the object under review, and mutates it by the difference. Returns the
    /// copy, which any further edit must start from.
    pub fn edit(&mut self, object: &Object, edit: impl FnOnce(&mut Object)) -> Object {
        let mut edited = object.clone();
        edit(&mut edited);
        let difference = json_patch::diff(object, &edited);
        if !difference.is_empty() {
            self.verdict.patch.get_or_insert_default().0.extend(difference.0);
        }
        edited
    }

    pub(crate) fn finish(self) -> Verdict {
        self.verdict
    }
}
