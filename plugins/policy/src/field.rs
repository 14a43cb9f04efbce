//! The field that a violation is about, and its value in a form that is safe and short to show.

use std::fmt::Write as _;

use trimtab_cel::Step;
use trimtab_sdk::Value;

const MASK: &str = "***";
/// A longer value is described and never cut, since the host could not mask a part of a secret.
const MAX_VALUE_BYTES: usize = 200;
/// The Pod that stands for a template has these of its workload.
const INHERITED: [&str; 5] = ["name", "namespace", "uid", "creationTimestamp", "ownerReferences"];

pub struct Field {
    /// It is spelt as the API server spells it, such as `metadata.labels[example.com/team]`.
    pub path: String,
    /// It is null if the field is absent.
    pub value: Value,
}

impl Field {
    /// `template` is the path of `object` in a workload, if it stands for that one's template.
    pub fn new(object: &Value, steps: &[Step], template: Option<&str>) -> Self {
        let is_of_template = match steps {
            [Step::Key("metadata"), Step::Key(name), ..] => !INHERITED.contains(name),
            [first, ..] => matches!(first, Step::Key("metadata" | "spec")),
            [] => false,
        };
        let mut path = template.filter(|_| is_of_template).unwrap_or_default().to_owned();
        let (mut value, mut is_secret) = (object, false);
        for (at, step) in steps.iter().enumerate() {
            is_secret |= value["kind"] == "Secret" && may_hold_values(&steps[at..]);
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
            _ = match step {
                Step::Key(key) if !key.chars().all(is_plain) => write!(path, "[{key}]"),
                Step::Key(key) if path.is_empty() => write!(path, "{key}"),
                Step::Key(key) => write!(path, ".{key}"),
                Step::Index(index) => write!(path, "[{index}]"),
            };
            value = match step {
                Step::Key(key) => &value[key],
                Step::Index(index) => &value[index],
            };
        }
        Self { path, value: if is_secret && !value.is_null() { MASK.into() } else { shown(value) } }
    }
}

/// An annotation may hold a copy of the whole Secret.
fn may_hold_values(path_in_secret: &[Step]) -> bool {
    use Step::Key;
    matches!(
        path_in_secret,
        [Key("data" | "stringData"), ..] | [Key("metadata")] | [_, Key("annotations"), ..]
    )
}

fn shown(value: &Value) -> Value {
    let json = value.to_string();
    let may_hold_secret = json.contains("Secret") && json.contains("kind");
    match value {
        _ if json.len() <= MAX_VALUE_BYTES && !may_hold_secret => value.clone(),
        Value::Array(items) => format!("(a list of length {})", items.len()).into(),
        Value::Object(entries) => format!("(a map of size {})", entries.len()).into(),
        _ => format!("(a text of {} bytes)", value.as_str().map_or(0, str::len)).into(),
    }
}
