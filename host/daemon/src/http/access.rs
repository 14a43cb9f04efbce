//! Decides who may call the plugin routes.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use trimtab_load::input::read_file;

use super::listener::CertifiedClient;
use super::{Address, ApiError};

const REREAD_AFTER: Duration = Duration::from_secs(1);

pub struct Access {
    token: Option<Token>,
    takes_certificates: bool,
    /// A web page can point its own name at loopback, but then sends that name as the `Host`.
    checks_host: bool,
}

impl Access {
    pub fn new(
        address: &Address,
        uses_tls: bool,
        client_ca: Option<&Path>,
        token_file: Option<&Path>,
    ) -> Result<Self> {
        let token = token_file.map(Token::read).transpose()?;
        let on_loopback = matches!(address, Address::Tcp(_)) && address.is_local();
        Ok(Self {
            checks_host: on_loopback && !uses_tls && token.is_none(),
            takes_certificates: client_ca.is_some(),
            token,
        })
    }

    pub fn authenticates(&self) -> bool {
        self.token.is_some() || self.takes_certificates
    }

    pub(crate) fn check(&self, request: &Parts) -> Result<(), ApiError> {
        let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
        if request.headers.contains_key(ORIGIN) {
            return forbidden("the request has an Origin, and web pages may not call this API");
        }
        if self.checks_host && !request.headers.get(HOST).is_none_or(is_localhost_or_ip) {
            return forbidden("the Host must be localhost or an IP address");
        }
        let has_token = |token: &Token| {
            let header = request.headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok());
            header.and_then(|header| header.split_once(' ')).is_some_and(|(scheme, offered)| {
                scheme.eq_ignore_ascii_case("bearer") && token.is(offered.trim())
            })
        };
        if !self.authenticates()
            || request.extensions.get::<CertifiedClient>().is_some()
            || self.token.as_ref().is_some_and(has_token)
        {
            return Ok(());
        }
        let needed = match (self.token.is_some(), self.takes_certificates) {
            (true, true) => "the bearer token or a client certificate",
            (true, false) => "the bearer token",
            (false, _) => "a client certificate",
        };
        Err(ApiError::new(StatusCode::UNAUTHORIZED, format!("this route needs {needed}")))
    }
}

fn is_localhost_or_ip(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}

/// A bearer token that follows its file. Digests are compared, so that not even the token's length
/// shows in the timing.
struct Token {
    path: PathBuf,
    digest: Mutex<([u8; 32], Instant)>,
}

impl Token {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), digest: Mutex::new((digest_of(path)?, Instant::now())) })
    }

    fn is(&self, offered: &str) -> bool {
        let mut known = self.digest.lock();
        if known.1.elapsed() > REREAD_AFTER {
            *known = (digest_of(&self.path).unwrap_or(known.0), Instant::now());
        }
        known.0[..].ct_eq(&Sha256::digest(offered)[..]).into()
    }
}

fn digest_of(path: &Path) -> Result<[u8; 32]> {
    let content = read_file(path)?;
    let token = content.trim_ascii();
    ensure!(
        !token.is_empty() && token.iter().all(u8::is_ascii_graphic),
        "{} must hold one token of printable ASCII",
        path.display()
    );
    Ok(Sha256::digest(token).into())
}
