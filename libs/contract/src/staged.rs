//! The actions that a call stages beside its outcome, whose own list of actions cannot grow.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::ObjectRef;
use crate::endpoints::EndpointWrite;

const MAX_LENGTH: u32 = 4096;
const MAX_ALPHABET_BYTES: usize = 1024;
const MAX_VALUES: usize = 64;

/// An action, and the step of the outcome that it joins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    /// The index of the step. The action comes after that step's own.
    pub step: u32,
    /// The action.
    #[serde(flatten)]
    pub action: StagedAction,
}

/// One write, which the host checks and makes as it does an [`Action`](crate::outcome::Action).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum StagedAction {
    /// Evicts a Pod, as far as its disruption budget allows. It needs the `evict` verb.
    Evict {
        target: ObjectRef,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grace_period_seconds: Option<u32>,
    },
    /// Sets the replicas through the `/scale` subresource. It needs the `scale` verb.
    Scale { target: ObjectRef, replicas: u32 },
    /// Adds the values that a Secret lacks. It needs the `generate` verb.
    Generate { target: ObjectRef, values: Vec<Generated> },
    /// Sends a request to an outside service. It needs a grant for that endpoint.
    Send(EndpointWrite),
}

/// A value for the host to generate, and the keys of a Secret's `data` under which it goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Generated {
    /// So many characters, drawn evenly from an alphabet, which is letters and digits by default.
    Text {
        key: String,
        length: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        alphabet: Option<String>,
    },
    /// A private key as PKCS #8 and its public key as SubjectPublicKeyInfo, both in PEM.
    KeyPair { private_key: String, public_key: String, algorithm: Algorithm },
}

/// The kind of a key pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Ed25519.
    Ed25519,
    /// ECDSA on the curve P-256.
    EcdsaP256,
}

impl Generated {
    /// Returns the keys that the value fills.
    pub fn keys(&self) -> Vec<&str> {
        match self {
            Self::Text { key, .. } => vec![key],
            Self::KeyPair { private_key, public_key, .. } => vec![private_key, public_key],
        }
    }

    /// Checks that the host can make the value. A plugin can check what its users wrote with it.
    pub fn check(&self) -> Result<(), String> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let is_key = |key: &&str| (1..=253).contains(&key.len()) && key.chars().all(is_allowed);
        if !self.keys().iter().all(is_key) {
            return Err("a Secret's key is up to 253 letters, digits, `-`, `.` and `_`".into());
        }
        let Self::Text { length, alphabet, .. } = self else { return Ok(()) };
        // A repeated character would be drawn more often than the others.
        let is_even = |alphabet: &String| {
            let count = alphabet.chars().count();
            alphabet.len() <= MAX_ALPHABET_BYTES
                && count >= 2
                && BTreeSet::from_iter(alphabet.chars()).len() == count
        };
        if !(1..=MAX_LENGTH).contains(length) {
            Err(format!("a generated text is from 1 to {MAX_LENGTH} characters long"))
        } else if !alphabet.as_ref().is_none_or(is_even) {
            Err(format!(
                "an alphabet names two or more characters, each once, in up to \
                 {MAX_ALPHABET_BYTES} bytes"
            ))
        } else {
            Ok(())
        }
    }
}

impl StagedAction {
    /// Returns what the action writes, without filling in the subject's namespace.
    pub fn target(&self) -> ObjectRef {
        match self {
            Self::Evict { target, .. }
            | Self::Scale { target, .. }
            | Self::Generate { target, .. } => target.clone(),
            Self::Send(write) => write.target(),
        }
    }

    /// Checks that the action makes sense, whatever the grants are.
    pub fn check(&self) -> Result<(), String> {
        let target = self.target();
        let is_of = |kind: &str| match target.api_version == "v1" && target.kind == kind {
            true => Ok(()),
            false => Err(format!("{target} is not a v1 {kind}")),
        };
        match self {
            Self::Send(write) => write.check(),
            _ if [target.version(), &target.kind, &target.name].contains(&"") => {
                Err("an action's object needs an apiVersion, a kind and a name".into())
            }
            Self::Evict { .. } => is_of("Pod"),
            Self::Scale { replicas, .. } => (i32::try_from(*replicas).map(drop))
                .map_err(|_| format!("{target} cannot have {replicas} replicas")),
            Self::Generate { values, .. } => {
                is_of("Secret")?;
                let keys: Vec<_> = values.iter().flat_map(Generated::keys).collect();
                if values.len() > MAX_VALUES || BTreeSet::from_iter(&keys).len() < keys.len() {
                    return Err(format!("{target} takes up to {MAX_VALUES} values, one to a key"));
                }
                values.iter().try_for_each(Generated::check)
            }
        }
    }
}
