//! Tells the operator what came of each ticket: in the log, as Events and in the metrics.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_contract::cluster::ReadError;
use trimtab_contract::outcome::Event;
use trimtab_contract::{GroupKind, format_duration};

use super::Controller;
use super::events::Occurrence;
use super::explain::{PassResult, describe_write};
use super::notices::Notice;
use crate::engine::{Cause, Churn, ChurnKind, Pass};
use crate::store::Store;

/// How long to wait for a rival to show its hand, and how often to look.
const RIVAL_WAIT: Duration = Duration::from_secs(10);
const RIVAL_GLANCE: Duration = Duration::from_millis(500);

impl Controller {
    pub(super) fn report(self: &Arc<Self>, pass: &Pass, cause: &Cause, churn: Option<Churn>) {
        let (plugin, subject) = (pass.plugin.name(), &pass.input.subject);
        let object = &subject.key;
        tracing::debug!(plugin, %object, %cause, "pass: {}", PassResult::of(pass));
        for write in pass.writes.iter().filter(|_| pass.sent) {
            tracing::debug!(plugin, %object, "wrote: {}", describe_write(write));
        }
        self.tally.count(pass, churn.is_some());

        let about = |event| Occurrence {
            plugin: plugin.to_owned(),
            subject: subject.reference.clone(),
            uid: subject.object.uid().to_owned(),
            event,
        };
        for notice in self.records.keep(pass, cause, Notice::all_of(pass, churn)) {
            match notice {
                Notice::Planned(write) => tracing::info!(plugin, %object, "would {write}"),
                Notice::Event(event) | Notice::Trouble(event) => self.say(about(event), pass.sent),
                Notice::Slowed(churn) => {
                    let reason = "Slowed".to_owned();
                    let occurrence = about(Event { warning: true, reason, message: String::new() });
                    let controller = self.clone();
                    self.runtime.spawn_blocking(move || controller.say_slowed(occurrence, &churn));
                }
            }
        }
    }

    fn say(&self, occurrence: Occurrence, as_event: bool) {
        let Occurrence { plugin, subject, event: Event { warning, reason, message }, .. } =
            &occurrence;
        match warning {
            true => tracing::warn!(plugin, object = %subject, "{reason}: {message}"),
            false => tracing::info!(plugin, object = %subject, "{reason}: {message}"),
        }
        if as_event {
            self.events.raise(occurrence);
        }
    }

    fn say_slowed(&self, mut occurrence: Occurrence, churn: &Churn) {
        let rivals = self.rivals(&occurrence.plugin, churn).join(", ");
        let by = if rivals.is_empty() { rivals } else { format!(" by {rivals}") };
        let delay = format_duration(churn.delay);
        occurrence.event.message = format!("{churn}{by}; the next pass waits {delay}");
        self.say(occurrence, true);
    }

    /// We have only just written, so the field is ours until the rival writes again.
    fn rivals(&self, plugin: &str, churn: &Churn) -> Vec<String> {
        let started = Instant::now();
        while matches!(churn.kind, ChurnKind::Reverted | ChurnKind::Recreated)
            && started.elapsed() < churn.delay.min(RIVAL_WAIT)
        {
            match self.store.rival_managers(&churn.target, &churn.field, plugin) {
                Ok(rivals) if rivals.is_empty() => std::thread::sleep(RIVAL_GLANCE),
                rivals => return rivals.unwrap_or_default(),
            }
        }
        Vec::new()
    }

    /// Says when a plugin begins or ceases to wait for one of its kinds.
    pub(super) fn report_listing(
        &self,
        plugin: Arc<str>,
        kind: GroupKind,
        error: Option<ReadError>,
    ) {
        let error = error.or_else(|| self.store.kind(&kind).err());
        let wait = error.as_ref().map(ReadError::to_string);
        if self.records.note_wait(plugin.clone(), kind.clone(), wait) {
            let plugin = &*plugin;
            match error {
                None => tracing::info!(plugin, "reconciling {kind}"),
                Some(ReadError::UnknownKind) => {
                    tracing::info!(plugin, "waiting for {kind} to be served")
                }
                Some(error) => tracing::warn!(plugin, "cannot list {kind}: {error}"),
            }
        }
    }
}
