//! A memory store that copies each part of a cluster when it is first read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::{Kind, is_built_in};
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef};
use trimtab_core::clock::Clock;
use trimtab_core::rbac::Right;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{
    Authorizer, CachedObject, EventHandler, ListFilter, ScopeFilter, ServiceAccount, StoreReader,
    WatchScope,
};
use trimtab_kube::KubernetesStore;

const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

pub struct Overlay {
    pub live: Arc<KubernetesStore>,
    pub memory: MemoryStore,
    served: HashMap<GroupKind, Arc<Kind>>,
    /// The outcome of each listing. None is made twice, so the plan sees one state of each object.
    listings: Mutex<HashMap<Listing, Result<(), ReadError>>>,
    /// The cluster's object under each key that was copied.
    copied: Mutex<HashMap<ObjectKey, Arc<CachedObject>>>,
    /// Objects as the server shows them at other versions than the one that was copied.
    converted: Mutex<HashMap<ObjectRef, Option<Object>>>,
    unread: Mutex<BTreeSet<String>>,
}

/// A kind, with the namespace and the name that a listing is limited to.
type Listing = (GroupKind, Option<String>, Option<String>);

pub fn namespace_key(name: &str) -> ObjectKey {
    ObjectRef::new("v1", "Namespace", name).key()
}

pub fn crd_key(kind: &Kind) -> ObjectKey {
    let name = format!("{}.{}", kind.plural, kind.id.group);
    ObjectKey { group: CRD.0.into(), kind: CRD.1.into(), namespace: None, name }
}

pub fn is_crd(key: &ObjectKey) -> bool {
    key.group_kind().is(CRD.0, CRD.1)
}

impl Overlay {
    pub fn new(live: Arc<KubernetesStore>, clock: Clock) -> Result<Self, ReadError> {
        let (memory, (kinds, _)) = (MemoryStore::new(clock, false), live.served_kinds()?);
        kinds.iter().for_each(|kind| memory.serve_kind(Kind::clone(kind)));
        Ok(Self {
            live,
            memory,
            served: kinds.into_iter().map(|kind| (kind.id.clone(), kind)).collect(),
            listings: Mutex::default(),
            copied: Mutex::default(),
            converted: Mutex::default(),
            unread: Mutex::default(),
        })
    }

    /// Returns a line for each read that failed.
    pub fn unread(&self) -> Vec<String> {
        self.unread.lock().iter().cloned().collect()
    }

    /// Returns the cluster's object, if one was copied.
    pub fn original(&self, key: &ObjectKey) -> Option<Arc<CachedObject>> {
        self.copied.lock().get(key).cloned()
    }

    pub fn live_uid(&self, key: &ObjectKey) -> Option<String> {
        Some(self.original(key)?.uid().to_owned())
    }

    /// Returns whether the object in memory is the cluster's, as it is there.
    pub fn is_untouched(&self, key: &ObjectKey) -> bool {
        let held = self.memory.object(key).map(|object| object.precondition());
        held == self.original(key).map(|object| object.precondition())
    }

    /// Returns whether the cluster has an object that the plan has deleted or replaced.
    pub fn is_gone(&self, key: &ObjectKey) -> bool {
        let held = self.memory.object(key);
        self.live_uid(key).is_some_and(|uid| held.is_none_or(|held| held.uid() != uid))
    }

    /// Copies one object that only the model wants, so that a failure leaves nothing out of the
    /// plan. Returns whether memory now shows if it exists.
    pub fn consult(&self, key: &ObjectKey) -> bool {
        let listing = (key.group_kind(), key.namespace.clone(), Some(key.name.clone()));
        self.list(&listing, None).is_ok()
    }

    /// Copies an object, and holds it at the version at which it is about to be written.
    pub fn prepare(&self, target: &ObjectRef) -> Result<Option<Arc<CachedObject>>, ReadError> {
        let (key, version) = (target.key(), target.version());
        let kind = self.kind(&key.group_kind())?;
        if !is_built_in(&key.group, &key.kind) {
            self.consult(&crd_key(&kind));
        }
        self.copy(&(kind.id.clone(), key.namespace.clone(), Some(key.name.clone())), version)?;
        let held = self.memory.object(&key);
        if let Some(converted) = held.and_then(|held| self.convert(&kind, &held, version)) {
            self.memory.load(converted);
        }
        Ok(self.memory.object(&key))
    }

    /// Returns the cluster's object as the server converts it to the target's version, if it does.
    pub fn live_at(&self, target: &ObjectRef) -> Option<Object> {
        let fetch = || self.live.uncached(target).ok().flatten();
        self.converted.lock().entry(target.clone()).or_insert_with(fetch).clone()
    }

    /// Copies every object of a kind. A failure counts as [`unread`](Self::unread).
    pub fn copy_all(&self, kind: &Kind) {
        _ = self.copy(&(kind.id.clone(), None, None), &kind.versions[0]);
    }

    fn copy(&self, listing: &Listing, version: &str) -> Result<(), ReadError> {
        self.list(listing, Some(version)).inspect_err(|error| {
            if let ReadError::Unavailable(why) = error {
                let (kind, namespace, _) = listing;
                let within: String = namespace.iter().map(|it| format!(" in {it}")).collect();
                self.unread.lock().insert(format!("cannot read {kind}{within}: {why}"));
            }
        })
    }

    fn list(&self, listing: &Listing, version: Option<&str>) -> Result<(), ReadError> {
        let Some(kind) = self.served.get(&listing.0) else { return Ok(()) };
        if self.is_listed(listing) || self.is_gone(&crd_key(kind)) {
            return Ok(());
        }
        if let Some(failed) = self.listings.lock().get(listing) {
            return failed.clone();
        }
        let (_, namespace, name) = listing.clone();
        let scope = WatchScope {
            kind: kind.clone(),
            version: version.filter(|it| kind.serves(it)).unwrap_or(&kind.versions[0]).to_owned(),
            filter: ScopeFilter { namespace, name, ..ScopeFilter::default() },
        };
        let outcome = self.live.each_uncached(&scope, |object| self.hold(object));
        self.listings.lock().insert(listing.clone(), outcome.clone());
        outcome
    }

    fn is_listed(&self, (kind, namespace, name): &Listing) -> bool {
        let listings = self.listings.lock();
        let wider = [(&None, &None), (namespace, &None), (&None, name), (namespace, name)];
        wider.into_iter().any(|(namespace, name)| {
            listings.get(&(kind.clone(), namespace.clone(), name.clone())) == Some(&Ok(()))
        })
    }

    /// A wider listing must not undo what the plan has done to the objects of a narrower one.
    fn hold(&self, object: Object) {
        let key = object.key();
        if self.is_listed(&(key.group_kind(), key.namespace.clone(), Some(key.name.clone())))
            || self.copied.lock().contains_key(&key)
        {
            return;
        }
        let mut original = object.clone();
        original.remove("/metadata/managedFields");
        self.copied.lock().insert(key.clone(), Arc::new(CachedObject::new(original)));
        self.memory.load(object);
        if key.namespace.as_deref().is_some_and(|name| self.is_gone(&namespace_key(name))) {
            self.memory.delete(&key);
        }
    }

    /// Returns the object at a version, with its `managedFields`, unless it is held at that one.
    fn convert(&self, kind: &Kind, held: &CachedObject, version: &str) -> Option<Object> {
        let mut forms = self.served.get(&kind.id).map(Arc::as_ref).into_iter().chain([kind]);
        if forms.all(|kind| kind.versions == [version]) {
            return None;
        }
        let (mut object, api_version) = (held.parse(), kind.api_version(version));
        if object.api_version() == api_version {
            return None;
        }
        let (key, target) = (object.key(), ObjectRef { api_version, ..object.reference() });
        if self.is_untouched(&key)
            && let Some(mut served) = self.live_at(&target).filter(|it| it.uid() == held.uid())
        {
            served.set("/metadata/resourceVersion", held.resource_version());
            return Some(served);
        }
        self.consult(&crd_key(kind));
        match self.memory.schemas().convert(&object, &target.api_version) {
            Some(converted) => object = converted,
            None => {
                let line = format!("cannot tell how {key} would read at {}", target.api_version);
                self.unread.lock().insert(line);
                object.set("/apiVersion", target.api_version);
            }
        }
        object.set("/metadata/managedFields", self.memory.managed_fields(&key));
        Some(object)
    }

    fn at_version(&self, scope: &WatchScope, held: Arc<CachedObject>) -> Arc<CachedObject> {
        let converted = self.convert(&scope.kind, &held, &scope.version);
        converted.map_or(held, |object| Arc::new(CachedObject::new(object)))
    }
}

impl StoreReader for Overlay {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        // Memory has every kind of a recent release, and the cluster may be older.
        let is_possible = self.served.contains_key(id) || !is_built_in(&id.group, &id.kind);
        if let Some(kind) = self.memory.kind(id).ok().filter(|_| is_possible) {
            return Ok(kind);
        }
        match self.live.kind(id) {
            Err(ReadError::Unavailable(why)) => {
                self.unread.lock().insert(format!("cannot tell whether {id} is served: {why}"));
                Err(ReadError::Unavailable(why))
            }
            _ => Err(ReadError::UnknownKind),
        }
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        let mut kinds = self.memory.kinds_named(name)?;
        kinds.retain(|kind| self.kind(&kind.id).is_ok());
        Ok(kinds)
    }

    /// One listing of a namespace serves many reads. CRDs are too large to copy unasked.
    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        let is_alone = scope.filter.name.is_some() || scope.kind.id.is(CRD.0, CRD.1);
        let [within, only] = [namespace, is_alone.then_some(name)].map(|it| it.map(str::to_owned));
        self.copy(&(scope.kind.id.clone(), within, only), &scope.version)?;
        Ok(self.memory.get(scope, namespace, name)?.map(|held| self.at_version(scope, held)))
    }

    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        let namespace = filter.namespace.clone().or(scope.filter.namespace.clone());
        self.copy(&(scope.kind.id.clone(), namespace, scope.filter.name.clone()), &scope.version)?;
        let found = self.memory.find(scope, filter)?;
        Ok(found.into_iter().map(|held| self.at_version(scope, held)).collect())
    }

    fn other_field_managers(
        &self,
        target: &ObjectRef,
        pointer: &str,
        plugin: &str,
    ) -> Result<Vec<String>, ReadError> {
        self.memory.other_field_managers(target, pointer, plugin)
    }

    fn authorizer(&self) -> Option<&dyn Authorizer> {
        Some(self)
    }

    fn set_event_handler(&self, handler: EventHandler) {
        self.memory.set_event_handler(handler);
    }
}

/// An account must exist. Its rights may come with the plan itself, so only a dry run tries them.
impl Authorizer for Overlay {
    fn allows(&self, _: &ServiceAccount, _: &Right) -> Result<bool, ReadError> {
        Ok(true)
    }
}
