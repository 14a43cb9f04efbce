//! Discovery without a cluster: the built-in kinds, and those that CRDs or objects imply.

use serde_json::Value;

use crate::cluster::KindInfo;
use crate::{GroupKind, Object, split_api_version};

/// A kind with the versions, plural and scope under which it is served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// The group and the name of the kind.
    pub id: GroupKind,
    /// The served versions, with the preferred one first. There is always at least one.
    pub versions: Vec<String>,
    /// The resource name that URLs and RBAC use, such as `deployments`.
    pub plural: String,
    /// Whether objects of this kind live in a namespace.
    pub namespaced: bool,
    /// The versions at which `status` is written through a subresource.
    pub status_versions: Vec<String>,
}

/// Each row has a group, its versions and its kinds. `^` marks a cluster-scoped kind, and `+` one
/// with a status subresource.
const BUILT_IN: &[(&str, &str, &str)] = &[
    (
        "",
        "v1",
        "ConfigMap Endpoints Event LimitRange ^Namespace+ ^Node+ ^PersistentVolume+ \
         PersistentVolumeClaim+ Pod+ PodTemplate ReplicationController+ ResourceQuota+ Secret \
         Service+ ServiceAccount",
    ),
    (
        "admissionregistration.k8s.io",
        "v1",
        "^MutatingWebhookConfiguration ^ValidatingAdmissionPolicy+ \
         ^ValidatingAdmissionPolicyBinding ^ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io", "v1", "^CustomResourceDefinition+"),
    ("apiregistration.k8s.io", "v1", "^APIService+"),
    ("apps", "v1", "ControllerRevision DaemonSet+ Deployment+ ReplicaSet+ StatefulSet+"),
    ("autoscaling", "v2 v1", "HorizontalPodAutoscaler+"),
    ("batch", "v1", "CronJob+ Job+"),
    ("certificates.k8s.io", "v1", "^CertificateSigningRequest+"),
    ("coordination.k8s.io", "v1", "Lease"),
    ("discovery.k8s.io", "v1", "EndpointSlice"),
    ("events.k8s.io", "v1", "Event"),
    ("flowcontrol.apiserver.k8s.io", "v1", "^FlowSchema+ ^PriorityLevelConfiguration+"),
    ("networking.k8s.io", "v1", "^IPAddress Ingress+ ^IngressClass NetworkPolicy ^ServiceCIDR+"),
    ("node.k8s.io", "v1", "^RuntimeClass"),
    ("policy", "v1", "PodDisruptionBudget+"),
    ("rbac.authorization.k8s.io", "v1", "^ClusterRole ^ClusterRoleBinding Role RoleBinding"),
    ("resource.k8s.io", "v1", "^DeviceClass ResourceClaim+ ResourceClaimTemplate ^ResourceSlice"),
    ("scheduling.k8s.io", "v1", "^PriorityClass"),
    (
        "storage.k8s.io",
        "v1",
        "^CSIDriver ^CSINode CSIStorageCapacity ^StorageClass ^VolumeAttachment+ \
         ^VolumeAttributesClass",
    ),
];

/// Returns whether [`built_in`] has this kind, without allocating.
pub fn is_built_in(group: &str, kind: &str) -> bool {
    let of_group = BUILT_IN.iter().filter(|entry| entry.0 == group);
    of_group.flat_map(|entry| entry.2.split(' ')).any(|name| name.trim_matches(['^', '+']) == kind)
}

/// Returns the stored kinds that Kubernetes 1.34 serves by default.
pub fn built_in() -> impl Iterator<Item = Kind> {
    BUILT_IN.iter().flat_map(|(group, versions, kinds)| {
        kinds.split_whitespace().map(move |marked| {
            let kind = marked.trim_matches(['^', '+']);
            let versions: Vec<_> = versions.split(' ').map(str::to_owned).collect();
            Kind {
                id: GroupKind::new(*group, kind),
                plural: guess_plural(kind),
                namespaced: !marked.starts_with('^'),
                status_versions: if marked.ends_with('+') { versions.clone() } else { Vec::new() },
                versions,
            }
        })
    })
}

/// Returns the lower-case plural by English rules, which are right for every built-in kind.
pub fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        _ if kind == "endpoints" => kind,
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => kind + "es",
        _ => kind + "s",
    }
}

impl Kind {
    /// Returns the kind that a `v1` or `v1beta1` CustomResourceDefinition serves, if it serves any.
    pub fn from_crd(crd: &Object) -> Option<Self> {
        let spec = crd.at("/spec");
        let listed = crd.items("/spec/versions");
        let legacy = [serde_json::json!({"name": spec["version"]})];
        let mut served: Vec<(&str, &Value)> = (if listed.is_empty() { &legacy } else { listed })
            .iter()
            .filter(|version| version["served"] != false)
            .filter_map(|version| Some((version["name"].as_str()?, version)))
            .collect();
        served.sort_by_key(|(name, _)| std::cmp::Reverse(version_priority(name)));
        let has_status = |holder: &Value| holder["subresources"]["status"].is_object();
        let kind = spec["names"]["kind"].as_str()?;
        let id = GroupKind::new(spec["group"].as_str()?, kind);
        (!served.is_empty()).then(|| Self {
            id,
            versions: served.iter().map(|(name, _)| (*name).to_owned()).collect(),
            plural: spec["names"]["plural"].as_str().map_or_else(|| guess_plural(kind), Into::into),
            namespaced: spec["scope"] != "Cluster",
            status_versions: (served.iter())
                .filter(|(_, version)| has_status(version) || has_status(spec))
                .map(|(name, _)| (*name).to_owned())
                .collect(),
        })
    }

    /// Guesses a kind from one of its objects. It has that one version and no status subresource.
    pub fn inferred(object: &Object, namespaced: bool) -> Self {
        let (group, version) = split_api_version(object.api_version());
        Self {
            id: GroupKind::new(group, object.kind()),
            versions: vec![version.to_owned()],
            plural: guess_plural(object.kind()),
            namespaced,
            status_versions: Vec::new(),
        }
    }

    /// Returns whether the kind is served at a bare version, such as `v1`.
    pub fn serves(&self, version: &str) -> bool {
        self.versions.iter().any(|served| served == version)
    }

    /// Returns whether `status` is written through a subresource at this version.
    pub fn has_status_subresource(&self, version: &str) -> bool {
        self.status_versions.iter().any(|served| served == version)
    }

    /// Returns the `apiVersion` of an object at this version, such as `apps/v1`.
    pub fn api_version(&self, version: &str) -> String {
        match self.id.group.as_str() {
            "" => version.to_owned(),
            group => format!("{group}/{version}"),
        }
    }

    /// Returns the kind as a plugin's `describe` read sees it.
    pub fn info(&self) -> KindInfo {
        KindInfo {
            group: self.id.group.clone(),
            versions: self.versions.clone(),
            plural: self.plural.clone(),
            namespaced: self.namespaced,
            status_versions: self.status_versions.clone(),
        }
    }
}

/// Kubernetes prefers stable to beta to alpha, then higher numbers.
fn version_priority(version: &str) -> Option<(u8, u32, u32)> {
    let numbers = version.strip_prefix('v')?;
    for (stability, word) in [(0, "alpha"), (1, "beta")] {
        if let Some((major, minor)) = numbers.split_once(word) {
            return Some((stability, major.parse().ok()?, minor.parse().ok()?));
        }
    }
    Some((2, numbers.parse().ok()?, 0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn plurals_follow_english() {
        let kinds = ["Ingress", "NetworkPolicy", "Gateway", "Endpoints", "Pod"];
        let plurals = ["ingresses", "networkpolicies", "gateways", "endpoints", "pods"];
        assert_eq!(kinds.map(guess_plural), plurals);
    }

    #[test]
    fn a_crd_serves_its_most_stable_version_first() {
        let crd = json!({"spec": {
            "group": "acme.example",
            "scope": "Cluster",
            "names": {"kind": "Moose", "plural": "moose"},
            "versions": [
                {"name": "v2alpha1", "served": true},
                {"name": "v1", "served": true, "subresources": {"status": {}}},
                {"name": "v2", "served": false},
            ],
        }});
        let kind = Kind::from_crd(&crd.into()).unwrap();
        assert_eq!(kind.versions, ["v1", "v2alpha1"]);
        assert_eq!(kind.status_versions, ["v1"]);
        assert_eq!((kind.plural.as_str(), kind.namespaced), ("moose", false));
    }
}
