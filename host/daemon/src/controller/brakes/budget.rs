//! A plugin's deletion budget, kept in the annotations of a Lease.
//!
//! Each deletion is entered before it is sent, so a crash can only count too many.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use trimtab_contract::{Object, Time, format_duration, patch};
use trimtab_core::clock::Clock;
use trimtab_core::store::{RefusalReason, WriteError};
use trimtab_kube::RequestError;
use trimtab_kube::lease::Lease;
use trimtab_load::config::DeletionBudget;

const LEDGER: &str = "trimtab.dev/deletions";
const APPROVAL: &str = "trimtab.dev/approve-deletions";

pub struct Budget {
    plugin: String,
    lease: Lease,
    /// Changes take turns, or concurrent passes would only conflict with each other on the Lease.
    turn: tokio::sync::Mutex<()>,
    /// The message that refuses each deletion while deletions are stopped.
    stopped: Mutex<Option<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Ledger {
    since: Time,
    spent: u32,
    /// An approved count, which takes the place of the configured one.
    #[serde(skip_serializing_if = "Option::is_none")]
    approved: Option<u32>,
    /// Time alone does not lift a stop, or a mass deletion would only be slowed.
    stopped: bool,
}

impl Budget {
    pub fn new(leader_lease: &Lease, plugin: &str) -> Self {
        let lease =
            Lease { name: format!("{}.{plugin}", leader_lease.name), ..leader_lease.clone() };
        Self {
            plugin: plugin.to_owned(),
            lease,
            turn: tokio::sync::Mutex::default(),
            stopped: Mutex::default(),
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.lock().is_some()
    }

    pub async fn spend(&self, limit: DeletionBudget) -> Result<(), WriteError> {
        let _turn = self.turn.lock().await;
        if let Some(message) = &*self.stopped.lock() {
            return Err(WriteError::refused(RefusalReason::DeletionsStopped, message));
        }
        let ledger = self.change(|ledger, now| ledger.spend(limit, now)).await.map_err(|why| {
            let why = format!("cannot enter the deletion in the {}: {why}", self.lease);
            WriteError::refused(RefusalReason::Unavailable, why)
        })?;
        if !ledger.stopped {
            return Ok(());
        }
        let message = self.how_to_approve(ledger, limit);
        tracing::error!(plugin = self.plugin, "{message}");
        *self.stopped.lock() = Some(message.clone());
        Err(WriteError::refused(RefusalReason::DeletionsStopped, message))
    }

    /// Takes back a deletion that certainly did not happen. If this fails, one too many stays
    /// counted.
    pub async fn refund(&self) {
        let _turn = self.turn.lock().await;
        _ = self.change(|ledger, _| ledger.spent = ledger.spent.saturating_sub(1)).await;
    }

    /// Returns whether deletions were stopped and may now resume.
    pub async fn resume(&self, limit: DeletionBudget) -> bool {
        if !self.is_stopped() {
            return false;
        }
        let _turn = self.turn.lock().await;
        let ledger = self.change(|ledger, _| ledger.stopped &= ledger.left(limit) == 0).await;
        let Some(ledger) = ledger.ok().filter(|ledger| !ledger.stopped) else { return false };
        tracing::info!(
            plugin = self.plugin,
            "deletions resume, with {} allowed",
            ledger.left(limit)
        );
        self.stopped.lock().take().is_some()
    }

    /// Changes the ledger. It takes in any approval first, and writes only if something changed.
    async fn change(&self, change: impl Fn(&mut Ledger, Time)) -> Result<Ledger, RequestError> {
        loop {
            let mut lease = self.lease.read().await?;
            let now = Clock::system().now();
            let before = Ledger::of(&lease);
            let approval = lease.annotation(APPROVAL).and_then(|count| count.parse().ok());
            let mut ledger = approval.map_or(before, |count| Ledger::approved(count, now));
            change(&mut ledger, now);
            if approval.is_some() {
                lease.remove(&format!("/metadata/annotations/{}", patch::escape(APPROVAL)));
            } else if ledger == before {
                return Ok(ledger);
            }
            lease.set_annotation(LEDGER, json!(ledger).to_string());
            if self.lease.swap(&lease).await?.is_some() {
                return Ok(ledger);
            }
        }
    }

    fn how_to_approve(&self, ledger: Ledger, limit: DeletionBudget) -> String {
        let budget = match ledger.approved {
            Some(count) => format!("the {count} that were approved"),
            None => format!("its budget of {} in {}", limit.count, format_duration(limit.per)),
        };
        let Lease { namespace, name, .. } = &self.lease;
        format!(
            "deletions are stopped, since {} has used {budget}; to allow {more} more, run: \
             kubectl annotate --overwrite -n {namespace} lease {name} {APPROVAL}={more}",
            self.plugin,
            more = limit.count.max(1),
        )
    }
}

impl Ledger {
    /// Reads the ledger of a Lease. A ledger that cannot be parsed counts as used up.
    fn of(lease: &Object) -> Self {
        let used_up = Self { spent: u32::MAX, stopped: true, ..Self::default() };
        let read = |text| serde_json::from_str(text).unwrap_or(used_up);
        lease.annotation(LEDGER).map(read).unwrap_or_default()
    }

    fn approved(count: u32, now: Time) -> Self {
        Self { since: now, approved: Some(count), ..Self::default() }
    }

    fn left(&self, limit: DeletionBudget) -> u32 {
        self.approved.unwrap_or(limit.count).saturating_sub(self.spent)
    }

    fn spend(&mut self, limit: DeletionBudget, now: Time) {
        if !self.stopped && now.since(self.since) >= limit.per {
            *self = Self { since: now, ..Self::default() };
        }
        self.stopped = self.left(limit) == 0;
        if !self.stopped {
            self.spent += 1;
            // An approval lasts for as long as it is being used.
            self.since = if self.approved.is_some() { now } else { self.since };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Returns whether a deletion at each of these seconds goes through, at 2 a minute.
    fn allowed<const N: usize>(mut ledger: Ledger, seconds: [u64; N]) -> [bool; N] {
        let limit = DeletionBudget { count: 2, per: Duration::from_secs(60) };
        seconds.map(|second| {
            ledger.spend(limit, Time::from_unix_ms(second * 1000));
            !ledger.stopped
        })
    }

    #[test]
    fn time_renews_a_budget_but_never_lifts_a_stop() {
        assert_eq!(allowed(Ledger::default(), [100, 101, 160, 161]), [true; 4]);
        assert_eq!(allowed(Ledger::default(), [100, 101, 102, 9999]), [true, true, false, false]);
    }

    #[test]
    fn an_approval_allows_its_count_and_lapses_when_left_unused() {
        let approved = |count| Ledger::approved(count, Time::default());
        assert_eq!(allowed(approved(3), [50, 100, 150, 200]), [true, true, true, false]);
        assert_eq!(allowed(approved(500), [1, 100, 101, 102]), [true, true, true, false]);
    }

    #[test]
    fn a_ledger_that_cannot_be_read_allows_nothing() {
        let lease = Object::from(json!({"metadata": {"annotations": {LEDGER: "{"}}}));
        assert_eq!(allowed(Ledger::of(&lease), [9999]), [false]);
    }
}
