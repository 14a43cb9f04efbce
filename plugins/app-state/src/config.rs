//! The plugin's `config`.

use serde::Deserialize;
use trimtab_health::RuleSource;
use trimtab_sdk::{ANY, Failure, Result};

#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// The kinds that Applications may list. If absent, any kind is allowed.
    pub(crate) component_kinds: Option<Vec<ComponentKind>>,
    /// The namespaces that an Application may name, beside its own.
    pub(crate) component_namespaces: Vec<String>,
    /// Whether an Application's `spec.addOwnerRef` is honoured.
    pub(crate) add_owner_ref: bool,
    pub(crate) multi_cluster_apps: bool,
    pub(crate) health_rules: Vec<RuleSource>,
    kappnav: Option<KappnavConfig>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ComponentKind {
    #[serde(default)]
    pub group: String,
    pub kind: String,
    pub resource: Option<String>,
}

/// What is absent here comes from kAppNav's own ConfigMap, or else is as kAppNav ships it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct KappnavConfig {
    enabled: bool,
    pub config_namespace: Option<String>,
    pub precedence: Option<Precedence>,
    pub unknown: Option<String>,
    pub namespaces: Option<Vec<String>>,
    /// Whether the kinds that kAppNav has no mapping for count by their health, not by their
    /// existence.
    #[serde(default)]
    pub use_health: bool,
}

/// kAppNav's status values, from the highest priority to the lowest. The list is never empty.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Precedence(pub Vec<String>);

impl TryFrom<Vec<String>> for Precedence {
    type Error = &'static str;

    fn try_from(values: Vec<String>) -> Result<Self, Self::Error> {
        if values.is_empty() { Err("needs at least one value") } else { Ok(Self(values)) }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            component_kinds: None,
            component_namespaces: Vec::new(),
            add_owner_ref: true,
            multi_cluster_apps: true,
            health_rules: Vec::new(),
            kappnav: None,
        }
    }
}

impl Config {
    pub(crate) fn validate(&self) -> Result<()> {
        for (index, entry) in self.component_kinds.iter().flatten().enumerate() {
            let group = bare_group(&entry.group);
            if group != entry.group {
                return Err(Failure::invalid(format!(
                    "componentKinds[{index}].group: write `{}` as \"{group}\"",
                    entry.group
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn kappnav(&self) -> Option<&KappnavConfig> {
        self.kappnav.as_ref().filter(|kappnav| kappnav.enabled)
    }

    pub(crate) fn allows_kind(&self, group: &str, kind: &str) -> bool {
        self.component_kinds.as_ref().is_none_or(|allowed| {
            allowed.iter().any(|entry| fits(&entry.group, group) && fits(&entry.kind, kind))
        })
    }

    pub(crate) fn allows_namespace(&self, namespace: &str) -> bool {
        self.component_namespaces.iter().any(|allowed| fits(allowed, namespace))
    }
}

pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    pattern == ANY || pattern == name
}

/// Returns the API group in a spelling such as `apps`, `apps/v1`, `core`, `core/v1` or `v1`.
pub(crate) fn bare_group(spelling: &str) -> String {
    let group = spelling.split('/').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_version = matches!(group.as_bytes(), [b'v', b'0'..=b'9', ..]) && !group.contains('.');
    if is_version || group == "core" { String::new() } else { group }
}
