//! The objects of one kind, indexed by name, label and owner.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use trimtab_contract::Operator;

use super::{CachedObject, ListFilter};
use crate::hash::fingerprint;

/// The hash of a label or an owner, the hash of the namespace, and the object's address. A
/// collision only adds candidates, and every candidate is checked against the filter.
type IndexKey = (u32, u32, usize);

#[derive(Clone, Default)]
pub struct ObjectIndex {
    by_name: BTreeMap<Box<str>, BTreeMap<Box<str>, Arc<CachedObject>>>,
    by_term: BTreeMap<IndexKey, Arc<CachedObject>>,
    len: usize,
}

impl ObjectIndex {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, namespace: Option<&str>, name: &str) -> Option<&Arc<CachedObject>> {
        self.by_name.get(namespace.unwrap_or_default())?.get(name)
    }

    /// Returns every object, sorted by namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<CachedObject>> {
        self.by_name.values().flat_map(BTreeMap::values)
    }

    /// Returns the object that it replaces.
    pub fn insert(&mut self, object: Arc<CachedObject>) -> Option<Arc<CachedObject>> {
        let old = self.remove(object.namespace(), object.name());
        self.by_term.extend(terms(&object).map(|term| (term, object.clone())));
        let namespace = object.namespace().unwrap_or_default().into();
        self.by_name.entry(namespace).or_default().insert(object.name().into(), object);
        self.len += 1;
        old
    }

    pub fn remove(&mut self, namespace: Option<&str>, name: &str) -> Option<Arc<CachedObject>> {
        let namespace = namespace.unwrap_or_default();
        let names = self.by_name.get_mut(namespace)?;
        let old = names.remove(name)?;
        if names.is_empty() {
            self.by_name.remove(namespace);
        }
        terms(&old).for_each(|term| _ = self.by_term.remove(&term));
        self.len -= 1;
        Some(old)
    }

    /// Returns the matching objects, sorted by namespace and name.
    pub fn find(&self, filter: &ListFilter) -> Vec<Arc<CachedObject>> {
        let namespace = filter.namespace.as_deref();
        let candidates = self.fewest_candidates(filter).unwrap_or_else(|| match namespace {
            Some(name) => self.by_name.get(name).into_iter().flat_map(BTreeMap::values).collect(),
            None => self.iter().collect(),
        });
        let mut found: Vec<_> =
            candidates.into_iter().filter(|object| filter.matches(object)).cloned().collect();
        found.sort_by(|a, b| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));
        found.dedup_by(|a, b| Arc::ptr_eq(a, b));
        found
    }

    /// Returns the candidates under whichever part of the filter has few of them. The cap grows in
    /// steps, so that a label which every object carries is not walked when a rarer one will do.
    fn fewest_candidates(&self, filter: &ListFilter) -> Option<Vec<&Arc<CachedObject>>> {
        let labels = (filter.selector.requirements().iter())
            .filter(|requirement| requirement.operator == Operator::In)
            .map(|r| r.values.iter().map(|value| hash((r.key.as_str(), value.as_str()))).collect());
        let owner = filter.owner.iter().map(|owner| vec![hash(owner)]);
        let choices: Vec<Vec<u32>> = owner.chain(labels).collect();
        let namespace = filter.namespace.as_deref().map(|namespace| hash(Some(namespace)));
        let (first, last) = namespace.map_or((0, u32::MAX), |only| (only, only));
        let with_term =
            |&term: &u32| self.by_term.range((term, first, 0)..=(term, last, usize::MAX));
        [16, 256, 4096, usize::MAX].into_iter().find_map(|cap| {
            choices.iter().find_map(|terms| {
                let found: Vec<_> =
                    terms.iter().flat_map(with_term).map(|(_, object)| object).take(cap).collect();
                (found.len() < cap).then_some(found)
            })
        })
    }
}

fn terms(object: &Arc<CachedObject>) -> impl Iterator<Item = IndexKey> {
    let owner = object.mark().and_then(|mark| mark.owner.as_ref()).map(hash);
    let namespace = hash(object.namespace());
    let address = Arc::as_ptr(object).addr();
    object.labels().map(hash).chain(owner).map(move |term| (term, namespace, address))
}

fn hash(value: impl Hash) -> u32 {
    fingerprint(value) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn the_index_finds_what_a_scan_finds(
            edits in prop::collection::vec(
                ("[ab]", 0..30_u8, prop::option::weighted(0.9, prop::collection::btree_map("[kl]", "[xy]", 0..3))),
                0..80,
            ),
            namespace in prop::option::of("[ab]"),
            selector in "(k=x|k in \\(x,y\\)|k!=x|k)(,l=y)?",
        ) {
            let mut index = ObjectIndex::default();
            for (namespace, name, labels) in edits {
                let metadata = json!({"namespace": namespace, "name": name.to_string(), "labels": labels});
                match labels {
                    Some(_) => index.insert(Arc::new(CachedObject::new(json!({"metadata": metadata}).into()))),
                    None => index.remove(Some(&namespace), &name.to_string()),
                };
            }
            let filter = ListFilter { namespace, selector: selector.parse().unwrap(), ..ListFilter::default() };
            let scanned: Vec<_> = index.iter().filter(|o| filter.matches(o)).map(|o| o.json()).collect();
            let found = index.find(&filter);
            prop_assert_eq!(found.iter().map(|o| o.json()).collect::<Vec<_>>(), scanned);
            prop_assert_eq!(index.len(), index.iter().count());
        }
    }
}
