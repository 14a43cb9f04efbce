//! A rule, checked and compiled: whatever can be wrong with one is found at start-up.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use trimtab_cel::Expression;
use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::patch;
use trimtab_sdk::prelude::*;

use crate::config::{ConditionConfig, RuleConfig, Setting};
use crate::derived::Derived;
use crate::predicates::{NextAction, Predicate};
use crate::target::Target;
use crate::timer::Timer;

/// The error is a sentence that starts with the field at fault.
pub type Checked<T> = Result<T, String>;

/// Puts a field's name before its error.
pub fn within<T>(field: impl Display, result: Result<T, impl Display>) -> Checked<T> {
    result.map_err(|error| format!("{field}: {error}"))
}

pub struct Rule {
    pub target: Target,
    pub dialect: Dialect,
    path: Option<String>,
    pub recheck_every: Option<Duration>,
    pub summary: String,
    pub kept: Vec<Kept>,
    /// In the order of evaluation.
    pub derived: Vec<Derived>,
    pub predicates: Vec<(String, Predicate)>,
    pub actions: Vec<NextAction>,
}

/// A condition that something else sets.
pub struct Kept {
    pub type_: String,
    pub default: Option<Condition>,
    pub cool_down: Option<Timer>,
    pub stale: Option<Timer>,
}

/// What checking any part of a rule needs to know about the whole.
#[derive(Clone, Copy)]
pub struct Checker {
    pub dialect: Dialect,
    has_clock: bool,
}

impl Rule {
    pub fn new(config: RuleConfig) -> Checked<Self> {
        let target = Target::new(&config)?;
        let dialect = config.dialect.unwrap_or_default();
        let checker = Checker { dialect, has_clock: config.recheck_every.is_some() };
        within("path", config.path.as_deref().map_or(Ok(()), check_path))?;
        let in_status = config.path.as_ref().is_none_or(|path| patch::is_within(path, "/status"));
        if config.observed_generation && !(dialect == Dialect::Kubernetes && in_status) {
            return Err("observedGeneration: only for Kubernetes conditions under /status".into());
        }
        within("summary", config.summary.as_ref().map_or(Ok(()), |t| dialect.check_type(t)))?;

        let (kept, derived) = conditions(config.conditions, checker)?;
        let predicates = config.predicates.into_iter().map(|(name, predicate)| {
            let predicate = Predicate::new(predicate, &kept, checker);
            within(format!("predicate {name}"), predicate).map(|predicate| (name, predicate))
        });
        let actions = config.actions.into_iter().flatten().map(|action| {
            within(format!("action {}", action.name), NextAction::new(action, checker))
        });
        Ok(Self {
            target,
            dialect,
            path: config.path,
            recheck_every: config.recheck_every.map(|interval| interval.0),
            summary: config.summary.unwrap_or_else(|| "Ready".into()),
            predicates: predicates.collect::<Checked<_>>()?,
            actions: actions.collect::<Checked<_>>()?,
            kept,
            derived,
        })
    }

    pub fn ask(&self, manifest: Manifest) -> Manifest {
        let paths = match &self.path {
            _ if self.kept.is_empty() && self.derived.is_empty() => Vec::new(),
            Some(path) => vec![path.clone()],
            None => self.dialect.paths().iter().map(|&path| path.to_owned()).collect(),
        };
        self.target.ask(manifest, paths)
    }

    pub fn read(&self, object: &Object) -> Result<Conditions> {
        Ok(match &self.path {
            Some(path) => Conditions::read_at(object, self.dialect, path)?,
            None => Conditions::read(object, self.dialect)?,
        })
    }
}

fn check_path(path: &str) -> Checked<()> {
    if !path.starts_with('/') || patch::segments(path).any(|key| key.is_empty() || key == "*") {
        return Err(format!("`{path}` is not a JSON pointer such as /status/conditions"));
    }
    match ["/metadata", "/apiVersion", "/kind"].iter().find(|root| patch::is_within(path, root)) {
        Some(root) => Err(format!("conditions cannot be kept in {root}")),
        None => Ok(()),
    }
}

fn conditions(
    configs: Vec<ConditionConfig>,
    checker: Checker,
) -> Checked<(Vec<Kept>, Vec<Derived>)> {
    let derived_types = configs.iter().filter(|config| config.is_derived());
    let mut not_yet_derived: BTreeSet<_> = derived_types.map(|c| c.type_.clone()).collect();
    let mut seen = BTreeSet::new();
    let (mut kept, mut derived) = (Vec::new(), Vec::new());
    for config in configs {
        let type_ = config.type_.clone();
        let place = format!("condition {type_}");
        within(&place, checker.dialect.check_type(&type_))?;
        if !seen.insert(type_.clone()) {
            return Err(format!("{place}: listed twice"));
        }
        if config.is_derived() {
            derived.push(within(place, Derived::new(config, &not_yet_derived, checker))?);
            not_yet_derived.remove(&type_);
        } else {
            kept.push(within(place, Kept::new(config, checker))?);
        }
    }
    Ok((kept, derived))
}

impl Kept {
    fn new(config: ConditionConfig, checker: Checker) -> Checked<Self> {
        if config.when_true.or(config.when_false).or(config.when_unknown).is_some() {
            return Err("`whenTrue`, `whenFalse` and `whenUnknown` need `expression`, `allOf` or \
                        `noneOf`"
                .into());
        }
        let type_ = config.type_;
        let unknown = checker.dialect.status_for(None);
        let pending = Condition::with_status(&type_, unknown, "Pending", "");
        let default = config.default.map(|setting| checker.fixed(setting, pending));
        let cool_down = config.cool_down.map(|timer| Timer::cool_down(&type_, timer, checker));
        let stale = config.stale.map(|timer| Timer::stale(&type_, timer, checker));
        Ok(Self {
            default: within("default", default.transpose())?,
            cool_down: within("coolDown", cool_down.transpose())?,
            stale: within("stale", stale.transpose())?,
            type_,
        })
    }
}

impl Checker {
    /// Compiles an expression over `object`, `conditions` and `extra`. `now` is there only if the
    /// rule is rechecked, since nothing else would notice that time has passed.
    pub fn compile(self, source: &str, extra: Option<&str>) -> Checked<Expression> {
        let mut variables: Vec<_> = ["object", "conditions"].into_iter().chain(extra).collect();
        let compile = |variables: &[&str]| Expression::compile(source, variables);
        let without_clock = compile(&variables);
        variables.push("now");
        match without_clock {
            Ok(expression) => Ok(expression),
            Err(error) => match compile(&variables) {
                Ok(expression) if self.has_clock => Ok(expression),
                Ok(_) => Err(format!("{error}; a rule has `now` only with `recheckEvery`")),
                Err(error) => Err(error.to_string()),
            },
        }
    }

    /// `usual`, with what the setting gives in its place.
    pub fn fixed(self, setting: Setting, usual: Condition) -> Checked<Condition> {
        if setting.message_expression.is_some() {
            return Err("messageExpression: only for a derived condition".into());
        }
        let status = setting.status.map_or(usual.status, |status| status.0);
        within("status", self.dialect.check_status(&status))?;
        let reason = setting.reason.unwrap_or(usual.reason);
        let is_word = reason.starts_with(|c: char| c.is_ascii_alphabetic())
            && !reason.ends_with([',', ':'])
            && reason.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c));
        if self.dialect == Dialect::Kubernetes && !is_word {
            return Err(format!("reason: `{reason}` is not one CamelCase word"));
        }
        if self.dialect.is_paralus() && setting.message.is_some() {
            return Err("message: a Paralus condition has only a `reason`".into());
        }
        let message = setting.message.unwrap_or(usual.message);
        Ok(Condition { type_: usual.type_, status, reason, message })
    }
}
