//! What the routes share.

use std::sync::Arc;
use std::time::Duration;

use trimtab_core::clock::Clock;
use trimtab_core::store::StoreReader;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::LivePlugins;

use super::calls::CallMetrics;
use super::lanes::Lanes;
use crate::http::{Access, Bodies};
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
            cluster,
            empty_store: Arc::new(MemoryStore::new(Clock::system(), false)),
            calls: CallMetrics::new(metrics),
            access,
            bodies: Bodies::default(),
            lanes: Lanes::new(limits.concurrency.unwrap_or_else(cores)),
            run_timeout: limits.run_timeout.unwrap_or(RUN_TIMEOUT),
        })
    }
}
