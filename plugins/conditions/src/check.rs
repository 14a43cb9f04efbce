//! Helpers that check the parts of a rule.

use std::fmt::Display;

use trimtab_cel::Expression;
use trimtab_sdk::conditions::{Condition, Dialect};

use crate::config::Setting;

/// The error is a sentence that starts with the field at fault.
pub type Checked<T> = Result<T, String>;

/// Puts a field's name before its error.
pub fn within<T>(field: impl Display, result: Result<T, impl Display>) -> Checked<T> {
    result.map_err(|error| format!("{field}: {error}"))
}

/// What checking any part of a rule needs to know about the whole.
#[derive(Clone, Copy)]
pub struct Checker {
    pub dialect: Dialect,
    pub has_clock: bool,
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

    /// Returns `defaults`, with each field that the setting gives replaced.
    pub fn fixed(self, setting: Setting, defaults: Condition) -> Checked<Condition> {
        if setting.message_expression.is_some() {
            return Err("messageExpression: only for a derived condition".into());
        }
        let status = setting.status.map_or(defaults.status, |status| status.0);
        within("status", self.dialect.check_status(&status))?;
        let reason = setting.reason.unwrap_or(defaults.reason);
        let is_word = reason.starts_with(|c: char| c.is_ascii_alphabetic())
            && !reason.ends_with([',', ':'])
            && reason.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c));
        if self.dialect == Dialect::Kubernetes && !is_word {
            return Err(format!("reason: `{reason}` is not one CamelCase word"));
        }
        if self.dialect.is_paralus() && setting.message.is_some() {
            return Err("message: a Paralus condition has only a `reason`".into());
        }
        let message = setting.message.unwrap_or(defaults.message);
        Ok(Condition { type_: defaults.type_, status, reason, message })
    }
}
