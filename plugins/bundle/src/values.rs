//! Fills in `${values.x}`. This happens after parsing, so that no value can change an object's
//! structure.

use serde_json::{Map, Value};

const OPEN: &str = "${values.";

/// Fills every string in `value`. What is filled in is not searched again.
pub fn substitute(value: &mut Value, values: &Map<String, Value>) -> Result<(), String> {
    match value {
        Value::String(text) if text.contains(OPEN) => *value = fill(text, values)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| substitute(item, values))?,
        Value::Object(map) => map.values_mut().try_for_each(|item| substitute(item, values))?,
        _ => {}
    }
    Ok(())
}

fn fill(text: &str, values: &Map<String, Value>) -> Result<Value, String> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once(OPEN) {
        filled += before;
        let end = opened.find(|c| !is_name_char(c)).unwrap_or(opened.len());
        let (name, after) = opened.split_at(end);
        let Some(after) = after.strip_prefix('}').filter(|_| !name.is_empty()) else {
            filled += OPEN;
            rest = opened;
            continue;
        };
        match look_up(name, values).ok_or_else(|| format!("{OPEN}{name}}} is not defined"))? {
            // Alone in its string, a value keeps its type.
            value if text.len() == OPEN.len() + name.len() + 1 => return Ok(value.clone()),
            Value::String(value) => filled += value,
            Value::Array(_) | Value::Object(_) => {
                return Err(format!("{OPEN}{name}}} is a list or a map, and is used within text"));
            }
            scalar => filled += &scalar.to_string(),
        }
        rest = after;
    }
    Ok(Value::String(filled + rest))
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Looks `name` up as a key with dots in it, or else as a path through maps.
fn look_up<'a>(name: &str, values: &'a Map<String, Value>) -> Option<&'a Value> {
    let nested = || {
        let mut keys = name.split('.');
        let first = values.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key))
    };
    values.get(name).or_else(nested).filter(|value| !value.is_null())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn filled(mut value: Value, values: Value) -> Result<Value, String> {
        substitute(&mut value, values.as_object().unwrap()).map(|()| value)
    }

    #[test]
    fn a_value_alone_keeps_its_type_and_within_text_becomes_text() {
        let values = json!({"n": 3, "tag": "1.10", "image": {"name": "web"}, "a.b": true});
        let template = json!([
            "${values.n}",
            "${values.tag}",
            "${values.image}",
            "${values.image.name}:${values.tag}-${values.n}-${values.a.b}",
        ]);
        let expected = json!([3, "1.10", {"name": "web"}, "web:1.10-3-true"]);
        assert_eq!(filled(template, values), Ok(expected));
    }

    #[test]
    fn keys_and_other_placeholders_are_left_alone() {
        let template = json!({
            "${values.x}": "${HOME} ${values} ${values.} ${values.x:-y} ${ values.x } ${values.x",
        });
        assert_eq!(filled(template.clone(), json!({"x": 1})), Ok(template));
    }

    #[test]
    fn what_is_undefined_or_cannot_be_text_is_an_error() {
        let values = || json!({"null": null, "list": [1]});
        for name in ["x", "null", "list.x"] {
            let error = filled(json!(format!("${{values.{name}}}")), values());
            assert_eq!(error, Err(format!("${{values.{name}}} is not defined")));
        }
        assert!(filled(json!("a ${values.list}"), values()).unwrap_err().contains("within text"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_filled_in_as_it_is(
            value in r#"(\$\{values\.x\}|[\n:"'{}$é -])*"#,
            around in r"(\$\{values\.|\$\{|[$é {])*",
        ) {
            let template = json!(format!("{around} ${{values.x}} {around}"));
            let expected = json!(format!("{around} {value} {around}"));
            prop_assert_eq!(filled(template, json!({"x": value})), Ok(expected));
        }
    }
}
