//! Partial matching of an expectation against what was found.

use serde_json::Value;
use trimtab_contract::patch::changed_paths;
use trimtab_core::secrets::{MASK, Secrets};

/// In an expected string, this stands for any text.
pub const WILDCARD: &str = "...";

pub fn matches(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::String(pattern), _) if pattern == WILDCARD => !actual.is_null(),
        (Value::String(pattern), Value::String(text)) => text_matches(pattern, text),
        (Value::Object(fields), Value::Object(present)) if fields.is_empty() => present.is_empty(),
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().all(|(key, value)| matches(value, &actual[key]))
        }
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if is_list_of_maps(wanted) => {
            pair(wanted, items).iter().all(Option::is_some)
        }
        (Value::Array(wanted), Value::Array(items)) => {
            wanted.len() == items.len() && wanted.iter().zip(items).all(|(a, b)| matches(a, b))
        }
        _ => expected == actual,
    }
}

/// Returns `expected` with what is really there wherever the two disagree.
pub fn project(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        _ if matches(expected, actual) => expected.clone(),
        (Value::Object(fields), Value::Object(_)) if !fields.is_empty() => {
            fields.iter().map(|(key, value)| (key.clone(), project(value, &actual[key]))).collect()
        }
        (Value::Array(wanted), Value::Array(items)) if is_list_of_maps(wanted) => {
            let paired = pair(wanted, items);
            let mut spare: Vec<_> =
                (0..items.len()).filter(|index| !paired.contains(&Some(*index))).collect();
            let mut nearest = |one: &Value| {
                let distance =
                    |at: &usize| changed_paths(one, &project(one, &items[spare[*at]])).len();
                let at = (0..spare.len()).min_by_key(distance)?;
                Some(project(one, &items[spare.remove(at)]))
            };
            let each = wanted.iter().zip(&paired);
            each.filter_map(|(one, item)| item.map(|_| one.clone()).or_else(|| nearest(one)))
                .collect()
        }
        _ => actual.clone(),
    }
}

pub fn text_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once(WILDCARD) else { return pattern == text };
    let (middle, last) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text: &'_ str, part| Some(text.find(part)? + str::len(part));
    between.is_some_and(|text| {
        middle
            .split(WILDCARD)
            .try_fold(0, |at, part| Some(at + after(&text[at..], part)?))
            .is_some()
    })
}

fn is_list_of_maps(items: &[Value]) -> bool {
    !items.is_empty() && items.iter().all(Value::is_object)
}

/// Gives as many wanted entries as possible an item of their own. First come, first served would
/// let a loose entry take the only item that a strict one fits.
fn pair(wanted: &[Value], items: &[Value]) -> Vec<Option<usize>> {
    fn claim(
        one: usize,
        fits: &[Vec<usize>],
        holders: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        fits[one].iter().any(|&item| {
            let is_free = !std::mem::replace(&mut tried[item], true)
                && holders[item].is_none_or(|holder| claim(holder, fits, holders, tried));
            if is_free {
                holders[item] = Some(one);
            }
            is_free
        })
    }
    let fitting = |one| (0..items.len()).filter(|item| matches(one, &items[*item])).collect();
    let fits: Vec<Vec<_>> = wanted.iter().map(fitting).collect();
    let mut holders = vec![None; items.len()];
    for one in 0..wanted.len() {
        claim(one, &fits, &mut holders, &mut vec![false; items.len()]);
    }
    (0..wanted.len()).map(|one| holders.iter().position(|holder| *holder == Some(one))).collect()
}

/// Returns an expectation that `value` meets, with a wildcard wherever `secrets` mask something
/// that `written` does not already spell out.
pub fn with_wildcards(value: &Value, written: &Value, secrets: &Secrets) -> Value {
    fn merge(value: &Value, masked: &Value, written: &Value) -> Value {
        match (value, masked) {
            _ if value == masked || value == written || value.is_null() => value.clone(),
            (Value::Object(fields), Value::Object(_)) => (fields.iter())
                .map(|(key, field)| (key.clone(), merge(field, &masked[key], &written[key])))
                .collect(),
            (Value::Array(items), Value::Array(_)) => (items.iter().enumerate())
                .map(|(index, item)| merge(item, &masked[index], &written[index]))
                .collect(),
            (_, Value::String(text))
                if text_matches(
                    &text.replace(MASK, WILDCARD),
                    value.as_str().unwrap_or_default(),
                ) =>
            {
                text.replace(MASK, WILDCARD).into()
            }
            _ => WILDCARD.into(),
        }
    }
    merge(value, &secrets.mask_object(value.clone()), written)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_rule_both_accepts_and_refuses() {
        for (expected, fitting, unfitting) in [
            (json!({"a": 1}), json!({"a": 1, "b": 2}), json!({"b": 2})),
            (json!({"a": {"b": null}}), json!({}), json!({"a": {"b": false}})),
            (json!({"a": []}), json!({}), json!({"a": [1]})),
            (json!({"a": {}}), json!({}), json!({"a": {"b": 1}})),
            (json!([1, 2]), json!([1, 2]), json!([1, 2, 3])),
            (json!([{"a": 1}, {"a": 1}]), json!([{"a": 1}, {"b": 0}, {"a": 1}]), json!([{"a": 1}])),
            (json!([{"a": 1}, {"b": 2}]), json!([{"a": 1, "b": 2}, {"a": 1}]), json!([{"a": 1}])),
            (json!("a...b...c"), json!("a-b-c"), json!("a-c-b")),
            (json!("ab...ba"), json!("abba"), json!("aba")),
            (json!("..."), json!(0), json!(null)),
            (json!("1"), json!("1"), json!(1)),
        ] {
            assert!(matches(&expected, &fitting), "{expected} {fitting}");
            assert!(!matches(&expected, &unfitting), "{expected} {unfitting}");
            assert!(matches(&project(&expected, &unfitting), &unfitting), "{expected} {unfitting}");
        }
    }

    #[test]
    fn a_mismatch_in_a_list_is_shown_against_the_nearest_item() {
        let actual = json!([{"type": "A", "ok": false}, {"type": "B", "ok": false, "more": 1}]);
        let found = project(&json!([{"type": "B", "ok": true}]), &actual);
        assert_eq!(found, json!([{"type": "B", "ok": false}]));
    }
}
