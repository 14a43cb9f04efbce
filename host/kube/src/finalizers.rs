//! Removes a plugin's finalizer from every object that holds it.
//!
//! The plugin may be gone, or may once have reconciled other kinds than it does now, so every kind
//! is searched. Only metadata is listed, a page at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectMeta};
use serde_json::json;
use tokio::runtime::Handle;
use trimtab_contract::ObjectRef;
use trimtab_contract::kinds::Kind;
use trimtab_contract::manifest::{FINALIZER_PREFIX, finalizer_of};
use trimtab_core::kind_name::KindName;
use trimtab_core::store::{Operation, Precondition, StoreWriter, Write, WriteError};

use crate::KubernetesStore;

const PAGE_SIZE: u32 = 500;
const DEADLINE: Duration = Duration::from_secs(60);
/// A write is tried this many times if the object keeps changing after it is read.
const ATTEMPTS: usize = 5;

pub struct Release<'a> {
    pub store: &'a KubernetesStore,
    pub runtime: &'a Handle,
    pub plugin: &'a str,
    pub namespace: Option<&'a str>,
    /// The kinds to search. An empty list means every kind.
    pub kinds: &'a [KindName],
    pub dry_run: bool,
}

pub struct Released {
    pub object: ObjectRef,
    /// Whether the object was being deleted and waited for this finalizer alone.
    pub is_deleted: bool,
}

#[derive(Default)]
pub struct ReleaseResult {
    pub released: Vec<Released>,
    /// The reasons why some object may still hold the finalizer.
    pub problems: Vec<String>,
    /// The other plugins whose finalizers were seen.
    pub other_plugins: BTreeSet<String>,
}

impl Release<'_> {
    pub fn run(&self) -> Result<ReleaseResult> {
        let (served, stale_groups) = self.store.served_kinds()?;
        let mut outcome = ReleaseResult::default();
        if self.kinds.is_empty() {
            let problem = |group| format!("cannot search {group}: its server does not answer");
            outcome.problems.extend(stale_groups.iter().map(problem));
        }
        for named in self.kinds {
            let is_served = served.iter().any(|kind| named.matches(&kind.id, &kind.plural));
            ensure!(is_served, "--kind {named}: the cluster serves no such kind");
        }
        let wanted = served.iter().filter(|kind| {
            (kind.namespaced || self.namespace.is_none())
                && (self.kinds.is_empty()
                    || self.kinds.iter().any(|named| named.matches(&kind.id, &kind.plural)))
        });
        for kind in wanted {
            let holders = self.holders(kind, &mut outcome.other_plugins).unwrap_or_else(|error| {
                outcome.problems.push(format!("cannot search {}: {error:#}", kind.id));
                Vec::new()
            });
            for holder in holders {
                match self.release(kind, holder) {
                    Ok(released) => outcome.released.extend(released),
                    Err(error) => outcome.problems.push(format!("{error:#}")),
                }
            }
        }
        Ok(outcome)
    }

    fn holders(&self, kind: &Kind, others: &mut BTreeSet<String>) -> Result<Vec<ObjectMeta>> {
        let api = self.api(kind, self.namespace);
        let mut params = ListParams::default().limit(PAGE_SIZE);
        let mut holders = Vec::new();
        loop {
            let Some(page) = self.send(api.list_metadata(&params))? else { return Ok(holders) };
            for metadata in page.items.into_iter().map(|item| item.metadata) {
                let finalizers = metadata.finalizers.iter().flatten();
                let plugins = finalizers.filter_map(|name| name.strip_prefix(FINALIZER_PREFIX));
                let (ours, theirs): (Vec<_>, Vec<_>) = plugins.partition(|p| *p == self.plugin);
                others.extend(theirs.into_iter().map(str::to_owned));
                if !ours.is_empty() {
                    holders.push(metadata);
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(holders);
            }
        }
    }

    /// Removes the finalizer from one object. Returns `None` if either is already gone.
    fn release(&self, kind: &Arc<Kind>, mut metadata: ObjectMeta) -> Result<Option<Released>> {
        let object = ObjectRef {
            api_version: kind.api_version(&kind.versions[0]),
            kind: kind.id.kind.clone(),
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone().unwrap_or_default(),
        };
        let cannot = || format!("cannot release {object}");
        for _ in 0..ATTEMPTS {
            let held = metadata.finalizers.unwrap_or_default();
            let kept: Vec<_> = held.iter().filter(|f| **f != finalizer_of(self.plugin)).collect();
            if kept.len() == held.len() {
                return Ok(None);
            }
            let is_deleted = kept.is_empty() && metadata.deletion_timestamp.is_some();
            let precondition = Precondition {
                uid: metadata.uid.unwrap_or_default(),
                resource_version: metadata.resource_version.unwrap_or_default(),
            };
            let body = json!({"metadata": {"finalizers": (!kept.is_empty()).then_some(kept)}});
            let write = Write::new(
                kind.clone(),
                object.clone(),
                self.plugin,
                Operation::Merge { body, status: false, precondition },
            );
            match if self.dry_run { Ok(None) } else { self.store.write(&write) } {
                Ok(_) => return Ok(Some(Released { object, is_deleted })),
                Err(WriteError::Conflict) => {}
                Err(refusal) => return Err(refusal).with_context(cannot),
            }
            // The object is read again with a list, since the controller's role allows no `get`.
            let api = self.api(kind, object.namespace.as_deref());
            let by_name = ListParams::default().fields(&format!("metadata.name={}", object.name));
            let page = self.send(api.list_metadata(&by_name)).with_context(cannot)?;
            let mut found = page.into_iter().flat_map(|page| page.items).map(|item| item.metadata);
            match found.find(|newer| newer.name.as_ref() == Some(&object.name)) {
                Some(newer) => metadata = newer,
                None => return Ok(None),
            }
        }
        bail!("{}: it keeps changing", cannot())
    }

    fn api(&self, kind: &Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let gvk = GroupVersionKind::gvk(&kind.id.group, &kind.versions[0], &kind.id.kind);
        let resource = ApiResource::from_gvk_with_plural(&gvk, &kind.plural);
        match namespace {
            Some(namespace) => Api::namespaced_with(self.store.client(), namespace, &resource),
            None => Api::all_with(self.store.client(), &resource),
        }
    }

    /// Waits for a request. Returns `None` if the kind has gone, or is one that is never stored,
    /// such as TokenReview.
    fn send<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<Option<T>> {
        match self.runtime.block_on(async { tokio::time::timeout(DEADLINE, request).await }) {
            Ok(Ok(answer)) => Ok(Some(answer)),
            Ok(Err(kube::Error::Api(status))) if matches!(status.code, 404 | 405) => Ok(None),
            Ok(Err(kube::Error::Api(status))) => Err(anyhow!("{}", status.message)),
            Ok(Err(error)) => Err(anyhow!("{error}")),
            Err(_) => bail!("the API server did not answer in time"),
        }
    }
}
