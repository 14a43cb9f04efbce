//! The store for files and tests.
//!
//! It keeps UIDs, versions, generations, status subresources, field ownership, finalizers and
//! garbage collection. It does no defaulting, validation or conversion between versions.

use std::sync::Arc;

use parking_lot::RwLock;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::{GroupKind, Object, ObjectKey};

use self::state::State;
use super::{Clock, Feed, Filter, Listener, Store, Stored, Write, WriteError};

mod assume_ready;
mod catalog;
mod fields;
mod state;
mod writes;

pub struct MemoryStore {
    state: RwLock<State>,
    listener: RwLock<Option<Listener>>,
}

impl MemoryStore {
    /// With `assume_ready`, workloads get the status that their controllers would give them.
    pub fn new(clock: Clock, assume_ready: bool) -> Self {
        Self { state: RwLock::new(State::new(clock, assume_ready)), listener: RwLock::default() }
    }

    /// A copy that goes its own way, on another clock.
    pub fn fork(&self, clock: Clock) -> Self {
        let mut state = self.state.read().clone();
        state.clock = clock;
        Self { state: RwLock::new(state), listener: RwLock::default() }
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

    pub fn object(&self, key: &ObjectKey) -> Option<Arc<Stored>> {
        self.state.read().object(key).cloned()
    }

    /// Sorted by group, kind, namespace and name.
    pub fn objects(&self) -> Vec<(ObjectKey, Arc<Stored>)> {
        self.state.read().objects().map(|(key, object)| (key, object.clone())).collect()
    }

    pub fn count(&self) -> usize {
        self.state.read().shelves.values().map(super::Shelf::len).sum()
    }

    /// An object with the record of who applied which field, so that another store can go on from it.
    pub fn export(&self, object: &Stored) -> Object {
        let mut object = object.parse();
        if let Some(appliers) = self.state.read().appliers.get(&object.key()) {
            appliers.write_into(&mut object);
        }
        object
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.write();
        let result = change(&mut state);
        state.collect_garbage();
        let changes = std::mem::take(&mut state.changes);
        drop(state);
        if let Some(listener) = self.listener.read().as_ref() {
            changes.iter().for_each(|change| listener(change));
        }
        result
    }
}

impl Store for MemoryStore {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.state.read().catalog.get(id).cloned().ok_or(ReadError::UnknownKind)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        Ok(self.state.read().catalog.named(name))
    }

    fn get(
        &self,
        feed: &Feed,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<Stored>>, ReadError> {
        let state = self.state.read();
        let found = state.shelves.get(&feed.kind.id).and_then(|shelf| shelf.get(namespace, name));
        Ok(found.filter(|object| feed.narrowing.covers(object)).cloned())
    }

    fn find(&self, feed: &Feed, filter: &Filter) -> Result<Vec<Arc<Stored>>, ReadError> {
        let state = self.state.read();
        let shelf = state.shelves.get(&feed.kind.id);
        let mut found = shelf.map(|shelf| shelf.find(filter)).unwrap_or_default();
        found.retain(|object| feed.narrowing.covers(object));
        Ok(found)
    }

    fn write(&self, write: &Write) -> Result<Option<Arc<Stored>>, WriteError> {
        self.change(|state| {
            state.write(write)?;
            Ok(state.object(&write.target.key()).cloned())
        })
    }

    fn listen(&self, listener: Listener) {
        *self.listener.write() = Some(listener);
    }
}
