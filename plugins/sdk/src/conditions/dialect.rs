//! The ways in which systems spell conditions.

use serde::Deserialize;

use super::condition::standard_status;
use super::error::{ConditionError, number_of};
use super::paralus;
use super::standard::STATUS_CONDITIONS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Dialect {
    /// `lastTransitionTime` moves with the status.
    #[default]
    Kubernetes,
    /// `lastUpdateTime` moves with the status, and empty fields are left out.
    Rancher,
    /// A Paralus Cluster, as its REST API or as protobuf JSON spells it.
    ParalusCluster,
    /// A Paralus ClusterNamespace, in either spelling.
    ParalusNamespace,
}

impl Dialect {
    /// JSON pointers to where the dialect keeps its list, one for each spelling.
    pub fn paths(self) -> &'static [&'static str] {
        match self {
            Self::ParalusCluster => &[paralus::REST_PATH, paralus::PROTOBUF_PATH],
            _ => &[STATUS_CONDITIONS],
        }
    }

    /// The types in the order of their numbers, if the dialect allows only some.
    pub fn types(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Kubernetes | Self::Rancher => None,
            Self::ParalusCluster => Some(paralus::CLUSTER_TYPES),
            Self::ParalusNamespace => Some(paralus::NAMESPACE_TYPES),
        }
    }

    /// The status that says yes, no, or (for `None`) neither.
    pub fn status_for(self, holds: Option<bool>) -> &'static str {
        match (self.is_paralus(), holds) {
            (false, _) => standard_status(holds),
            (true, Some(true)) => "Success",
            (true, Some(false)) => "Failed",
            (true, None) => "NotSet",
        }
    }

    /// Whether a status says yes, no or neither.
    pub fn holds(self, status: &str) -> Option<bool> {
        match (self.is_paralus(), status) {
            (false, "True") | (true, "Success" | "Healthy") => Some(true),
            (false, "False") | (true, "Failed" | "Unhealthy" | "Disconnected") => Some(false),
            _ => None,
        }
    }

    pub fn check_type(self, type_: &str) -> Result<(), ConditionError> {
        match self.types() {
            Some(known) => number_of("type", type_, known).map(drop),
            None if type_.is_empty() => Err(ConditionError("the type is empty".into())),
            None => Ok(()),
        }
    }

    pub fn check_status(self, status: &str) -> Result<(), ConditionError> {
        let known =
            if self.is_paralus() { paralus::STATUSES } else { &["True", "False", "Unknown"] };
        number_of("status", status, known).map(drop)
    }

    /// Paralus has a free-text `reason` and no `message`.
    pub fn is_paralus(self) -> bool {
        matches!(self, Self::ParalusCluster | Self::ParalusNamespace)
    }
}
