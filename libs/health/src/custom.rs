//! Rules that users write in CEL.

use serde::Deserialize;
use trimtab_cel::{EvalError, Expression, Variables};
use trimtab_contract::manifest::ANY;
use trimtab_contract::{GroupKind, Object, check_spelling};

use crate::assess::{assess, assess_with};
use crate::definition::Definition;
use crate::status::{is_blank, stale};
use crate::verdict::{Health, State};

const OBJECT: &str = "object";

/// A rule as it is configured.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSource {
    #[serde(default)]
    group: String,
    /// `*` is every kind of the group that has no rule of its own in the same list.
    kind: String,
    checks: Vec<CheckSource>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CheckSource {
    state: State,
    when: Option<String>,
    #[serde(default)]
    message: String,
    message_expression: Option<String>,
}

/// A rule that was refused. It displays from the rule's index on: `[0].checks[1].when: …`.
#[derive(Debug, thiserror::Error)]
#[error("[{index}]{field} (the rule for {kind}): {cause}")]
pub struct RuleError {
    index: usize,
    field: String,
    kind: String,
    cause: String,
}

/// Users' rules, which come before all others.
#[derive(Default)]
pub struct Rules(Vec<CustomRule>);

struct CustomRule {
    group: String,
    kind: String,
    checks: Vec<Check>,
}

struct Check {
    state: State,
    when: Option<Expression>,
    message: String,
    message_expression: Option<Expression>,
}

impl Rules {
    pub fn compile(sources: Vec<RuleSource>) -> Result<Self, RuleError> {
        let mut rules = Self::default();
        for (index, RuleSource { group, kind, checks }) in sources.into_iter().enumerate() {
            let refuse = |field, cause| RuleError { index, field, kind: kind.clone(), cause };
            if rules.exactly(&group, &kind).is_some() {
                return Err(refuse(String::new(), "an earlier rule has the same kind".into()));
            }
            if group.contains(['/', '*']) {
                return Err(refuse(".group".into(), "name one group, with no version".into()));
            }
            if kind != ANY {
                check_spelling(&GroupKind::new(&group, &kind))
                    .map_err(|cause| refuse(String::new(), cause))?;
            }
            if checks.is_empty() {
                return Err(refuse(".checks".into(), "needs at least one check".into()));
            }
            let last = checks.len() - 1;
            let checks = checks.into_iter().enumerate().map(|(position, check)| {
                let refuse = |field, cause| refuse(format!(".checks[{position}].{field}"), cause);
                let compile = |field, source: Option<String>| {
                    let compiled = source.map(|source| Expression::compile(&source, &[OBJECT]));
                    compiled.transpose().map_err(|error| refuse(field, error.to_string()))
                };
                if check.when.is_none() && position < last {
                    return Err(refuse("when", "only the last check may leave it out".into()));
                }
                Ok(Check {
                    state: check.state,
                    when: compile("when", check.when)?,
                    message: check.message,
                    message_expression: compile("messageExpression", check.message_expression)?,
                })
            });
            let checks = checks.collect::<Result<_, _>>()?;
            rules.0.push(CustomRule { group, kind, checks });
        }
        Ok(rules)
    }

    pub fn cover(&self, group: &str, kind: &str) -> bool {
        self.find(group, kind).is_some()
    }

    /// Assesses an object like [`assess()`], but tries these rules first.
    pub fn assess(&self, object: &Object) -> Health {
        self.by_own_rule(object).unwrap_or_else(|| assess(object))
    }

    /// Assesses an object like [`assess_with`], but tries these rules first.
    pub fn assess_with<E>(
        &self,
        object: &Object,
        definition: impl FnOnce() -> Result<Option<Definition>, E>,
    ) -> Result<Health, E> {
        self.by_own_rule(object).map_or_else(|| assess_with(object, definition), Ok)
    }

    fn by_own_rule(&self, object: &Object) -> Option<Health> {
        let rule = self.find(object.group(), object.kind()).filter(|_| !object.is_deleting())?;
        Some(stale(object).unwrap_or_else(|| rule.assess(object)))
    }

    fn find(&self, group: &str, kind: &str) -> Option<&CustomRule> {
        self.exactly(group, kind).or_else(|| self.exactly(group, ANY))
    }

    fn exactly(&self, group: &str, kind: &str) -> Option<&CustomRule> {
        self.0.iter().find(|rule| rule.kind == kind && rule.group == group)
    }
}

impl CustomRule {
    fn assess(&self, object: &Object) -> Health {
        let mut variables = Variables::new();
        variables.bind_json(OBJECT, object);
        for (position, check) in self.checks.iter().enumerate() {
            match check.verdict(&variables) {
                Ok(Some(health)) => return health,
                Ok(None) => {}
                Err(_) if is_blank(&object["status"]) => return Health::awaiting_status(),
                // A later check might call the very fault that this one looks for `Healthy`.
                Err(error) => {
                    return State::Unknown
                        .because(format!("checks[{position}] of its health rule failed: {error}"));
                }
            }
        }
        State::Progressing.because("no check of its health rule holds yet")
    }
}

impl Check {
    fn verdict(&self, variables: &Variables) -> Result<Option<Health>, EvalError> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.eval_bool(variables))? {
            return Ok(None);
        }
        // A message that cannot be computed does not change the verdict.
        let computed = self.message_expression.as_ref().and_then(|e| e.eval_string(variables).ok());
        Ok(Some(self.state.because(computed.unwrap_or_else(|| self.message.clone()))))
    }
}
