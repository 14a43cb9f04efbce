//! The harness's stand-in for an API server, which answers reads and executes actions.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_contract::kinds::{self, Kind};
use trimtab_contract::outcome::IGNORE_FIELDS_ANNOTATION;

use crate::{
    Action, GroupKind, KindInfo, Object, ObjectKey, ObjectRef, Ownership, Query, ReadError,
    Refusal, Source, Standing, Time, Value, json, patch,
};

/// The text that the harness writes in place of a secret random value.
const RANDOM_TEXT: &str = "cmFuZG9t";

pub(super) struct FakeStore {
    pub now: Time,
    pub objects: BTreeMap<ObjectKey, Object>,
    pub unavailable: BTreeSet<GroupKind>,
    kinds: BTreeMap<GroupKind, Kind>,
    owners: BTreeMap<ObjectKey, Owner>,
    uids: u64,
}

/// The subject that made an object, and the content that it last applied.
struct Owner {
    subject: ObjectKey,
    ownership: Ownership,
    applied: Object,
}

impl FakeStore {
    pub fn new(crds: &[Object], now: Time) -> Self {
        let kinds = kinds::built_in().chain(crds.iter().filter_map(Kind::from_crd));
        Self {
            now,
            objects: BTreeMap::new(),
            unavailable: BTreeSet::new(),
            kinds: kinds.map(|kind| (kind.id.clone(), kind)).collect(),
            owners: BTreeMap::new(),
            uids: 0,
        }
    }

    pub fn put(&mut self, mut object: Object) {
        let key = object.key();
        let inferred = || Kind::inferred(&object, key.namespace.is_some());
        self.kinds.entry(key.group_kind()).or_insert_with(inferred);
        if let Some(kind) = Kind::from_crd(&object) {
            self.kinds.insert(kind.id.clone(), kind);
            object.set("/status/conditions", json!([{"type": "Established", "status": "True"}]));
        }
        let old = self.objects.get(&key);
        if object.uid().is_empty() {
            self.uids += 1;
            let uid = old.map_or_else(|| format!("uid-{}", self.uids), |old| old.uid().to_owned());
            object.set("/metadata/uid", uid);
        }
        if object.created().is_none() {
            let created = old.and_then(Object::created).unwrap_or(self.now);
            object.set("/metadata/creationTimestamp", created.to_string());
        }
        // As on a cluster, `status` counts too unless it is written through a subresource.
        let has_subresource = (self.kinds.get(&key.group_kind()))
            .is_some_and(|kind| kind.has_status_subresource(object.reference().version()));
        let counts = |path: &String| {
            !(patch::is_within(path, "/metadata")
                || has_subresource && patch::is_within(path, "/status"))
        };
        let generation = match old {
            Some(old) => {
                let changed = patch::changed_paths(old, &object).iter().any(counts);
                old.generation().unwrap_or(1) + i64::from(changed)
            }
            None => object.generation().unwrap_or(1),
        };
        object.set("/metadata/generation", generation);
        self.objects.insert(key, object);
    }

    pub fn delete(&mut self, key: &ObjectKey) {
        let Some(object) = self.objects.get_mut(key) else { return };
        if object.finalizers().next().is_some() {
            if !object.is_deleting() {
                object.set("/metadata/deletionTimestamp", self.now.to_string());
            }
            return;
        }
        self.objects.remove(key);
        self.owners.remove(key);
        let dependents: Vec<_> = (self.owners.iter())
            .filter(|(_, owner)| owner.ownership == Ownership::Dependent && owner.subject == *key)
            .map(|(dependent, _)| dependent.clone())
            .collect();
        dependents.iter().for_each(|dependent| self.delete(dependent));
    }

    pub fn set_finalizer(&mut self, key: &ObjectKey, name: &str, held: bool) {
        let Some(object) = self.objects.get_mut(key) else { return };
        let others = object.finalizers().filter(|other| *other != name);
        let finalizers: Vec<Value> = others.chain(held.then_some(name)).map(Into::into).collect();
        match finalizers.is_empty() {
            true => _ = object.remove("/metadata/finalizers"),
            false => object.set("/metadata/finalizers", finalizers),
        }
        if object.is_deleting() {
            self.delete(key);
        }
    }

    #[expect(clippy::result_large_err, reason = "a refusal is kept, not passed up a stack")]
    pub fn execute(&mut self, subject: &Object, action: &Action) -> Result<(), Refusal> {
        let mut target = action.target();
        let located = self.locate(subject, &target);
        if let Ok(key) = &located {
            target.namespace = key.namespace.clone();
        }
        let refuse = |reason: &str, message: String| Refusal {
            target: target.clone(),
            reason: reason.to_owned(),
            message,
        };
        let key = match (located, action) {
            (Ok(key), _) => key,
            (Err(ReadError::UnknownKind), Action::Delete { .. } | Action::Release { .. }) => {
                return Ok(());
            }
            (Err(error @ ReadError::UnknownKind), _) => {
                return Err(refuse("UnknownKind", error.to_string()));
            }
            (Err(error), _) => return Err(refuse("Unavailable", error.to_string())),
        };
        let live = self.objects.get(&key).cloned();
        let missing = || refuse("NotFound", format!("{key} does not exist"));
        let ours = self.owner(subject, &key).is_some();
        match action {
            Action::MergePatch { body, .. } => {
                let mut object = live.ok_or_else(missing)?;
                json_patch::merge(&mut object, body);
                self.put_patched(object);
            }
            Action::JsonPatch { body, .. } => {
                let mut object = live.ok_or_else(missing)?;
                json_patch::patch(&mut object, body)
                    .map_err(|error| refuse("Invalid", error.to_string()))?;
                self.put_patched(object);
            }
            Action::Apply { object, ownership, adopt, .. } => {
                let has_live_owner = (self.owners.get(&key))
                    .is_some_and(|owner| self.objects.contains_key(&owner.subject));
                if live.is_some() && !ours && (!adopt || has_live_owner) {
                    return Err(refuse("NotOwned", format!("{key} exists and is not ours")));
                }
                self.apply(subject, key, object, Some(*ownership));
            }
            Action::Create { object, ownership, random_fields } if live.is_none() => {
                let mut object = object.clone();
                random_fields.iter().for_each(|field| object.set(field, RANDOM_TEXT));
                self.apply(subject, key, &object, *ownership);
            }
            Action::Delete { .. } if ours || key == subject.key() => self.delete(&key),
            Action::Release { .. } if ours => _ = self.owners.remove(&key),
            Action::Create { .. } | Action::Delete { .. } | Action::Release { .. } => {}
        }
        Ok(())
    }

    /// An object that is being deleted goes with its last finalizer.
    fn put_patched(&mut self, object: Object) {
        let deleting = object.is_deleting().then(|| object.key());
        self.put(object);
        deleting.iter().for_each(|key| self.delete(key));
    }

    fn apply(&mut self, subject: &Object, key: ObjectKey, new: &Object, owned: Option<Ownership>) {
        let new = &without_host_annotation(new);
        let mut object = self.objects.get(&key).cloned().unwrap_or_default();
        let previous = self.owners.get(&key).map(|owner| &owner.applied);
        if let Some(dropped) = previous.and_then(|old| patch::merge_diff(old, new)) {
            json_patch::merge(&mut object, &dropped);
        }
        json_patch::merge(&mut object, &in_namespace_of(new, &key));
        self.put(object);
        if let Some(ownership) = owned {
            let owner = Owner { subject: subject.key(), ownership, applied: new.clone() };
            self.owners.insert(key, owner);
        }
    }

    fn owner(&self, subject: &Object, key: &ObjectKey) -> Option<&Owner> {
        let owner = self.owners.get(key)?;
        (owner.ownership == Ownership::Shared || owner.subject == subject.key()).then_some(owner)
    }

    fn kind(&self, group: &str, kind: &str, version: Option<&str>) -> Result<&Kind, ReadError> {
        let id = GroupKind::new(group, kind);
        if self.unavailable.contains(&id) {
            return Err(ReadError::Unavailable(format!("{id} cannot be listed")));
        }
        let served = |kind: &&Kind| version.is_none_or(|version| kind.serves(version));
        self.kinds.get(&id).filter(served).ok_or(ReadError::UnknownKind)
    }

    fn locate(&self, subject: &Object, target: &ObjectRef) -> Result<ObjectKey, ReadError> {
        let kind = self.kind(target.group(), &target.kind, Some(target.version()))?;
        let namespace = target.namespace.as_deref().or(subject.namespace());
        if kind.namespaced && namespace.is_none() {
            return Err(ReadError::InvalidQuery(format!("{target} needs a namespace")));
        }
        let namespace = namespace.filter(|_| kind.namespaced).map(str::to_owned);
        Ok(ObjectKey { namespace, ..target.key() })
    }
}

/// The harness has no field managers, so it drops an ignored field like any other that is left out.
fn without_host_annotation(object: &Object) -> Object {
    let mut object = object.clone();
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations")
        && annotations.remove(IGNORE_FIELDS_ANNOTATION).is_some()
        && annotations.is_empty()
    {
        object.remove("/metadata/annotations");
    }
    object
}

/// Returns a copy of the object with the key's namespace, or with none if the key has none.
fn in_namespace_of(object: &Object, key: &ObjectKey) -> Object {
    let mut object = object.clone();
    match &key.namespace {
        Some(namespace) => object.set("/metadata/namespace", namespace.as_str()),
        None => _ = object.remove("/metadata/namespace"),
    }
    object
}

/// The reads of one call, in which the subject decides the default namespace and what is owned.
pub(super) struct StoreSource<'a> {
    pub store: &'a FakeStore,
    pub subject: &'a Object,
}

impl Source for StoreSource<'_> {
    fn get(&self, target: &ObjectRef) -> Result<Option<String>, ReadError> {
        let key = self.store.locate(self.subject, target)?;
        Ok(self.store.objects.get(&key).map(|object| object.to_string()))
    }

    fn find(&self, query: &Query) -> Result<Vec<String>, ReadError> {
        let kind = self.store.kind(&query.group, &query.kind, query.version.as_deref())?;
        let namespace = query.namespace.as_deref().filter(|_| kind.namespaced);
        let matching = self.store.objects.values().filter(|object| {
            object.is(&query.group, &query.kind)
                && (namespace.is_none() || object.namespace() == namespace)
                && query.selector.matches(object)
        });
        Ok(matching.map(|object| object.to_string()).collect())
    }

    fn owned(&self, group: &str, kind: &str) -> Result<Vec<String>, ReadError> {
        self.store.kind(group, kind, None)?;
        let owned = self.store.objects.iter().filter(|(key, object)| {
            let owner = self.store.owner(self.subject, key);
            object.is(group, kind)
                && owner.is_some_and(|owner| owner.ownership != Ownership::Shared)
        });
        Ok(owned.map(|(_, object)| object.to_string()).collect())
    }

    fn compare(&self, wanted: &Object) -> Result<Standing, ReadError> {
        let key = self.store.locate(self.subject, &wanted.reference())?;
        let Some(live) = self.store.objects.get(&key) else { return Ok(Standing::Absent) };
        let Some(owner) = self.store.owner(self.subject, &key) else {
            return Ok(Standing::Foreign);
        };
        let wanted = &without_host_annotation(wanted);
        let mut reapplied = live.clone();
        json_patch::merge(&mut reapplied, &in_namespace_of(wanted, &key));
        let current = owner.applied == *wanted && reapplied == *live;
        Ok(if current { Standing::Current } else { Standing::Outdated })
    }

    fn describe(&self, group: &str, kind: &str) -> Result<KindInfo, ReadError> {
        Ok(self.store.kind(group, kind, None)?.info())
    }

    fn served(&self, kind: &str) -> Result<Vec<KindInfo>, ReadError> {
        Ok(self.store.kinds.values().filter(|k| k.id.kind == kind).map(Kind::info).collect())
    }
}
