//! The names of objects, which are never masked.
//!
//! A name is shown elsewhere anyway, so a mask in its place would give the Secret's value away.

use std::collections::HashSet;

use serde_json::Value;

/// Kubernetes allows no longer name.
const MAX_BYTES: usize = 253;
const TYPE_FIELDS: [&str; 4] = ["apiVersion", "group", "version", "kind"];
/// These maps hold a user's own keys, so a `name` in them is a value like any other.
const DATA_FIELDS: [&str; 3] = ["data", "stringData", "binaryData"];

#[derive(Clone, Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn add(&mut self, name: &str) {
        if name.len() <= MAX_BYTES && !self.0.contains(name) {
            self.0.insert(name.to_owned());
        }
    }

    pub fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// Learns the names in a document's metadata, references and list items.
    pub fn learn(&mut self, document: &Value) {
        self.learn_within(document, false);
    }

    fn learn_within(&mut self, value: &Value, is_named: bool) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.learn_within(item, true)),
            Value::Object(fields) => {
                let is_typed = fields.contains_key("kind") || fields.contains_key("resource");
                for (key, field) in fields {
                    let key = key.as_str();
                    let identifies = key == "namespace"
                        || (key == "name" && (is_named || is_typed))
                        || (is_typed && TYPE_FIELDS.contains(&key));
                    match field {
                        Value::String(name) if identifies => self.add(name),
                        _ if DATA_FIELDS.contains(&key) => {}
                        _ => self.learn_within(field, holds_a_name(key)),
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns whether `text[start..end]` lies within a name that stands as a word of its own.
    pub fn cover(&self, text: &str, start: usize, end: usize) -> bool {
        let joins = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        let starts = (end.saturating_sub(MAX_BYTES)..=start)
            .rev()
            .filter(|at| text.is_char_boundary(*at))
            .take_while(|at| !text[*at..].starts_with(char::is_whitespace))
            .filter(|at| !text[..*at].ends_with(joins));
        let ends = (end..=text.len().min(start + MAX_BYTES))
            .filter(|at| text.is_char_boundary(*at))
            .take_while(|at| !text[..*at].ends_with(char::is_whitespace))
            .filter(|at| !text[*at..].starts_with(joins));
        let mut words = starts.flat_map(|from| ends.clone().map(move |to| &text[from..to]));
        !self.0.is_empty() && words.any(|word| self.0.contains(word))
    }
}

fn holds_a_name(key: &str) -> bool {
    key.ends_with("Ref") || ["metadata", "configMap", "secret", "service"].contains(&key)
}
