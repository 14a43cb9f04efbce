//! Differences between JSON values. As in Kubernetes, null and absent are the same.

use std::borrow::Cow;

use serde_json::{Map, Value};

/// Returns the unescaped segments of a JSON pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|segment| match segment.contains('~') {
        true => Cow::Owned(segment.replace("~1", "/").replace("~0", "~")),
        false => Cow::Borrowed(segment),
    })
}

/// Escapes a key, such as `example.com/tier`, for use as one segment of a JSON pointer.
pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Returns the RFC 7386 patch that turns `before` into `after`, if they differ.
pub fn merge_diff(before: &Value, after: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (before, after) else {
        return (before != after).then(|| after.clone());
    };
    let changes: Map<_, _> = keys_of_either(Some(old), Some(new))
        .filter_map(|key| Some((key.clone(), merge_diff(&before[key], &after[key])?)))
        .collect();
    (!changes.is_empty()).then_some(Value::Object(changes))
}

/// Returns a JSON pointer to each value that differs.
///
/// A map that comes or goes counts as its entries, so adding the first annotation changes only that
/// annotation. A list whose length changes counts as a whole.
pub fn changed_paths(before: &Value, after: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    collect_changes(before, after, "", &mut paths);
    paths
}

fn collect_changes(before: &Value, after: &Value, path: &str, paths: &mut Vec<String>) {
    if before == after {
        return;
    }
    match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let found = paths.len();
            for key in keys_of_either(before.as_object(), after.as_object()) {
                let path = format!("{path}/{}", escape(key));
                collect_changes(&before[key], &after[key], &path, paths);
            }
            // An empty map can carry meaning: `emptyDir: {}`, or a selector that matches all.
            if paths.len() == found && before.is_null() != after.is_null() {
                paths.push(path.to_owned());
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                collect_changes(old, new, &format!("{path}/{index}"), paths);
            }
        }
        _ => paths.push(path.to_owned()),
    }
}

fn keys_of_either<'a>(
    old: Option<&'a Map<String, Value>>,
    new: Option<&'a Map<String, Value>>,
) -> impl Iterator<Item = &'a String> {
    let added = move |key: &&String| !old.is_some_and(|old| old.contains_key(*key));
    old.into_iter().flat_map(Map::keys).chain(new.into_iter().flat_map(Map::keys).filter(added))
}

/// Returns whether `path` is `prefix` or lies below it. A `*` in `prefix` is any one segment.
pub fn is_within(path: &str, prefix: &str) -> bool {
    let mut path = path.split('/');
    prefix.split('/').all(|wanted| path.next().is_some_and(|at| wanted == "*" || wanted == at))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_merge_diff_holds_only_what_changed() {
        let before = json!({"a": {"same": 1, "gone": 2, "null": null}, "list": [1]});
        let after = json!({"a": {"same": 1, "new": 3}, "list": [1, 2]});
        let expected = json!({"a": {"gone": null, "new": 3}, "list": [1, 2]});
        assert_eq!(merge_diff(&before, &after), Some(expected));
        assert_eq!(merge_diff(&before, &before), None);
    }

    #[test]
    fn changed_paths_are_as_deep_as_they_can_be() {
        let before = json!({"same": [{"x": 1}], "grown": [1]});
        let after = json!({"same": [{"x": 2}], "grown": [1, 2], "map": {"a/b": 1}, "empty": {}});
        let mut paths = changed_paths(&before, &after);
        paths.sort();
        assert_eq!(paths, ["/empty", "/grown", "/map/a~1b", "/same/0/x"]);
    }

    #[test]
    fn a_prefix_ends_at_a_segment() {
        assert!(is_within("/status", "/status") && is_within("/status/a", "/status"));
        assert!(is_within("/spec/targets/3/state", "/spec/targets/*/state"));
        assert!(!is_within("/statuses", "/status") && !is_within("/spec", "/spec/*"));
    }
}
