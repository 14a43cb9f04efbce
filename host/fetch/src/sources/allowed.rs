//! What the operator allows to be fetched, and with which credentials.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer};

use super::location::{Location, Prefix};
use crate::Reference;
use crate::login::Login;
use crate::signatures::PublicKey;

/// One entry under `sources` in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AllowedSource {
    prefix: Prefix,
    /// The namespaces whose subjects may use it, if not all. A cluster-scoped subject always may.
    namespaces: Option<Vec<String>>,
    /// Where else a fetch from the prefix may be sent on to. No credentials go there.
    #[serde(default)]
    redirects: Vec<Prefix>,
    /// The registry's token service, if that is on another host. It gets the credentials.
    realm: Option<Prefix>,
    username: Option<String>,
    password_file: Option<PathBuf>,
    token_file: Option<PathBuf>,
    /// The files of the public keys, one of which must have signed whatever is under the prefix.
    #[serde(default, deserialize_with = "null_as_empty")]
    keys: Option<Vec<PathBuf>>,
    /// What those files hold, so that a new key makes a new entry. Until they are read, nothing passes.
    #[serde(skip)]
    public_keys: Vec<PublicKey>,
    /// Whether it is for other namespaces than that of the subject in hand.
    #[serde(skip)]
    is_closed: bool,
}

/// Commenting out the last key must not turn the check off.
fn null_as_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<PathBuf>>, D::Error> {
    Ok(Some(Option::deserialize(from)?.unwrap_or_default()))
}

impl AllowedSource {
    /// Makes its files relative to this folder.
    pub fn resolve_files(&mut self, folder: &Path) {
        let keys = self.keys.iter_mut().flatten();
        for file in self.password_file.iter_mut().chain(&mut self.token_file).chain(keys) {
            *file = folder.join(&file);
        }
    }

    pub fn key_files(&self) -> &[PathBuf] {
        self.keys.as_deref().unwrap_or_default()
    }

    pub fn read_keys(&mut self) -> Result<()> {
        let read = |file: &PathBuf| {
            PublicKey::read(file).with_context(|| format!("cannot use the key {}", file.display()))
        };
        self.public_keys = self.key_files().iter().map(read).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.username.is_some() == self.password_file.is_some(),
            "`username` and `passwordFile` go together"
        );
        ensure!(
            self.username.is_none() || self.token_file.is_none(),
            "it takes `tokenFile` or `passwordFile`, not both"
        );
        ensure!(
            self.redirects.iter().chain(&self.realm).all(|prefix| !prefix.0.is_oci),
            "`redirects` and `realm` start with https:// or http://"
        );
        if let Some(keys) = &self.keys {
            ensure!(self.prefix.0.is_oci, "`keys` needs an oci:// prefix; a URL has no signature");
            ensure!(!keys.is_empty(), "`keys` is empty; name a key, or leave it out");
        }
        Ok(())
    }

    /// Returns the entry as it applies to a subject in this namespace.
    pub(super) fn for_namespace(&self, namespace: Option<&str>) -> Self {
        let limit = self.namespaces.as_ref().zip(namespace);
        let is_closed = limit.is_some_and(|(listed, own)| listed.iter().all(|it| it != own));
        Self { is_closed, ..self.clone() }
    }

    /// Returns what tells its credentials from those of other entries. It holds no secret.
    pub(super) fn identity(&self) -> String {
        format!("{:?}", (&self.username, &self.password_file, &self.token_file))
    }

    pub(super) fn redirects_to(&self, location: &Location) -> bool {
        self.redirects.iter().any(|prefix| prefix.covers(location))
    }

    pub(super) fn has_realm(&self, location: &Location) -> bool {
        self.realm.iter().any(|prefix| prefix.covers(location))
    }

    /// Returns its credentials, if it has any. The file is read each time, so it may rotate.
    pub(super) fn login(&self) -> Result<Option<Login>> {
        let Some(file) = self.password_file.as_ref().or(self.token_file.as_ref()) else {
            return Ok(None);
        };
        let secret = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read the credentials in {}", file.display()))?;
        Ok(Some(match &self.username {
            Some(user) => Login::Basic(user.clone(), secret.trim_end_matches(['\r', '\n']).into()),
            None => Login::Bearer(secret.trim().into()),
        }))
    }
}

/// Returns the keys of the longest prefix that covers a location and has any. So neither a narrower
/// entry that only gives credentials nor another scheme turns the check off.
pub(super) fn keys_for(allowed: &[AllowedSource], location: &Location) -> Option<Vec<PublicKey>> {
    let rank = |entry: &AllowedSource| (entry.prefix.segments().count(), !entry.is_closed);
    let with_keys = allowed.iter().filter(|entry| entry.keys.is_some());
    let covering = with_keys.filter(|entry| entry.prefix.covers_by_any_scheme(location));
    let best = covering.clone().map(rank).max()?;
    let deciding = covering.filter(|entry| rank(entry) == best);
    Some(deciding.flat_map(|entry| entry.public_keys.clone()).collect())
}

/// Fails unless a prefix covers the reference.
pub fn ensure_allowed(allowed: &[AllowedSource], reference: &Reference) -> Result<()> {
    let location = Location::of_repository(reference, reference.image.repository())?;
    ensure!(
        entry_for(allowed, &location).is_some(),
        "no prefix under `sources` in the controller's configuration covers it"
    );
    Ok(())
}

pub(crate) fn keys_of_plugin(
    allowed: &[AllowedSource],
    reference: &Reference,
) -> Result<Option<Vec<PublicKey>>> {
    Ok(keys_for(allowed, &Location::of_repository(reference, reference.image.repository())?))
}

/// Returns the entry with the longest prefix that covers a location, unless that is closed. So a wide
/// prefix does not open what a narrower one keeps for other namespaces.
pub(super) fn entry_for<'a>(
    allowed: &'a [AllowedSource],
    location: &Location,
) -> Option<&'a AllowedSource> {
    let covering = allowed.iter().filter(|entry| entry.prefix.covers(location));
    let longest = covering.max_by_key(|entry| (entry.prefix.segments().count(), !entry.is_closed));
    longest.filter(|entry| !entry.is_closed)
}
