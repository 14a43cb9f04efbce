//! Conditions that follow from an expression or from other conditions.

use std::collections::BTreeSet;

use trimtab_cel::Expression;
use trimtab_sdk::conditions::{Conditions, Dialect};
use trimtab_sdk::prelude::*;

use crate::check::{Checked, Checker, within};
use crate::config::{ConditionConfig, Setting};
use crate::scope::Scope;

pub struct Derived {
    dialect: Dialect,
    test: Test,
    /// The types of this condition and of those derived after it. Hiding them makes one pass
    /// enough.
    hidden: BTreeSet<String>,
    when_true: Branch,
    when_false: Branch,
    when_unknown: Branch,
}

enum Test {
    Expression(Expression),
    /// Each type, and whether it must hold or must not.
    Summary(Vec<(String, bool)>),
}

struct Branch {
    condition: Condition,
    message: Message,
}

enum Message {
    /// The message explains why the test came out as it did.
    Explanation,
    Fixed,
    Expression(Expression),
}

impl Derived {
    pub fn new(
        config: ConditionConfig,
        hidden: &BTreeSet<String>,
        checker: Checker,
    ) -> Checked<Self> {
        if config.default.is_some() || config.cool_down.or(config.stale).is_some() {
            return Err("a derived condition takes no `default`, `coolDown` or `stale`".into());
        }
        let required = config.all_of.into_iter().map(|type_| (type_, true));
        let forbidden = config.none_of.into_iter().map(|type_| (type_, false));
        let parts: Vec<_> = required.chain(forbidden).collect();
        for (type_, required) in &parts {
            let field = if *required { "allOf" } else { "noneOf" };
            within(field, checker.dialect.check_type(type_))?;
            if hidden.contains(type_) {
                return Err(format!("{field}: {type_} must be listed before this condition"));
            }
        }
        let (test, undecided) = match config.expression {
            None => (Test::Summary(parts), "Waiting"),
            Some(_) if !parts.is_empty() => {
                return Err("give `expression`, or `allOf` and `noneOf`, not both".into());
            }
            Some(source) => {
                let expression = within("expression", checker.compile(&source, None))?;
                (Test::Expression(expression), "EvaluationFailed")
            }
        };
        let word = reason_for(&config.type_);
        let branch = |field: &str, setting: Option<Setting>, holds: Option<bool>, reason: &str| {
            let status = checker.dialect.status_for(holds);
            let defaults = Condition::with_status(&config.type_, status, reason, "");
            within(field, Branch::new(setting.unwrap_or_default(), defaults, checker))
        };
        Ok(Self {
            dialect: checker.dialect,
            test,
            hidden: hidden.clone(),
            when_true: branch("whenTrue", config.when_true, Some(true), &word)?,
            when_false: branch("whenFalse", config.when_false, Some(false), &format!("Not{word}"))?,
            when_unknown: branch("whenUnknown", config.when_unknown, None, undecided)?,
        })
    }

    pub fn evaluate(&self, conditions: &Conditions, scope: &mut Scope) -> Condition {
        let visible = |type_: &str| !self.hidden.contains(type_);
        let (holds, explanation) = match &self.test {
            Test::Summary(parts) => self.summarise(parts, conditions),
            Test::Expression(test) => match test.eval_bool(scope.with(conditions, visible)) {
                Ok(holds) => (Some(holds), String::new()),
                Err(error) => (None, error.to_string()),
            },
        };
        let branch = match holds {
            Some(true) => &self.when_true,
            Some(false) => &self.when_false,
            None => &self.when_unknown,
        };
        let mut condition = branch.condition.clone();
        let message = match &branch.message {
            Message::Fixed => return condition,
            Message::Explanation => explanation,
            Message::Expression(message) => (message.eval_string(scope.with(conditions, visible)))
                .unwrap_or_else(|error| format!("messageExpression: {error}")),
        };
        match self.dialect.is_paralus() && !message.is_empty() {
            true => condition.reason = message,
            false => condition.message = message,
        }
        condition
    }

    /// One part that fails decides; otherwise one that is undecided leaves the whole undecided.
    fn summarise(
        &self,
        parts: &[(String, bool)],
        conditions: &Conditions,
    ) -> (Option<bool>, String) {
        let (mut failed, mut undecided) = (Vec::new(), Vec::new());
        for (type_, required) in parts {
            let Some(entry) = conditions.get(type_) else {
                undecided.extend(required.then(|| format!("{type_} is missing")));
                continue;
            };
            let Condition { status, message, .. } = &entry.condition;
            let separator = if message.is_empty() { "" } else { ": " };
            let line = format!("{type_} is {status}{separator}{message}");
            match self.dialect.holds(status) {
                Some(holds) if holds == *required => {}
                Some(_) => failed.push(line),
                None => undecided.push(line),
            }
        }
        match failed.is_empty() {
            false => (Some(false), failed.join("; ")),
            true => (undecided.is_empty().then_some(true), undecided.join("; ")),
        }
    }
}

impl Branch {
    fn new(mut setting: Setting, defaults: Condition, checker: Checker) -> Checked<Self> {
        // In Paralus the reason is the free text, and so takes a message's place.
        let (field, text) = match checker.dialect.is_paralus() {
            true => ("reason", &setting.reason),
            false => ("message", &setting.message),
        };
        let message = match (text, setting.message_expression.take()) {
            (None, None) => Message::Explanation,
            (Some(_), None) => Message::Fixed,
            (None, Some(source)) => {
                Message::Expression(within("messageExpression", checker.compile(&source, None))?)
            }
            (Some(_), Some(_)) => {
                return Err(format!("give `{field}` or `messageExpression`, not both"));
            }
        };
        Ok(Self { condition: checker.fixed(setting, defaults)?, message })
    }
}

/// Turns a type into a valid reason: `acme.example/backed-up` gives `BackedUp`.
fn reason_for(type_: &str) -> String {
    let name = type_.rsplit('/').next().unwrap_or(type_);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let word: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    if word.starts_with(|c: char| c.is_ascii_alphabetic()) { word } else { format!("Is{word}") }
}
