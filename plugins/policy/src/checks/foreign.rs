//! Finds the policies of other engines, whose authors may think that they are enforced.

use trimtab_sdk::{Object, split_api_version};

use crate::warnings::Warnings;
use crate::{kyverno, spec};

/// Each of these groups, and those under it, belongs to a policy engine.
const ENGINES: [&str; 5] =
    ["kyverno.io", "gatekeeper.sh", "kubewarden.io", "jspolicy.com", "policy.sigstore.dev"];
/// These hold an engine's tests and settings.
const NOT_POLICIES: [&str; 3] = ["cli.kyverno.io", "test.gatekeeper.sh", "config.gatekeeper.sh"];

pub fn check(objects: &[Object], warnings: &mut Warnings) {
    let is_parameter = |object: &Object| {
        objects.iter().filter(|policy| policy.group() == spec::GROUP).any(|policy| {
            let wanted = policy.at("/spec/paramKind");
            let group = split_api_version(wanted["apiVersion"].as_str().unwrap_or_default()).0;
            object.is(group, wanted["kind"].as_str().unwrap_or_default())
        })
    };
    for object in objects.iter().filter(|it| is_foreign(it) && !is_parameter(it)) {
        let why = match (object.group(), object.kind()) {
            ("kyverno.io", kind @ ("ClusterPolicy" | "Policy")) => format!(
                "Kyverno's older {kind} is out of scope and not supported; migrate it to a \
                 ValidatingPolicy, which loads as it is"
            ),
            (group, "PolicyException") => {
                format!("it is of {group}; write it as a PolicyException of trimtab.dev/v1alpha1")
            }
            (group, _) => format!(
                "it is of {group}, and only Kubernetes' admission policies and Kyverno's \
                 ValidatingPolicy are evaluated"
            ),
        };
        warnings.about(object).has_no_effect(why);
    }
}

fn is_foreign(object: &Object) -> bool {
    let group = object.group();
    let is_under =
        |engine| group.strip_suffix(engine).is_some_and(|it| it.is_empty() || it.ends_with('.'));
    ENGINES.into_iter().any(is_under)
        && !NOT_POLICIES.contains(&group)
        && !kyverno::is_policy(object)
}
