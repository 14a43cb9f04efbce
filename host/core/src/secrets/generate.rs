//! Makes passwords and key pairs.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rand::rngs::StdRng;
use rand::{RngExt as _, SeedableRng as _};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_ASN1_SIGNING as P256, EcdsaKeyPair, Ed25519KeyPair, KeyPair as _,
};
use sha2::{Digest as _, Sha256};
use trimtab_contract::staged::{Algorithm, Generated};

const LETTERS_AND_DIGITS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
/// The DER that comes before a key. ring's own PKCS #8 for Ed25519 is version 2, which OpenSSL
/// cannot read before 3.2.
const ED25519_PRIVATE: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const ED25519_PUBLIC: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const P256_PUBLIC: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

/// Returns a text for each of a checked value's keys. With a `seed`, a password follows from that
/// alone, as tests need. A key pair is always random.
pub fn generate(value: &Generated, seed: Option<String>) -> Vec<String> {
    match value {
        Generated::Text { length, alphabet, .. } => {
            let mut rng = match seed {
                Some(seed) => StdRng::from_seed(Sha256::digest(seed).into()),
                None => StdRng::from_rng(&mut rand::rng()),
            };
            let alphabet: Vec<_> =
                alphabet.as_deref().unwrap_or(LETTERS_AND_DIGITS).chars().collect();
            vec![(0..*length).map(|_| alphabet[rng.random_range(0..alphabet.len())]).collect()]
        }
        Generated::KeyPair { algorithm, .. } => {
            let [private, public] = key_pair(*algorithm).expect("the system has randomness");
            vec![pem("PRIVATE KEY", &private), pem("PUBLIC KEY", &public)]
        }
    }
}

fn key_pair(algorithm: Algorithm) -> Result<[Vec<u8>; 2], ring::error::Unspecified> {
    let random = SystemRandom::new();
    Ok(match algorithm {
        Algorithm::Ed25519 => {
            let seed: [u8; 32] = ring::rand::generate(&random)?.expose();
            let pair = Ed25519KeyPair::from_seed_unchecked(&seed)?;
            [
                [ED25519_PRIVATE, &seed].concat(),
                [ED25519_PUBLIC, pair.public_key().as_ref()].concat(),
            ]
        }
        Algorithm::EcdsaP256 => {
            let private = EcdsaKeyPair::generate_pkcs8(&P256, &random)?;
            let pair = EcdsaKeyPair::from_pkcs8(&P256, private.as_ref(), &random)?;
            [private.as_ref().to_vec(), [P256_PUBLIC, pair.public_key().as_ref()].concat()]
        }
    })
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}
