//! What the replicas of one installation tell each other, through one Lease.
//!
//! No two clocks are compared. A replica counts as gone once its entry has been seen unchanged for
//! the duration of a Lease.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_kube::lease::{Lease, micro_time};

const ANNOTATION: &str = "trimtab.dev/replicas";
const RENEWED: &str = "renewTime";
const MOST_CONFLICTS: usize = 8;

/// What one replica runs. Another release may have written it, so every field has a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// Whether it knows which plugins are wanted. Until then, the absence of one means nothing.
    pub has_listed: bool,
    /// Whether it has tried to load each of them.
    pub has_started: bool,
    pub is_ready: bool,
    /// The name by which the API server calls its webhooks.
    pub host: Option<String>,
    /// A hash of the webhooks of each plugin that has any. It is `None` for a plugin that is wanted
    /// and does not run, since nobody knows what that would judge.
    pub webhooks: BTreeMap<String, Option<String>>,
    /// The Plugin objects, by UID.
    pub objects: BTreeMap<String, ObjectReport>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectReport {
    pub generation: i64,
    pub is_loading: bool,
    pub error: Option<String>,
    /// The pinned source of the version that runs, which after an error is an earlier one.
    pub source: Option<String>,
}

pub struct ReportLease {
    lease: Lease,
    identity: String,
    duration: Duration,
    /// Each entry's time of renewal, and when that was first seen.
    seen: HashMap<String, (Value, Instant)>,
}

type Entries = BTreeMap<String, Object>;

impl ReportLease {
    pub fn new(lease: Lease, identity: String, duration: Duration) -> Self {
        Self { lease, identity, duration, seen: HashMap::new() }
    }

    /// Records this replica's report, or with none that it has gone. Returns those of the others.
    pub async fn exchange(&mut self, own: Option<&Report>) -> Result<Vec<Report>> {
        let others = self.update(own).await;
        // The others may have been unable to renew too.
        if others.is_err() {
            self.seen.clear();
        }
        others.with_context(|| format!("cannot use the {}", self.lease))
    }

    async fn update(&mut self, own: Option<&Report>) -> Result<Vec<Report>> {
        let report_in = |entry: &Object| entry.read::<Report>("").unwrap_or_default();
        for _ in 0..MOST_CONFLICTS {
            let mut lease = self.lease.read().await?;
            let stored = lease.annotation(ANNOTATION).map(serde_json::from_str::<Entries>);
            let stored = stored.and_then(Result::ok).unwrap_or_default();
            let mut entries = self.without_expired(&stored);
            let recorded = entries.remove(&self.identity);
            let others = entries.values().map(report_in).collect();
            if let Some(own) = own {
                let is_fresh = |entry: &Object| {
                    report_in(entry) == *own && self.age(&self.identity) < self.duration / 3
                };
                let entry = recorded.filter(is_fresh).unwrap_or_else(|| {
                    let mut entry = json!(own);
                    entry[RENEWED] = micro_time().into();
                    entry.into()
                });
                entries.insert(self.identity.clone(), entry);
            }
            lease.set_annotation(ANNOTATION, json!(entries).to_string());
            if entries == stored || self.lease.swap(&lease).await?.is_some() {
                return Ok(others);
            }
        }
        bail!("other replicas keep changing it")
    }

    fn without_expired(&mut self, stored: &Entries) -> Entries {
        self.seen.retain(|name, (renewed, _)| {
            stored.get(name).is_some_and(|it| it[RENEWED] == *renewed)
        });
        for (name, entry) in stored {
            self.seen.entry(name.clone()).or_insert((entry[RENEWED].clone(), Instant::now()));
        }
        let mut entries = stored.clone();
        entries.retain(|name, _| self.age(name) < self.duration);
        entries
    }

    fn age(&self, name: &str) -> Duration {
        self.seen.get(name).map_or(Duration::MAX, |(_, since)| since.elapsed())
    }
}
