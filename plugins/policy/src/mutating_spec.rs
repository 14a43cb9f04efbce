//! The `spec` of a mutating policy and of its binding, which load as a validating one's do.

use serde::Deserialize;
use trimtab_sdk::ReinvocationPolicy;

use crate::spec::{
    BindingSpec, FailurePolicy, MatchResources, NamedExpression, ParamKind, ParamRef, PatchType,
    PolicySpec, ValidationAction,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MutatingSpec {
    match_constraints: MatchResources,
    param_kind: Option<ParamKind>,
    #[serde(default)]
    failure_policy: FailurePolicy,
    #[serde(default)]
    match_conditions: Vec<NamedExpression>,
    #[serde(default)]
    variables: Vec<NamedExpression>,
    mutations: Vec<MutationSpec>,
    reinvocation_policy: ReinvocationPolicy,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MutationSpec {
    patch_type: PatchType,
    apply_configuration: Option<PatchSpec>,
    json_patch: Option<PatchSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchSpec {
    expression: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MutatingBindingSpec {
    policy_name: String,
    param_ref: Option<ParamRef>,
    #[serde(default)]
    match_resources: MatchResources,
}

impl TryFrom<MutatingSpec> for PolicySpec {
    type Error = String;

    fn try_from(spec: MutatingSpec) -> Result<Self, String> {
        refuse_deletions("spec.matchConstraints", &spec.match_constraints)?;
        if spec.mutations.is_empty() {
            return Err("spec.mutations: at least one is needed".into());
        }
        let mutations = spec.mutations.into_iter().enumerate().map(|(at, mutation)| {
            match (mutation.patch_type, mutation.apply_configuration, mutation.json_patch) {
                (of_type @ PatchType::ApplyConfiguration, Some(patch), None)
                | (of_type @ PatchType::JsonPatch, None, Some(patch)) => {
                    Ok((of_type, patch.expression))
                }
                (of_type, ..) => Err(format!(
                    "spec.mutations[{at}]: its patchType needs `{}`, and no other patch",
                    of_type.member()
                )),
            }
        });
        Ok(Self {
            mutations: mutations.collect::<Result<_, _>>()?,
            is_reinvoked: spec.reinvocation_policy == ReinvocationPolicy::IfNeeded,
            match_constraints: spec.match_constraints,
            param_kind: spec.param_kind,
            failure_policy: spec.failure_policy,
            match_conditions: spec.match_conditions,
            variables: spec.variables,
            ..Self::default()
        })
    }
}

impl TryFrom<MutatingBindingSpec> for BindingSpec {
    type Error = String;

    /// A mutation that fails denies the request.
    fn try_from(spec: MutatingBindingSpec) -> Result<Self, String> {
        let MutatingBindingSpec { policy_name, param_ref, match_resources } = spec;
        refuse_deletions("spec.matchResources", &match_resources)?;
        let validation_actions = vec![ValidationAction::Deny];
        Ok(Self { policy_name, validation_actions, param_ref, match_resources })
    }
}

fn refuse_deletions(field: &str, spec: &MatchResources) -> Result<(), String> {
    let mut rules = spec.resource_rules.iter();
    match rules.position(|rule| rule.operations.iter().any(|it| it == "DELETE")) {
        Some(at) => {
            Err(format!("{field}.resourceRules[{at}].operations: DELETE cannot be mutated"))
        }
        None => Ok(()),
    }
}
