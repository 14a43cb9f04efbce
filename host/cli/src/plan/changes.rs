//! Turns the journal into one change for each object.

use std::collections::HashMap;

use serde_json::Value;
use trimtab_contract::{Object, ObjectKey, patch};
use trimtab_core::secrets::{Masked, Secrets};
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{CachedObject, drop_empty_metadata, mark};
use trimtab_core::text::cut_middle;

use super::edits::LAST_APPLIED;
use super::journal::{Entry, Journal};
use super::overlay::Overlay;
use super::passes::Passes;
use super::{Action, Change};
use crate::render::diff::unified;

/// The server may quote a whole Pod template between the field and the cause.
const MAX_REFUSAL_BYTES: usize = 600;

pub fn of(journal: &Journal, passes: &Passes, with_diffs: bool) -> Vec<Change> {
    let (memory, secrets) = (&journal.overlay.memory, &passes.secrets);
    let mut refusals = HashMap::new();
    for (author, last) in &passes.last {
        for (refusal, is_deletion) in &last.refusals {
            // The host refuses some writes before they reach the journal.
            journal.note(&refusal.target, |entry| {
                entry.author.get_or_insert_with(|| author.clone());
                entry.was_deleted |= is_deletion;
            });
            let text = format!("{}: {}", refusal.reason, refusal.message);
            refusals.insert(refusal.target.key(), text);
        }
    }
    let change = |(key, entry): (&ObjectKey, &Entry)| {
        let refusal = entry.refusal.as_ref().or(refusals.get(key)).cloned();
        let exists = memory.object(key).is_some();
        let action = entry.action(exists);
        // The status of a suspended subject differs only because the plan has resumed it.
        let with_status = entry.status_was_written && !passes.suspended.contains(key);
        let sides = entry.sides(memory, action, with_status);
        let overwriter = entry.overwriter(memory, action);
        let [old, new] = [&entry.before, &entry.after].map(|it| it.as_ref()?.mark());
        let has_no_effect = match action {
            Action::Create => !entry.was_created,
            Action::Update => entry.after.is_none() || sides[0] == sides[1] && old == new,
            _ => false,
        };
        if has_no_effect && refusal.is_none() && overwriter.is_none() {
            return None;
        }
        let is_about_status = sides.iter().flatten().any(|side| !side["status"].is_null());
        // Of a write that the host refuses, the content is not known.
        let has_diff = with_diffs && (entry.after.is_some() || action == Action::Delete);
        let (plugin, subject) = entry.author.clone().unzip();
        let undone = overwriter.map(|it| format!("plugin {it} overwrites what the file changes"));
        let change = Change {
            action,
            object: entry.target.clone(),
            subject: subject.and_then(|subject| passes.subjects.get(&subject).cloned()),
            plugin,
            origin: entry.origin.clone(),
            temporary: entry.was_created && !exists,
            refusal: refusal
                .map(|text| secrets.mask(text).map(|it| cut_middle(it, MAX_REFUSAL_BYTES))),
            denials: secrets.mask_each(entry.denials.iter().cloned().collect()),
            warnings: secrets.mask_each(entry.warnings.iter().cloned().chain(undone).collect()),
            dependents: Vec::new(),
            diff: has_diff.then(|| diff(key, sides, secrets)).flatten(),
        };
        Some(((action, is_about_status, entry.position), change))
    };
    let mut changes: Vec<_> = journal.entries.lock().iter().filter_map(change).collect();
    changes.sort_by_key(|(order, _)| *order);
    changes.into_iter().map(|(_, change)| change).collect()
}

/// Returns a line for each deletion that a plugin's finalizer would keep from ending.
pub fn held_deletions(changes: &[Change], overlay: &Overlay) -> Vec<String> {
    let line = |change: &Change| {
        let held = overlay.memory.object(&change.object.key()).filter(|it| it.is_deleting())?;
        let finalizers = held.parse().finalizers().collect::<Vec<_>>().join(", ");
        Some(format!("{} would stay until its finalizers are removed: {finalizers}", change.object))
    };
    changes.iter().filter(|change| change.deletes()).filter_map(line).collect()
}

impl Entry {
    fn action(&self, exists: bool) -> Action {
        let is_marked = |side: &CachedObject| side.mark().is_some();
        match &self.before {
            None => Action::Create,
            Some(_) if self.was_created => Action::Replace,
            Some(_) if self.was_deleted || !exists => Action::Delete,
            Some(old) if is_marked(old) && self.after.as_ref().is_some_and(|it| !is_marked(it)) => {
                Action::Release
            }
            Some(_) => Action::Update,
        }
    }

    /// Returns the plugin that sets back a field which the user's file changes.
    fn overwriter(&self, memory: &MemoryStore, action: Action) -> Option<&str> {
        let (plugin, _) = self.author.as_ref().filter(|_| action == Action::Update)?;
        let sides = [self.before.as_ref()?, self.asked.as_ref()?, self.after.as_ref()?];
        let [before, asked, after] = sides.map(|side| {
            let mut side = shown(memory, side, action);
            side.remove("/status");
            side
        });
        let mut again = after.clone();
        json_patch::merge(&mut again, &patch::merge_diff(&before, &asked)?);
        drop_empty_metadata(&mut again);
        (again != after).then_some(plugin)
    }

    /// Returns the object before and after. It has a status only if a plugin wrote nothing else,
    /// since any other is assumed, or follows from the rest.
    fn sides(
        &self,
        memory: &MemoryStore,
        action: Action,
        with_status: bool,
    ) -> [Option<Object>; 2] {
        let after = self.after.as_ref().filter(|_| action != Action::Delete);
        let mut sides =
            [self.before.as_ref(), after].map(|side| Some(shown(memory, side?, action)));
        let statuses = sides.each_mut().map(|side| side.as_mut()?.remove("/status"));
        if with_status && sides[0] == sides[1] {
            for (side, status) in sides.iter_mut().flatten().zip(statuses) {
                status.into_iter().for_each(|status| side.set("/status", status));
            }
        }
        sides
    }
}

fn shown(memory: &MemoryStore, side: &CachedObject, action: Action) -> Object {
    let is_new = action == Action::Create;
    let mut object = if is_new { memory.as_written(side) } else { side.parse() };
    if !is_new {
        memory.schemas().normalize_as_stored(&mut object);
    }
    object.remove(LAST_APPLIED);
    // The change itself names the owner of what comes or goes.
    if matches!(action, Action::Create | Action::Delete) {
        object.remove(mark::POINTER);
    }
    drop_empty_metadata(&mut object);
    CachedObject::new(object).comparable()
}

fn diff(
    key: &ObjectKey,
    [mut before, mut after]: [Option<Object>; 2],
    secrets: &Secrets,
) -> Option<Masked<String>> {
    abridge_binary_data(&mut before, &mut after);
    unified(key, before, after, secrets)
}

/// Nobody can review base64, and the objects in an archive are changes of their own.
fn abridge_binary_data(before: &mut Option<Object>, after: &mut Option<Object>) {
    let data_of = |side: &Option<Object>| side.as_ref().map(|it| it["binaryData"].clone());
    let old = data_of(before).unwrap_or_default();
    for object in [before, after].into_iter().flatten().filter(|it| it.is("", "ConfigMap")) {
        let data = object.get_mut("binaryData").and_then(Value::as_object_mut);
        for (key, value) in data.into_iter().flatten() {
            let bytes = value.as_str().unwrap_or_default().trim_end_matches('=').len() * 3 / 4;
            let how = if old.get(key).is_some_and(|old| old != value) { ", changed" } else { "" };
            *value = format!("({bytes} bytes{how})").into();
        }
    }
}
