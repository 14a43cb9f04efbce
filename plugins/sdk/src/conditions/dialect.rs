//! The ways in which systems spell conditions.

use serde::Deserialize;

use super::condition::standard_status;
use super::error::{ConditionError, number_of};
use super::paralus;
use super::standard::STATUS_CONDITIONS;

/// A system's convention for where conditions are kept and how they are written.
///
/// ```
/// use trimtab_sdk::conditions::Dialect;
///
/// assert_eq!(Dialect::Rancher.status_for(Some(true)), "True");
/// assert_eq!(Dialect::ParalusCluster.status_for(Some(true)), "Success");
/// assert!(Dialect::ParalusCluster.check_type("Ready").is_err());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Dialect {
    /// The standard `metav1.Condition`, whose `lastTransitionTime` moves with the status.
    #[default]
    Kubernetes,
    /// Rancher's conditions, whose `lastUpdateTime` moves with the status. Empty fields are left
    /// out.
    Rancher,
    /// The conditions of a Paralus Cluster, under `spec.clusterData`, as its REST API or protobuf
    /// JSON spells them. `lastUpdated` moves with the status or the reason.
    ParalusCluster,
    /// The conditions of a Paralus ClusterNamespace, in `status.conditions`, in either spelling.
    ParalusNamespace,
}

impl Dialect {
    /// Returns the JSON pointers at which the dialect keeps its list, one for each spelling.
    pub fn paths(self) -> &'static [&'static str] {
        match self {
            Self::ParalusCluster => &[paralus::REST_PATH, paralus::PROTOBUF_PATH],
            _ => &[STATUS_CONDITIONS],
        }
    }

    /// Returns the allowed types in the order of their protobuf numbers, or `None` if any is
    /// allowed.
    pub fn types(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Kubernetes | Self::Rancher => None,
            Self::ParalusCluster => Some(paralus::CLUSTER_TYPES),
            Self::ParalusNamespace => Some(paralus::NAMESPACE_TYPES),
        }
    }

    /// Returns the dialect's status for true, for false, or, given `None`, for unknown.
    pub fn status_for(self, holds: Option<bool>) -> &'static str {
        match (self.is_paralus(), holds) {
            (false, _) => standard_status(holds),
            (true, Some(true)) => "Success",
            (true, Some(false)) => "Failed",
            (true, None) => "NotSet",
        }
    }

    /// Returns whether a status means true or false, or `None` if it means neither, like `Pending`.
    pub fn holds(self, status: &str) -> Option<bool> {
        match (self.is_paralus(), status) {
            (false, "True") | (true, "Success" | "Healthy") => Some(true),
            (false, "False") | (true, "Failed" | "Unhealthy" | "Disconnected") => Some(false),
            _ => None,
        }
    }

    /// Checks that the dialect allows a type. Kubernetes and Rancher allow any that is not empty.
    pub fn check_type(self, type_: &str) -> Result<(), ConditionError> {
        match self.types() {
            Some(known) => number_of("type", type_, known).map(drop),
            None if type_.is_empty() => Err(ConditionError("the type is empty".into())),
            None => Ok(()),
        }
    }

    /// Checks that the dialect allows a status. The error suggests one that it does.
    pub fn check_status(self, status: &str) -> Result<(), ConditionError> {
        let known =
            if self.is_paralus() { paralus::STATUSES } else { &["True", "False", "Unknown"] };
        number_of("status", status, known).map(drop)
    }

    /// Returns whether this is a Paralus dialect, which has a free-text `reason` and no `message`.
    pub fn is_paralus(self) -> bool {
        matches!(self, Self::ParalusCluster | Self::ParalusNamespace)
    }
}
