//! Field selectors, as kubectl spells them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::cluster::ReadError;

/// Tests of an object's fields, all of which must hold: `spec.nodeName=a,status.phase!=Failed`.
///
/// A field that is absent equals the empty text and `false`, as it does for the API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldSelector(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term {
    field: String,
    equals: bool,
    value: String,
}

impl FieldSelector {
    /// Returns whether the selector matches everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the fields that are tested.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| &*term.field)
    }

    /// Tests an object's JSON text, and parses no more of it than the tested fields.
    pub fn matches(&self, json: &str) -> bool {
        self.0.iter().all(|Term { field, equals, value }| {
            let is_equal = match field.split('.').try_fold(json, member) {
                None | Some("null") => ["", "false"].contains(&&**value),
                Some(raw) => serde_json::from_str::<String>(raw).as_deref().unwrap_or(raw) == value,
            };
            is_equal == *equals
        })
    }
}

fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    let members: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    members.get(name).map(|raw| raw.get())
}

impl FromStr for FieldSelector {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let term = |text: &str| {
            let (field, value) = text.split_once('=')?;
            let (field, equals, value) = match field.strip_suffix('!') {
                Some(field) => (field, false, value),
                None => (field, true, value.strip_prefix('=').unwrap_or(value)),
            };
            let is_name = |name: &str| !name.is_empty() && name.chars().all(char::is_alphanumeric);
            (field.trim().split('.').all(is_name) && !value.contains(['=', '\\'])).then(|| Term {
                field: field.trim().into(),
                equals,
                value: value.trim().into(),
            })
        };
        let terms = text.split(',').filter(|term| !term.trim().is_empty()).map(term);
        terms.collect::<Option<_>>().map(Self).ok_or_else(|| {
            let form = "a field selector is like `spec.nodeName=a,status.phase!=Failed`";
            ReadError::InvalidQuery(format!("{form}, with no `=` or `\\` in a value"))
        })
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |Term { field, equals, value }: &Term| {
            format!("{field}{}{value}", if *equals { "=" } else { "!=" })
        };
        f.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<String> for FieldSelector {
    type Error = ReadError;

    fn try_from(text: String) -> Result<Self, ReadError> {
        text.parse()
    }
}

impl From<FieldSelector> for String {
    fn from(selector: FieldSelector) -> Self {
        selector.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_term_must_hold_and_an_absent_field_is_empty() {
        let pod = r#"{"spec": {"nodeName": "a", "priority": 3, "hostNetwork": true}}"#;
        let matches = |text: &str| text.parse::<FieldSelector>().unwrap().matches(pod);
        let holding = ["", "spec.nodeName==a, spec.priority=3", "status.phase!=Failed", "a.b="];
        assert!(holding.into_iter().chain(["spec.hostPID=false"]).all(matches));
        let failing = ["spec.nodeName=", "spec.nodeName=a,spec.hostNetwork=false", "a.b=c"];
        assert!(!failing.into_iter().any(matches));
    }

    #[test]
    fn what_is_no_equality_is_refused() {
        for text in ["spec.nodeName", "a in (b)", "=a", "a..b=c", "a=b=c", "a>=1"] {
            assert!(text.parse::<FieldSelector>().is_err(), "{text}");
        }
    }
}
