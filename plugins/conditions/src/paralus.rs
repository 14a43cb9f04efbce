//! The `paralus` preset. Predicates have the names that Paralus gives them, misspellings included.

use std::time::Duration;

use trimtab_sdk::conditions::Dialect;

use crate::config::{
    ActionConfig, ConditionConfig, Getter, Interval, PredicateConfig, PresetRule, RuleConfig,
    Setting, Status, TimerConfig,
};

const GROUP: &str = "infra.k8smgmt.io";
const COOL_DOWN: Duration = Duration::from_secs(60);
const COOLS_DOWN: [&str; 2] = ["ClusterBootstrapAgent", "ClusterDelete"];

/// A predicate's name, and the type and status that it tests.
type PredicateDefinition = (&'static str, &'static str, &'static str);

const CLUSTER_TESTS: &[PredicateDefinition] = &[
    ("IsClusterBootstrapAgentPending", "ClusterBootstrapAgent", "Pending"),
    ("IsClusterBootstrapAgentRetry", "ClusterBootstrapAgent", "Retry"),
    ("IsClusterBootstrapAgentCreated", "ClusterBootstrapAgent", "Success"),
    ("IsClusterRegisterd", "ClusterRegister", "Success"),
    ("IsClusterRegisterPending", "ClusterRegister", "Pending"),
    ("IsClusterApproved", "ClusterApprove", "Success"),
    ("IsClusterCheckedIn", "ClusterCheckIn", "Success"),
    ("IsClusterNodeSynced", "ClusterNodeSync", "Success"),
    ("IsClusterNamespaceSynced", "ClusterNamespaceSync", "Success"),
    ("IsClusterReady", "ClusterReady", "Success"),
    ("IsClusterDeletePending", "ClusterDelete", "Pending"),
    ("IsClusterDeleteRetry", "ClusterDelete", "Retry"),
    ("IsClusterDeleted", "ClusterDelete", "Success"),
    ("IsClusterDeleteNotSet", "ClusterDelete", "NotSet"),
    ("IsClusterHealthy", "ClusterHealth", "Healthy"),
    ("IsClusterUnhealthy", "ClusterHealth", "Unhealthy"),
    ("IsClusterDisconnected", "ClusterHealth", "Disconnected"),
];
const CLUSTER_COOL_DOWNS: &[PredicateDefinition] = &[
    ("IsClusterBootstrapAgentCooledDown", "ClusterBootstrapAgent", "Retry"),
    ("IsClusterDeleteCooledDown", "ClusterDelete", "Retry"),
];
const NAMESPACE_TESTS: &[PredicateDefinition] = &[
    ("IsNamespaceAssigned", "ClusterNamespaceAssigned", "Success"),
    ("IsNamespaceConverged", "ClusterNamespaceConverged", "Success"),
    ("IsNamespaceConvergeFailed", "ClusterNamespaceConverged", "Failed"),
    ("IsNamespaceReady", "ClusterNamespaceReady", "Success"),
    ("IsNamespaceReadyFailed", "ClusterNamespaceReady", "Failed"),
    ("IsNamespaceDeleted", "ClusterNamespaceDelete", "Success"),
];
const NAMESPACE_REASONS: &[PredicateDefinition] = &[
    ("NamespaceConvergeFailedReason", "ClusterNamespaceConverged", "Failed"),
    ("NamespaceReadyFailedReason", "ClusterNamespaceReady", "Failed"),
];

const CLUSTER_ACTIONS: [(&str, &str); 2] = [
    ("Delete", "predicates.IsClusterDeletePending || predicates.IsClusterDeleteCooledDown"),
    (
        "CreateBootstrapAgent",
        "(predicates.IsClusterBootstrapAgentPending || predicates.IsClusterBootstrapAgentCooledDown)
         && !('ClusterDelete' in conditions && conditions.ClusterDelete.status in
              ['Pending', 'Submitted', 'InProgress', 'Retry', 'Stopping', 'Success'])",
    ),
];

pub fn rule(base: PresetRule) -> RuleConfig {
    let common = RuleConfig { group: Some(GROUP.into()), ..RuleConfig::default() };
    let action = |(name, when): (&str, &str)| ActionConfig { name: name.into(), when: when.into() };
    match base {
        PresetRule::ParalusCluster => RuleConfig {
            kind: Some("Cluster".into()),
            dialect: Some(Dialect::ParalusCluster),
            summary: Some("ClusterReady".into()),
            // Paralus gives ClusterBlueprintSync, type 0, no default.
            conditions: defaults(Dialect::ParalusCluster).skip(1).collect(),
            predicates: predicates(CLUSTER_TESTS, None)
                .chain(predicates(CLUSTER_COOL_DOWNS, Some(Getter::CooledDown)))
                .collect(),
            actions: Some(CLUSTER_ACTIONS.map(action).into()),
            ..common
        },
        PresetRule::ParalusNamespace => RuleConfig {
            kind: Some("ClusterNamespace".into()),
            dialect: Some(Dialect::ParalusNamespace),
            summary: Some("ClusterNamespaceReady".into()),
            conditions: defaults(Dialect::ParalusNamespace).collect(),
            predicates: predicates(NAMESPACE_TESTS, None)
                .chain(predicates(NAMESPACE_REASONS, Some(Getter::Reason)))
                .collect(),
            reports_on_any_group: true,
            ..common
        },
    }
}

fn defaults(dialect: Dialect) -> impl Iterator<Item = ConditionConfig> {
    dialect.types().into_iter().flatten().map(|&type_| ConditionConfig {
        type_: type_.into(),
        default: Some(Setting { reason: Some("pending".into()), ..Setting::default() }),
        cool_down: COOLS_DOWN.contains(&type_).then_some(TimerConfig {
            after: Interval(COOL_DOWN),
            while_: Vec::new(),
            then: None,
        }),
        ..ConditionConfig::default()
    })
}

fn predicates(
    definitions: &'static [PredicateDefinition],
    get: Option<Getter>,
) -> impl Iterator<Item = (String, PredicateConfig)> {
    definitions.iter().map(move |&(name, type_, status)| {
        let (type_, status) = (Some(type_.into()), Some(Status(status.into())));
        (name.into(), PredicateConfig { type_, status, get, expression: None })
    })
}
