//! Plans which of the inventory's unwanted objects may be removed now.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_health::State;
use trimtab_sdk::{
    Action, Cluster, Object, ObjectKey, ObjectRef, ReadError, Refusal, Standing, json,
};

use crate::apply_order::ApplyOrder;
use crate::finding::Finding;
use crate::spec::Protected;
use crate::status::{OtherBundles, Record};

/// An object of the inventory that no application wants.
pub struct Leftover<'a> {
    pub target: &'a ObjectRef,
    pub record: &'a Record,
    /// Whether all that its application wants instead has landed.
    pub replaced: bool,
}

#[derive(Default)]
pub struct Removal {
    /// Writes for objects that seem gone, which are sent before the inventory forgets them. They do
    /// nothing unless the read was stale.
    pub confirmations: Vec<Action>,
    pub actions: Vec<Action>,
    /// A finding for each object that still exists, grouped by application.
    pub findings: BTreeMap<String, Vec<Finding>>,
}

pub struct Pruner<'a> {
    pub others: &'a OtherBundles<'a>,
    pub cluster: Cluster<'a>,
    pub refusals: &'a [Refusal],
    /// What the Bundle still wants.
    pub wanted: Vec<&'a ObjectKey>,
    /// Whether every object is released rather than deleted.
    pub orphan: bool,
}

struct Remaining<'a> {
    leftover: &'a Leftover<'a>,
    key: ObjectKey,
    order: ApplyOrder,
    action: Result<PruneAction, ReadError>,
}

enum PruneAction {
    Release(ObjectRef),
    Delete(Object),
}

impl Pruner<'_> {
    pub fn plan(&self, leftovers: &[Leftover]) -> Removal {
        let mut removal = Removal::default();
        let mut remaining = Vec::new();
        for leftover in leftovers {
            let key = leftover.target.key();
            match self.find(leftover.target).transpose() {
                None => self.confirm(leftover, &mut removal),
                Some(live) => {
                    let action = live.and_then(|live| self.choose_action(live, leftover.record));
                    remaining.push(Remaining {
                        leftover,
                        order: ApplyOrder::of(&key),
                        key,
                        action,
                    });
                }
            }
        }
        for (object, awaited) in remaining.iter().zip(self.awaited(&remaining)) {
            let progress = |message| Finding::new(&object.key, State::Progressing, message);
            let finding = match (&object.action, awaited) {
                (Err(error), _) => Finding::unreadable(&object.key, error),
                (Ok(PruneAction::Delete(live)), _) if live.is_deleting() => {
                    progress(terminating(live))
                }
                (_, Some(awaited)) => progress(format!("is removed after {awaited}")),
                (Ok(chosen), None) => {
                    let (action, message) = match chosen {
                        PruneAction::Release(target) => (release(target.clone()), "being released"),
                        PruneAction::Delete(live) => (delete(live.reference()), "being deleted"),
                    };
                    removal.actions.push(action);
                    Finding::refused(&object.key, self.refusals)
                        .unwrap_or_else(|| progress(message.to_owned()))
                }
            };
            removal.note(object.leftover, finding);
        }
        removal
    }

    /// Returns the object if it exists and is ours, at whichever version is served by now.
    fn find(&self, target: &ObjectRef) -> Result<Option<Object>, ReadError> {
        match self.find_at(target) {
            // Its kind is namespaced by now, so an object with no namespace cannot exist.
            Err(ReadError::InvalidQuery(_)) if target.namespace.is_none() => Ok(None),
            Err(ReadError::UnknownKind) => {
                let Some(kind) = self.cluster.describe(target.group(), &target.kind)? else {
                    return Ok(None);
                };
                let version = kind.versions.first().ok_or(ReadError::UnknownKind)?;
                let api_version =
                    format!("{}/{version}", kind.group).trim_start_matches('/').into();
                self.find_at(&ObjectRef { api_version, ..target.clone() })
            }
            found => found,
        }
    }

    fn find_at(&self, target: &ObjectRef) -> Result<Option<Object>, ReadError> {
        let mut stub = Object::from(json!({"apiVersion": target.api_version, "kind": target.kind}));
        stub.set("/metadata/name", target.name.as_str());
        if let Some(namespace) = &target.namespace {
            stub.set("/metadata/namespace", namespace.as_str());
        }
        match self.cluster.compare(&stub)? {
            Standing::Absent | Standing::Foreign => Ok(None),
            Standing::Outdated | Standing::Current => self.cluster.get(target),
        }
    }

    fn confirm(&self, leftover: &Leftover, removal: &mut Removal) {
        let (target, key) = (leftover.target.clone(), leftover.target.key());
        let keep = self.orphan || Protected::of(&key).is_some();
        let action = if keep { release(target) } else { delete(target) };
        match Finding::refused(&key, self.refusals) {
            // A refused write among the confirmations would hold up the status and every other
            // application.
            Some(finding) => {
                removal.actions.push(action);
                removal.note(leftover, finding);
            }
            None => removal.confirmations.push(action),
        }
    }

    fn choose_action(&self, live: Object, record: &Record) -> Result<PruneAction, ReadError> {
        let keep = match Protected::of(&live.key()) {
            _ if self.orphan => true,
            None => false,
            Some(kind) if !record.allow_delete.contains(&kind) => true,
            Some(_) => {
                let others = self.others.inventory()?;
                let mut users = others.iter().chain(self.wanted.iter().copied());
                others.contains(&live.key()) || users.any(|user| contains(&live, user))
            }
        };
        Ok(if keep { PruneAction::Release(live.reference()) } else { PruneAction::Delete(live) })
    }

    /// Returns, for each object, what has to happen before it may be removed.
    fn awaited(&self, remaining: &[Remaining]) -> Vec<Option<String>> {
        let content_of = |object: &Remaining| match &object.action {
            Ok(PruneAction::Delete(live)) if object.order == ApplyOrder::Prerequisite => {
                remaining.iter().find(|other| contains(live, &other.key))
            }
            _ => None,
        };
        // What waits for its contents holds nothing up, or the two could wait for each other.
        let unblocked = || remaining.iter().filter(|object| content_of(object).is_none());
        let last = unblocked().map(|object| object.leftover.record).max_by_key(|last| last.rank());
        let mut first_to_go = BTreeMap::<&str, &Remaining>::new();
        for object in unblocked() {
            let first = first_to_go.entry(&object.leftover.record.name).or_insert(object);
            if object.order > first.order {
                *first = object;
            }
        }
        let awaited = |object: &Remaining| {
            let record = object.leftover.record;
            if self.orphan {
                None
            } else if !object.leftover.replaced {
                Some("the new objects have landed".to_owned())
            } else if let Some(last) = last.filter(|last| last.rank() > record.rank()) {
                Some(format!("the objects of `{}`", last.name))
            } else {
                let first = first_to_go.get(record.name.as_str()).copied();
                let earlier = first.filter(|first| first.order > object.order);
                earlier.or_else(|| content_of(object)).map(|other| other.key.to_string())
            }
        };
        remaining.iter().map(awaited).collect()
    }
}

impl Removal {
    /// Returns the objects that the inventory may forget once the confirmations are written.
    pub fn gone(&self) -> BTreeSet<ObjectKey> {
        self.confirmations.iter().map(|action| action.target().key()).collect()
    }

    pub fn note(&mut self, leftover: &Leftover, finding: Finding) {
        self.findings.entry(leftover.record.name.clone()).or_default().push(finding);
    }
}

/// Returns whether deleting `container` would take the other object with it.
fn contains(container: &Object, other: &ObjectKey) -> bool {
    match container.kind() {
        "Namespace" => other.namespace.as_deref() == Some(container.name()),
        "CustomResourceDefinition" => {
            container.text("/spec/group") == Some(&other.group)
                && container.text("/spec/names/kind") == Some(&other.kind)
        }
        _ => false,
    }
}

fn terminating(live: &Object) -> String {
    match live.finalizers().collect::<Vec<_>>().join(", ") {
        finalizers if finalizers.is_empty() => "being deleted".to_owned(),
        finalizers => format!("being deleted, and held by {finalizers}"),
    }
}

fn delete(target: ObjectRef) -> Action {
    Action::Delete { target, foreground: false }
}

fn release(target: ObjectRef) -> Action {
    Action::Release { target }
}
