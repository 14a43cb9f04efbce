//! What the routes share.

use std::sync::Arc;

use trimtab_core::clock::Clock;
use trimtab_core::store::StoreReader;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::LivePlugins;

use super::calls::CallMetrics;
use super::lanes::Lanes;
use crate::http::{Access, Bodies};
use crate::metrics::Metrics;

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
}

impl Api {
    /// `concurrency` limits each plugin's simultaneous calls. The default is one for each core, but
    /// at least 2 and at most 16.
    pub fn new(
        plugins: Arc<LivePlugins>,
        cluster: Option<Arc<dyn StoreReader>>,
        access: Arc<Access>,
        concurrency: Option<usize>,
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
            lanes: Lanes::new(concurrency.unwrap_or_else(cores)),
        })
    }
}
