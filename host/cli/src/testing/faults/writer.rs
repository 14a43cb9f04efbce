//! A writer layer that injects a schedule's faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trimtab_core::store::{
    ApplyPrecondition, CachedObject, Operation, RefusalReason, StoreWriter, Write, WriteError,
};

use super::reader::LaggingReader;
use super::schedule::{Fault, FaultSchedule, WritePosition};
use super::timeline::Timeline;

pub struct FaultyWriter {
    inner: Arc<dyn StoreWriter>,
    /// The reader that must show a write by the time that the write returns.
    reader: Arc<LaggingReader>,
    timeline: Arc<Timeline>,
    faults: Vec<(WritePosition, Fault)>,
    crashed: AtomicBool,
}

impl FaultyWriter {
    pub fn new(
        inner: Arc<dyn StoreWriter>,
        reader: Arc<LaggingReader>,
        timeline: Arc<Timeline>,
        schedule: &FaultSchedule,
    ) -> Self {
        Self { inner, reader, timeline, faults: schedule.faults.clone(), crashed: false.into() }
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
        let position = self.timeline.count_write();
        let fault = self.faults.iter().find(|(at, _)| *at == position).map(|(_, fault)| *fault);
        if fault == Some(Fault::Step) {
            self.timeline.run_next_step_early("in the middle of a pass");
        }
        let unavailable =
            WriteError::refused(RefusalReason::Unavailable, "the API server did not answer");
        let result = match fault {
            Some(Fault::Unavailable) => Err(unavailable.clone()),
            Some(Fault::Conflict) => Err(WriteError::Conflict),
            _ => self.inner.write(write),
        };
        let remark = match (&result, fault) {
            (Ok(_), Some(Fault::LostReply)) => ": it lands, and the reply is lost".to_owned(),
            (Ok(_), _) => String::new(),
            (Err(WriteError::Conflict), _) => ": a conflict".to_owned(),
            (Err(WriteError::Refused { reason, .. }), _) => format!(": refused ({reason})"),
        };
        self.timeline.trace(format!("  {} {}{remark}", verb_of(&write.operation), write.target));
        match fault {
            Some(Fault::LostReply | Fault::Unavailable) => return Err(unavailable),
            Some(Fault::Crash | Fault::CrashAndStep) => {
                self.crashed.store(true, Ordering::Relaxed);
                self.timeline.trace("  the host crashes");
            }
            _ => {}
        }
        if fault == Some(Fault::CrashAndStep) {
            self.timeline.run_next_step_early("while the host is down");
        }
        // Reads are never older than a write or a conflict that has returned.
        self.reader.refresh(&write.target.key());
        result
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
    }
}
