//! Label selectors, with the meaning that Kubernetes gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{Object, decode};

/// A label selector. All of its requirements must hold, so an empty one matches everything.
///
/// It parses from, and displays as, kubectl's spelling.
///
/// ```
/// use trimtab_contract::{Object, Selector};
///
/// let pod = Object::from(serde_json::json!({"metadata": {"labels": {"tier": "web"}}}));
/// let selector: Selector = "tier in (web,db),!canary".parse()?;
/// assert!(selector.matches(&pod));
/// assert!(Selector::label("tier", "web")?.implies(&"tier".parse()?));
/// # Ok::<(), trimtab_contract::SelectorError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector {
    /// The requirements are sorted and unique, so that equal selectors compare equal.
    requirements: Vec<Requirement>,
}

/// A test of one label, like an entry of `matchExpressions`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The key of the label to test.
    pub key: String,
    /// The test to make.
    pub operator: Operator,
    /// The values to compare with. `In` and `NotIn` need some, and the other operators take none.
    #[serde(default, deserialize_with = "null_as_default")]
    pub values: BTreeSet<String>,
}

/// The test that a [`Requirement`] makes of a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub enum Operator {
    /// The label has one of the values.
    In,
    /// The label is absent, or has none of the values.
    NotIn,
    /// The label is present, with any value.
    Exists,
    /// The label is absent.
    DoesNotExist,
}

/// The reason that a selector is malformed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid label selector: {0}")]
pub struct SelectorError(String);

impl Selector {
    /// Combines requirements. It fails if a key or value is malformed, or does not suit its
    /// operator.
    pub fn new(requirements: impl IntoIterator<Item = Requirement>) -> Result<Self, SelectorError> {
        let mut requirements: Vec<_> = requirements.into_iter().collect();
        requirements.iter().try_for_each(Requirement::validate)?;
        requirements.sort();
        requirements.dedup();
        Ok(Self { requirements })
    }

    /// Creates the selector `key=value`. Unlike text that is parsed, a value cannot add a
    /// requirement.
    pub fn label(key: &str, value: &str) -> Result<Self, SelectorError> {
        Self::new([Requirement::new(key, Operator::In, [value])])
    }

    /// Reads an object's `{matchLabels, matchExpressions}`. Null reads as the empty selector.
    pub fn from_label_selector(value: &Value) -> Result<Self, SelectorError> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
        struct LabelSelector<'a> {
            #[serde(borrow)]
            match_labels: Option<BTreeMap<&'a str, &'a str>>,
            match_expressions: Option<Vec<Requirement>>,
        }
        let parsed = decode::<Option<LabelSelector>>(value)
            .map_err(|error| SelectorError(error.to_string()))?
            .unwrap_or_default();
        let labels = parsed.match_labels.into_iter().flatten();
        let equalities = labels.map(|(key, value)| Requirement::new(key, Operator::In, [value]));
        Self::new(equalities.chain(parsed.match_expressions.into_iter().flatten()))
    }

    /// Returns the requirements, sorted by key and without duplicates.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Returns whether there are no requirements, so that every object matches.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// Returns whether the object's `metadata.labels` meet every requirement.
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_labels(|key| object.label(key))
    }

    /// Tests labels that are not an object's own, such as a template's. `label` looks up a key.
    pub fn matches_labels<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|requirement| requirement.holds(label(&requirement.key)))
    }

    /// Returns whether everything that this matches is sure to match `wider` too.
    ///
    /// It compares requirements one by one, so it may miss what only several together imply.
    pub fn implies(&self, wider: &Selector) -> bool {
        let implied = |wide| self.requirements.iter().any(|narrow| narrow.implies(wide));
        wider.requirements.iter().all(implied)
    }

    /// Returns a selector for the objects that match both selectors.
    #[must_use]
    pub fn and(&self, other: &Selector) -> Selector {
        let both: BTreeSet<_> = self.requirements.iter().chain(&other.requirements).collect();
        Self { requirements: both.into_iter().cloned().collect() }
    }
}

impl Requirement {
    /// Creates a requirement, which [`Selector::new`] validates.
    pub fn new<'a>(
        key: &str,
        operator: Operator,
        values: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let values = values.into_iter().map(str::to_owned).collect();
        Self { key: key.to_owned(), operator, values }
    }

    fn holds(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.contains(value));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    fn implies(&self, wider: &Requirement) -> bool {
        self.key == wider.key
            && match (self.operator, wider.operator) {
                (Operator::In, _) => self.values.iter().all(|value| wider.holds(Some(value))),
                (Operator::DoesNotExist, _) => wider.holds(None),
                (Operator::NotIn, Operator::NotIn) => self.values.is_superset(&wider.values),
                (Operator::Exists, Operator::Exists) => true,
                _ => false,
            }
    }

    fn validate(&self) -> Result<(), SelectorError> {
        let Self { key, operator, values } = self;
        let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
        if !is_label_word(prefix, 253) || !is_label_word(name, 63) {
            return Err(SelectorError(format!("`{key}` is not a label key")));
        }
        if let Some(value) = values.iter().find(|v| !v.is_empty() && !is_label_word(v, 63)) {
            return Err(SelectorError(format!("`{value}` is not a label value")));
        }
        match (matches!(operator, Operator::In | Operator::NotIn), values.is_empty()) {
            (true, true) => Err(SelectorError(format!("{operator:?} on `{key}` needs values"))),
            (false, false) => {
                Err(SelectorError(format!("{operator:?} on `{key}` takes no values")))
            }
            _ => Ok(()),
        }
    }

    fn parse(text: &str) -> Result<Self, SelectorError> {
        if let Some((head, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            let values = list.split(',').map(str::trim);
            return match head.split_whitespace().collect::<Vec<_>>()[..] {
                [key, "in"] => Ok(Self::new(key, Operator::In, values)),
                [key, "notin"] => Ok(Self::new(key, Operator::NotIn, values)),
                _ => Err(SelectorError(format!("expected `in` or `notin` in `{text}`"))),
            };
        }
        for (sign, operator) in [("!=", Operator::NotIn), ("==", Operator::In), ("=", Operator::In)]
        {
            if let Some((key, value)) = text.split_once(sign) {
                return Ok(Self::new(key.trim(), operator, [value.trim()]));
            }
        }
        Ok(match text.strip_prefix('!') {
            Some(key) => Self::new(key.trim(), Operator::DoesNotExist, []),
            None => Self::new(text, Operator::Exists, []),
        })
    }
}

fn is_label_word(word: &str, max_len: usize) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.len() <= max_len
        && word.starts_with(alphanumeric)
        && word.ends_with(alphanumeric)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn null_as_default<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeSet<String>, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let parts = text.split(|c| {
            in_list = (in_list || c == '(') && c != ')';
            c == ',' && !in_list
        });
        Self::new(parts.map(|part| Requirement::parse(part.trim())).collect::<Result<Vec<_>, _>>()?)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Requirement { key, operator, values }) in
            self.requirements.iter().enumerate()
        {
            f.write_str(if position == 0 { "" } else { "," })?;
            let list = values.iter().map(String::as_str).collect::<Vec<_>>().join(",");
            match (operator, values.len()) {
                (Operator::In, 1) => write!(f, "{key}={list}"),
                (Operator::NotIn, 1) => write!(f, "{key}!={list}"),
                (Operator::In, _) => write!(f, "{key} in ({list})"),
                (Operator::NotIn, _) => write!(f, "{key} notin ({list})"),
                (Operator::Exists, _) => write!(f, "{key}"),
                (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            }?;
        }
        Ok(())
    }
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn selector(text: &str) -> Selector {
        text.parse().unwrap()
    }

    #[test]
    fn matches_as_kubernetes_does() {
        let object = Object::from(json!({"metadata": {"labels": {"tier": "web", "empty": ""}}}));
        for text in ["", "tier=web", "tier == web", "tier in (db, web),!x", "x!=y", "empty="] {
            assert!(selector(text).matches(&object), "{text}");
        }
        for text in ["tier=Web", "tier notin (web)", "x", "!tier", "x="] {
            assert!(!selector(text).matches(&object), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_selector() {
        for text in ["a=b,", "a in b", "a on (b)", "=b", "a=b c", "a in (b", "a/b/c", "a=b=c"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn reads_the_structured_form() {
        let structured = json!({
            "matchLabels": {"a": "b"},
            "matchExpressions": [{"key": "c", "operator": "DoesNotExist"}],
        });
        assert_eq!(Selector::from_label_selector(&structured), Ok(selector("!c,a=b")));
        // A value that held a comma would otherwise turn into a second requirement.
        assert!(Selector::from_label_selector(&json!({"matchLabels": {"a": "b,c"}})).is_err());
        assert!(Selector::from_label_selector(&json!({"app": "web"})).is_err());
    }

    const VALID: &str = "(!?[ab]|[ab](=|!=)[xy]?|[ab] (in|notin) \\([xy]?,[xyz]\\))(,!?[ab])?";

    proptest! {
        #[test]
        fn whatever_parses_reads_back(text in "([ab/.,=!() é-]|in|notin){0,12}") {
            if let Ok(parsed) = text.parse::<Selector>() {
                prop_assert_eq!(selector(&parsed.to_string()), parsed);
            }
        }

        #[test]
        fn implication_is_sound(
            narrow in VALID,
            wide in VALID,
            labels in prop::collection::btree_map("[ab]", "[xyz]?", 0..3),
        ) {
            let object = Object::from(json!({"metadata": {"labels": labels}}));
            let (narrow, wide) = (selector(&narrow), selector(&wide));
            prop_assert!(narrow.and(&wide).implies(&wide));
            prop_assert!(!narrow.implies(&wide) || !narrow.matches(&object) || wide.matches(&object));
        }
    }
}
