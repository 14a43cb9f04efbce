//! Takes the engine's tickets, and works each on a blocking thread.

use std::sync::Arc;
use std::time::Duration;

use trimtab_core::engine::{DueJob, JobResult};

use super::{Controller, panics};

/// How soon the driver notices that it leads, or is to stop.
const GLANCE: Duration = Duration::from_millis(50);

impl Controller {
    /// Returns once the controller is told to stop. Passes may still be running then.
    pub(super) fn drive(self: &Arc<Self>) {
        let mut term = self.leadership.term();
        while !self.stop.is_cancelled() {
            if !self.is_working() {
                std::thread::sleep(GLANCE);
                continue;
            }
            let last_term = std::mem::replace(&mut term, self.leadership.term());
            // Passes that were cut off when the last term ended are in back-off.
            if last_term != term && last_term > 0 {
                self.engine.run_again(|_| true);
            }
            match self.engine.take() {
                Some(due_job) => {
                    let controller = self.clone();
                    self.passes.spawn_blocking(move || controller.work(due_job));
                }
                None => self.engine.wait(GLANCE),
            }
        }
    }

    fn work(self: &Arc<Self>, due_job: DueJob) {
        match panics::contained(|| self.engine.work_or_recover(due_job)) {
            Ok(JobResult::Pass { pass, cause, write_loop }) => {
                self.report(&pass, &cause, write_loop);
                // Another thread may have found the subject gone while this one reported.
                self.forget_if_gone(pass.plugin.name().into(), pass.input.subject.key);
            }
            Ok(JobResult::Forgotten { plugin, subject }) => self.forget_if_gone(plugin, subject),
            Ok(JobResult::Listed { plugin, kind }) => self.report_listing(plugin, kind, None),
            Ok(JobResult::Stalled { plugin, kind, error }) => {
                self.report_listing(plugin, kind, Some(error));
            }
            Err(job) => tracing::error!("{job} was abandoned, and is tried again with back-off"),
        }
    }

    fn forget_if_gone(&self, plugin: Arc<str>, subject: trimtab_contract::ObjectKey) {
        if !self.engine.has_subject(&plugin, &subject) {
            self.last_passes.forget(plugin, subject);
        }
    }
}
