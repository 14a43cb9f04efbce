//! Kyverno's ValidatingPolicy, which is a policy and its binding in one.

use serde::Deserialize;
use serde::de::IgnoredAny;
use trimtab_sdk::{Object, Value, json};

use crate::namespaces::NAME_LABEL;
use crate::spec::{
    AuditAnnotation, BindingSpec, FailurePolicy, KyvernoSettings, MatchResources, NamedExpression,
    PolicySpec, Scope, ValidationAction, ValidationSpec, read_spec,
};
use crate::warnings::{Report, hint};
use crate::workloads::{WORKLOADS, Workload};

pub const GROUP: &str = "policies.kyverno.io";
pub const KINDS: [&str; 2] = ["ValidatingPolicy", NAMESPACED];
const NAMESPACED: &str = "NamespacedValidatingPolicy";

/// Kyverno's libraries, each with the names that an expression reaches it by.
const LIBRARIES: [(&str, &[&str]); 15] = [
    ("resource", &["resource"]),
    ("HTTP", &["http"]),
    ("image", &["image", "isImage", "parseImageReference"]),
    ("global context", &["globalContext"]),
    ("user", &["parseServiceAccount"]),
    ("time", &["time"]),
    ("exceptions", &["exceptions"]),
    ("hash", &["md5", "sha1", "sha256"]),
    ("JSON", &["json"]),
    ("YAML", &["yaml"]),
    ("X.509", &["x509"]),
    ("math", &["math"]),
    ("random", &["random"]),
    ("encoders", &["base64"]),
    ("bindings", &["cel"]),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct KyvernoSpec {
    match_constraints: MatchResources,
    #[serde(default)]
    failure_policy: FailurePolicy,
    #[serde(default)]
    match_conditions: Vec<NamedExpression>,
    #[serde(default)]
    variables: Vec<NamedExpression>,
    #[serde(default)]
    validations: Vec<ValidationSpec>,
    #[serde(default)]
    audit_annotations: Vec<AuditAnnotation>,
    #[serde(default)]
    validation_actions: Vec<ValidationAction>,
    #[serde(default)]
    evaluation: Evaluation,
    #[serde(default)]
    autogen: Autogen,
    #[serde(rename = "webhookConfiguration")]
    _webhook: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Evaluation {
    mode: Option<String>,
    admission: Switch,
    background: Switch,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Autogen {
    pod_controllers: PodControllers,
    #[serde(rename = "validatingAdmissionPolicy")]
    _native_policy: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PodControllers {
    enabled: Option<bool>,
    controllers: Option<Vec<String>>,
}

pub fn is_policy(object: &Object) -> bool {
    object.group() == GROUP && KINDS.contains(&object.kind())
}

/// Returns the name under which a policy of any kind reports.
pub fn qualified_name(object: &Object) -> String {
    match object.kind() {
        NAMESPACED => format!("{}/{}", object.namespace().unwrap_or_default(), object.name()),
        _ => object.name().to_owned(),
    }
}

pub fn read(object: &Object, report: &mut Report) -> Result<(PolicySpec, BindingSpec), String> {
    let mut spec: KyvernoSpec = read_spec(object)?;
    if spec.evaluation.mode.is_some_and(|mode| !mode.is_empty() && mode != "Kubernetes") {
        return Err("spec.evaluation.mode: only `Kubernetes` is supported".into());
    }
    let mut actions = spec.validation_actions;
    if spec.evaluation.admission.enabled == Some(false) {
        actions = vec![ValidationAction::Audit];
    } else if actions.is_empty() || actions.contains(&ValidationAction::Deny) {
        actions = vec![ValidationAction::Deny];
    }
    let mut match_resources = MatchResources::default();
    if object.kind() == NAMESPACED {
        let namespace = object.namespace().ok_or("metadata.namespace: it is needed")?;
        match_resources.namespace_selector = json!({"matchLabels": {NAME_LABEL: namespace}});
        let rules = spec.match_constraints.resource_rules.iter_mut();
        rules.for_each(|rule| rule.scope = Scope::Namespaced);
    }
    let named = controllers(spec.autogen.pod_controllers, report);
    let settings = KyvernoSettings {
        controllers: if is_only_for_pods(&spec.match_constraints) { named } else { Vec::new() },
        is_audited: spec.evaluation.background.enabled != Some(false),
    };
    let policy = PolicySpec {
        match_constraints: spec.match_constraints,
        failure_policy: spec.failure_policy,
        match_conditions: spec.match_conditions,
        variables: spec.variables,
        validations: spec.validations,
        audit_annotations: spec.audit_annotations,
        kyverno: Some(settings),
        ..PolicySpec::default()
    };
    let binding = BindingSpec {
        policy_name: qualified_name(object),
        validation_actions: actions,
        param_ref: None,
        match_resources,
    };
    Ok((policy, binding))
}

/// Kyverno passes over a name that it does not know, such as a kind in a resource's place.
fn controllers(spec: PodControllers, report: &mut Report) -> Vec<&'static Workload> {
    if spec.enabled == Some(false) {
        return Vec::new();
    }
    let Some(named) = spec.controllers else { return WORKLOADS.iter().collect() };
    for (at, name) in named.iter().enumerate() {
        if WORKLOADS.iter().all(|it| it.plural != name) {
            let hint = hint(&name.to_lowercase(), WORKLOADS.iter().map(|it| it.plural));
            let field = format_args!("spec.autogen.podControllers.controllers[{at}]");
            report.mistaken(field, format!("`{name}` is no Pod controller's resource{hint}"));
        }
    }
    WORKLOADS.iter().filter(|it| named.iter().any(|name| name == it.plural)).collect()
}

/// Kyverno extends only such a policy to Pod controllers.
fn is_only_for_pods(spec: &MatchResources) -> bool {
    let selects = |selector: &Value| {
        trimtab_sdk::Selector::from_label_selector(selector).is_ok_and(|it| !it.is_empty())
    };
    let [rule] = &spec.resource_rules[..] else { return false };
    !selects(&spec.object_selector)
        && spec.exclude_resource_rules.is_empty()
        && rule.resource_names.is_empty()
        && rule.api_groups == [""]
        && rule.api_versions == ["v1"]
        && rule.resources.iter().any(|it| it == "pods")
        && rule.resources.iter().all(|it| it == "pods" || it == "pods/ephemeralcontainers")
}

/// Adds the name of the library that an expression failed to compile without, if there is one.
pub fn explain(error: String) -> String {
    let unknown = error.split_once("unknown ").and_then(|(_, rest)| rest.split(['`', '.']).nth(1));
    match LIBRARIES.iter().find(|(_, names)| unknown.is_some_and(|it| names.contains(&it))) {
        Some((library, _)) => {
            format!("{error}: it needs Kyverno's {library} library, which trimtab lacks")
        }
        None => error,
    }
}
