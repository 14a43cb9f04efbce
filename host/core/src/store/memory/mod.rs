//! The store for files and tests.
//!
//! It keeps defaults, UIDs, versions, generations, status subresources, field ownership, finalizers
//! and garbage collection. It takes invalid objects and unknown fields, which commands report, and
//! does not convert between versions.

use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, Object, ObjectKey, ObjectRef};
use trimtab_model::Schemas;

use self::field_managers::MANAGED_FIELDS;
use self::state::MemoryState;
use super::{
    CachedObject, EventHandler, ListFilter, StoreReader, StoreWriter, WatchScope, Write,
    WriteError, field_manager,
};
use crate::clock::Clock;

mod assume_ready;
mod copy;
mod field_managers;
mod served_kinds;
mod state;
mod subresources;
mod writes;
mod written;

pub use served_kinds::counts_generations;

pub struct MemoryStore {
    state: RwLock<MemoryState>,
    handler: RwLock<Option<EventHandler>>,
}

impl MemoryStore {
    /// With `assume_ready`, workloads get the status that their controllers would give them.
    pub fn new(clock: Clock, assume_ready: bool) -> Self {
        Self {
            state: RwLock::new(MemoryState::new(clock, assume_ready)),
            handler: RwLock::default(),
        }
    }

    /// Returns an independent copy on another clock, with no event handler.
    pub fn fork(&self, clock: Clock) -> Self {
        let mut state = self.state.read().clone();
        state.clock = clock;
        Self { state: RwLock::new(state), handler: RwLock::default() }
    }

    /// Serves a CRD's kind without holding the CRD as an object.
    pub fn serve(&self, crd: &Object) {
        self.change(|state| state.define(crd));
    }

    /// Serves an object's kind and version. A kind that nothing defines is taken to be namespaced.
    pub fn learn(&self, object: &Object) -> Arc<Kind> {
        self.change(|state| state.learn(object))
    }

    /// Learns the object's kind, and [places](super::place) it by that.
    pub fn place(&self, object: &mut Object, default_namespace: &str) {
        let kind = self.learn(object);
        super::place(object, &kind, default_namespace);
    }

    /// Adds or replaces a [placed](Self::place) object, status and all, as a user or another
    /// controller would. A new object keeps the UID, version and generation that it comes with.
    pub fn put(&self, object: Object) {
        self.change(|state| state.put(object));
    }

    /// Deletes an object as a user would. Returns whether there was one.
    pub fn delete(&self, key: &ObjectKey) -> bool {
        self.change(|state| state.delete(key))
    }

    /// Returns every kind that is served, sorted by group and name.
    pub fn kinds(&self) -> Vec<Arc<Kind>> {
        self.state.read().kinds.matching(|_| true)
    }

    pub fn object(&self, key: &ObjectKey) -> Option<Arc<CachedObject>> {
        self.state.read().object(key).cloned()
    }

    /// Returns every object, sorted by group, kind, namespace and name.
    pub fn objects(&self) -> Vec<(ObjectKey, Arc<CachedObject>)> {
        self.state.read().objects().map(|(key, object)| (key, object.clone())).collect()
    }

    pub fn count(&self) -> usize {
        self.state.read().indexes.values().map(super::ObjectIndex::len).sum()
    }

    /// Returns the schemas of the kinds that are served now.
    pub fn schemas(&self) -> Schemas {
        self.state.read().schemas.clone()
    }

    /// Returns an object in its authors' spelling, without the defaults that none of them wrote.
    pub fn as_written(&self, object: &CachedObject) -> Object {
        self.state.read().as_written(&object.written, object.parse())
    }

    /// Returns an object as written, with its `managedFields` if anyone has applied it, so that
    /// another store can go on from it.
    pub fn export(&self, object: &CachedObject) -> Object {
        let mut object = self.as_written(object);
        let is_applied = |entries: &Value| {
            entries.as_array().into_iter().flatten().any(|entry| entry["operation"] == "Apply")
        };
        let entries = self.state.read().field_managers.entries(&object.key());
        if let Some(entries) = entries.filter(is_applied) {
            object.set(MANAGED_FIELDS, entries);
        }
        object
    }

    /// Returns an object's `managedFields`, which reads leave out.
    pub fn managed_fields(&self, key: &ObjectKey) -> Value {
        self.state.read().field_managers.entries(key).unwrap_or_default()
    }

    fn change<T>(&self, change: impl FnOnce(&mut MemoryState) -> T) -> T {
        let mut state = self.state.write();
        let result = change(&mut state);
        state.collect_garbage();
        let events = std::mem::take(&mut state.events);
        drop(state);
        if let Some(handler) = self.handler.read().as_ref() {
            events.iter().for_each(|event| handler(event));
        }
        result
    }
}

impl StoreReader for MemoryStore {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.state.read().kinds.get(id).cloned().ok_or(ReadError::UnknownKind)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        Ok(self.state.read().kinds.matching(|id| id.kind == name))
    }

    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        let state = self.state.read();
        let found = state.indexes.get(&scope.kind.id).and_then(|index| index.get(namespace, name));
        Ok(found.filter(|object| scope.filter.covers(object)).cloned())
    }

    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        let state = self.state.read();
        let index = state.indexes.get(&scope.kind.id);
        let mut found = index.map(|index| index.find(filter)).unwrap_or_default();
        found.retain(|object| scope.filter.covers(object));
        Ok(found)
    }

    fn other_field_managers(
        &self,
        target: &ObjectRef,
        pointer: &str,
        plugin: &str,
    ) -> Result<Vec<String>, ReadError> {
        let (state, key) = (self.state.read(), target.key());
        let Some(object) = state.object(&key).map(|object| object.parse()) else {
            return Ok(Vec::new());
        };
        let schema = state.schemas.of(&object);
        let mut managers = state.field_managers.get(&key).managers_of(schema, &object, pointer);
        managers.retain(|manager| *manager != field_manager(plugin));
        Ok(managers)
    }

    fn set_event_handler(&self, handler: EventHandler) {
        *self.handler.write() = Some(handler);
    }
}

impl StoreWriter for MemoryStore {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        self.change(|state| {
            state.write(write)?;
            Ok(state.object(&write.target.key()).cloned())
        })
    }
}
