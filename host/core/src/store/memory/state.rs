//! The objects, and what the API server and the garbage collector would do to them.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, Object, ObjectKey, split_api_version};
use trimtab_model::{ManagedFields, Schemas, WriteOptions, WrittenPart};

use super::assume_ready::assume_ready;
use super::field_managers::{self, FieldManagers, MANAGED_FIELDS};
use super::served_kinds::{ServedKinds, counts_generations};
use super::written::Written;
use crate::clock::Clock;
use crate::hash::uid_from;
use crate::store::{CachedObject, OWNERS, ObjectIndex, WatchEvent, drop_empty_metadata, mark};

const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
/// The field manager of a user's edits. An adoption takes over from it.
const USER: &str = "kubectl-edit";
const GARBAGE_COLLECTOR: &str = "kube-controller-manager";

/// Who makes an update, which decides who owns the fields afterwards.
pub(super) enum Author<'a> {
    /// The API server owns nothing.
    Server,
    /// This manager takes the fields that it changes.
    Updater(&'a str),
    /// An apply has settled the managers, or the object has brought its own.
    Known(ManagedFields),
}

#[derive(Clone)]
pub(super) struct MemoryState {
    pub kinds: ServedKinds,
    pub schemas: Schemas,
    pub indexes: BTreeMap<GroupKind, ObjectIndex>,
    pub field_managers: FieldManagers,
    /// The events that the event handler has yet to hear of.
    pub events: Vec<WatchEvent>,
    /// The dependents of each owner, by its UID. A set may hold objects that no longer refer to
    /// that owner.
    dependents: HashMap<String, BTreeSet<ObjectKey>>,
    /// The UIDs of objects that were here and are gone.
    removed: BTreeSet<String>,
    /// Objects, each with the UID of an owner that it has lost. They are queued, since a chain of
    /// owners may be too long for recursion.
    lost_owner: VecDeque<(ObjectKey, String)>,
    /// No object has a higher resource version.
    revision: u64,
    pub clock: Clock,
    assume_ready: bool,
}

impl MemoryState {
    pub fn new(clock: Clock, assume_ready: bool) -> Self {
        Self {
            kinds: ServedKinds::default(),
            schemas: Schemas::default(),
            indexes: BTreeMap::new(),
            field_managers: FieldManagers::default(),
            events: Vec::new(),
            dependents: HashMap::new(),
            removed: BTreeSet::new(),
            lost_owner: VecDeque::new(),
            revision: 0,
            clock,
            assume_ready,
        }
    }

    pub fn object(&self, key: &ObjectKey) -> Option<&Arc<CachedObject>> {
        self.indexes.get(&key.group_kind())?.get(key.namespace.as_deref(), &key.name)
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectKey, &Arc<CachedObject>)> {
        self.indexes.iter().flat_map(|(kind, index)| index.iter().map(|o| (o.key(kind), o)))
    }

    pub fn define(&mut self, crd: &Object) {
        if let Some(kind) = Kind::from_crd(crd) {
            if let Err(error) = self.schemas.define(crd) {
                tracing::debug!("{} is taken to have no schema: {error}", kind.id);
            }
            self.serve(kind);
        }
    }

    pub fn learn(&mut self, object: &Object) -> Arc<Kind> {
        let id = GroupKind::new(object.group(), object.kind());
        if let Some(kind) = self.kinds.extended_for(&id, object) {
            self.serve(kind);
        }
        self.kinds.get(&id).expect("it was just served").clone()
    }

    pub fn serve(&mut self, kind: Kind) {
        let id = kind.id.clone();
        if self.kinds.insert(kind) {
            self.events.push(WatchEvent::Kind(id));
        }
    }

    /// Returns a state with the same kinds, and at most this one object.
    pub fn with_only(&self, key: &ObjectKey) -> Self {
        let mut alone = Self::new(self.clock.clone(), self.assume_ready);
        (alone.kinds, alone.schemas) = (self.kinds.clone(), self.schemas.clone());
        (alone.revision, alone.field_managers) = (self.revision, self.field_managers.only(key));
        if let Some(object) = self.object(key) {
            alone.indexes.entry(key.group_kind()).or_default().insert(object.clone());
        }
        alone
    }

    pub fn load(&mut self, mut object: Object) {
        let key = object.key();
        let version = object.text("/metadata/resourceVersion").and_then(|v| v.parse().ok());
        self.revision = self.revision.max(version.unwrap_or(0));
        self.field_managers.take_from(&self.schemas, &key, &mut object);
        self.commit(object, None);
        self.events.clear();
    }

    pub fn put(&mut self, mut object: Object) {
        let key = object.key();
        let Some(old) = self.object(&key).map(|old| old.parse()) else {
            self.field_managers.take_from(&self.schemas, &key, &mut object);
            let written = self.normalize(&mut object);
            return self.insert(object, written);
        };
        let entries = object.remove(MANAGED_FIELDS).unwrap_or_default();
        let author = match field_managers::read(&self.schemas, &entries, &object) {
            managed if managed.is_empty() => Author::Updater(USER),
            managed => Author::Known(managed),
        };
        let written = self.normalize(&mut object);
        self.update(&old, object, author, written.clone());
        self.respell(&key, written);
    }

    /// Fills in the server's metadata wherever a normalized object has none.
    pub fn insert(&mut self, mut object: Object, written: Written) {
        let key = object.key();
        let version = object.text("/metadata/resourceVersion").and_then(|v| v.parse().ok());
        self.revision = self.revision.saturating_add(1).max(version.unwrap_or(0));
        object.set("/metadata/resourceVersion", version.unwrap_or(self.revision).to_string());
        if object.uid().is_empty() {
            object.set("/metadata/uid", uid(&key, self.revision));
        }
        if object.at("/metadata/creationTimestamp").is_null() {
            object.set("/metadata/creationTimestamp", self.clock.now().to_string());
        }
        if object.generation().is_none() && counts_generations(&key.group_kind()) {
            // A hand-written status is taken to describe the spec beside it.
            let observed = object.at("/status/observedGeneration").as_i64();
            object.set("/metadata/generation", observed.unwrap_or(1));
        }
        self.simulate_controllers(&mut object);
        self.commit(object, written);
    }

    pub fn update(&mut self, old: &Object, mut new: Object, author: Author, written: Written) {
        for field in ["uid", "resourceVersion", "generation", "creationTimestamp"] {
            let pointer = format!("/metadata/{field}");
            match old.at(&pointer) {
                Value::Null => _ = new.remove(&pointer),
                value => new.set(&pointer, value.clone()),
            }
        }
        if old.is_deleting() {
            new.set("/metadata/deletionTimestamp", old.at("/metadata/deletionTimestamp").clone());
        }
        drop_empty_metadata(&mut new);
        let version = split_api_version(new.api_version()).1.to_owned();
        let has_status_subresource = self.learn(&new).has_status_subresource(&version);
        let counts = |field: &&String| match field.as_str() {
            "apiVersion" | "metadata" => false,
            "status" => !has_status_subresource,
            _ => true,
        };
        let fields = [old, &new].into_iter().filter_map(|o| o.as_object()).flat_map(|o| o.keys());
        let changed = fields.filter(counts).any(|field| old[field] != new[field]);
        if let Some(generation) = old.generation().filter(|_| changed) {
            new.set("/metadata/generation", generation.saturating_add(1));
        }
        let is_known = matches!(author, Author::Known(_));
        let managed = match author {
            Author::Server => None,
            Author::Updater(manager) => self.updated_by(manager, old, &new, has_status_subresource),
            Author::Known(managed) => Some(managed),
        };
        self.simulate_controllers(&mut new);
        // An edit that the simulated controllers undo takes no fields.
        let is_same = new == *old;
        let managed = managed.filter(|_| is_known || !is_same);
        let has_new_managers = managed.is_some_and(|it| self.field_managers.set(&old.key(), &it));
        if is_same && !has_new_managers {
            return;
        }
        if new.is_deleting() && new.finalizers().next().is_none() {
            return self.remove(&new);
        }
        self.revision = self.revision.saturating_add(1);
        new.set("/metadata/resourceVersion", self.revision.to_string());
        self.commit(new, written);
    }

    /// Returns the managers after an update, unless the object has none.
    fn updated_by(
        &self,
        manager: &str,
        old: &Object,
        new: &Object,
        has_status_subresource: bool,
    ) -> Option<ManagedFields> {
        let key = old.key();
        let mut managed =
            self.field_managers.contains(&key).then(|| self.field_managers.get(&key))?;
        let (schema, part) = (self.schemas.of(new), WrittenPart::main(has_status_subresource));
        managed.update(WriteOptions { schema, manager, part }, old, new);
        if has_status_subresource && old["status"] != new["status"] {
            managed.update(WriteOptions { schema, manager, part: WrittenPart::Status }, old, new);
        }
        Some(managed)
    }

    pub fn delete(&mut self, key: &ObjectKey) -> bool {
        let Some(old) = self.object(key).map(|old| old.parse()) else { return false };
        if old.finalizers().next().is_none() {
            self.remove(&old);
        } else if !old.is_deleting() {
            let mut marked = old.clone();
            marked.set("/metadata/deletionTimestamp", self.clock.now().to_string());
            self.update(&old, marked, Author::Server, self.written(key));
        }
        true
    }

    fn simulate_controllers(&self, object: &mut Object) {
        if object.is(CRD.0, CRD.1) && object.items("/status/conditions").is_empty() {
            let since = object.at("/metadata/creationTimestamp");
            let conditions = ["NamesAccepted", "Established"]
                .map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": since}));
            object.set("/status/conditions", conditions.to_vec());
        }
        if object.is("", "Namespace") && object.at("/status/phase").is_null() {
            object.set("/status/phase", "Active");
        }
        if self.assume_ready {
            assume_ready(object);
        }
    }

    fn commit(&mut self, mut object: Object, written: Written) {
        self.removed.remove(object.uid());
        let mut gone = Vec::new();
        for owner in object.items(OWNERS).iter().filter_map(|owner| owner["uid"].as_str()) {
            match self.removed.contains(owner) {
                true => gone.push((object.key(), owner.to_owned())),
                false => _ = self.dependents.entry(owner.into()).or_default().insert(object.key()),
            }
        }
        if object.is(CRD.0, CRD.1) {
            self.define(&object);
        }
        let kind = self.learn(&object).id.clone();
        if object.annotation(mark::ANNOTATION).is_some()
            && let Some(entries) = self.field_managers.entries(&object.key())
        {
            object.set(MANAGED_FIELDS, entries);
        }
        let mut new = CachedObject::new(object);
        new.written = written;
        let new = Arc::new(new);
        let old = self.indexes.entry(kind.clone()).or_default().insert(new.clone());
        self.events.push(WatchEvent::Object { kind, old, new: Some(new) });
        // The garbage collector also takes what was written after its owner went.
        self.lost_owner.extend(gone);
    }

    fn remove(&mut self, object: &Object) {
        let key = object.key();
        let kind = key.group_kind();
        let index = self.indexes.get_mut(&kind);
        let old = index.and_then(|index| index.remove(object.namespace(), object.name()));
        self.field_managers.remove(&key);
        self.removed.insert(object.uid().to_owned());
        self.events.push(WatchEvent::Object { kind, old, new: None });

        for dependent in self.dependents.remove(object.uid()).unwrap_or_default() {
            self.lost_owner.push_back((dependent, object.uid().to_owned()));
        }
        if object.is("", "Namespace") {
            self.delete_all(|key| key.namespace.as_deref() == Some(object.name()));
        }
        if let Some(defined) = Kind::from_crd(object).filter(|_| object.is(CRD.0, CRD.1)) {
            self.delete_all(|key| defined.id.is(&key.group, &key.kind));
            if self.indexes.get(&defined.id).is_none_or(ObjectIndex::is_empty) {
                self.kinds.remove(&defined.id);
                self.schemas.remove(&defined.id);
                self.events.push(WatchEvent::Kind(defined.id));
            }
        }
    }

    pub fn collect_garbage(&mut self) {
        while let Some((dependent, owner_uid)) = self.lost_owner.pop_front() {
            self.lose_owner(&dependent, &owner_uid);
        }
    }

    /// An object goes with its last owner. An owner that was never in the store counts as alive.
    fn lose_owner(&mut self, dependent: &ObjectKey, owner_uid: &str) {
        let Some(old) = self.object(dependent).map(|old| old.parse()) else { return };
        let (lost, left): (Vec<_>, Vec<_>) =
            old.items(OWNERS).iter().cloned().partition(|owner| owner["uid"] == owner_uid);
        if !left.is_empty() {
            let mut new = old.clone();
            new.set(OWNERS, left);
            self.update(&old, new, Author::Updater(GARBAGE_COLLECTOR), self.written(dependent));
        } else if !lost.is_empty() {
            self.delete(dependent);
        }
    }

    fn delete_all(&mut self, matches: impl Fn(&ObjectKey) -> bool) {
        for key in self.objects().map(|(key, _)| key).filter(matches).collect::<Vec<_>>() {
            self.delete(&key);
        }
    }
}

/// The same input gives the same UIDs, and an object that is made again gets a new one.
fn uid(key: &ObjectKey, revision: u64) -> String {
    uid_from(format!("{} {key} {revision}", key.group))
}
