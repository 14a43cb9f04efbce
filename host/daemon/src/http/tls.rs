//! TLS whose certificates follow their files, or the controller that issues them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use trimtab_load::input::read_file;

#[derive(Clone)]
pub struct TlsSettings {
    pub identity: Identity,
    /// The CA that signs client certificates. A client with no certificate can still connect, since
    /// the kubelet's probes have none.
    pub client_ca: Option<PathBuf>,
}

/// Where a listener's certificate and key come from.
#[derive(Clone)]
pub enum Identity {
    Files { certificate: PathBuf, key: PathBuf },
    Issued(watch::Receiver<KeyPair>),
}

/// A certificate and its private key, in PEM. It has no `Debug`, so that it reaches no log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

pub struct Tls {
    settings: TlsSettings,
    /// The contents of the files when they were last tried.
    tried: Vec<Option<Vec<u8>>>,
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn load(mut settings: TlsSettings) -> Result<Self> {
        Ok(Self { tried: settings.contents(), acceptor: settings.acceptor()?, settings })
    }

    /// An issued certificate is in use from the next connection on.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        if let Identity::Issued(issued) = &self.settings.identity
            && issued.has_changed().unwrap_or(false)
        {
            self.reload();
        }
        self.acceptor.clone()
    }

    /// Loads the files again if they have changed. Half of a rotation, with a new certificate and
    /// the old key, leaves the old pair in use.
    pub fn refresh(&mut self) {
        let contents = self.settings.contents();
        if contents != self.tried {
            self.tried = contents;
            self.reload();
        }
    }

    fn reload(&mut self) {
        match self.settings.acceptor() {
            Ok(acceptor) => {
                self.acceptor = acceptor;
                tracing::info!("loaded the new TLS certificates");
            }
            Err(error) => {
                tracing::warn!("{error:#}; the certificates that loaded last stay in use")
            }
        }
    }
}

impl TlsSettings {
    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        let own = match &self.identity {
            Identity::Files { certificate, key } => vec![certificate, key],
            Identity::Issued(_) => Vec::new(),
        };
        own.into_iter().chain(&self.client_ca).map(|path| std::fs::read(path).ok()).collect()
    }

    fn acceptor(&mut self) -> Result<TlsAcceptor> {
        let (certificate, key) = match &mut self.identity {
            Identity::Files { certificate, key } => (Pem::read(certificate)?, Pem::read(key)?),
            Identity::Issued(issued) => {
                let KeyPair { certificate, key } = issued.borrow_and_update().clone();
                let pem = |text: String| Pem { name: "trimtab's own".into(), bytes: text.into() };
                (pem(certificate), pem(key))
            }
        };
        #[expect(deprecated, reason = "ring is the one provider that is built in")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = match &self.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                for root in Pem::read(path)?.certificates()? {
                    roots.add(root).with_context(|| format!("cannot use {}", path.display()))?;
                }
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .allow_unauthenticated()
                    .build()?
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificate.certificates()?, key.private_key()?)
            .with_context(|| {
                format!("cannot use the certificate {} with {}", certificate.name, key.name)
            })?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

/// Reads a file of PEM certificates that is fit to be a webhook's `caBundle`.
pub fn read_ca_bundle(path: &Path) -> Result<Vec<u8>> {
    let pem = Pem::read(path)?;
    pem.certificates()?;
    ensure!(
        !String::from_utf8_lossy(&pem.bytes).contains("PRIVATE KEY"),
        "{}: it holds a private key too, which a webhook configuration would publish",
        pem.name
    );
    Ok(pem.bytes)
}

struct Pem {
    name: String,
    bytes: Vec<u8>,
}

impl Pem {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), bytes: read_file(path)? })
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.bytes).collect();
        let found = found.unwrap_or_default();
        ensure!(!found.is_empty(), "{} holds no certificate in PEM", self.name);
        Ok(found)
    }

    /// The parser's own error may quote a line of the key.
    fn private_key(&self) -> Result<PrivateKeyDer<'static>> {
        (PrivateKeyDer::from_pem_slice(&self.bytes))
            .map_err(|_| anyhow!("{} holds no private key in PEM", self.name))
    }
}
