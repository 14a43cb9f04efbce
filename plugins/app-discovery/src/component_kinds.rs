//! The kinds that an Application lists.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Cluster, ReadError};

use crate::generator::Kind;

const KAPPNAV: Kind =
    Kind { api_version: "kappnav.operator.kappnav.io/v1", name: "Kappnav", plural: "kappnavs" };
const KAPPNAV_NAME: &str = "kappnav";

const DEFAULTS: [&str; 5] = ["Deployment", "StatefulSet", "Service", "Ingress", "ConfigMap"];

/// The kinds that may be named without their group.
const WELL_KNOWN: &[(&str, &str)] = &[
    ("", "ConfigMap Endpoints Node PersistentVolumeClaim Pod Secret Service ServiceAccount Volume"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("app.k8s.io", "Application"),
    ("apps", "Deployment StatefulSet"),
    ("batch", "Job"),
    ("kappnav.operator.kappnav.io", "Kappnav"),
    ("networking.k8s.io", "Ingress"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("route.openshift.io", "Route"),
    ("storage.k8s.io", "StorageClass"),
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ComponentKind {
    #[serde(default)]
    group: String,
    kind: String,
}

impl ComponentKind {
    /// Reads `Kind` or `group/Kind`.
    pub fn parse(text: &str) -> Option<Self> {
        let Some((group, kind)) = text.split_once('/') else {
            let kind = if text == "Endpoint" { "Endpoints" } else { text };
            let (group, _) =
                WELL_KNOWN.iter().find(|(_, kinds)| kinds.split(' ').any(|known| known == kind))?;
            return Some(Self { group: (*group).into(), kind: kind.into() });
        };
        let is_group = group.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let is_kind = kind.chars().all(|c| c.is_ascii_alphanumeric());
        let group = if matches!(group, "core" | "v1") { "" } else { group };
        (is_group && is_kind).then(|| Self { group: group.into(), kind: kind.into() })
    }
}

pub fn grant(kappnav_namespace: &str) -> Grant {
    KAPPNAV.grant().namespaces([kappnav_namespace]).names([KAPPNAV_NAME])
}

/// Returns the kinds that the Kappnav object lists, or else [`DEFAULTS`].
pub fn defaults(cluster: Cluster, kappnav_namespace: &str) -> Result<Vec<ComponentKind>> {
    let kappnav = match cluster.get(&KAPPNAV.named(KAPPNAV_NAME).in_namespace(kappnav_namespace)) {
        Err(ReadError::UnknownKind) => None,
        found => found?,
    };
    let kappnav = kappnav.unwrap_or_default();
    let listed: Option<Vec<ComponentKind>> = (kappnav.read("/spec/autoCreateKinds"))
        .map_err(|error| Failure::invalid(format!("{}: {error}", kappnav.key())))?;
    let built_in = || DEFAULTS.into_iter().filter_map(ComponentKind::parse).collect();
    Ok(listed.filter(|kinds| !kinds.is_empty()).unwrap_or_else(built_in))
}
