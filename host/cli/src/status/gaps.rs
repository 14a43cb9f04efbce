//! Notes what a pass could not read. The controller may well read it, so the pass's report is then
//! not the whole truth.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use trimtab_contract::cluster::ReadError;
use trimtab_contract::kinds::Kind;
use trimtab_contract::sources::{Artifact, FetchError, FetchRequest};
use trimtab_contract::{GroupKind, ObjectKey};
use trimtab_core::sources::Fetcher;
use trimtab_core::store::{
    CachedObject, EventHandler, ListFilter, RefusalReason, StoreReader, StoreWriter, WatchScope,
    Write, WriteError,
};

use super::reader::{UserReader, why_unread};

pub struct Gap {
    pub what: Unread,
    pub why: String,
}

#[derive(PartialEq)]
pub enum Unread {
    Object(ObjectKey),
    List,
    Source,
    /// The fetch is under way.
    SourceToCome,
}

/// The store of the dry run. One thread runs every pass, so the gaps are those of the last job.
pub struct NotingStore {
    reader: Arc<UserReader>,
    gaps: Mutex<Vec<Gap>>,
    has_changed: Arc<AtomicBool>,
}

pub struct NotingFetcher {
    pub fetcher: Arc<dyn Fetcher>,
    pub store: Arc<NotingStore>,
}

impl NotingStore {
    pub fn new(reader: Arc<UserReader>) -> Arc<Self> {
        Arc::new(Self { reader, gaps: Mutex::default(), has_changed: Arc::new(true.into()) })
    }

    pub fn take_gaps(&self) -> Vec<Gap> {
        std::mem::take(&mut self.gaps.lock())
    }

    /// Returns whether anything that was ever read has changed since the last call.
    pub fn take_change(&self) -> bool {
        self.has_changed.swap(false, Ordering::AcqRel)
    }

    fn note(&self, what: Unread, error: &ReadError) {
        if matches!(error, ReadError::Denied(_) | ReadError::Unavailable(_)) {
            self.gaps.lock().push(Gap { what, why: why_unread(error) });
        }
    }
}

impl StoreReader for NotingStore {
    fn kind(&self, id: &GroupKind) -> Result<Arc<Kind>, ReadError> {
        self.reader.kind(id)
    }

    fn kinds_named(&self, name: &str) -> Result<Vec<Arc<Kind>>, ReadError> {
        self.reader.kinds_named(name)
    }

    fn get(
        &self,
        scope: &WatchScope,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<CachedObject>>, ReadError> {
        self.reader.get(scope, namespace, name).inspect_err(|error| {
            let GroupKind { group, kind } = scope.kind.id.clone();
            let (namespace, name) = (namespace.map(str::to_owned), name.to_owned());
            self.note(Unread::Object(ObjectKey { group, kind, namespace, name }), error);
        })
    }

    fn find(
        &self,
        scope: &WatchScope,
        filter: &ListFilter,
    ) -> Result<Vec<Arc<CachedObject>>, ReadError> {
        self.reader.find(scope, filter).inspect_err(|error| self.note(Unread::List, error))
    }

    fn set_event_handler(&self, handler: EventHandler) {
        let has_changed = self.has_changed.clone();
        self.reader.set_event_handler(Arc::new(move |event| {
            handler(event);
            has_changed.store(true, Ordering::Release);
        }));
    }
}

impl StoreWriter for NotingStore {
    fn write(&self, _: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        Err(WriteError::refused(RefusalReason::Forbidden, "this command only reads"))
    }
}

impl Fetcher for NotingFetcher {
    fn fetch(
        &self,
        request: &FetchRequest,
        namespace: Option<&str>,
    ) -> Result<Artifact, FetchError> {
        self.fetcher.fetch(request, namespace).inspect_err(|error| {
            let is_to_come = matches!(error, FetchError::Unavailable);
            let what = if is_to_come { Unread::SourceToCome } else { Unread::Source };
            self.store.gaps.lock().push(Gap { what, why: format!("{request}: {error}") });
        })
    }

    fn confirm(&self, request: &FetchRequest, namespace: Option<&str>, digest: &str) -> bool {
        self.fetcher.confirm(request, namespace, digest)
    }
}
