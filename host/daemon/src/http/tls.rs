//! TLS whose certificates follow their files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;
use trimtab_load::input::read_file;

/// The PEM files of a TLS listener.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// The CA that signs client certificates. A client with no certificate can still connect, since
    /// the kubelet's probes have none.
    pub client_ca: Option<PathBuf>,
}

pub struct Tls {
    files: TlsFiles,
    /// The contents of the files when they were last tried.
    tried: Vec<Option<Vec<u8>>>,
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn load(files: TlsFiles) -> Result<Self> {
        Ok(Self { tried: files.contents(), acceptor: files.acceptor()?, files })
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.clone()
    }

    /// Loads the files again if they have changed. Half of a rotation, with a new certificate and
    /// the old key, leaves the old pair in use.
    pub fn refresh(&mut self) {
        let contents = self.files.contents();
        if contents == self.tried {
            return;
        }
        self.tried = contents;
        match self.files.acceptor() {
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

impl TlsFiles {
    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        let paths = [&self.certificate, &self.key].into_iter().chain(&self.client_ca);
        paths.map(|path| std::fs::read(path).ok()).collect()
    }

    fn acceptor(&self) -> Result<TlsAcceptor> {
        #[expect(deprecated, reason = "ring is the one provider that is built in")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = match &self.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                for root in certificates(path)? {
                    roots.add(root).with_context(|| format!("cannot use {}", path.display()))?;
                }
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .allow_unauthenticated()
                    .build()?
            }
        };
        let certificate = self.certificate.display();
        let key = self.key.display();
        // The parser's own error may quote a line of the key.
        let private_key = PrivateKeyDer::from_pem_slice(&read_file(&self.key)?)
            .map_err(|_| anyhow!("{key} holds no private key in PEM"))?;
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(&self.certificate)?, private_key)
            .with_context(|| format!("cannot use the certificate {certificate} with {key}"))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_file(path)?).collect();
    let found = found.unwrap_or_default();
    ensure!(!found.is_empty(), "{} holds no certificate in PEM", path.display());
    Ok(found)
}
