//! What the controller needs of RBAC for itself, whichever plugins it runs.

pub struct OwnRight {
    pub group: &'static str,
    pub resource: &'static str,
    pub verbs: &'static [&'static str],
    /// Whether the right is needed only in the namespace of its Leases, rather than wherever
    /// subjects are.
    pub in_lease_namespace: bool,
}

pub fn own_rights() -> [OwnRight; 2] {
    [
        OwnRight {
            group: "coordination.k8s.io",
            resource: "leases",
            verbs: &["get", "create", "update"],
            in_lease_namespace: true,
        },
        OwnRight {
            group: "events.k8s.io",
            resource: "events",
            verbs: &["create", "patch"],
            in_lease_namespace: false,
        },
    ]
}
