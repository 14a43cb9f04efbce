//! What the routes share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use trimtab_core::clock::Clock;
use trimtab_core::store::StoreReader;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::{LivePlugins, LoadedPlugin, named};

use super::calls::CallMetrics;
use super::lanes::Lanes;
use crate::http::{Access, ApiError, Bodies};
use crate::metrics::Metrics;

const RUN_TIMEOUT: Duration = Duration::from_secs(30);

/// The limits that flags can change.
#[derive(Clone, Copy, Default)]
pub struct ApiLimits {
    /// Each plugin's simultaneous calls. The default is one for each core, from 2 to 16.
    pub concurrency: Option<usize>,
    pub run_timeout: Option<Duration>,
}

pub struct Api {
    /// Each request looks its plugin up here, and keeps that version to its end.
    pub(super) plugins: Arc<LivePlugins>,
    /// The last versions of plugins that a webhook may still send requests to, loaded or not.
    pub(crate) in_webhooks: Mutex<BTreeMap<String, LoadedPlugin>>,
    pub(super) cluster: Option<Arc<dyn StoreReader>>,
    /// An admission call reads this store when there is no cluster.
    pub(super) empty_store: Arc<dyn StoreReader>,
    pub(super) calls: CallMetrics,
    pub(super) access: Arc<Access>,
    pub(super) bodies: Bodies,
    pub(super) lanes: Lanes,
    pub(super) run_timeout: Duration,
}

impl Api {
    pub fn new(
        plugins: Arc<LivePlugins>,
        cluster: Option<Arc<dyn StoreReader>>,
        access: Arc<Access>,
        limits: ApiLimits,
        metrics: &Metrics,
    ) -> Arc<Self> {
        let cores = || std::thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 16));
        Arc::new(Self {
            plugins,
            in_webhooks: Mutex::default(),
            cluster,
            empty_store: Arc::new(MemoryStore::new(Clock::system(), false)),
            calls: CallMetrics::new(metrics),
            access,
            bodies: Bodies::default(),
            lanes: Lanes::new(limits.concurrency.unwrap_or_else(cores)),
            run_timeout: limits.run_timeout.unwrap_or(RUN_TIMEOUT),
        })
    }

    pub(super) fn plugin(&self, name: &str) -> Result<LoadedPlugin, ApiError> {
        named(&self.plugins.current(), name).cloned().or_else(|unknown| {
            if self.plugins.is_wanted(name) {
                let why = format!("plugin {name} has not been loaded; trimtab's log says why");
                return Err(ApiError::unavailable(why).without_retry());
            }
            let unloaded = self.in_webhooks.lock().get(name).cloned();
            unloaded.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, unknown))
        })
    }
}
