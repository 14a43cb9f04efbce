//! Which fields a patch may change.

use serde_json::Value;
use trimtab_contract::Object;
use trimtab_contract::manifest::{ANY, FINALIZER_PREFIX, Grant};
use trimtab_contract::patch::{changed_paths, is_within};

use crate::store::{OWNERS, mark};

/// Only the server or the host writes these fields, whatever the grants say.
const RESERVED: [&str; 11] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/creationTimestamp",
    "/metadata/deletionTimestamp",
    "/metadata/managedFields",
    mark::POINTER,
];

const MAPS: [&str; 2] = ["/metadata", "/metadata/annotations"];

/// Checks every changed field. The caller ends the error with "of" and the object's name.
pub(super) fn check(grants: &[&Grant], before: &Object, after: &Object) -> Result<(), String> {
    if let Some(path) = RESERVED.iter().find(|path| before.at(path) != after.at(path)) {
        return Err(format!("no plugin may change {path}"));
    }
    let is_a_map = |value: &Value| value.is_object() || value.is_null();
    // Anything but a map would take the mark and the owners with it, under the name of a wider
    // path.
    if let Some(path) =
        MAPS.iter().find(|path| !is_a_map(after.at(path)) && before.at(path) != after.at(path))
    {
        return Err(format!("no plugin may put anything but a map at {path}"));
    }
    let of_the_host = |name: &&str| name.starts_with(FINALIZER_PREFIX);
    if !before.finalizers().filter(of_the_host).eq(after.finalizers().filter(of_the_host)) {
        return Err(format!("no patch may change the {FINALIZER_PREFIX} finalizers"));
    }
    let mut changes = changed_paths(before, after).into_iter();
    match changes.find(|path| !grants.iter().any(|grant| allows(&grant.paths, path))) {
        Some(path) => Err(format!("no grant allows a change to {path}")),
        None => Ok(()),
    }
}

pub(super) fn allows(granted_paths: &[String], path: &str) -> bool {
    let mut covering = granted_paths.iter().filter(|granted| is_within(path, granted));
    // An owner reference makes the garbage collector delete on the plugin's behalf, so it is
    // granted by name.
    match is_within(path, OWNERS) {
        true => covering.any(|granted| is_within(granted, OWNERS)),
        false => granted_paths.is_empty() || covering.next().is_some(),
    }
}

/// Returns the paths that both lists allow, if there are any. An empty list allows all but
/// [`OWNERS`].
pub(super) fn intersect(a: &[String], b: &[String]) -> Option<Vec<String>> {
    if a.is_empty() && b.is_empty() {
        return Some(Vec::new());
    }
    let everything = [String::new()];
    let [a, b] = [a, b].map(|paths| if paths.is_empty() { &everything[..] } else { paths });
    let both: Vec<_> = a.iter().flat_map(|a| b.iter().filter_map(move |b| overlap(a, b))).collect();
    (!both.is_empty()).then_some(both)
}

fn overlap(a: &str, b: &str) -> Option<String> {
    let [a_parts, b_parts] = [a, b].map(|path| path.split('/').collect::<Vec<_>>());
    let part = |index| {
        let [a, b] = [&a_parts, &b_parts].map(|parts| parts.get(index).copied().unwrap_or("*"));
        narrower(a, b)
    };
    let parts: Vec<_> = (0..a_parts.len().max(b_parts.len())).map(part).collect::<Option<_>>()?;
    let path = parts.join("/");
    (!is_within(&path, OWNERS) || (is_within(a, OWNERS) && is_within(b, OWNERS))).then_some(path)
}

/// Returns the narrower of two words, either of which may be `*`, unless they exclude each other.
pub(super) fn narrower<'a>(a: &'a str, b: &'a str) -> Option<&'a str> {
    match (a, b) {
        (ANY, other) | (other, ANY) => Some(other),
        _ => (a == b).then_some(a),
    }
}
