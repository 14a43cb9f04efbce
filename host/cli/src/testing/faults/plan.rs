//! Injects a schedule's faults at the writes that it names.

use std::sync::Arc;

use trimtab_core::store::Write;
use trimtab_faults::{Attempt, FaultPlan, LaggingReader, WriteFault};

use super::schedule::{Fault, WritePosition};
use super::timeline::Timeline;

pub struct ScheduledFaults {
    pub reader: Arc<LaggingReader>,
    pub timeline: Arc<Timeline>,
    pub faults: Vec<(WritePosition, Fault)>,
}

impl ScheduledFaults {
    /// Returns the fault of the write that is under way.
    fn current(&self) -> Option<Fault> {
        let position = self.timeline.position();
        self.faults.iter().find(|(at, _)| *at == position).map(|(_, fault)| *fault)
    }
}

impl FaultPlan for ScheduledFaults {
    fn before_write(&self, _: &Write) -> Option<WriteFault> {
        self.before_send()
    }

    fn after_write(&self, attempt: &Attempt) {
        self.after_send(attempt.to_string(), attempt.fault, attempt.deleted());
    }

    fn before_send(&self) -> Option<WriteFault> {
        match self.current()? {
            Fault::Crash | Fault::CrashAndStep => Some(WriteFault::Crash),
            Fault::LostReply => Some(WriteFault::LostReply),
            Fault::Unavailable => Some(WriteFault::Unavailable),
            Fault::Conflict => Some(WriteFault::Conflict),
            Fault::Step => {
                self.timeline.run_next_step_early("in the middle of a pass");
                None
            }
            Fault::StepAfterDeletion => None,
        }
    }

    fn after_send(&self, line: String, fault: Option<WriteFault>, deleted: bool) {
        self.timeline.trace(format!("  {line}"));
        if fault == Some(WriteFault::Crash) {
            self.timeline.trace("  the host crashes");
        }
        match self.current() {
            Some(Fault::CrashAndStep) => {
                self.timeline.run_next_step_early("while the host is down")
            }
            Some(Fault::StepAfterDeletion) => {
                self.timeline.run_next_step_early("right after a deletion");
                self.reader.deliver(false, |_| true);
            }
            _ => {}
        }
        self.timeline.count_write(deleted);
    }
}
