//! Where the page's data comes from.

use std::sync::Arc;

use trimtab_core::store::memory::MemoryStore;
use trimtab_kube::KubernetesStore;

use crate::status::{Follower, Overview, UserReader};

#[derive(Clone)]
pub struct Snapshot {
    pub overview: Arc<Overview>,
    pub reader: Arc<UserReader>,
    /// The objects that the files led to, unless this is of a cluster.
    pub files: Option<Arc<MemoryStore>>,
    /// Why the overview may be out of date.
    pub outage: Option<String>,
}

pub trait Feed {
    fn snapshot(&mut self) -> Snapshot;

    /// Sleeps until the next snapshot is worth taking.
    fn pause(&mut self);
}

pub struct ClusterFeed {
    pub store: Arc<KubernetesStore>,
    pub reader: Arc<UserReader>,
    pub follower: Follower,
}

impl Feed for ClusterFeed {
    fn snapshot(&mut self) -> Snapshot {
        let outage =
            self.store.outage().map(|(_, why)| format!("The cluster is out of reach: {why}"));
        // What was last known says more than a page of failed reads.
        let overview =
            if outage.is_some() { self.follower.overview() } else { self.follower.refresh() };
        Snapshot { overview, reader: self.reader.clone(), files: None, outage }
    }

    fn pause(&mut self) {
        self.follower.pause();
    }
}
