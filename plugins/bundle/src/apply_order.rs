//! The order of objects within an application.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use trimtab_contract::kinds;
use trimtab_sdk::ObjectKey;

use crate::spec::Protected;

static BUILT_IN_GROUPS: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| kinds::built_in().map(|kind| kind.id.group).collect());

/// The class that decides when an object is applied and removed. Removal goes from the last class
/// to the first, and waits for each to be gone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyOrder {
    /// Namespaces and CRDs, which other objects cannot exist without.
    Prerequisite,
    BuiltIn,
    /// Webhooks and APIServices, which break requests while their servers are not there.
    Webhook,
    /// Custom resources, whose finalizers need their operators.
    CustomResource,
}

impl ApplyOrder {
    pub fn of(key: &ObjectKey) -> Self {
        match (Protected::of(key), key.group.as_str()) {
            (Some(Protected::Namespace | Protected::CustomResourceDefinition), _) => {
                Self::Prerequisite
            }
            (_, "admissionregistration.k8s.io" | "apiregistration.k8s.io") => Self::Webhook,
            (_, group) if BUILT_IN_GROUPS.contains(group) => Self::BuiltIn,
            _ => Self::CustomResource,
        }
    }
}
