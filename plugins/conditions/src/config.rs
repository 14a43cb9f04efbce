//! The configuration, as users write it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use trimtab_sdk::conditions::Dialect;
use trimtab_sdk::{Selector, Value, parse_duration};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) presets: Vec<Preset>,
    pub(crate) rules: Vec<RuleConfig>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    Paralus,
}

/// A preset's rule.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PresetRule {
    ParalusCluster,
    ParalusNamespace,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RuleConfig {
    pub name: Option<String>,
    pub extends: Option<PresetRule>,
    pub group: Option<String>,
    pub kind: Option<String>,
    pub version: Option<String>,
    pub resource: Option<String>,
    pub namespaces: Vec<String>,
    pub selector: Selector,
    pub dialect: Option<Dialect>,
    pub path: Option<String>,
    pub observed_generation: bool,
    pub recheck_every: Option<Interval>,
    pub summary: Option<String>,
    pub conditions: Vec<ConditionConfig>,
    pub predicates: BTreeMap<String, PredicateConfig>,
    pub actions: Option<Vec<ActionConfig>>,
    /// Whether objects of any group get a report, for a preset's kind that has no settled group.
    #[serde(skip)]
    pub reports_on_any_group: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConditionConfig {
    #[serde(rename = "type")]
    pub type_: String,
    pub default: Option<Setting>,
    pub cool_down: Option<TimerConfig>,
    pub stale: Option<TimerConfig>,
    pub expression: Option<String>,
    #[serde(default)]
    pub all_of: Vec<String>,
    #[serde(default)]
    pub none_of: Vec<String>,
    pub when_true: Option<Setting>,
    pub when_false: Option<Setting>,
    pub when_unknown: Option<Setting>,
}

/// What a condition is set to. Whatever is left out has a default.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Setting {
    pub status: Option<Status>,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub message_expression: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimerConfig {
    pub after: Interval,
    /// The statuses in which the timer runs.
    #[serde(default, rename = "while")]
    pub while_: Vec<Status>,
    pub then: Option<Setting>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredicateConfig {
    #[serde(rename = "type")]
    pub type_: Option<String>,
    pub status: Option<Status>,
    pub get: Option<Getter>,
    pub expression: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Getter {
    Reason,
    Message,
    CooledDown,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionConfig {
    pub name: String,
    pub when: String,
}

/// The name of a status. YAML reads an unquoted `True` as a boolean, so a boolean is accepted too.
pub struct Status(pub String);

impl<'de> Deserialize<'de> for Status {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(name) => Ok(Self(name)),
            Value::Bool(holds) => Ok(Self(Dialect::Kubernetes.status_for(Some(holds)).into())),
            other => Err(D::Error::custom(format!("expected the name of a status, not {other}"))),
        }
    }
}

/// A duration of at least a second. Timestamps are no finer, so a shorter timer could fire without
/// end.
#[derive(Clone, Copy)]
pub struct Interval(pub Duration);

impl<'de> Deserialize<'de> for Interval {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match parse_duration(&String::deserialize(input)?).map_err(D::Error::custom)? {
            duration if duration.as_secs() == 0 => Err(D::Error::custom("must be at least 1s")),
            duration => Ok(Self(duration)),
        }
    }
}

impl ConditionConfig {
    pub fn is_derived(&self) -> bool {
        self.expression.is_some() || !self.all_of.is_empty() || !self.none_of.is_empty()
    }
}
