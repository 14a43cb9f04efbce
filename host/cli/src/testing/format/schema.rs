//! The keys of a case file. Users store these files, so version 1 can only be added to.
//!
//! Error messages name these types. Where `expecting` is set, it gives the name that users see.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::Time;
use trimtab_contract::admission::Severity;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::endpoints::Method;
use trimtab_contract::outcome::Refusal;
use trimtab_core::guest::Read;
use trimtab_wasm::Limits;

pub const CASE_VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WrittenCase {
    pub case_version: u64,
    pub name: Option<String>,
    pub plugin: String,
    #[serde(default)]
    pub config: Value,
    pub config_files: Option<BTreeMap<String, PathBuf>>,
    pub alongside: Option<BTreeMap<String, Value>>,
    pub now: Option<Time>,
    #[serde(default)]
    pub assume_ready: bool,
    pub given: Option<Vec<Value>>,
    pub endpoints: Option<Script>,
    pub expect: Option<Expect>,
    pub steps: Option<Vec<WrittenStep>>,
    pub call: Option<RecordedCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenStep {
    pub apply: Option<Vec<Value>>,
    pub patch: Option<Vec<Value>>,
    pub delete: Option<Vec<String>>,
    pub advance: Option<String>,
    pub admit: Option<Admit>,
    pub endpoints: Option<Script>,
    pub expect: Option<Expect>,
}

/// The answers of each endpoint, by its name.
pub type Script = BTreeMap<String, Vec<ScriptedAnswer>>;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScriptedAnswer {
    #[serde(default = "get")]
    pub method: Method,
    pub path: String,
    #[serde(default = "ok")]
    pub status: u16,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: Value,
    #[serde(default)]
    pub ignores_idempotency_key: bool,
    /// The answers that hold once this request has been made.
    #[serde(default)]
    pub then: Vec<ScriptedAnswer>,
}

fn get() -> Method {
    Method::Get
}

fn ok() -> u16 {
    200
}

/// An expected write to an endpoint. This type only checks the keys.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedRequest {
    endpoint: Option<String>,
    method: Method,
    path: String,
    body: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Admit {
    pub object: Option<Value>,
    pub old_object: Option<Value>,
    pub user_info: Option<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub objects: Vec<Value>,
    pub absent: Vec<String>,
    pub events: Option<Vec<ExpectedEvent>>,
    pub failures: Option<Vec<ExpectedFailure>>,
    pub verdict: Option<ExpectedVerdict>,
    pub requests: Option<Vec<ExpectedRequest>>,
    /// The result of a recorded call.
    pub result: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedEvent {
    pub subject: Option<String>,
    pub reason: String,
    pub message: Option<String>,
    pub warning: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFailure {
    pub subject: String,
    pub message: Option<String>,
}

/// An expected verdict. This type only checks the keys: the verdict is matched as it was written,
/// where `null` means absent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExpectedVerdict {
    allowed: bool,
    violations: Option<Vec<ExpectedViolation>>,
    audit_annotations: Option<Value>,
    object: Option<Value>,
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectedViolation {
    rule: Option<String>,
    severity: Option<Severity>,
    message: Option<String>,
    reason: Option<String>,
    field: Option<String>,
}

/// A case's `call`. It has a `subject` to reconcile or a `request` to admit.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Call")]
pub struct RecordedCall {
    pub digest: String,
    /// What was wrong with the call or its writes, if anything was.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    pub redacted: bool,
    pub limits: Limits,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub subject: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leaving: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub request: Value,
    pub reads: Vec<RecordedRead>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Read")]
pub struct RecordedRead {
    pub ask: Read,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub answer: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ReadError>,
}

impl Expect {
    pub fn is_blank(&self) -> bool {
        self.objects.is_empty()
            && self.absent.is_empty()
            && self.events.is_none()
            && self.failures.is_none()
            && self.verdict.is_none()
            && self.requests.is_none()
    }
}
