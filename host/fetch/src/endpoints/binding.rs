//! What the operator binds the name of an endpoint to.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{HeaderName, HeaderValue};
use reqwest::Url;
use serde::Deserialize;
use trimtab_contract::endpoints::check_path;
use trimtab_contract::parse_duration;

use crate::requests::is_loopback;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TOKEN_BYTES: u64 = 64 << 10;

/// One entry under `endpoints` in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Endpoint {
    url: String,
    token_file: Option<PathBuf>,
    /// The header that carries the token as it is. Otherwise it is a bearer token.
    token_header: Option<String>,
    /// The only certificate authorities to trust.
    ca_file: Option<PathBuf>,
    #[serde(default)]
    plain_http: bool,
    timeout: Option<String>,
}

pub(super) struct Credential {
    pub header: HeaderName,
    pub value: HeaderValue,
    pub token: String,
}

impl Endpoint {
    /// Makes its files relative to this folder.
    pub fn resolve_files(&mut self, folder: &Path) {
        for file in self.token_file.iter_mut().chain(&mut self.ca_file) {
            *file = folder.join(&file);
        }
    }

    /// Checks all but its files, which may exist only where the controller runs.
    pub fn check(&self) -> Result<()> {
        let url = self.base()?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "`url` holds no credentials; use `tokenFile`"
        );
        ensure!(url.query().is_none() && url.fragment().is_none(), "`url` has no `?` or `#`");
        ensure!(
            url.scheme() == "https" || self.plain_http || is_loopback(&url),
            "`url` starts with https://, unless `plainHttp` is true"
        );
        ensure!(
            self.token_header.is_none() || self.token_file.is_some(),
            "`tokenHeader` needs `tokenFile`"
        );
        self.header().and(self.timeout()).map(drop)
    }

    /// Errors never quote the URL, which may hold a password by mistake.
    pub(super) fn base(&self) -> Result<Url> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.context("`url` is not a URL that starts with https:// or http://")
    }

    pub(super) fn url_of(&self, path: &str) -> Result<Url> {
        check_path(path).map_err(anyhow::Error::msg)?;
        Ok(format!("{}{path}", self.base()?.as_str().trim_end_matches('/')).parse()?)
    }

    pub(super) fn timeout(&self) -> Result<Duration> {
        let timeout = self.timeout.as_deref().map_or(Ok(DEFAULT_TIMEOUT), parse_duration);
        let timeout = timeout.context("timeout")?;
        ensure!(
            !timeout.is_zero() && timeout <= MAX_TIMEOUT,
            "`timeout` is above 0s, and up to 1m"
        );
        Ok(timeout)
    }

    fn header(&self) -> Result<HeaderName> {
        let name = self.token_header.as_deref().unwrap_or("authorization");
        name.parse().context("`tokenHeader` is not the name of a header")
    }

    /// The file is read each time, so the token may rotate.
    pub(super) fn credential(&self) -> Result<Option<Credential>> {
        let Some(file) = &self.token_file else { return Ok(None) };
        let read = || {
            ensure!(file.metadata()?.len() <= MAX_TOKEN_BYTES, "it is too large for a token");
            let text = std::fs::read_to_string(file)?;
            let token = text.trim_start_matches('\u{feff}').trim().to_owned();
            ensure!(!token.is_empty(), "it is empty");
            let scheme = if self.token_header.is_some() { "" } else { "Bearer " };
            let value = HeaderValue::try_from(format!("{scheme}{token}"));
            let mut value = value.ok().context("it is not one line of text")?;
            value.set_sensitive(true);
            Ok(Some(Credential { header: self.header()?, value, token }))
        };
        read().with_context(|| format!("cannot use the token in {}", file.display()))
    }

    pub(super) fn authorities(&self) -> Result<Option<Vec<u8>>> {
        let read = |file: &PathBuf| {
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
        };
        self.ca_file.as_ref().map(read).transpose()
    }
}
