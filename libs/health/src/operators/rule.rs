//! The language in which the table of operators is written.

use serde_json::Value;
use trimtab_contract::Object;

use crate::status::{Condition, conditions, text, unobserved};
use crate::verdict::{Health, State};

/// The first check that holds decides. If none does, the generic rule reads the status.
pub struct OperatorRule {
    /// `*.example.io` is that group and all below it.
    pub group: &'static str,
    /// An empty list covers every kind of the group.
    pub kinds: &'static [&'static str],
    pub checks: &'static [(State, Test)],
}

/// A test on an object. In a condition's type or reason and in a value, `a|b` matches either. In a
/// path, `*` matches any entry.
pub enum Test {
    True(&'static str),
    False(&'static str),
    /// The last condition has this type and is true. This suits a list that is a history.
    Last(&'static str),
    /// A condition of this type has this reason.
    Reason(&'static str, &'static str),
    /// A field has this value, in any case.
    Is(&'static str, &'static str),
    /// A field is there and is not empty, zero or false.
    Set(&'static str),
    /// The first number is below the second. One that is absent is zero.
    Below(&'static str, &'static str),
    /// A field such as `1/2` is less than whole.
    Fraction(&'static str),
    /// Both fields are there, and differ.
    Differ(&'static str, &'static str),
    /// This map, or some entry of this list, passes a test whose paths start there.
    Any(&'static str, &'static Test),
    Not(&'static Test),
    All(&'static [Test]),
    Always,
}

impl OperatorRule {
    pub fn covers(&self, group: &str, kind: &str) -> bool {
        let in_group = match self.group.strip_prefix("*.") {
            Some(domain) => {
                group.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
            }
            None => group == self.group,
        };
        in_group && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }
}

impl Test {
    /// Returns `state` with its reason, if the test holds. Paths start at `scope`.
    pub fn verdict(&self, state: State, object: &Object, scope: &Value) -> Option<Health> {
        let by_condition = |types: &str, holds: &dyn Fn(&Condition) -> bool| {
            let found = conditions(object).find(|c| is_among(c.type_, types) && holds(c))?;
            Some(if found.is_stale(object) { unobserved() } else { found.means(state) })
        };
        let by_field = |path: &str, holds: &dyn Fn(&Value) -> bool| {
            let value = find(scope, path, holds)?;
            let shown =
                if value.is_object() || value.is_array() { "set".into() } else { plain(value) };
            Some(state.because(match text(&object["status"]["message"]) {
                "" => format!("{path} is {shown}"),
                message => format!("{path} is {shown}: {message}"),
            }))
        };
        let at = |path| find(scope, path, &|_| true);
        match *self {
            Self::True(types) => by_condition(types, &|condition| condition.is_true()),
            Self::False(types) => by_condition(types, &|condition| condition.is_false()),
            Self::Reason(types, reasons) => by_condition(types, &|c| is_among(c.reason, reasons)),
            Self::Is(path, values) => by_field(path, &|value| is_among(&plain(value), values)),
            Self::Set(path) => by_field(path, &is_set),
            Self::Below(low, high) => {
                let [have, wanted] =
                    [low, high].map(|p| at(p).and_then(Value::as_i64).unwrap_or(0));
                (have < wanted).then(|| state.because(format!("{low} is {have} of {wanted}")))
            }
            Self::Fraction(path) => by_field(path, &|value| {
                text(value).split_once('/').is_some_and(|(have, wanted)| have != wanted)
            }),
            Self::Differ(one, other) => (plain(at(one)?) != plain(at(other)?))
                .then(|| state.because(format!("{one} is not yet {other}"))),
            Self::Any(path, test) => {
                let value = at(path)?;
                let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                entries.iter().find_map(|entry| test.verdict(state, object, entry))
            }
            Self::Last(types) => {
                let last = conditions(object).last()?;
                (last.is_true() && is_among(last.type_, types)).then(|| last.means(state))
            }
            Self::Not(test) => {
                let fails = test.verdict(state, object, scope).is_none();
                fails.then(|| Health { state, ..Health::undeclared() })
            }
            Self::All(tests) => {
                let mut verdicts = tests.iter().map(|test| test.verdict(state, object, scope));
                let first = verdicts.next()??;
                verdicts.all(|verdict| verdict.is_some()).then_some(first)
            }
            Self::Always if state == State::Healthy => Some(Health::healthy()),
            Self::Always => Some(Health { state, ..Health::undeclared() }),
        }
    }
}

fn is_among(word: &str, alternatives: &str) -> bool {
    alternatives.split('|').any(|alternative| alternative.eq_ignore_ascii_case(word))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(set) => *set,
        Value::Number(number) => number.as_i64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    }
}

/// Returns the first value at a dotted path that passes a test. An annotation's key may have dots.
fn find<'a>(value: &'a Value, path: &str, holds: &dyn Fn(&Value) -> bool) -> Option<&'a Value> {
    let (key, rest) = match path.split_once('.') {
        _ if path.is_empty() => return (!value.is_null() && holds(value)).then_some(value),
        Some(_) if value.get(path).is_some() => (path, ""),
        split => split.unwrap_or((path, "")),
    };
    match (key, value) {
        ("*", Value::Array(items)) => items.iter().find_map(|item| find(item, rest, holds)),
        ("*", Value::Object(map)) => map.values().find_map(|item| find(item, rest, holds)),
        _ => find(value.get(key)?, rest, holds),
    }
}
