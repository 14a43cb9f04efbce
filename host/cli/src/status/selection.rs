//! Which subjects the user has asked about.

use std::sync::Arc;

use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::{ANY, Subjects};
use trimtab_contract::{GroupKind, Object};
use trimtab_core::store::StoreReader;

use super::record::Record;

#[derive(Clone, Default)]
pub struct Selection {
    pub kind: Option<Arc<Kind>>,
    pub name: Option<String>,
    /// Without one, every namespace is selected.
    pub namespace: Option<String>,
    /// Whether a cluster-scoped subject must have installed something in the namespace.
    pub keeps_to_namespace: bool,
}

impl Selection {
    pub(super) fn includes(&self, subject: &Object) -> bool {
        let is_in_reach = |only: &str| match subject.namespace() {
            Some(namespace) => namespace == only,
            None if !self.keeps_to_namespace || self.name.is_some() => true,
            None => Record::of(subject).inventory().any(|it| it.namespace.as_deref() == Some(only)),
        };
        self.name.as_ref().is_none_or(|name| name == subject.name())
            && self.namespace.as_deref().is_none_or(is_in_reach)
    }

    /// Narrows an entry of a manifest, so that nothing else is watched or reconciled.
    pub(super) fn narrow(&self, store: &dyn StoreReader, of: &Subjects) -> Option<Subjects> {
        let id = GroupKind::new(&of.group, &of.kind);
        if self.kind.as_ref().is_some_and(|kind| kind.id != id) {
            return None;
        }
        let is_namespaced = store.kind(&id).is_ok_and(|kind| kind.namespaced);
        let mut of = of.clone();
        of.names = narrowed(&of.names, self.name.as_ref())?;
        of.namespaces =
            narrowed(&of.namespaces, self.namespace.as_ref().filter(|_| is_namespaced))?;
        Some(of)
    }
}

fn narrowed(list: &[String], only: Option<&String>) -> Option<Vec<String>> {
    let Some(only) = only else { return Some(list.to_vec()) };
    (list.is_empty() || list.iter().any(|it| it == ANY || it == only)).then(|| vec![only.clone()])
}
