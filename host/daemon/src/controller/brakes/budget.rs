//! A plugin's deletion budget, kept in the annotations of a Lease.
//!
//! Each deletion is entered before it is sent, so a crash can only count too many.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::json;
use trimtab_contract::{Object, ObjectKey, Time, format_duration, patch};
use trimtab_core::clock::Clock;
use trimtab_core::store::{RefusalReason, WriteError};
use trimtab_core::text::counted;
use trimtab_kube::RequestError;
use trimtab_kube::lease::Lease;
use trimtab_load::config::DeletionBudget;

use super::ledger::Ledger;

const LEDGER: &str = "trimtab.dev/deletions";
const APPROVAL: &str = "trimtab.dev/approve-deletions";

pub struct Budget {
    plugin: String,
    lease: Lease,
    limit: Mutex<DeletionBudget>,
    /// Changes take turns, or concurrent passes would only conflict with each other on the Lease.
    turn: tokio::sync::Mutex<()>,
    /// The ledger as it was last seen. Nothing is allowed on the strength of this copy.
    last_seen: Mutex<Ledger>,
    /// The term of leadership in which the Lease was last read.
    term: AtomicU64,
    /// Whether the ledger has changed in a way that the plugin's subjects have yet to act on.
    has_news: AtomicBool,
}

impl Budget {
    pub fn new(leader_lease: &Lease, plugin: &str) -> Self {
        let lease =
            Lease { name: format!("{}.{plugin}", leader_lease.name), ..leader_lease.clone() };
        Self {
            plugin: plugin.to_owned(),
            lease,
            limit: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            last_seen: Mutex::default(),
            term: AtomicU64::default(),
            has_news: AtomicBool::default(),
        }
    }

    pub fn set_limit(&self, limit: DeletionBudget) {
        *self.limit.lock() = limit;
    }

    pub fn is_stopped(&self) -> bool {
        self.last_seen.lock().is_stopped()
    }

    pub fn has_removal(&self, subject: &ObjectKey) -> bool {
        let ledger = self.last_seen.lock();
        ledger.has_removals() && ledger.has_removal(&entry_name(Some(subject)))
    }

    /// Sets aside the whole of a removal, or refuses it.
    pub async fn admit(&self, subject: &ObjectKey, count: u32) -> Result<(), WriteError> {
        let name = entry_name(Some(subject));
        self.ask(count, |ledger, limit, now| ledger.admit(&name, count, limit, now)).await
    }

    pub async fn spend(&self, subject: Option<&ObjectKey>) -> Result<(), WriteError> {
        let name = entry_name(subject);
        self.ask(1, |ledger, limit, now| ledger.spend(&name, limit, now)).await
    }

    /// Takes back a deletion that certainly did not happen. If this fails, one too many stays
    /// counted.
    pub async fn refund(&self, subject: Option<&ObjectKey>) {
        _ = self.change(|ledger, _, now| ledger.refund(&entry_name(subject), now)).await;
    }

    /// Ends a removal that was seen to be over at this time. If this fails, the next pass does it.
    pub async fn end(&self, subject: &ObjectKey, seen: Time) {
        _ = self.change(|ledger, _, _| ledger.end(&entry_name(Some(subject)), seen)).await;
    }

    pub async fn note_idle(&self, subject: &ObjectKey, seen: Time) {
        _ = self.change(|ledger, _, _| ledger.note_idle(&entry_name(Some(subject)), seen)).await;
    }

    /// Looks for an approval or a raised count, and returns whether the subjects should run again.
    pub async fn resume(&self, term: u64) -> bool {
        if self.term.load(Ordering::Relaxed) != term && self.take_over().await.is_ok() {
            self.term.store(term, Ordering::Relaxed);
        }
        if self.is_stopped()
            && let Ok(true) = self.change(|ledger, limit, _| ledger.lift(limit)).await
        {
            tracing::info!(plugin = self.plugin, "deletions resume, since the budget has room");
            self.has_news.store(true, Ordering::Relaxed);
        }
        self.has_news.swap(false, Ordering::Relaxed)
    }

    /// Reads what the last leader left. Only a pass can tell whether its removals are still wanted.
    async fn take_over(&self) -> Result<(), RequestError> {
        let _turn = self.turn.lock().await;
        let ledger = ledger_of(&self.lease.read().await?);
        self.has_news.fetch_or(ledger.has_removals(), Ordering::Relaxed);
        *self.last_seen.lock() = ledger;
        Ok(())
    }

    async fn ask(
        &self,
        count: u32,
        allows: impl Fn(&mut Ledger, DeletionBudget, Time) -> bool,
    ) -> Result<(), WriteError> {
        let was_stopped = self.is_stopped();
        let is_allowed = self.change(allows).await.map_err(|why| {
            let why = format!("cannot enter the deletion in the {}: {why}", self.lease);
            WriteError::refused(RefusalReason::Unavailable, why)
        })?;
        if is_allowed {
            return Ok(());
        }
        let message = self.how_to_approve(count);
        if !was_stopped {
            tracing::error!(plugin = self.plugin, "{message}");
        }
        Err(WriteError::refused(RefusalReason::DeletionsStopped, message))
    }

    /// Changes the ledger. It takes in any approval first, and writes only if something changed.
    async fn change<T>(
        &self,
        change: impl Fn(&mut Ledger, DeletionBudget, Time) -> T,
    ) -> Result<T, RequestError> {
        let _turn = self.turn.lock().await;
        loop {
            let mut lease = self.lease.read().await?;
            let now = Clock::system().now();
            let limit = *self.limit.lock();
            let before = ledger_of(&lease);
            let mut ledger = before.clone();
            ledger.forget_stale(limit, now);
            let approval = lease.annotation(APPROVAL).and_then(|count| count.parse().ok());
            if let Some(count) = approval {
                ledger.approve(count, limit, now);
                lease.remove(&format!("/metadata/annotations/{}", patch::escape(APPROVAL)));
            }
            let result = change(&mut ledger, limit, now);
            if approval.is_some() || ledger != before {
                lease.set_annotation(LEDGER, json!(ledger).to_string());
                if self.lease.swap(&lease).await?.is_none() {
                    continue;
                }
            }
            if let Some(count) = approval {
                tracing::info!(plugin = self.plugin, "{count} more deletions are approved");
                self.has_news.store(true, Ordering::Relaxed);
            }
            *self.last_seen.lock() = ledger;
            return Ok(result);
        }
    }

    /// The message leaves out the room that is left, so that others' deletions do not change it.
    fn how_to_approve(&self, count: u32) -> String {
        let limit = *self.limit.lock();
        let budget = match self.last_seen.lock().approved {
            Some(count) => format!("the {count} that were approved"),
            None => format!("its budget of {} in {}", limit.count, format_duration(limit.per)),
        };
        let Lease { namespace, name, .. } = &self.lease;
        format!(
            "deletions are stopped, since removing {} would take {} beyond {budget}; \
             to allow {more} more, run: \
             kubectl annotate --overwrite -n {namespace} lease {name} {APPROVAL}={more}",
            counted(count as usize, "object"),
            self.plugin,
            more = limit.count.max(count),
        )
    }
}

/// Reads the ledger of a Lease. A ledger that cannot be parsed counts as used up.
fn ledger_of(lease: &Object) -> Ledger {
    let read = |text| serde_json::from_str(text).unwrap_or_else(|_| Ledger::used_up());
    lease.annotation(LEDGER).map(read).unwrap_or_default()
}

/// Returns the name of a subject in the ledger. Writes that belong to no pass share the empty one.
fn entry_name(subject: Option<&ObjectKey>) -> String {
    let name = |key: &ObjectKey| {
        let namespace = key.namespace.as_deref().unwrap_or_default();
        format!("{}/{namespace}/{}", key.group_kind(), key.name)
    };
    subject.map(name).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_that_cannot_be_read_counts_as_used_up() {
        let lease = Object::from(json!({"metadata": {"annotations": {LEDGER: "{"}}}));
        assert_eq!(ledger_of(&lease), Ledger::used_up());
    }
}
