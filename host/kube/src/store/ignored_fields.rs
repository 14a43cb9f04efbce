//! Keeps the values of fields that an apply leaves out on purpose.
//!
//! An apply removes what its manager applied before and nobody else owns, so such a field is first
//! handed to another manager. A field inside an atomic list or map has no owner of its own, so its
//! value is sent along instead.

use serde_json::{Value, json};
use trimtab_contract::{Object, patch};

use super::managers::{self, MANAGED_FIELDS};

/// The field manager that holds ignored fields until someone else sets them.
pub(super) const KEEPER: &str = "trimtab-ignored";

/// An ignored field that the live object has, and the wanted one lacks.
pub(super) struct IgnoredField<'a> {
    steps: Vec<Step<'a>>,
}

#[derive(Clone)]
struct Step<'a> {
    /// The map key, or the index in the live list.
    key: String,
    is_item: bool,
    live: &'a Value,
    /// Where the wanted object has this step, if it has.
    wanted_key: Option<String>,
}

/// Returns the fields that the pointers name. An index counts in the wanted list, and finds the
/// live item of the same name, since others may have added items.
pub(super) fn find<'a>(
    pointers: &[String],
    wanted: &Value,
    live: &'a Value,
) -> Vec<IgnoredField<'a>> {
    let mut found = Vec::new();
    for pointer in pointers {
        let path: Vec<_> = patch::segments(pointer).map(String::from).collect();
        descend(&path, wanted, live, &[], &mut found);
    }
    found
}

fn descend<'a>(
    path: &[String],
    wanted: &Value,
    live: &'a Value,
    steps: &[Step<'a>],
    found: &mut Vec<IgnoredField<'a>>,
) {
    let Some((segment, rest)) = path.split_first() else {
        if wanted.is_null() && !steps.is_empty() {
            found.push(IgnoredField { steps: steps.to_vec() });
        }
        return;
    };
    let mut follow = |step: Step<'a>, wanted: &Value| {
        if segment == "*" || segment == step.wanted_key.as_ref().unwrap_or(&step.key) {
            descend(rest, wanted, step.live, &[steps, &[step]].concat(), found);
        }
    };
    for (key, live) in live.as_object().into_iter().flatten() {
        let wanted_key = (!wanted[key].is_null()).then(|| key.clone());
        follow(Step { key: key.clone(), is_item: false, live, wanted_key }, &wanted[key]);
    }
    for (index, live) in live.as_array().into_iter().flatten().enumerate() {
        let is_same = |item: &&Value| item["name"] == live["name"];
        let at = match wanted.get(index).filter(is_same) {
            Some(_) => Some(index),
            None if live["name"].is_null() => None,
            None => wanted.as_array().into_iter().flatten().position(|item| is_same(&item)),
        };
        let wanted_key = at.map(|at| at.to_string());
        let step = Step { key: index.to_string(), is_item: true, live, wanted_key };
        follow(step, at.map_or(&Value::Null, |at| &wanted[at]));
    }
}

impl IgnoredField<'_> {
    /// Returns whether an apply may lose the value, going by our own field set alone.
    pub fn is_at_risk(&self, ours: &Value) -> bool {
        let members = self.members(ours);
        let reached = members.last().map_or(ours, |(_, set)| set);
        match self.steps.get(members.len()) {
            None => true,
            // What we apply and do not own yet may be atomic.
            Some(next) => next.wanted_key.is_some() || (!members.is_empty() && is_leaf(reached)),
        }
    }

    /// Returns whether some manager owns a list or map around the field as a whole.
    pub fn is_inside_atomic(&self, live: &Object) -> bool {
        let paths = || live.items(MANAGED_FIELDS).iter().map(|it| self.members(&it["fieldsV1"]));
        let deepest = paths().map(|members| members.len()).max().unwrap_or(0);
        (1..self.steps.len()).contains(&deepest)
            && paths().all(|members| members.get(deepest - 1).is_none_or(|(_, set)| is_leaf(set)))
    }

    /// Copies the live value into the wanted object, unless an item or a map around it is no longer
    /// wanted.
    pub fn copy_into(&self, wanted: &mut Object) {
        let Some((last, parents)) = self.steps.split_last() else { return };
        let parent: Option<String> = (parents.iter())
            .map(|step| Some(format!("/{}", patch::escape(step.wanted_key.as_ref()?))))
            .collect();
        if let Some(parent) = parent.filter(|parent| wanted.at(parent).is_object()) {
            wanted.set(&format!("{parent}/{}", patch::escape(&last.key)), last.live.clone());
        }
    }

    /// Returns the part of a field set that holds this field. A list item is no member of it, so an
    /// item that is no longer wanted still goes.
    fn part_of(&self, set: &Value) -> Option<Value> {
        let mut members = self.members(set);
        let (name, inner) = members.pop_if(|_| self.is_in(set))?;
        Some(members.iter().rfold(json!({name: inner}), |inner, (name, set)| {
            let mut outer = json!({*name: inner});
            if name.starts_with("f:") && set.get(".").is_some() {
                outer[*name]["."] = json!({});
            }
            outer
        }))
    }

    fn is_in(&self, set: &Value) -> bool {
        self.members(set).len() == self.steps.len()
    }

    /// Returns the members of a field set that lead to this field, as far as it has them.
    fn members<'s>(&self, mut set: &'s Value) -> Vec<(&'s str, &'s Value)> {
        let member = |step: &Step| {
            let (name, inner) = set.as_object()?.iter().find(|(name, _)| match step.is_item {
                true => managers::names_item(name, &step.key, step.live),
                false => name.strip_prefix("f:") == Some(&step.key),
            })?;
            set = inner;
            Some((name.as_str(), inner))
        };
        self.steps.iter().map_while(member).collect()
    }
}

/// Returns the `managedFields` in which the keeper shares the ignored fields that a manager has
/// applied, or `None` if it shares them already.
pub(super) fn handed_over(
    fields: &[IgnoredField],
    live: &Object,
    manager: &str,
) -> Option<Vec<Value>> {
    let ours = managers::applied_by(live, manager)?;
    let before = managers::applied_by(live, KEEPER).map_or(json!({}), |it| it["fieldsV1"].clone());
    let mut kept = before.clone();
    for part in fields.iter().filter_map(|field| field.part_of(&ours["fieldsV1"])) {
        managers::unite(&mut kept, &part);
    }
    (kept != before).then(|| with_keeper(live, ours, kept))
}

/// Returns the `managedFields` in which the keeper holds only what is still ignored, or `None` if
/// that is so already. A field that it held on to could never be removed.
pub(super) fn taken_back(fields: &[IgnoredField], live: &Object) -> Option<Vec<Value>> {
    let keeper = managers::applied_by(live, KEEPER)?;
    let mut kept = json!({});
    for part in fields.iter().filter_map(|field| field.part_of(&keeper["fieldsV1"])) {
        managers::unite(&mut kept, &part);
    }
    (kept != keeper["fieldsV1"]).then(|| with_keeper(live, keeper, kept))
}

fn with_keeper(live: &Object, like: &Value, set: Value) -> Vec<Value> {
    let others = live.items(MANAGED_FIELDS).iter().filter(|entry| entry["manager"] != KEEPER);
    let keeper = (!is_leaf(&set)).then(|| {
        let mut entry = like.clone();
        entry["manager"] = KEEPER.into();
        entry["fieldsV1"] = set;
        entry
    });
    others.cloned().chain(keeper).collect()
}

fn is_leaf(set: &Value) -> bool {
    set.as_object().is_some_and(|members| members.is_empty())
}
