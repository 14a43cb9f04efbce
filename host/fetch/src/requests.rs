//! HTTP requests that block, with a time limit on each step, and further tries at a busy server.
//!
//! Errors name only a URL's origin, since the rest may be signed.

use std::error::Error;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use http::header::{AUTHORIZATION, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, Url};
use tokio::runtime::Runtime;
use trimtab_contract::format_duration;

use crate::login::Login;

/// The time limit of any request but an upload, and of each piece of a download.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const USER_AGENT: &str = concat!("trimtab/", env!("CARGO_PKG_VERSION"));
const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// The requests of one transfer.
pub(super) struct Requests {
    started: Instant,
    limit: Duration,
    /// This is an `Option` only so that `drop` can take the runtime.
    runtime: Option<Runtime>,
}

impl Requests {
    /// No step begins after `limit` has passed.
    pub fn within(limit: Duration) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { started: Instant::now(), limit, runtime: Some(runtime) })
    }

    /// Sends what `build` makes, and does so again while the server says that it is busy.
    pub fn send(
        &self,
        limit: Duration,
        build: &dyn Fn() -> Result<RequestBuilder>,
    ) -> Result<Response> {
        let mut retries = 0;
        loop {
            let (client, request) = build()?.build_split();
            let request = request.ok().context("the server names a URL that is not valid")?;
            let url = request.url().clone();
            let response = self.wait(&url, limit, async { client.execute(request).await })?;
            let Some(pause) = pause_after(&response, retries) else { return Ok(response) };
            tracing::debug!("{} answered {}; trying again", origin(&url), response.status());
            std::thread::sleep(pause);
            retries += 1;
        }
    }

    /// Reads the body, or returns `None` as soon as it proves longer than `limit`.
    pub fn body(
        &self,
        mut response: Response,
        limit: usize,
        mut advance: impl FnMut(usize),
    ) -> Result<Option<Vec<u8>>> {
        if response.content_length().is_some_and(|size| size > limit as u64) {
            return Ok(None);
        }
        let (url, mut content) = (response.url().clone(), Vec::new());
        while let Some(piece) = self.wait(&url, REQUEST_TIMEOUT, response.chunk())? {
            if content.len() + piece.len() > limit {
                return Ok(None);
            }
            content.extend_from_slice(&piece);
            advance(piece.len());
        }
        Ok(Some(content))
    }

    pub fn wait<T>(
        &self,
        url: &Url,
        limit: Duration,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T> {
        let too_slow =
            |limit| anyhow!("{} did not answer within {}", origin(url), format_duration(limit));
        ensure!(self.started.elapsed() < self.limit, too_slow(self.limit));
        let runtime = self.runtime.as_ref().expect("only drop takes it");
        let answer = runtime.block_on(async { tokio::time::timeout(limit, step).await });
        answer.map_err(|_| too_slow(limit))?.map_err(|error| {
            anyhow!("cannot reach {}: {}", origin(url), root_cause(&error.without_url()))
        })
    }
}

impl Drop for Requests {
    /// A plain drop would wait for a name lookup that has already timed out.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Returns how long to wait before the next try, if there is to be one.
fn pause_after(response: &Response, retries: u32) -> Option<Duration> {
    let busy = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE];
    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let pause = seconds.map_or(FIRST_PAUSE * (1 << retries), Duration::from_secs);
    (busy.contains(&response.status()) && retries < RETRIES && pause <= LONGEST_PAUSE)
        .then_some(pause)
}

/// Returns whether a registry lacks what was asked for, or the API for it.
pub(super) fn is_absent(response: &Response) -> bool {
    matches!(response.status().as_u16(), 400 | 404..=406 | 501)
}

pub(super) fn authorized(request: RequestBuilder, login: &Login) -> Result<RequestBuilder> {
    let Some(header) = login.header() else { return Ok(request) };
    let value = HeaderValue::try_from(header);
    let mut value = value.ok().context("the credentials are not one line of text")?;
    value.set_sensitive(true);
    Ok(request.header(AUTHORIZATION, value))
}

pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(super) fn client_for(url: &Url, redirects: Policy) -> Result<Client> {
    built(builder_for(url, redirects))
}

pub(super) fn builder_for(url: &Url, redirects: Policy) -> ClientBuilder {
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(USER_AGENT).redirect(redirects);
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

pub(super) fn built(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| anyhow!("cannot set up TLS: {}", root_cause(&error)))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    anyhow::Chain::new(error).last().unwrap_or(error).to_string()
}
