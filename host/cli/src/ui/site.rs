//! All that the routes answer from.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;
use trimtab_core::clock::Clock;
use trimtab_load::LoadedPlugin;

use super::audit::Audit;
use super::feed::Snapshot;

pub struct Site {
    /// The cluster or the files, as the page names them.
    pub source: String,
    pub plugins: Vec<LoadedPlugin>,
    pub plan: Option<Value>,
    pub audit: Audit,
    /// The newest snapshot, with a version that no other snapshot has had.
    pub newest: watch::Sender<(u64, Snapshot)>,
}

impl Site {
    pub fn new(
        source: String,
        plugins: Vec<LoadedPlugin>,
        plan: Option<Value>,
        audit: Audit,
        first: Snapshot,
    ) -> Arc<Self> {
        // A page that outlives this process must not take the next one's versions for these.
        let version = Clock::system().now().unix_ms();
        Arc::new(Self {
            source,
            plugins,
            plan,
            audit,
            newest: watch::Sender::new((version, first)),
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        self.newest.borrow().1.clone()
    }

    pub fn publish(&self, new: Snapshot) {
        self.newest.send_if_modified(|(version, old)| {
            let differs = !Arc::ptr_eq(&old.overview, &new.overview) || old.outage != new.outage;
            (*version, *old) = (*version + u64::from(differs), new);
            differs
        });
    }
}
