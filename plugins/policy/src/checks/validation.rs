//! The API server's validation of a policy and a binding, where loading is more lenient.

use std::fmt::Display;

use trimtab_cel::{conforms, is_identifier};
use trimtab_sdk::{ANY, Object, Selector, split_api_version};

use crate::catalog::Catalog;
use crate::matching::split;
use crate::spec::{
    BindingSpec, MUTATING_POLICY, MatchResources, ParamKind, PolicySpec, Reason, Rule,
};
use crate::warnings::{Report, hint};

const MAX_CONDITIONS: usize = 64;
const MAX_ANNOTATIONS: usize = 20;
const MAX_VALUE_EXPRESSION_BYTES: usize = 5 * 1024;

const SUBDOMAIN: &str = "must be a DNS subdomain: lower-case letters, digits, `-` and `.`";
const QUALIFIED: &str =
    "must be at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
const SEGMENT: &str = "cannot be `.` or `..`, or contain `/` or `%`";
const REPEATED: &str = "it is given twice";

impl Report<'_> {
    fn require(&mut self, holds: bool, field: impl Display, why: impl Display) {
        if !holds {
            self.refused(field, why);
        }
    }
}

/// Checks what lies outside `spec`.
pub fn check_object(object: &Object, catalog: &Catalog, report: &mut Report) {
    let version = split_api_version(object.api_version()).1;
    if object.kind().starts_with(MUTATING_POLICY) {
        let is_known = ["v1", "v1beta1", "v1alpha1"].contains(&version);
        report.require(is_known, "apiVersion", "the versions are `v1`, `v1beta1` and `v1alpha1`");
    } else {
        report.require(version == "v1", "apiVersion", "only `v1` is served");
    }
    report.require(conforms("dns1123Subdomain", object.name()), "metadata.name", SUBDOMAIN);
    let Some(root) = catalog.schemas.find(object) else { return };
    for (prefix, value, schema) in
        [("", object.at(""), root), ("metadata.", object.at("/metadata"), root.field("metadata"))]
    {
        let known: Vec<_> = schema.field_names().into_iter().flatten().collect();
        let names = value.as_object().into_iter().flat_map(|members| members.keys());
        for name in names.filter(|name| !known.contains(&name.as_str())) {
            let why = format!("unknown field{}", hint(name, known.iter().copied()));
            report.refused(format_args!("{prefix}{name}"), why);
        }
    }
}

pub fn check_policy(spec: &PolicySpec, report: &mut Report) {
    check_match("spec.matchConstraints", &spec.match_constraints, report);
    spec.param_kind.iter().for_each(|kind| check_param_kind(kind, report));
    let conditions = spec.match_conditions.iter().map(|it| &*it.name).collect();
    check_names(["matchConditions", "name"], conditions, MAX_CONDITIONS, report);
    let keys = spec.audit_annotations.iter().map(|it| &*it.key).collect();
    check_names(["auditAnnotations", "key"], keys, MAX_ANNOTATIONS, report);
    for (at, variable) in spec.variables.iter().enumerate() {
        let field = format_args!("spec.variables[{at}].name");
        report.require(is_identifier(&variable.name), field, "must be a CEL identifier");
    }
    for (at, validation) in spec.validations.iter().enumerate() {
        let field = |name| format!("spec.validations[{at}].{name}");
        let message = validation.message.trim();
        if message.contains(['\n', '\r']) {
            report.refused(field("message"), "must not contain line breaks");
        } else if message.is_empty() && !validation.message.is_empty() {
            report.refused(field("message"), "must not be blank");
        }
        if matches!(validation.reason, Reason::Unauthorized) {
            report.refused(field("reason"), "must be Forbidden, Invalid or RequestEntityTooLarge");
        }
    }
    for (at, annotation) in spec.audit_annotations.iter().enumerate() {
        let field = |name| format!("spec.auditAnnotations[{at}].{name}");
        report.require(!annotation.key.contains('/'), field("key"), "cannot contain `/`");
        if annotation.value_expression.trim().len() > MAX_VALUE_EXPRESSION_BYTES {
            let why = format!("must be at most {MAX_VALUE_EXPRESSION_BYTES} bytes");
            report.refused(field("valueExpression"), why);
        }
    }
}

pub fn check_binding(spec: &BindingSpec, report: &mut Report) {
    report.require(conforms("dns1123Subdomain", &spec.policy_name), "spec.policyName", SUBDOMAIN);
    check_match("spec.matchResources", &spec.match_resources, report);
    for at in repeats(&spec.validation_actions) {
        report.refused(format_args!("spec.validationActions[{at}]"), REPEATED);
    }
    let Some(wanted) = &spec.param_ref else { return };
    let has_one = wanted.name.is_empty() == wanted.selector.is_some();
    report.require(has_one, "spec.paramRef", "give either a name or a selector");
    report.require(is_path_segment(&wanted.name), "spec.paramRef.name", SEGMENT);
    let field = "spec.paramRef.parameterNotFoundAction";
    report.require(wanted.parameter_not_found_action.is_some(), field, "give Allow or Deny");
    wanted.selector.iter().for_each(|it| check_selector("spec.paramRef.selector", it, report));
}

fn check_names([list, member]: [&str; 2], names: Vec<&str>, most: usize, report: &mut Report) {
    let why = format_args!("must have at most {most} items");
    report.require(names.len() <= most, format_args!("spec.{list}"), why);
    for (at, name) in names.iter().enumerate() {
        let field = format_args!("spec.{list}[{at}].{member}");
        report.require(conforms("qualifiedName", name), field, QUALIFIED);
        report.require(!names[..at].contains(name), field, REPEATED);
    }
}

fn check_param_kind(wanted: &ParamKind, report: &mut Report) {
    let (group, version) = split_api_version(&wanted.api_version);
    let is_valid = (group.is_empty() || conforms("dns1123Subdomain", group))
        && conforms("dns1035Label", version);
    report.require(is_valid, "spec.paramKind.apiVersion", "must be like `v1` or `example.com/v1`");
    let is_valid = conforms("dns1035Label", &wanted.kind.to_lowercase());
    report.require(is_valid, "spec.paramKind.kind", "must be letters, digits and `-`");
}

fn check_match(field: &str, spec: &MatchResources, report: &mut Report) {
    check_selector(&format!("{field}.namespaceSelector"), &spec.namespace_selector, report);
    check_selector(&format!("{field}.objectSelector"), &spec.object_selector, report);
    spec.all_rules(field).for_each(|(path, rule)| check_rule(&path, rule, report));
}

fn check_selector(field: &str, selector: &trimtab_sdk::Value, report: &mut Report) {
    match Selector::from_label_selector(selector) {
        Err(error) => report.refused(field, error),
        Ok(selector) => {
            for key in selector.requirements().iter().map(|requirement| &requirement.key) {
                let why = format_args!("`{key}` is not a label key");
                report.require(conforms("qualifiedName", key), field, why);
            }
        }
    }
}

fn check_rule(path: &str, rule: &Rule, report: &mut Report) {
    for (name, list) in [
        ("operations", &rule.operations),
        ("apiGroups", &rule.api_groups),
        ("apiVersions", &rule.api_versions),
    ] {
        let is_alone = list.len() == 1 || !list.iter().any(|word| word == ANY);
        report.require(is_alone, format_args!("{path}.{name}"), "`*` must stand alone");
    }
    for (name, list) in [("apiVersions", &rule.api_versions), ("resources", &rule.resources)] {
        let is_filled = !list.iter().any(String::is_empty);
        report.require(is_filled, format_args!("{path}.{name}"), "no item may be empty");
    }
    if let Some((wide, narrow)) = overlap(&rule.resources) {
        report.refused(format_args!("{path}.resources"), format!("`{wide}` covers `{narrow}`"));
    }
    for (at, name) in rule.resource_names.iter().enumerate() {
        let field = format_args!("{path}.resourceNames[{at}]");
        report.require(is_path_segment(name), field, SEGMENT);
        report.require(!rule.resource_names[..at].contains(name), field, REPEATED);
    }
}

/// Returns a wildcard and a resource that the API server refuses beside it. It notices only some
/// overlaps, by their order.
fn overlap(resources: &[String]) -> Option<(&str, &str)> {
    let last_whole = resources.iter().rfind(|it| !it.contains('/')).filter(|it| *it != ANY);
    resources.iter().enumerate().find_map(|(at, wide)| {
        let mut later = resources[at + 1..].iter().filter(|it| it.contains('/'));
        let narrow = match split(wide) {
            (ANY, ANY) => resources.get(usize::from(at == 0)),
            (ANY, "") => last_whole,
            (resource, ANY) => later.find(|it| split(it).0 == resource),
            (ANY, subresource) => later.find(|it| split(it).1 == subresource),
            _ => None,
        };
        Some((wide.as_str(), narrow?.as_str()))
    })
}

fn repeats<T: PartialEq>(items: &[T]) -> impl Iterator<Item = usize> {
    (0..items.len()).filter(|at| items[..*at].contains(&items[*at]))
}

fn is_path_segment(name: &str) -> bool {
    !matches!(name, "." | "..") && !name.contains(['/', '%'])
}
