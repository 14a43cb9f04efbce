//! A layer over the store's writer that enforces each plugin's write rate and deletion budget.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;
use trimtab_contract::endpoints::{Method, Response};
use trimtab_contract::outcome::{Action, DELETIONS_AHEAD_METRIC, Measure};
use trimtab_contract::{ObjectKey, Time};
use trimtab_core::engine::Pass;
use trimtab_core::services::OutsideWrite;
use trimtab_core::store::{CachedObject, RefusalReason, Removal, StoreWriter, Write, WriteError};
use trimtab_kube::leadership::Leadership;
use trimtab_kube::lease::Lease;
use trimtab_load::LoadedPlugin;
use trimtab_load::config::WriteRate;

use self::budget::Budget;
use self::rate::RateLimiter;

mod budget;
mod ledger;
mod rate;

pub struct LimitedWriter {
    inner: Arc<dyn StoreWriter>,
    leadership: Arc<Leadership>,
    /// The leader's Lease, after which those of the budgets are named.
    lease: Lease,
    runtime: Handle,
    /// A plugin that is unloaded keeps its entry, for a pass that is still in progress.
    plugins: RwLock<BTreeMap<String, Arc<Brakes>>>,
    pub in_flight: TaskTracker,
}

struct Brakes {
    rate: Mutex<WriteRate>,
    rate_limiter: Mutex<RateLimiter>,
    budget: Budget,
}

impl LimitedWriter {
    pub fn new(
        inner: Arc<dyn StoreWriter>,
        leadership: Arc<Leadership>,
        lease: Lease,
        runtime: Handle,
    ) -> Self {
        Self {
            inner,
            leadership,
            lease,
            runtime,
            plugins: RwLock::default(),
            in_flight: TaskTracker::new(),
        }
    }

    /// Sets each plugin's limits. Call it before the engine hears of these plugins, since a write
    /// by an unknown plugin panics.
    pub fn set_plugins(&self, loaded: &[LoadedPlugin]) {
        let mut plugins = self.plugins.write();
        for LoadedPlugin { plugin, spec, .. } in loaded {
            let new = || {
                let budget = Budget::new(&self.lease, plugin.name());
                Arc::new(Brakes { rate: Mutex::default(), rate_limiter: Mutex::default(), budget })
            };
            let brakes = plugins.entry(plugin.name().to_owned()).or_insert_with(new);
            *brakes.rate.lock() = spec.writes_per_second;
            brakes.budget.set_limit(spec.deletion_budget);
        }
    }

    pub fn are_deletions_stopped(&self, plugin: &str) -> bool {
        self.plugins.read().get(plugin).is_some_and(|brakes| brakes.budget.is_stopped())
    }

    /// Looks for approvals, and returns the plugins that may delete again.
    pub async fn resume_approved(&self) -> Vec<String> {
        let plugins = self.plugins.read().clone();
        let mut resumed = Vec::new();
        for (name, brakes) in plugins {
            if brakes.budget.resume(self.leadership.term()).await {
                resumed.push(name);
            }
        }
        resumed
    }

    /// Follows the subject's removal to its end, since what was set aside or approved for it must
    /// not cover a later one.
    pub fn note_pass(&self, pass: &Pass) {
        let subject = &pass.input.subject.key;
        let Some(brakes) = self.with_removal(pass.plugin.name(), subject) else { return };
        let is_delete = |action: &Action| matches!(action, Action::Delete { .. });
        let was_held_up = pass.failure.is_some()
            || pass.conflict.is_some()
            || (!pass.refusals.is_empty()
                && (pass.steps.iter().flatten().any(is_delete) || !pass.staged.is_empty()));
        if was_held_up || pass.retry().is_some() {
            return;
        }
        let ahead = pass.metrics.iter().find(|metric| metric.name == DELETIONS_AHEAD_METRIC);
        let ended = pass.input.now + pass.duration;
        match ahead.map(|metric| metric.value) {
            Some(Measure::Set(1.0..)) => {}
            Some(_) => self.runtime.block_on(brakes.budget.end(subject, ended)),
            // A subject that is leaving cannot change its mind, so its removal ends when it is gone.
            None if pass.input.subject.object.is_deleting() => {}
            None => self.runtime.block_on(brakes.budget.note_idle(subject, ended)),
        }
    }

    /// Ends the removal of a subject that was seen to be gone at this time.
    pub fn end_removal(&self, plugin: &str, subject: &ObjectKey, seen: Time) {
        if let Some(brakes) = self.with_removal(plugin, subject) {
            self.runtime.block_on(brakes.budget.end(subject, seen));
        }
    }

    /// Returns the plugin's brakes if the subject has a removal that this replica may change.
    fn with_removal(&self, plugin: &str, subject: &ObjectKey) -> Option<Arc<Brakes>> {
        let brakes = self.plugins.read().get(plugin).cloned();
        brakes.filter(|brakes| brakes.budget.has_removal(subject) && self.leadership.is_leading())
    }

    /// Waits for a write's turn. It fails as soon as writes stop, so that a slow rate holds up no
    /// shutdown.
    fn wait_until(&self, turn: Instant) -> Result<(), WriteError> {
        while self.leadership.is_leading() {
            match turn.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(100))),
                None => return Ok(()),
            }
        }
        Err(WriteError::stopped())
    }

    /// Makes a write in its turn. `deleted` names what it deletes, if anything.
    fn limited<T>(
        &self,
        (plugin, subject): (&str, Option<&ObjectKey>),
        deleted: Option<String>,
        write: impl FnOnce() -> Result<T, WriteError>,
    ) -> Result<T, WriteError> {
        let _in_flight = self.in_flight.token();
        let brakes = self.plugins.read()[plugin].clone();
        let Brakes { rate, rate_limiter, budget } = &*brakes;
        let turn = rate_limiter.lock().next_turn(*rate.lock(), Instant::now());
        self.wait_until(turn)?;
        let Some(deleted) = deleted else { return write() };
        self.runtime.block_on(budget.spend(subject))?;
        let result = write();
        match &result {
            Ok(_) => tracing::info!(plugin, "deleted {deleted}"),
            Err(error @ WriteError::Refused { reason: RefusalReason::Unavailable, .. })
                if *error != WriteError::stopped() =>
            {
                tracing::warn!(plugin, "may have deleted {deleted}");
            }
            Err(_) => self.runtime.block_on(budget.refund(subject)),
        }
        result
    }
}

impl StoreWriter for LimitedWriter {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let deleted = write.operation.is_deletion().then(|| write.target.to_string());
        self.limited((&write.plugin, write.subject.as_ref()), deleted, || self.inner.write(write))
    }

    fn send(&self, outside: &OutsideWrite) -> Result<Response, WriteError> {
        let OutsideWrite { plugin, subject, write, .. } = *outside;
        // The path is left out, since it is not masked here.
        let deleted = (write.method == Method::Delete)
            .then(|| format!("what {subject} asked to at the endpoint {}", write.endpoint));
        self.limited((plugin.name(), Some(subject)), deleted, || self.inner.send(outside))
    }

    fn begin_removal(&self, removal: &Removal) -> Result<(), WriteError> {
        let _in_flight = self.in_flight.token();
        let brakes = self.plugins.read()[&removal.plugin].clone();
        self.wait_until(Instant::now())?;
        self.inner.begin_removal(removal)?;
        self.runtime.block_on(brakes.budget.admit(&removal.subject, removal.deletions))
    }
}
