//! A check for a misspelt group or kind, which needs no cluster.

use crate::kinds::{self, Kind};
use crate::manifest::ANY;
use crate::{GroupKind, did_you_mean};

/// Returns an error for a kind that cannot be served, and a warning for one that is unlikely to be.
pub fn check_spelling(id: &GroupKind) -> Result<Option<String>, String> {
    let GroupKind { group, kind } = id;
    if group == ANY || kind == ANY || group.contains('/') {
        return Err("`group` and `kind` must name one kind; a version goes in `version`".into());
    }
    if kinds::is_built_in(group, kind) {
        return Ok(None);
    }
    if group.contains(char::is_uppercase) {
        return Err(format!("group: write `{group}` in lower case"));
    }
    if kind.contains('.') {
        return Err(format!("kind: `{kind}` has a dot; a group goes in `group`"));
    }
    let known: Vec<_> = kinds::built_in().collect();
    let is_meant = |known: &&Kind| {
        [&known.id.kind, &known.plural].iter().any(|name| name.eq_ignore_ascii_case(kind))
    };
    // The group of a custom kind has a dot, so its name may well be a built-in kind's.
    let in_reach = |known: &&Kind| known.id.group == *group || !group.contains('.');
    let meant = known.iter().filter(is_meant).filter(in_reach);
    match meant.map(|known| &known.id).min_by_key(|known| known.group != *group) {
        Some(meant) if meant.group == *group => {
            return Err(format!("kind: write `{kind}` as `{}`", meant.kind));
        }
        Some(GroupKind { group, kind }) => {
            return Err(format!("there is no {id}; write `group: {group:?}` and `kind: {kind}`"));
        }
        None => {}
    }
    let siblings = known.iter().filter(|known| known.id.group == *group);
    let near = did_you_mean(kind, siblings.map(|known| known.id.kind.as_str()));
    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    if group.is_empty() {
        return Err(format!("needs a `group`, since the core group has no {kind}{hint}"));
    }
    // A later Kubernetes may have more kinds, and a few operators spell theirs in lower case.
    Ok(if near.is_some() {
        Some(format!("the rule for {id} names no known kind{hint}"))
    } else {
        let why = "covers nothing unless the kind is spelt just so, with no capital";
        (!kind.starts_with(char::is_uppercase)).then(|| format!("the rule for {id} {why}"))
    })
}
