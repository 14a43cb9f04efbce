//! The webhooks' own certificates, which all replicas share through one Secret.
//!
//! Each is self-signed, so there is no CA whose key could sign another, or that would need a
//! rotation of its own. One is served only once the webhook configurations have held it for a while,
//! and stays in them after it has been replaced.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose};
use serde::{Deserialize, Serialize};
use trimtab_contract::Object;

use crate::http::KeyPair;

const KEY: &str = "certificates.json";
/// An API server whose clock is behind by less than this takes a new certificate as valid.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);
/// A replica that has missed this many rotations is still trusted.
const EARLIER_KEPT: usize = 2;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Certificates {
    pub current: Option<Issued>,
    pub next: Option<Issued>,
    /// The certificates that were served before, newest first.
    earlier: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    #[serde(flatten)]
    pub pair: KeyPair,
    host: String,
    /// The times are in milliseconds since 1970.
    issued_at: u64,
    not_after: u64,
}

impl Certificates {
    /// A Secret that holds nothing of use gives no certificates, and so gets new ones.
    pub fn of(secret: &Object) -> Self {
        let json = secret["data"][KEY].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub fn store_in(&self, secret: &mut Object) -> Result<()> {
        secret.set(&format!("/data/{KEY}"), BASE64_STANDARD.encode(serde_json::to_vec(self)?));
        Ok(())
    }

    pub fn ca_bundle(&self) -> String {
        let issued = self.next.iter().chain(&self.current).map(|it| &it.pair.certificate);
        issued.chain(&self.earlier).map(String::as_str).collect()
    }

    /// Returns whether the time has come to issue the next. Two thirds of a lifetime are left then.
    pub fn is_renewal_due(&self, host: &str, lifetime: Duration) -> bool {
        self.next.as_ref().or(self.current.as_ref()).is_none_or(|newest| {
            let own = newest.not_after.saturating_sub(newest.issued_at);
            let lifetime = own.min(lifetime.as_millis() as u64);
            newest.host != host || milliseconds(SystemTime::now()) > newest.issued_at + lifetime / 3
        })
    }

    /// Returns whether the current certificate is of no use, so that nothing is gained by waiting.
    pub fn lacks_current(&self, host: &str) -> bool {
        let now = milliseconds(SystemTime::now());
        self.current.as_ref().is_none_or(|current| current.host != host || current.not_after < now)
    }

    pub fn promote(&mut self) {
        let replaced = std::mem::replace(&mut self.current, self.next.take());
        self.earlier.splice(..0, replaced.map(|it| it.pair.certificate));
        self.earlier.truncate(EARLIER_KEPT);
    }
}

impl Issued {
    pub fn new(host: &str, lifetime: Duration) -> Result<Self> {
        let now = SystemTime::now();
        let mut parameters = CertificateParams::new([host.to_owned()])?;
        // A client looks a root up by its name, so each has another.
        let name = format!("trimtab {:016x}", rand::random::<u64>());
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.not_before = (now - CLOCK_SKEW).into();
        parameters.not_after = (now + lifetime).into();
        let key = rcgen::KeyPair::generate()?;
        let certificate = parameters.self_signed(&key)?.pem();
        Ok(Self {
            pair: KeyPair { certificate, key: key.serialize_pem() },
            host: host.to_owned(),
            issued_at: milliseconds(now),
            not_after: milliseconds(now + lifetime),
        })
    }
}

fn milliseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
