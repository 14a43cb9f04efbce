//! Takes the shared certificates through their rotation, a step in each round.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::watch;
use trimtab_contract::Object;
use trimtab_kube::own_object::OwnObject;

use super::certificates::{Certificates, Issued};
use crate::http::{Identity, KeyPair};

/// Every API server has heard of a changed configuration by then.
const LONGEST_SPREAD: Duration = Duration::from_secs(60);

pub struct Issuer {
    pub lifetime: Duration,
    served: watch::Sender<KeyPair>,
    /// The bundle that the configurations were last seen to hold, and since when.
    published: Option<(String, Instant)>,
}

impl Issuer {
    /// Until the Secret has been read, a certificate that nobody trusts serves the probes.
    pub fn new(lifetime: Duration) -> Result<Self> {
        let served = watch::Sender::new(Issued::new("localhost", lifetime)?.pair);
        Ok(Self { lifetime, served, published: None })
    }

    pub fn identity(&self) -> Identity {
        Identity::Issued(self.served.subscribe())
    }

    /// Takes the step that is due, serves the current certificate, and returns the bundle to
    /// publish. Nothing is issued without a `host` that all replicas agree on.
    pub async fn step(
        &mut self,
        secret: &OwnObject<'_>,
        mut stored: Object,
        host: Option<&str>,
    ) -> Result<String> {
        let mut certificates = Certificates::of(&stored);
        let advanced = host.map(|host| self.advanced(&certificates, host)).transpose()?;
        if let Some(advanced) = advanced.filter(|advanced| *advanced != certificates) {
            advanced.store_in(&mut stored)?;
            let swapped = secret.swap(&stored).await;
            certificates = match swapped.with_context(|| format!("cannot write the {secret}"))? {
                Some(_) => advanced,
                // Another replica has taken the step.
                None => Certificates::of(&secret.read().await?),
            };
        }
        let bundle = certificates.ca_bundle();
        if let Some(Issued { pair, .. }) = certificates.current
            && *self.served.borrow() != pair
        {
            self.served.send_replace(pair);
        }
        Ok(bundle)
    }

    /// Records that both configurations hold this bundle. Returns whether it has what is served.
    pub fn note_published(&mut self, bundle: String) -> bool {
        let is_trusted = bundle.contains(&self.served.borrow().certificate);
        if self.published.as_ref().is_none_or(|(known, _)| *known != bundle) {
            self.published = Some((bundle, Instant::now()));
        }
        is_trusted
    }

    fn advanced(&self, before: &Certificates, host: &str) -> Result<Certificates> {
        let mut after = before.clone();
        let has_spread = self.published.as_ref().is_some_and(|(bundle, since)| {
            *bundle == before.ca_bundle()
                && since.elapsed() > LONGEST_SPREAD.min(self.lifetime / 10)
        });
        if before.next.is_some() && has_spread {
            after.promote();
        } else if before.is_renewal_due(host, self.lifetime) {
            after.next = Some(Issued::new(host, self.lifetime)?);
        }
        if after.next.is_some() && after.lacks_current(host) {
            after.promote();
        }
        Ok(after)
    }
}
