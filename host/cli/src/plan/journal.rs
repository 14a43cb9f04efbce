//! Judges each write, makes it in memory, and remembers what it did to its object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::admission::Severity;
use trimtab_contract::kinds::{Kind, is_built_in};
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef, Time};
use trimtab_core::plugin::Plugin;
use trimtab_core::store::{CachedObject, Operation, RefusalReason, StoreWriter, Write, WriteError};
use trimtab_core::text::counted;

use super::finalizers::hold_crd;
use super::overlay::{Overlay, is_crd};
use super::refusals::{self, Doubt};
use crate::admission::AdmissionChain;

pub struct Journal {
    pub overlay: Arc<Overlay>,
    plugins: Vec<Arc<Plugin>>,
    now: Time,
    pub entries: Mutex<HashMap<ObjectKey, Entry>>,
}

/// What the writes to one object add up to.
pub struct Entry {
    /// How many objects were written before this one.
    pub position: usize,
    pub target: ObjectRef,
    pub before: Option<Arc<CachedObject>>,
    /// The object as the last write that did not delete it has left it, or would have.
    pub after: Option<Arc<CachedObject>>,
    /// The object as the user's own write has left it.
    pub asked: Option<Arc<CachedObject>>,
    pub was_created: bool,
    pub was_deleted: bool,
    pub status_was_written: bool,
    /// The first plugin that wrote it, with that pass's subject.
    pub author: Option<(String, ObjectKey)>,
    pub origin: Option<String>,
    /// The refusal of the user's own write. A plugin may try again, so its last pass counts.
    pub refusal: Option<String>,
    pub denials: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
    doubts: BTreeSet<Doubt>,
}

impl Journal {
    pub fn new(overlay: Arc<Overlay>, plugins: Vec<Arc<Plugin>>, now: Time) -> Self {
        Self { overlay, plugins, now, entries: Mutex::default() }
    }

    /// Edits the entry of an object, which begins with the object as it is now.
    pub fn note(&self, target: &ObjectRef, edit: impl FnOnce(&mut Entry)) {
        let mut entries = self.entries.lock();
        let (position, key) = (entries.len(), target.key());
        let before = self.overlay.memory.object(&key);
        edit(entries.entry(key).or_insert_with(|| Entry {
            position,
            target: target.clone(),
            before,
            after: None,
            asked: None,
            was_created: false,
            was_deleted: false,
            status_was_written: false,
            author: None,
            origin: None,
            refusal: None,
            denials: BTreeSet::new(),
            warnings: BTreeSet::new(),
            doubts: BTreeSet::new(),
        }));
    }

    /// Makes an object healthy, unless its status is a plugin's to write.
    pub fn assume_ready(&self, key: &ObjectKey) {
        if is_built_in(&key.group, &key.kind) || !self.has_plugin_for(&key.group_kind()) {
            self.overlay.memory.assume_ready(key);
        }
    }

    fn has_plugin_for(&self, kind: &GroupKind) -> bool {
        self.plugins.iter().any(|plugin| plugin.subject_kinds().contains(kind))
    }

    /// Returns the subjects that the server deletes before this object goes, if it is their CRD.
    fn hold_for_subjects(&self, key: &ObjectKey, object: &CachedObject) -> Option<Vec<ObjectKey>> {
        let crd = is_crd(key).then(|| object.parse())?;
        let kind = Kind::from_crd(&crd).filter(|kind| self.has_plugin_for(&kind.id))?;
        Some(hold_crd(&self.overlay, crd, &kind))
    }

    /// Returns a line for each reason why the server or a policy gave no verdict.
    pub fn unanswered(&self) -> impl Iterator<Item = String> {
        self.doubts().into_iter().filter_map(|(doubt, objects)| match doubt {
            Doubt::Unanswered(why) => Some(format!("cannot judge {objects}: {why}")),
            Doubt::Unauthorized | Doubt::Premature => None,
        })
    }

    pub fn unauthorized(&self) -> Option<String> {
        let objects = self.doubts().remove(&Doubt::Unauthorized)?;
        Some(format!(
            "the server may refuse {objects}: a dry run needs the right to write, so only \
             trimtab's model was asked"
        ))
    }

    pub fn judged_by_model(&self) -> Option<String> {
        let objects = self.doubts().remove(&Doubt::Premature)?;
        Some(format!(
            "the server accepts {objects}, as trimtab's model does; a dry run would need the \
             earlier changes"
        ))
    }

    /// Returns the objects that each doubt is about, in words.
    fn doubts(&self) -> BTreeMap<Doubt, String> {
        let (entries, mut keys) = (self.entries.lock(), BTreeMap::<_, BTreeSet<_>>::new());
        for (key, entry) in entries.iter() {
            entry.doubts.iter().for_each(|it| _ = keys.entry(it.clone()).or_default().insert(key));
        }
        let in_words = |keys: BTreeSet<&ObjectKey>| {
            let first = keys.first().map(ToString::to_string).unwrap_or_default();
            match keys.len() {
                1 => first,
                count => format!("{first} and {}", counted(count - 1, "other object")),
            }
        };
        keys.into_iter().map(|(doubt, keys)| (doubt, in_words(keys))).collect()
    }

    /// A denial stops nothing here, so that the plan shows what lies behind it.
    fn admit(&self, write: &Write, old: Option<&CachedObject>, new: Option<&Object>) {
        if self.plugins.iter().all(|plugin| plugin.manifest.admits.is_empty()) {
            return;
        }
        let schemas = self.overlay.memory.schemas();
        let chain = AdmissionChain::over(self.overlay.clone(), schemas, &self.plugins, self.now);
        let new = new.filter(|_| !write.operation.is_deletion()).cloned();
        let review = chain.review(&write.kind, old.map(CachedObject::parse), new, None);
        self.note(&write.target, |entry| {
            let admissions = review.map(|review| review.admissions).unwrap_or_else(|why| {
                entry.doubts.insert(Doubt::Unanswered(why));
                Vec::new()
            });
            for admission in admissions {
                let undecided = admission.undecided.iter();
                entry.doubts.extend(undecided.map(|why| Doubt::Unanswered(why.to_string())));
                for violation in &admission.violations {
                    match violation.severity {
                        Severity::Deny => entry.denials.insert(violation.to_string()),
                        _ => entry.warnings.insert(violation.to_string()),
                    };
                }
            }
        });
    }

    fn judge(&self, write: &Write, old: Option<&CachedObject>) -> Result<(), WriteError> {
        let new = self.overlay.memory.dry_run(write)?;
        self.admit(write, old, new.as_ref());
        let (verdict, doubt) = refusals::foresee(self, write, old, new.as_ref());
        self.note(&write.target, |entry| {
            entry.warnings.extend(write.warnings.take());
            // Nothing is assumed of a refused write, or of a finalizer on a subject that is new.
            let is_assumed = verdict.is_ok() && write.subject != Some(write.target.key());
            entry.doubts.extend(doubt.filter(|it| is_assumed || *it != Doubt::Premature));
            if let Some(refused) = new.filter(|_| verdict.is_err()) {
                entry.after = Some(Arc::new(CachedObject::new(refused)));
            }
        });
        verdict
    }
}

impl StoreWriter for Journal {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let (memory, key) = (&self.overlay.memory, write.target.key());
        let unread = |error| WriteError::refused(RefusalReason::Unavailable, error);
        let old = self.overlay.prepare(&write.target).map_err(unread)?;
        self.note(&write.target, |entry| {
            let author = write.subject.clone().map(|subject| (write.plugin.clone(), subject));
            entry.author = entry.author.take().or(author);
            // The two sides of a diff must be at one version.
            if entry.target != write.target {
                entry.target = write.target.clone();
                let converted =
                    entry.before.as_ref().and_then(|_| self.overlay.live_at(&write.target));
                entry.before =
                    converted.map(|it| Arc::new(CachedObject::new(it))).or(entry.before.take());
            }
        });
        let is_status = matches!(write.operation, Operation::Merge { status: true, .. });
        if !is_status {
            self.judge(write, old.as_deref())?;
        }
        let is_deletion = write.operation.is_deletion();
        let deleted = old.as_deref().filter(|_| is_deletion);
        let subjects = deleted.and_then(|deleted| self.hold_for_subjects(&key, deleted));
        let written = memory.write(write)?;
        subjects.iter().flatten().for_each(|subject| _ = memory.delete(subject));
        // A plugin's patch is seldom more than a label or a finalizer, which mends nothing.
        let is_patch =
            matches!(write.operation, Operation::Merge { .. }) && write.subject.is_some();
        if !is_deletion && !is_patch {
            self.assume_ready(&key);
        }
        let held = written.and_then(|_| memory.object(&key));
        self.note(&write.target, |entry| {
            if old.is_none() && !is_deletion {
                entry.was_created = true;
                // The cluster may have one that has gone with its Namespace or its owner.
                entry.before = entry.before.take().or_else(|| self.overlay.original(&key));
            }
            entry.was_deleted |= is_deletion;
            entry.status_was_written |= is_status;
            if let Some(held) = held.as_ref().filter(|it| !it.is_deleting()) {
                entry.after = Some(held.clone());
            }
        });
        Ok(held)
    }
}
