//! What holds for any patch under any grant.
//!
//! The oracle shares no code with the check: it lists the facts about the object before and after
//! the write, and asks of each one that differs whether it was granted.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use trimtab_contract::manifest::{Grant, Manifest, Verb};
use trimtab_contract::patch::merge_diff;
use trimtab_contract::{Object, ObjectKey};

use super::patching::{PatchEffect, json_patched, merge_patched};
use crate::grants::{Approval, Grants};
use crate::json::{MAX_DEPTH, depth};
use crate::secrets::without_values;
use crate::store::drop_empty_metadata;

type Path = Vec<&'static str>;

const MARK: &str = "trimtab.dev/owner";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const KEYS: [&str; 12] = ["a", "a", "a", "a", "b", "b", "b", "0", "1", "a/b", "a~1b", "*"];
const PLACES: [&[&str]; 17] = [
    &[],
    &["kind"],
    &["spec"],
    &["data"],
    &["data"],
    &["list"],
    &["metadata"],
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["metadata", "uid"],
    &["metadata", "labels"],
    &["metadata", "annotations"],
    &["metadata", "annotations"],
    &["metadata", "annotations", MARK],
    &["metadata", "annotations", LAST_APPLIED],
    &["metadata", "finalizers"],
    &["metadata", "ownerReferences"],
];

fn value() -> impl Strategy<Value = Value> {
    let leaves = vec![json!(null), json!(null), json!(1), json!("x"), json!("trimtab.dev/other")];
    select(leaves).prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((select(&KEYS), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn path() -> impl Strategy<Value = Path> {
    (select(&PLACES), [select(&KEYS), select(&KEYS)], select(&[0, 1, 1, 2]))
        .prop_map(|(place, keys, depth)| [place, &keys[..depth]].concat())
}

fn granted_path() -> impl Strategy<Value = Path> {
    (path(), any::<Index>(), 0..4).prop_map(|(mut path, at, wildcard)| {
        match path.len() {
            0 => path.push("*"),
            length if wildcard == 0 => path[at.index(length)] = "*",
            _ => {}
        }
        path
    })
}

/// Parts come and go, since under admission an object may lack even a name.
fn object() -> impl Strategy<Value = Object> {
    (value(), value(), any::<[bool; 6]>()).prop_map(|(spec, item, has)| {
        let parts = [
            json!({"name": "it", "uid": "1"}),
            json!({"labels": {"a": "x"}}),
            json!({"annotations": {"a": "x"}}),
            json!({"annotations": {MARK: "{}", LAST_APPLIED: "{}"}}),
            json!({"finalizers": ["trimtab.dev/ours", "theirs"]}),
            json!({"ownerReferences": [{"a": "x"}]}),
        ];
        let mut metadata = json!({});
        for (part, _) in parts.iter().zip(has).filter(|(_, has)| *has) {
            json_patch::merge(&mut metadata, part);
        }
        Object::from(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": metadata,
            "spec": spec, "list": [item, {"a": 1, "b": 2}], "data": {"a": "eA==", "b": "eQ=="},
        }))
    })
}

/// Where an edit aims: anywhere, or at or beside a granted path, so that many patches are accepted.
#[derive(Clone, Debug)]
struct Edit {
    anywhere: Path,
    granted: Option<(Index, bool)>,
    value: Value,
    operation: &'static str,
    from: Path,
}

#[derive(Clone, Debug)]
enum Spelling {
    Operations,
    Merge,
    /// The edited object, or a part of it, in one operation.
    Replacing(Index),
}

fn patch() -> impl Strategy<Value = (Vec<Edit>, Spelling)> {
    let operation = select(&["add", "add", "replace", "remove", "move", "copy"]);
    let edit = (
        path(),
        prop::option::weighted(0.8, (any::<Index>(), prop::bool::weighted(0.3))),
        value(),
        operation,
        path(),
    )
        .prop_map(|(anywhere, granted, value, operation, from)| Edit {
            anywhere,
            granted,
            value,
            operation,
            from,
        });
    let spelling = prop_oneof![
        Just(Spelling::Operations),
        Just(Spelling::Merge),
        any::<Index>().prop_map(Spelling::Replacing),
    ];
    (prop::collection::vec(edit, 1..3), spelling)
}

fn pointer(path: &[&str]) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

fn apply(
    object: &Object,
    edits: &[Edit],
    spelling: &Spelling,
    granted: &[Path],
) -> Result<Object, String> {
    let aim = |edit: &Edit| match edit.granted.filter(|_| !granted.is_empty()) {
        Some((which, beside)) => {
            let any = edit.anywhere.last().copied().unwrap_or("a");
            let path = which.get(granted);
            let is_open = |at| path[at] == "*" || (beside && at + 1 == path.len());
            (0..path.len()).map(|at| if is_open(at) { any } else { path[at] }).collect()
        }
        None => edit.anywhere.clone(),
    };
    let run = |operations: Value| {
        json_patched(object, &serde_json::from_value::<json_patch::Patch>(operations).unwrap())
    };
    let mut edited =
        if matches!(spelling, Spelling::Merge) { Object::from(json!({})) } else { object.clone() };
    edits.iter().for_each(|edit| edited.set(&pointer(&aim(edit)), edit.value.clone()));
    match spelling {
        Spelling::Merge => Ok(merge_patched(object, &edited)),
        Spelling::Operations => run(Value::from_iter(edits.iter().map(|edit| {
            let Edit { operation, from, value, .. } = edit;
            json!({"op": operation, "path": pointer(&aim(edit)), "from": pointer(from), "value": value})
        }))),
        Spelling::Replacing(above) => {
            let path = aim(&edits[0]);
            let part = pointer(&path[..above.index(path.len() + 1)]);
            run(json!([{"op": "add", "path": part, "value": edited.at(&part)}]))
        }
    }
}

/// Collects every fact about a value, by place. A null gives none.
fn facts(value: &Value, place: &[String], into: &mut BTreeSet<(Vec<String>, String)>) {
    let mut within = |key: String, part| facts(part, &[place, &[key]].concat(), into);
    let fact = match value {
        Value::Null => return,
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| within(index.to_string(), item));
            format!("a list of {}", items.len())
        }
        Value::Object(entries) => {
            entries.iter().for_each(|(key, entry)| within(key.clone(), entry));
            if entries.values().all(Value::is_null) { "an empty map" } else { "a map" }.to_owned()
        }
        scalar => scalar.to_string(),
    };
    into.insert((place.to_vec(), fact));
}

fn ungranted_change(before: &Object, after: &Object, granted: &[Path]) -> Option<String> {
    let [was, is] = [before, after].map(|object| {
        let (mut object, mut all) = (object.clone(), BTreeSet::new());
        drop_empty_metadata(&mut object);
        facts(&object, &[], &mut all);
        all
    });
    let is_a_map = |place: &Vec<String>| {
        [&was, &is].iter().any(|all| all.contains(&(place.clone(), "a map".into())))
    };
    let is_allowed = |place: &[String]| {
        let place: Vec<_> = place.iter().map(String::as_str).collect();
        let mut covering = granted.iter().filter(|path| {
            path.len() <= place.len() && path.iter().zip(&place).all(|(a, b)| *a == "*" || a == b)
        });
        match place[..] {
            ["apiVersion" | "kind", ..]
            | ["metadata", "name" | "namespace" | "uid", ..]
            | ["metadata", "annotations", MARK, ..] => false,
            ["metadata", "ownerReferences", ..] => {
                covering.any(|path| path.starts_with(&place[..2]))
            }
            _ => granted.is_empty() || covering.next().is_some(),
        }
    };
    let of_the_host = |object: &Object| -> Vec<String> {
        object
            .finalizers()
            .filter(|name| name.starts_with("trimtab.dev/"))
            .map(String::from)
            .collect()
    };
    if of_the_host(before) != of_the_host(after) {
        return Some("the host's finalizers".into());
    }
    // A map that has entries, before or after, is judged by those entries alone.
    let mut differing = was
        .symmetric_difference(&is)
        .filter(|(place, fact)| !(fact.ends_with("map") && is_a_map(place)));
    differing.find(|(place, _)| !is_allowed(place)).map(|fact| format!("{fact:?}"))
}

#[test]
fn no_accepted_patch_changes_anything_that_was_not_granted() {
    let (tried, accepted) = (Cell::new(0), Cell::new(0));
    let target =
        ObjectKey { group: "".into(), kind: "Secret".into(), namespace: None, name: "it".into() };
    proptest!(|(
        live in object(),
        granted in prop::collection::vec(granted_path(), 0..4),
        hidden: bool,
        patches in prop::collection::vec(patch(), 1..8),
    )| {
        let grant = Grant::new("", "Secret").verbs([Verb::Patch]).paths(granted.iter().map(|path| pointer(path)));
        let grants = Grants::new(&Manifest::new("p", "1").writes(grant), &Approval::Requested).unwrap();
        for (edits, spelling) in &patches {
            tried.set(tried.get() + 1);
            let patch = |seen: &Object| apply(seen, edits, spelling, &granted);
            let Ok(change) = PatchEffect::new(live.clone(), hidden, patch) else { continue };
            if grants.check_change(Verb::Patch, &target, None, &change.before, &change.after).is_err() {
                continue;
            }
            // The store is sent the difference, as a merge patch.
            let (before, after) = change.into_whole();
            let Some(sent) = merge_diff(&before, &after) else { continue };
            accepted.set(accepted.get() + 1);
            let written = merge_patched(&live, &sent);
            prop_assert_eq!(ungranted_change(&live, &written, &granted), None, "sent {}", sent);
        }
    });
    assert!(accepted.get() * 10 > tried.get(), "only {accepted:?} of {tried:?} changed anything");
}

proptest! {
    #[test]
    fn a_patch_of_a_hidden_secret_cannot_copy_its_values(
        live in object(),
        (edits, spelling) in patch(),
    ) {
        if let Ok(change) = PatchEffect::new(live, true, |seen| apply(seen, &edits, &spelling, &[])) {
            prop_assert!(!without_values(change.into_whole().1).to_string().contains("eQ=="));
        }
    }

    #[test]
    fn no_patch_nests_an_object_past_the_limit(
        start in 0..MAX_DEPTH,
        steps in prop::collection::vec((select(&["copy", "move"]), 0..MAX_DEPTH, 0..MAX_DEPTH), 1..4),
    ) {
        let chain = (0..start).fold(json!(1), |inner, _| json!({"a": inner}));
        let operations = steps.iter().map(|(operation, from, to)| {
            json!({"op": operation, "from": format!("/b{}", "/a".repeat(*from % 20)), "path": "/a".repeat(*to)})
        });
        let patch: json_patch::Patch = serde_json::from_value(operations.collect()).unwrap();
        if let Ok(patched) = json_patched(&json!({"a": chain, "b": chain}).into(), &patch) {
            prop_assert!(depth(&patched) <= MAX_DEPTH);
        }
    }
}
