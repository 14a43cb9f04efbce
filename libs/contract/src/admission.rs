//! The result of an admission call.

use serde::{Deserialize, Serialize};

/// The operations that an admission request can have, as Kubernetes spells them.
pub const OPERATIONS: [&str; 4] = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

/// The key of the audit annotation that lists the rules which applied to a request, one on a line.
pub const JUDGED_ANNOTATION: &str = "trimtab.dev/judged";

/// The key of each audit annotation that says why a rule may or may not apply on a cluster.
pub const UNDECIDED_ANNOTATION: &str = "trimtab.dev/undecided";

/// The key of each audit annotation that gives a violation's field and its value, as a JSON pair.
pub const VALUE_ANNOTATION: &str = "trimtab.dev/value";

/// The key of each audit annotation that names an exception which has excused the request.
pub const EXCEPTED_ANNOTATION: &str = "trimtab.dev/excepted";

/// The member of a request that holds its [`Phase`], if the manifest has `separatesPhases`.
pub const PHASE_MEMBER: &str = "trimtab.dev/phase";

/// What a call is for. One that has no phase is for both mutation and validation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Phase {
    /// The object may be changed, and another call will validate it.
    Mutating,
    /// The object is final.
    Validating,
    /// The object is stored already, and is validated as if it were created now.
    Auditing,
}

impl Phase {
    /// Returns the JSON of a request, which is an object with members, with this phase added.
    pub fn added_to(self, request: &str) -> String {
        let members = request.trim_start().strip_prefix('{').unwrap_or(request);
        format!("{{\"{PHASE_MEMBER}\":{},{members}", serde_json::json!(self))
    }
}

/// A plugin's answer to an admission request. The default allows the request unchanged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The rules that the request breaks, at any severity.
    pub violations: Vec<Violation>,
    /// Keys and values for the request's entry in the API server's audit log.
    pub audit_annotations: Vec<(String, String)>,
    /// A JSON patch to the object under review. It needs the `mutate` verb.
    pub patch: Option<json_patch::Patch>,
}

impl Verdict {
    /// Returns whether no violation has the severity [`Severity::Deny`].
    pub fn is_allowed(&self) -> bool {
        self.violations.iter().all(|violation| violation.severity != Severity::Deny)
    }
}

/// What a plugin tells the host, and not the API server, about how it reached a verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The names of the rules that applied, one on a line.
    pub judged: String,
    /// The reasons why a cluster's verdict may be another.
    pub undecided: Vec<String>,
    /// The fields of violations, each with its value, which is null if it is absent.
    pub values: Vec<(String, serde_json::Value)>,
    /// The names of the exceptions that excused the request.
    pub excepted: Vec<String>,
}

impl Coverage {
    /// Takes its annotations out of a verdict. No webhook's own key can have a slash.
    pub fn take_from(verdict: &mut Verdict) -> Self {
        let mut coverage = Self::default();
        verdict.audit_annotations.retain_mut(|(key, value)| {
            match key.as_str() {
                JUDGED_ANNOTATION => coverage.judged = std::mem::take(value),
                UNDECIDED_ANNOTATION => coverage.undecided.push(std::mem::take(value)),
                VALUE_ANNOTATION => coverage.values.extend(serde_json::from_str(value).ok()),
                EXCEPTED_ANNOTATION => coverage.excepted.push(std::mem::take(value)),
                _ => return true,
            }
            false
        });
        coverage
    }
}

/// One rule that a request breaks. It displays as `rule: field: message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The name by which a user can look the rule up.
    pub rule: String,
    /// The effect that the violation has on the request.
    pub severity: Severity,
    /// An explanation for whoever made the request.
    pub message: String,
    /// A Kubernetes status reason, such as `Forbidden`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The path of the field at fault, such as `spec.replicas`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: ", self.rule)?;
        self.field.iter().try_for_each(|field| write!(f, "{field}: "))?;
        f.write_str(&self.message)
    }
}

impl Violation {
    /// Creates a violation with no `reason` and no `field`.
    pub fn new(severity: Severity, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { rule: rule.into(), severity, message: message.into(), reason: None, field: None }
    }
}

/// The effect of a violation, as in a ValidatingAdmissionPolicyBinding's `validationActions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// The request is rejected.
    Deny,
    /// The client gets a warning, and the request may go on.
    Warn,
    /// The violation goes to the audit log, and the request may go on.
    Audit,
}
