//! The parts of a status that many kinds share.

use serde_json::Value;
use trimtab_contract::Object;

use crate::verdict::{Health, State};
use crate::words::split;

/// Conditions that speak for the whole object, the most telling first.
pub const SUMMARIES: [&str; 4] = ["Ready", "Available", "Healthy", "Succeeded"];

/// A field with one of these words in its name is not about the present.
#[rustfmt::skip]
const NOT_CURRENT: [&str; 12] = [
    "attempts", "desired", "events", "expected", "history", "last", "next", "prev", "previous",
    "recent", "target", "transitions",
];

/// One entry of a list of conditions.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub type_: &'a str,
    /// The condition's status, which is `None` for `Unknown`.
    pub holds: Option<bool>,
    pub reason: &'a str,
    pub message: &'a str,
    entry: &'a Value,
}

impl<'a> Condition<'a> {
    fn new(entry: &'a Value) -> Self {
        let holds = match &entry["status"] {
            Value::String(status) if status.eq_ignore_ascii_case("true") => Some(true),
            Value::String(status) if status.eq_ignore_ascii_case("false") => Some(false),
            status => status.as_bool(),
        };
        let field = |name| text(&entry[name]);
        Self {
            type_: field("type"),
            holds,
            reason: field("reason"),
            message: field("message"),
            entry,
        }
    }

    pub fn is_true(&self) -> bool {
        self.holds == Some(true)
    }

    pub fn is_false(&self) -> bool {
        self.holds == Some(false)
    }

    /// Returns the observed generation. Zero means that the controller does not keep the field.
    pub fn observed_generation(&self) -> Option<i64> {
        self.entry["observedGeneration"].as_i64().filter(|seen| *seen > 0)
    }

    /// Returns whether the condition was written for an earlier spec.
    pub fn is_stale(&self, object: &Object) -> bool {
        let generations = self.observed_generation().zip(object.generation());
        generations.is_some_and(|(seen, wanted)| seen < wanted)
    }

    /// Returns `state`, with this condition as the reason.
    pub fn means(&self, state: State) -> Health {
        if !self.message.is_empty() {
            return state.because(self.message);
        }
        let status = self.holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
        state.because(match self.reason {
            reason if reason.is_empty() || reason == self.type_ => {
                format!("{} is {status}", self.type_)
            }
            reason => format!("{} is {status}: {reason}", self.type_),
        })
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_blank(status: &Value) -> bool {
    status.is_null() || status.as_object().is_some_and(|status| status.is_empty())
}

/// Returns the entries of a list of conditions, or of a map of them.
pub fn conditions_in(list: &Value) -> impl Iterator<Item = Condition<'_>> {
    let mapped = list.as_object().into_iter().flat_map(|map| map.values());
    let entries = list.as_array().into_iter().flatten().chain(mapped);
    entries.filter(|entry| entry.is_object()).map(Condition::new)
}

pub fn conditions(object: &Object) -> impl Iterator<Item = Condition<'_>> {
    conditions_in(&object["status"]["conditions"])
}

pub fn condition<'a>(object: &'a Object, type_: &str) -> Option<Condition<'a>> {
    conditions(object).find(|condition| condition.type_ == type_)
}

pub fn true_condition<'a>(object: &'a Object, type_: &str) -> Option<Condition<'a>> {
    condition(object, type_).filter(Condition::is_true)
}

pub fn summary(object: &Object) -> Option<Condition<'_>> {
    let named =
        |type_: &str| conditions(object).filter(|c| c.type_.eq_ignore_ascii_case(type_)).last();
    SUMMARIES.into_iter().find_map(named)
}

/// Returns the entries of a map that are about the present.
pub fn current_entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    entries.filter(|(key, _)| !split(key).iter().any(|word| NOT_CURRENT.contains(&word.as_str())))
}

/// Returns the places in a field's value that may describe a part: the value, and its entries.
pub fn holders(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().into_iter().flatten();
    std::iter::once(value).chain(items).chain(current_entries(value).map(|(_, inner)| inner))
}

/// Returns a number under `status`. Kubernetes leaves zeros out.
pub fn count(object: &Object, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}

/// Returns `Progressing` if the status says that it describes an earlier spec.
pub fn stale(object: &Object) -> Option<Health> {
    let observed = &object["status"]["observedGeneration"];
    let observed = observed.as_i64().or_else(|| observed.as_str()?.parse().ok())?;
    (observed < object.generation()?).then(unobserved)
}

pub fn unobserved() -> Health {
    State::Progressing.because("waiting for its controller to see the latest spec")
}
