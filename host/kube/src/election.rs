//! Leader election on a Lease.
//!
//! No two clocks are compared. A standby counts the duration from when it last saw the Lease
//! change. The leader counts two thirds of it from when it sent its last renewal, which was
//! earlier.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use trimtab_contract::Object;

use super::leadership::Leadership;
use super::lease::{Lease, micro_time};
use crate::RequestError;

const HOLDER: &str = "/spec/holderIdentity";
const DURATION: &str = "/spec/leaseDurationSeconds";
const TRANSITIONS: &str = "/spec/leaseTransitions";

/// The reason why the Lease cannot be used at present, which the readiness probe reports.
pub type LeaseError = Arc<Mutex<Option<String>>>;

pub struct Election {
    lease: Lease,
    identity: String,
    duration: Duration,
    leadership: Arc<Leadership>,
    error: LeaseError,
    /// The Lease as this replica's last renewal left it.
    held: Option<Object>,
    other: Option<OtherHolder>,
}

struct OtherHolder {
    spec: Value,
    expires: Instant,
}

impl Election {
    pub fn new(
        lease: Lease,
        identity: String,
        duration: Duration,
        leadership: Arc<Leadership>,
        error: LeaseError,
    ) -> Self {
        let lease = Lease { deadline: duration / 3, ..lease };
        *error.lock() = Some(format!("the {lease} has not been read yet"));
        Self { lease, identity, duration, leadership, error, held: None, other: None }
    }

    /// Stands for election until `release` is cancelled, and then gives up the Lease.
    pub async fn run(mut self, release: CancellationToken) {
        let mut was_leading = false;
        loop {
            let attempt = self.acquire_or_renew().await;
            let error = attempt.err().map(|why| format!("cannot use the {}: {why}", self.lease));
            let known = std::mem::replace(&mut *self.error.lock(), error.clone());
            if let Some(why) = error.filter(|why| known.as_ref() != Some(why)) {
                tracing::warn!("{why}");
            }
            let is_leading = self.leadership.is_leading();
            match (std::mem::replace(&mut was_leading, is_leading), is_leading) {
                (false, true) => {
                    tracing::info!("leading: {} holds the {}", self.identity, self.lease)
                }
                (true, false) if self.held.is_none() => {
                    tracing::warn!("writes have stopped: the {} was not renewed", self.lease);
                }
                _ => {}
            }
            let pause = tokio::time::sleep(self.duration * 2 / 15);
            if release.run_until_cancelled(pause).await.is_none() {
                break;
            }
        }
        if let Err(why) = self.release().await {
            tracing::warn!("cannot give up the {}, so it will expire: {why}", self.lease);
        }
    }

    async fn acquire_or_renew(&mut self) -> Result<(), RequestError> {
        if let Some(held) = self.held.take()
            && self.claim(held).await?
        {
            return Ok(());
        }
        let lease = self.lease.read().await?;
        if self.must_wait(&lease) {
            self.leadership.stand_by();
        } else {
            self.claim(lease).await?;
        }
        Ok(())
    }

    fn must_wait(&mut self, lease: &Object) -> bool {
        let spec = lease.at("/spec");
        match lease.text(HOLDER).unwrap_or_default() {
            // Whoever held a Lease that was deleted may not have noticed yet.
            _ if lease.uid().is_empty() => {}
            holder if holder.is_empty() || holder == self.identity => self.other = None,
            _ if self.other.as_ref().is_some_and(|other| other.spec == *spec) => {}
            holder => {
                if self.other.as_ref().is_none_or(|other| other.spec["holderIdentity"] != holder) {
                    tracing::info!("standing by: {holder} holds the {}", self.lease);
                }
                let theirs = lease.at(DURATION).as_u64().map_or(self.duration, Duration::from_secs);
                self.other =
                    Some(OtherHolder { spec: spec.clone(), expires: Instant::now() + theirs });
            }
        }
        self.other.as_ref().is_some_and(|other| Instant::now() < other.expires)
    }

    /// Acquires or renews the Lease. Returns `false` if someone else changed it first.
    async fn claim(&mut self, mut lease: Object) -> Result<bool, RequestError> {
        let sent = Instant::now();
        let now = micro_time();
        if lease.text(HOLDER) != Some(&self.identity) {
            let transitions = lease.at(TRANSITIONS).as_u64().map_or(0, |count| count + 1);
            lease.set(TRANSITIONS, transitions);
            lease.set(HOLDER, self.identity.as_str());
            lease.set("/spec/acquireTime", now.as_str());
        }
        lease.set("/spec/renewTime", now);
        lease.set(DURATION, json!(self.duration.as_millis().div_ceil(1000)));
        self.held = self.lease.swap(&lease).await?;
        if self.held.is_some() {
            self.leadership.lead_until(sent + self.duration * 2 / 3);
        }
        Ok(self.held.is_some())
    }

    async fn release(&mut self) -> Result<(), RequestError> {
        self.leadership.resign();
        let mut lease = self.lease.read().await?;
        if lease.text(HOLDER) == Some(&self.identity) {
            lease.remove(HOLDER);
            if self.lease.swap(&lease).await?.is_some() {
                tracing::info!("gave up the {}", self.lease);
            }
        }
        Ok(())
    }
}
