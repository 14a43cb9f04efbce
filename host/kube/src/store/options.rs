//! The settings of a store.

use std::sync::Arc;
use std::time::Duration;

/// A check that must pass just before each request that changes something, and before each retry.
pub type WriteGate = Arc<dyn Fn() -> bool + Send + Sync>;

#[derive(Clone)]
pub struct StoreOptions {
    /// Reads and writes that reach beyond this namespace are denied.
    pub namespace: Option<String>,
    pub may_write: WriteGate,
    /// Without watches, what was listed once answers every later read.
    pub watches: bool,
    /// Whether a read that RBAC forbids is denied. Otherwise it is unavailable, which suits a
    /// controller whose role may be mended.
    pub forbidden_is_denied: bool,
    pub request_timeout: Duration,
    /// Reads wait this long for a first list. The list goes on after they give up.
    pub sync_timeout: Duration,
    /// A watch that carries nothing for this long is taken to be dead.
    pub silence_timeout: Duration,
    /// A broken watch still answers reads for this long.
    pub max_lag: Duration,
    pub discovery_interval: Duration,
    /// The number of objects in a list's first page. Later pages hold more if the objects are
    /// small.
    pub page_size: usize,
    /// A kind that has this many watches gets one for the whole cluster in their place.
    pub max_watches: usize,
}

impl StoreOptions {
    pub fn read_only() -> Self {
        Self { may_write: Arc::new(|| false), ..Self::default() }
    }
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            namespace: None,
            may_write: Arc::new(|| true),
            watches: true,
            forbidden_is_denied: false,
            request_timeout: Duration::from_secs(30),
            sync_timeout: Duration::from_secs(30),
            silence_timeout: Duration::from_secs(60),
            max_lag: Duration::from_secs(30),
            discovery_interval: Duration::from_secs(2),
            page_size: 500,
            max_watches: 128,
        }
    }
}
