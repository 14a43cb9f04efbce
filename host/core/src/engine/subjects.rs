//! Which objects a plugin is called for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::Subjects;
use trimtab_contract::{GroupKind, ObjectKey, ObjectRef};

use super::options::EngineOptions;
use crate::plugin::Plugin;
use crate::store::{CachedObject, ListFilter, ScopeFilter, StoreReader, WatchScope};

/// The object that a reconcile call is for.
#[derive(Clone, Debug)]
pub struct Subject {
    pub reference: ObjectRef,
    pub key: ObjectKey,
    pub kind: Arc<Kind>,
    pub object: Arc<CachedObject>,
}

impl Subject {
    pub fn new(kind: &Arc<Kind>, version: &str, object: Arc<CachedObject>) -> Self {
        let key = object.key(&kind.id);
        let ObjectKey { kind: name_of_kind, namespace, name, .. } = key.clone();
        let reference = ObjectRef {
            api_version: kind.api_version(version),
            kind: name_of_kind,
            namespace,
            name,
        };
        Self { reference, key, kind: kind.clone(), object }
    }

    /// Returns the scope that holds this object alone.
    pub(super) fn scope(&self) -> WatchScope {
        let filter = ScopeFilter::default().for_get(self.key.namespace.as_deref(), &self.key.name);
        WatchScope { kind: self.kind.clone(), version: self.reference.version().into(), filter }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SubjectState {
    Subject,
    /// The plugin holds its finalizer on what is being deleted or no longer matches.
    Leaving,
}

impl Plugin {
    pub fn subject_kinds(&self) -> BTreeSet<GroupKind> {
        self.manifest.reconciles.iter().map(|of| GroupKind::new(&of.group, &of.kind)).collect()
    }

    pub(super) fn entries_for<'a>(
        &'a self,
        kind: &'a GroupKind,
    ) -> impl Iterator<Item = &'a Subjects> {
        self.manifest.reconciles.iter().filter(|of| kind.is(&of.group, &of.kind))
    }

    /// Returns the type of the condition that the host may turn False on this subject.
    pub(super) fn failure_condition<'a>(&'a self, kind: &'a GroupKind) -> Option<&'a str> {
        self.entries_for(kind).find_map(|of| of.failure_condition.as_deref())
    }

    pub(super) fn reconciles(&self, kind: &GroupKind) -> bool {
        self.entries_for(kind).next().is_some()
    }

    /// Returns whether the plugin holds its finalizer on an object that it should now let go.
    ///
    /// Another installation may run the plugin with another selector, under the same finalizer.
    pub fn is_leaving(&self, kind: &GroupKind, object: &CachedObject) -> bool {
        let is_of_another = || {
            let both = self.installation.as_deref().zip(object.installation_of(self.name()));
            both.is_some_and(|(own, recorded)| own != recorded)
        };
        object.has_finalizer(&self.finalizer)
            && if self.selects(kind, object) { object.is_deleting() } else { !is_of_another() }
    }

    fn selects(&self, kind: &GroupKind, object: &CachedObject) -> bool {
        self.entries_for(kind)
            .any(|of| of.selects(object.namespace(), object.name(), |key| object.label(key)))
    }

    fn wants(&self, kind: &GroupKind, object: &CachedObject) -> bool {
        !object.is_deleting()
            && self.selects(kind, object)
            && (!self.is_terminating.load(Ordering::Relaxed)
                || object.has_finalizer(&self.finalizer))
    }

    pub(super) fn state_of(
        &self,
        kind: &GroupKind,
        object: &CachedObject,
        options: &EngineOptions,
    ) -> Option<SubjectState> {
        let in_scope =
            options.namespace.as_deref().is_none_or(|only| object.namespace() == Some(only))
                && object.matches(&options.shard)
                && (!object.is_paused()
                    || options.includes_paused
                    || self.entries_for(kind).any(|of| of.include_paused));
        match in_scope {
            true if self.wants(kind, object) => Some(SubjectState::Subject),
            true if self.is_leaving(kind, object) => Some(SubjectState::Leaving),
            _ => None,
        }
    }

    /// Returns the watches that hold the subjects of a kind. They have no selector but the
    /// shard's, since a subject that stops matching the plugin's may still hold a finalizer.
    fn scopes(
        &self,
        store: &dyn StoreReader,
        id: &GroupKind,
        options: &EngineOptions,
    ) -> Result<Vec<WatchScope>, ReadError> {
        let kind = match store.kind(id) {
            Err(ReadError::UnknownKind) => return Ok(Vec::new()),
            kind => kind?,
        };
        let mut scopes = Vec::new();
        for of in self.entries_for(id) {
            let version = of.version.as_ref().unwrap_or(&kind.versions[0]);
            for mut filter in ScopeFilter::each(&of.namespaces, &of.names) {
                let only = options.namespace.as_ref();
                filter.namespace = filter.namespace.or(only.cloned());
                filter.selector = options.shard.clone();
                let reachable = filter.namespace.is_none() || kind.namespaced;
                let allowed = only.is_none() || filter.namespace.as_ref() == only;
                if kind.serves(version) && reachable && allowed {
                    scopes.push(WatchScope {
                        kind: kind.clone(),
                        version: version.clone(),
                        filter,
                    });
                }
            }
        }
        Ok(scopes)
    }

    /// Returns the plugin's subjects of one kind, the leaving ones included.
    pub fn list_subjects(
        &self,
        store: &dyn StoreReader,
        kind: &GroupKind,
        options: &EngineOptions,
    ) -> Result<Vec<Subject>, ReadError> {
        let mut subjects = Vec::new();
        for scope in self.scopes(store, kind, options)? {
            let found = store.find(&scope, &ListFilter::default())?.into_iter();
            let found = found.filter(|object| self.state_of(kind, object, options).is_some());
            subjects.extend(found.map(|object| Subject::new(&scope.kind, &scope.version, object)));
        }
        subjects.sort_by(|a, b| a.key.cmp(&b.key));
        subjects.dedup_by(|a, b| a.key == b.key);
        Ok(subjects)
    }

    pub(super) fn find_subject(
        &self,
        store: &dyn StoreReader,
        key: &ObjectKey,
        options: &EngineOptions,
    ) -> Result<Option<(Subject, SubjectState)>, ReadError> {
        let kind = key.group_kind();
        let holds_it = |scope: &WatchScope| {
            let ScopeFilter { namespace, name, .. } = &scope.filter;
            (namespace.is_none() || *namespace == key.namespace)
                && name.as_ref().is_none_or(|name| *name == key.name)
        };
        let Some(scope) = self.scopes(store, &kind, options)?.into_iter().find(holds_it) else {
            return Ok(None);
        };
        let object: Option<Arc<CachedObject>> =
            store.get(&scope, key.namespace.as_deref(), &key.name)?;
        object.iter().try_for_each(|object| self.grants.check_has_values(object))?;
        Ok(object.and_then(|object| {
            let state = self.state_of(&kind, &object, options)?;
            Some((Subject::new(&scope.kind, &scope.version, object), state))
        }))
    }
}
