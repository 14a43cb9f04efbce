//! The `spec` of each policy and binding, as `admissionregistration.k8s.io` defines them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use trimtab_sdk::{Object, Value, json};

use crate::workloads::Workload;

pub const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";
pub const MUTATING_POLICY: &str = "MutatingAdmissionPolicy";
pub const MUTATING_BINDING: &str = "MutatingAdmissionPolicyBinding";
pub const KINDS: [&str; 4] = [POLICY, BINDING, MUTATING_POLICY, MUTATING_BINDING];

pub fn read_spec<T: DeserializeOwned>(object: &Object) -> Result<T, String> {
    let mut spec = object["spec"].clone();
    drop_nulls(&mut spec);
    let mut holder = Object::from(json!({}));
    holder.set("/spec", spec);
    holder.read("/spec").map_err(|error| error.to_string())
}

/// To Kubernetes, a null member is an absent one.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A validating policy's. The other kinds of policy are brought into this form.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PolicySpec {
    pub match_constraints: MatchResources,
    pub param_kind: Option<ParamKind>,
    #[serde(default)]
    pub failure_policy: FailurePolicy,
    #[serde(default)]
    pub match_conditions: Vec<NamedExpression>,
    #[serde(default)]
    pub variables: Vec<NamedExpression>,
    #[serde(default)]
    pub validations: Vec<ValidationSpec>,
    #[serde(default)]
    pub audit_annotations: Vec<AuditAnnotation>,
    /// The expression of each mutation, with the type of its patch.
    #[serde(skip)]
    pub mutations: Vec<(PatchType, String)>,
    #[serde(skip)]
    pub is_reinvoked: bool,
    #[serde(skip)]
    pub kyverno: Option<KyvernoSettings>,
}

pub struct KyvernoSettings {
    /// The workloads whose templates the policy judges too.
    pub controllers: Vec<&'static Workload>,
    pub is_audited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

impl PatchType {
    /// Returns the member of a mutation that holds a patch of this type.
    pub fn member(self) -> &'static str {
        match self {
            Self::ApplyConfiguration => "applyConfiguration",
            Self::JsonPatch => "jsonPatch",
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedExpression {
    pub name: String,
    pub expression: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ValidationSpec {
    pub expression: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub message_expression: String,
    #[serde(default)]
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub enum Reason {
    #[default]
    Invalid,
    Forbidden,
    Unauthorized,
    RequestEntityTooLarge,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AuditAnnotation {
    pub key: String,
    pub value_expression: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BindingSpec {
    pub policy_name: String,
    pub validation_actions: Vec<ValidationAction>,
    pub param_ref: Option<ParamRef>,
    #[serde(default)]
    pub match_resources: MatchResources,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum ValidationAction {
    Deny,
    Warn,
    Audit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamRef {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    pub selector: Option<Value>,
    pub parameter_not_found_action: Option<NotFoundAction>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum NotFoundAction {
    Allow,
    #[default]
    Deny,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct MatchResources {
    pub namespace_selector: Value,
    pub object_selector: Value,
    pub resource_rules: Vec<Rule>,
    pub exclude_resource_rules: Vec<Rule>,
    pub match_policy: MatchPolicy,
}

impl MatchResources {
    /// Returns the rules that include and those that exclude, each with its path under `field`.
    pub fn all_rules(&self, field: &str) -> impl Iterator<Item = (String, &Rule)> {
        [
            ("resourceRules", &self.resource_rules),
            ("excludeResourceRules", &self.exclude_resource_rules),
        ]
        .into_iter()
        .flat_map(move |(list, rules)| {
            rules.iter().enumerate().map(move |(at, rule)| (format!("{field}.{list}[{at}]"), rule))
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    pub resources: Vec<String>,
    pub operations: Vec<String>,
    #[serde(default)]
    pub resource_names: Vec<String>,
    #[serde(default)]
    pub scope: Scope,
    /// Whether a request at another version matches too.
    #[serde(skip)]
    pub takes_equivalents: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Scope {
    #[default]
    #[serde(rename = "*")]
    Any,
    Cluster,
    Namespaced,
}
