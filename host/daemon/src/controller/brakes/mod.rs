//! A layer over the store's writer that enforces each plugin's write rate and deletion budget.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;
use trimtab_core::store::{CachedObject, Operation, RefusalReason, StoreWriter, Write, WriteError};
use trimtab_kube::leadership::Leadership;
use trimtab_kube::lease::Lease;
use trimtab_load::LoadedPlugin;
use trimtab_load::config::{DeletionBudget, WriteRate};

use self::budget::Budget;
use self::rate::RateLimiter;

mod budget;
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
    limits: Mutex<(WriteRate, DeletionBudget)>,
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
                Arc::new(Brakes {
                    limits: Mutex::default(),
                    rate_limiter: Mutex::default(),
                    budget,
                })
            };
            let brakes = plugins.entry(plugin.name().to_owned()).or_insert_with(new);
            *brakes.limits.lock() = (spec.writes_per_second, spec.deletion_budget);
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
            let limit = brakes.limits.lock().1;
            if brakes.budget.resume(limit).await {
                resumed.push(name);
            }
        }
        resumed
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
        Err(WriteError::refused(RefusalReason::Unavailable, "writes are stopped"))
    }

    fn delete(
        &self,
        write: &Write,
        budget: &Budget,
        limit: DeletionBudget,
    ) -> Result<Option<Arc<CachedObject>>, WriteError> {
        self.runtime.block_on(budget.spend(limit))?;
        let result = self.inner.write(write);
        match &result {
            Ok(_) => tracing::info!(plugin = write.plugin, "deleted {}", write.target),
            Err(WriteError::Refused { reason: RefusalReason::Unavailable, .. }) => {
                tracing::warn!(plugin = write.plugin, "may have deleted {}", write.target);
            }
            Err(_) => self.runtime.block_on(budget.refund()),
        }
        result
    }
}

impl StoreWriter for LimitedWriter {
    fn write(&self, write: &Write) -> Result<Option<Arc<CachedObject>>, WriteError> {
        let _in_flight = self.in_flight.token();
        let brakes = self.plugins.read()[&write.plugin].clone();
        let (rate, limit) = *brakes.limits.lock();
        let turn = brakes.rate_limiter.lock().next_turn(rate, Instant::now());
        self.wait_until(turn)?;
        match write.operation {
            Operation::Delete { .. } => self.delete(write, &brakes.budget, limit),
            _ => self.inner.write(write),
        }
    }
}
