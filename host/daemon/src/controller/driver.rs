//! Takes the engine's due jobs, and runs them on blocking threads.

use std::sync::Arc;
use std::time::Duration;

use trimtab_contract::ObjectKey;
use trimtab_core::engine::{DueJob, JobResult};

use super::panics;
use super::reporting::{report, report_listing};
use super::state::Controller;

/// The driver checks this often whether it leads, or is to stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Returns once the controller is told to stop. Passes may still be running then.
pub fn drive(controller: &Arc<Controller>) {
    let mut term = controller.leadership.term();
    while !controller.stop.is_cancelled() {
        if !controller.is_working() {
            controller.leadership.wait_to_lead(POLL_INTERVAL);
            continue;
        }
        let last_term = std::mem::replace(&mut term, controller.leadership.term());
        // Passes that were cut off when the last term ended are in back-off.
        if last_term != term && last_term > 0 {
            controller.engine.run_again(|_| true);
        }
        match controller.engine.take() {
            Some(job) => {
                let shared = controller.clone();
                controller.passes.spawn_blocking(move || work_while_due(&shared, job));
            }
            None => controller.engine.wait(POLL_INTERVAL),
        }
    }
}

fn work_while_due(controller: &Arc<Controller>, first: DueJob) {
    let mut next = Some(first);
    while let Some(job) = next {
        work(controller, job);
        let goes_on = controller.is_working() && !controller.stop.is_cancelled();
        next = goes_on.then(|| controller.engine.take()).flatten();
    }
}

fn work(controller: &Arc<Controller>, job: DueJob) {
    match panics::contained(|| controller.engine.work_or_recover(job)) {
        Ok(JobResult::Pass { pass, cause, write_loop }) => {
            report(controller, &pass, &cause, write_loop);
            controller.writer.note_pass(&pass);
            // Another thread may have found the subject gone while this one reported.
            forget_if_gone(controller, pass.plugin.name().into(), pass.input.subject.key.clone());
        }
        Ok(JobResult::Forgotten { plugin, subject }) => forget_if_gone(controller, plugin, subject),
        Ok(JobResult::Listed { plugin, kind }) => report_listing(controller, plugin, kind, None),
        Ok(JobResult::Stalled { plugin, kind, error }) => {
            report_listing(controller, plugin, kind, Some(error));
        }
        Err(job) => tracing::error!("{job} was abandoned, and is tried again with back-off"),
    }
}

fn forget_if_gone(controller: &Controller, plugin: Arc<str>, subject: ObjectKey) {
    let now = controller.engine.clock().now();
    if !controller.engine.has_subject(&plugin, &subject) {
        controller.pass_metrics.forget(&plugin, &subject);
        controller.last_passes.forget(plugin.clone(), subject.clone());
        controller.writer.end_removal(&plugin, &subject, now);
    }
}
