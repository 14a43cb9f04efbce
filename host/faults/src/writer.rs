//! A writer layer that injects faults.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trimtab_contract::endpoints::{Method, Response};
use trimtab_core::services::OutsideWrite;
use trimtab_core::store::{
    ApplyPrecondition, CachedObject, Operation, RefusalReason, Removal, StoreWriter, Write,
    WriteError,
};

use crate::reader::LaggingReader;

/// What goes wrong at one write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteFault {
    /// The write lands, and no later one does until the host has restarted.
    Crash,
    /// The write lands, and the host is told that it failed.
    LostReply,
    Unavailable,
    Conflict,
}

/// Decides which writes fail. It may change the store in either call, as others do in mid-pass.
pub trait FaultPlan: Send + Sync {
    /// The write is on its way, so the host cannot call it back.
    fn before_write(&self, write: &Write) -> Option<WriteFault>;

    /// The store has answered, and the host has yet to hear of it.
    fn after_write(&self, attempt: &Attempt);

    /// Does the same as `before_write`, for a write to an endpoint.
    fn before_send(&self) -> Option<WriteFault> {
        None
    }

    /// Does the same as `after_write`. `line` is for a trace, and quotes no path.
    fn after_send(&self, _line: String, _fault: Option<WriteFault>, _deleted: bool) {}
}

/// A write, and what became of it. It is displayed as a line of a trace, which quotes no values.
pub struct Attempt<'a> {
    pub write: &'a Write,
    pub fault: Option<WriteFault>,
    pub result: &'a Result<Option<Arc<CachedObject>>, WriteError>,
}

pub struct FaultyWriter {
    inner: Arc<dyn StoreWriter>,
    /// The reader that must show a write by the time that the write returns.
    reader: Arc<LaggingReader>,
    plan: Arc<dyn FaultPlan>,
    crashed: AtomicBool,
}

impl FaultyWriter {
    pub fn new(
        inner: Arc<dyn StoreWriter>,
        reader: Arc<LaggingReader>,
        plan: Arc<dyn FaultPlan>,
    ) -> Self {
        Self { inner, reader, plan, crashed: false.into() }
    }

    /// Returns whether the host has crashed, and lets writes through again.
    pub fn take_crash(&self) -> bool {
        self.crashed.swap(false, Ordering::Relaxed)
    }
}

impl StoreWriter for FaultyWriter {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        if self.crashed.load(Ordering::Relaxed) {
            // A conflict ends the pass, whose engine is about to be dropped.
            return Err(WriteError::Conflict);
        }
        let fault = self.plan.before_write(write);
        let unavailable =
            || WriteError::refused(RefusalReason::Unavailable, "the API server did not answer");
        let result = match fault {
            Some(WriteFault::Unavailable) => Err(unavailable()),
            Some(WriteFault::Conflict) => Err(WriteError::Conflict),
            _ => self.inner.write(write),
        };
        self.plan.after_write(&Attempt { write, fault, result: &result });
        match fault {
            Some(WriteFault::LostReply | WriteFault::Unavailable) => return Err(unavailable()),
            Some(WriteFault::Crash) => self.crashed.store(true, Ordering::Relaxed),
            Some(WriteFault::Conflict) | None => {}
        }
        // Reads are never older than a write or a conflict that has returned.
        self.reader.refresh(&write.target.key());
        result
    }

    fn send(&self, outside: &OutsideWrite) -> Result<Response, WriteError> {
        if self.crashed.load(Ordering::Relaxed) {
            return Err(WriteError::Conflict);
        }
        let fault = self.plan.before_send();
        let unavailable = || WriteError::refused(RefusalReason::Unavailable, "no answer came");
        let result = match fault {
            Some(WriteFault::Unavailable | WriteFault::Conflict) => Err(unavailable()),
            _ => self.inner.send(outside),
        };
        let fate = match (&result, fault) {
            (Ok(_), Some(WriteFault::LostReply)) => "it lands, and the reply is lost".into(),
            (Ok(response), _) => response.status.to_string(),
            (Err(_), _) => "no answer".into(),
        };
        let (method, endpoint) = (outside.write.method, &outside.write.endpoint);
        let deleted = method == Method::Delete && result.is_ok();
        self.plan.after_send(format!("{method} at {endpoint}: {fate}"), fault, deleted);
        self.crashed.store(fault == Some(WriteFault::Crash), Ordering::Relaxed);
        if fault == Some(WriteFault::LostReply) { Err(unavailable()) } else { result }
    }

    fn begin_removal(&self, removal: &Removal) -> Result<(), WriteError> {
        self.inner.begin_removal(removal)
    }
}

impl Attempt<'_> {
    /// Returns whether this is a deletion that the store accepted.
    pub fn deleted(&self) -> bool {
        self.write.operation.is_deletion() && self.result.is_ok()
    }
}

impl fmt::Display for Attempt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", verb_of(&self.write.operation), self.write.target)?;
        match (self.result, self.fault) {
            (Ok(_), Some(WriteFault::LostReply)) => {
                f.write_str(": it lands, and the reply is lost")
            }
            (Ok(_), _) => Ok(()),
            (Err(WriteError::Conflict), _) => f.write_str(": a conflict"),
            (Err(WriteError::Refused { reason, .. }), _) => write!(f, ": refused ({reason})"),
        }
    }
}

fn verb_of(operation: &Operation) -> &'static str {
    match operation {
        Operation::Create { .. }
        | Operation::Apply { precondition: ApplyPrecondition::Nothing, .. } => "create",
        Operation::Apply { .. } => "apply",
        Operation::Merge { status: true, .. } => "patch the status of",
        Operation::Merge { .. } => "patch",
        Operation::Delete { .. } => "delete",
        Operation::Evict { .. } => "evict",
        Operation::Scale { .. } => "scale",
    }
}
