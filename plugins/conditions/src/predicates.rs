//! Named questions about an object as it is stored, and the next action that follows from them.

use std::collections::BTreeMap;

use trimtab_cel::Expression;
use trimtab_sdk::conditions::Conditions;
use trimtab_sdk::did_you_mean;
use trimtab_sdk::prelude::*;

use crate::check::{Checked, Checker, within};
use crate::config::{ActionConfig, Getter, PredicateConfig};
use crate::external::ExternalCondition;
use crate::scope::Scope;
use crate::timer::{Timer, TimerState};

/// The variable in which an action finds the predicates' values.
const PREDICATES: &str = "predicates";

pub enum Predicate {
    /// A question about the entry of a type, if that entry has the status.
    Entry {
        type_: String,
        status: Option<String>,
        get: Option<Getter>,
    },
    Expression(Expression),
}

pub struct NextAction {
    name: String,
    when: Expression,
}

impl Predicate {
    pub fn new(
        config: PredicateConfig,
        external: &[ExternalCondition],
        checker: Checker,
    ) -> Checked<Self> {
        match config {
            PredicateConfig { expression: Some(source), type_: None, status: None, get: None } => {
                within("expression", checker.compile(&source, None)).map(Self::Expression)
            }
            PredicateConfig { expression: None, type_: Some(type_), status, get } => {
                let status = status.map(|status| status.0);
                within("type", checker.dialect.check_type(&type_))?;
                within("status", status.iter().try_for_each(|s| checker.dialect.check_status(s)))?;
                if get == Some(Getter::CooledDown) && cool_down(external, &type_).is_none() {
                    return Err(format!("get: condition {type_} has no `coolDown`"));
                }
                Ok(Self::Entry { type_, status, get })
            }
            _ => Err("give `expression` alone, or `type` with any of `status` and `get`".into()),
        }
    }
}

impl NextAction {
    pub fn new(
        config: ActionConfig,
        predicates: &[(String, Predicate)],
        checker: Checker,
    ) -> Checked<Self> {
        let when = within("when", checker.compile(&config.when, Some(PREDICATES)))?;
        let names = || predicates.iter().map(|(name, _)| name.as_str());
        let is_unknown = |used: &&str| names().all(|name| name != *used);
        if let Some(used) =
            when.reads(PREDICATES).and_then(|read| read.member_names().find(is_unknown))
        {
            let hint = did_you_mean(used, names()).map(|near| format!("; did you mean `{near}`?"));
            return Err(format!("when: unknown predicate `{used}`{}", hint.unwrap_or_default()));
        }
        Ok(Self { name: config.name, when })
    }
}

/// Returns each predicate's value, and the first action whose test holds.
pub fn evaluate<'a>(
    predicates: &'a [(String, Predicate)],
    actions: &'a [NextAction],
    external: &[ExternalCondition],
    stored: &Conditions,
    scope: &mut Scope,
    pass: &mut Pass,
) -> Result<(BTreeMap<&'a str, Value>, Option<&'a str>)> {
    let mut values = BTreeMap::new();
    for (name, predicate) in predicates {
        let value = match predicate {
            Predicate::Expression(expression) => {
                expression.eval_json(scope.with(stored, |_| true)).unwrap_or_else(|error| {
                    pass.warn("EvaluationFailed", format!("predicate {name}: {error}"));
                    Value::Null
                })
            }
            Predicate::Entry { type_, status, get } => {
                let entry = (stored.get(type_))
                    .filter(|entry| status.as_ref().is_none_or(|s| *s == entry.condition.status));
                match get {
                    None => entry.is_some().into(),
                    Some(Getter::Reason) => entry.map_or("", |e| &e.condition.reason).into(),
                    Some(Getter::Message) => entry.map_or("", |e| &e.condition.message).into(),
                    Some(Getter::CooledDown) => {
                        let running = entry.zip(cool_down(external, type_));
                        let state = running.map(|(e, t)| t.read(e, scope.object, pass.now()));
                        (state.transpose()? == Some(TimerState::Expired)).into()
                    }
                }
            }
        };
        values.insert(name.as_str(), value);
    }

    if !actions.is_empty() {
        let variables = scope.with(stored, |_| true);
        variables.bind_json(PREDICATES, &json!(values));
        for NextAction { name, when } in actions {
            match when.eval_bool(variables) {
                Ok(false) => {}
                Ok(true) => return Ok((values, Some(name))),
                // A later action must not be chosen while an earlier one might be due.
                Err(error) => {
                    pass.warn("EvaluationFailed", format!("action {name}: {error}"));
                    break;
                }
            }
        }
    }
    Ok((values, None))
}

fn cool_down<'a>(external: &'a [ExternalCondition], type_: &str) -> Option<&'a Timer> {
    external.iter().find(|condition| condition.type_ == type_)?.cool_down.as_ref()
}
