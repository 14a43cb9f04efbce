//! Which objects a plugin is called for.

use std::collections::BTreeSet;
use std::sync::Arc;

use trimtab_contract::cluster::ReadError;
use trimtab_contract::manifest::Subjects;
use trimtab_contract::{GroupKind, ObjectKey};

use super::{Options, Plugin, Subject};
use crate::store::{Feed, Filter, Narrowing, Store, Stored};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Subject,
    /// The plugin holds its finalizer on what is being deleted or no longer matches.
    Leaving,
}

impl Plugin {
    pub fn subject_kinds(&self) -> BTreeSet<GroupKind> {
        self.manifest.reconciles.iter().map(|of| GroupKind::new(&of.group, &of.kind)).collect()
    }

    fn entries_for<'a>(&'a self, kind: &'a GroupKind) -> impl Iterator<Item = &'a Subjects> {
        self.manifest.reconciles.iter().filter(|of| kind.is(&of.group, &of.kind))
    }

    pub(super) fn reconciles(&self, kind: &GroupKind) -> bool {
        self.entries_for(kind).next().is_some()
    }

    /// Whether the plugin holds its finalizer on an object that it should now let go.
    pub fn is_leaving(&self, kind: &GroupKind, object: &Stored) -> bool {
        object.has_finalizer(&self.finalizer) && !self.wants(kind, object)
    }

    fn wants(&self, kind: &GroupKind, object: &Stored) -> bool {
        let selects =
            |of: &Subjects| of.selects(object.namespace(), object.name(), |key| object.label(key));
        !object.is_deleting() && self.entries_for(kind).any(selects)
    }

    pub(super) fn role_of(
        &self,
        kind: &GroupKind,
        object: &Stored,
        options: &Options,
    ) -> Option<Role> {
        let in_reach =
            options.namespace.as_deref().is_none_or(|only| object.namespace() == Some(only))
                && object.matches(&options.shard)
                && !object.is_paused();
        match in_reach {
            true if self.wants(kind, object) => Some(Role::Subject),
            true if self.is_leaving(kind, object) => Some(Role::Leaving),
            _ => None,
        }
    }

    /// They are not narrowed by selector: a subject that stops matching may still hold a finalizer.
    fn feeds(
        &self,
        store: &dyn Store,
        id: &GroupKind,
        options: &Options,
    ) -> Result<Vec<Feed>, ReadError> {
        let kind = match store.kind(id) {
            Err(ReadError::UnknownKind) => return Ok(Vec::new()),
            kind => kind?,
        };
        let mut feeds = Vec::new();
        for of in self.entries_for(id) {
            let version = of.version.as_ref().unwrap_or(&kind.versions[0]);
            for mut narrowing in Narrowing::each(&of.namespaces, &of.names) {
                let only = options.namespace.as_ref();
                narrowing.namespace = narrowing.namespace.or(only.cloned());
                let reachable = narrowing.namespace.is_none() || kind.namespaced;
                let allowed = only.is_none() || narrowing.namespace.as_ref() == only;
                if kind.serves(version) && reachable && allowed {
                    feeds.push(Feed { kind: kind.clone(), version: version.clone(), narrowing });
                }
            }
        }
        Ok(feeds)
    }

    /// The plugin's subjects of one kind, the leaving ones included.
    pub fn list_subjects(
        &self,
        store: &dyn Store,
        kind: &GroupKind,
        options: &Options,
    ) -> Result<Vec<Subject>, ReadError> {
        let mut subjects = Vec::new();
        for feed in self.feeds(store, kind, options)? {
            let found = store.find(&feed, &Filter::default())?.into_iter();
            let found = found.filter(|object| self.role_of(kind, object, options).is_some());
            subjects.extend(found.map(|object| Subject::new(&feed.kind, &feed.version, object)));
        }
        subjects.sort_by(|a, b| a.key.cmp(&b.key));
        subjects.dedup_by(|a, b| a.key == b.key);
        Ok(subjects)
    }

    pub(super) fn find_subject(
        &self,
        store: &dyn Store,
        key: &ObjectKey,
        options: &Options,
    ) -> Result<Option<(Subject, Role)>, ReadError> {
        let kind = key.group_kind();
        let holds_it = |feed: &Feed| {
            let Narrowing { namespace, name, .. } = &feed.narrowing;
            (namespace.is_none() || *namespace == key.namespace)
                && name.as_ref().is_none_or(|name| *name == key.name)
        };
        let Some(feed) = self.feeds(store, &kind, options)?.into_iter().find(holds_it) else {
            return Ok(None);
        };
        let object: Option<Arc<Stored>> = store.get(&feed, key.namespace.as_deref(), &key.name)?;
        Ok(object.and_then(|object| {
            let role = self.role_of(&kind, &object, options)?;
            Some((Subject::new(&feed.kind, &feed.version, object), role))
        }))
    }
}
