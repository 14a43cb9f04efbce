//! Typed reads of JSON, with errors that name the field at fault.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

/// The reason that a value does not have the expected shape.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodeError {
    /// The field at fault, such as `spec.applications[2].wave`. It is empty for the root.
    pub path: String,
    /// A description of what is wrong with that field.
    pub message: String,
}

impl DecodeError {
    pub(crate) fn within(mut self, pointer: &str) -> Self {
        let parent = crate::patch::segments(pointer).collect::<Vec<_>>().join(".");
        let joined = !parent.is_empty() && !self.path.is_empty() && !self.path.starts_with('[');
        self.path = format!("{parent}{}{}", if joined { "." } else { "" }, self.path);
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

impl std::error::Error for DecodeError {}

/// Reads `value` as a `T`. A misspelt key or variant gets a suggestion.
pub fn decode<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, DecodeError> {
    // Tracking the path costs allocations, so only a failed read pays for it.
    T::deserialize(value).or_else(|_| {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let at_root = error.path().iter().next().is_none();
            DecodeError {
                path: if at_root { String::new() } else { error.path().to_string() },
                message: with_suggestion(error.into_inner().to_string()),
            }
        })
    })
}

/// Returns the known word that `word` most likely misspells, if any is close. Case is ignored.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= word.len().div_ceil(3))
        .min()
        .map(|(_, candidate)| candidate)
}

/// Adds a suggestion to serde's message, which quotes the unknown name and then the known ones.
fn with_suggestion(message: String) -> String {
    let Some(what) = ["unknown field", "unknown variant"].iter().find(|w| message.starts_with(*w))
    else {
        return message;
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().unwrap_or_default();
    match did_you_mean(unknown, quoted) {
        Some(known) => format!("{what} `{unknown}`; did you mean `{known}`?"),
        None => message,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::decode;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Spec {
        replicas: Vec<u32>,
    }

    fn read(spec: serde_json::Value) -> Result<Vec<u32>, String> {
        let spec = decode::<Spec>(&spec).map_err(|error| error.within("/spec").to_string())?;
        Ok(spec.replicas)
    }

    #[test]
    fn an_error_names_the_field() {
        assert_eq!(read(json!({"replicas": [1]})), Ok(vec![1]));
        let error = read(json!({"replicas": [1, true]})).unwrap_err();
        assert!(error.starts_with("spec.replicas[1]: invalid type"), "{error}");
    }

    #[test]
    fn only_a_near_miss_gets_a_suggestion() {
        assert!(read(json!({"replcias": []})).unwrap_err().ends_with("did you mean `replicas`?"));
        assert!(read(json!({"colour": []})).unwrap_err().ends_with("expected `replicas`"));
    }
}
