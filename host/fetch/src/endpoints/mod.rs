//! Requests to the HTTP services that the operator has bound to names.
//!
//! No redirect is followed and no request is repeated. Errors quote nothing that a server sent.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName};
use parking_lot::{Mutex, RwLock};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client};
use trimtab_contract::endpoints::{
    EndpointRead, EndpointWrite, MAX_BODY_BYTES, Method, RESPONSE_HEADERS, Response,
};

pub use self::binding::Endpoint;
use crate::requests::{Requests, builder_for, built};

mod binding;

/// The most that the kept answers of one endpoint add up to.
const MAX_CACHED_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 256;

/// The endpoints that all of a host's plugins share.
#[derive(Default)]
pub struct Endpoints(RwLock<BTreeMap<String, Arc<Service>>>);

struct Service {
    endpoint: Endpoint,
    /// The client, with the content of `caFile` that it was made from.
    client: Mutex<Option<(Option<Vec<u8>>, Client)>>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// Each path's answer, with the time at which it was asked for.
    answers: HashMap<String, (Instant, Response)>,
    bytes: usize,
    writes: u64,
}

impl Endpoints {
    /// Replaces the bindings. One that is unchanged keeps its answers.
    pub fn bind(&self, endpoints: &BTreeMap<String, Endpoint>) {
        let mut services = self.0.write();
        services.retain(|name, service| endpoints.get(name) == Some(&service.endpoint));
        for (name, endpoint) in endpoints {
            let (endpoint, client, cache) = (endpoint.clone(), Mutex::default(), Mutex::default());
            services.entry(name.clone()).or_insert(Arc::new(Service { endpoint, client, cache }));
        }
    }

    /// Returns a response of any status, and its age.
    pub fn get(&self, read: &EndpointRead) -> Result<(Response, Duration)> {
        let service = self.service(&read.endpoint)?;
        let writes = {
            let cache = service.cache.lock();
            let kept = cache.answers.get(&read.path).map(|(at, response)| (response, at.elapsed()));
            match kept.filter(|(_, age)| *age < Duration::from_millis(read.max_age_ms)) {
                Some((response, age)) => return Ok((response.clone(), age)),
                None => cache.writes,
            }
        };
        let asked = Instant::now();
        let response = service.request(Method::Get, &read.path, HeaderMap::new(), None)?;
        let mut cache = service.cache.lock();
        // A write that ended meanwhile may have come after the service answered.
        if cache.writes == writes && (response.is_success() || response.is_absent()) {
            let headers = response.headers.iter().map(|(_, value)| value.len()).sum::<usize>();
            let bytes = read.path.len() + headers + response.body.len() + ENTRY_BYTES;
            if cache.bytes + bytes > MAX_CACHED_BYTES {
                *cache = Cache { writes, ..Cache::default() };
            }
            cache.bytes += bytes;
            cache.answers.insert(read.path.clone(), (asked, response.clone()));
        }
        Ok((response, asked.elapsed()))
    }

    /// Sends a write once, and returns a response of any status.
    pub fn send(&self, write: &EndpointWrite, idempotency_key: &str) -> Result<Response> {
        let service = self.service(&write.endpoint)?;
        let mut headers = HeaderMap::new();
        for (name, value) in &write.headers {
            headers.insert(name.parse::<HeaderName>()?, value.parse()?);
        }
        headers.insert("idempotency-key", idempotency_key.parse()?);
        let response = service.request(write.method, &write.path, headers, write.body.clone());
        let mut cache = service.cache.lock();
        *cache = Cache { writes: cache.writes + 1, ..Cache::default() };
        response
    }

    fn service(&self, name: &str) -> Result<Arc<Service>> {
        let service = self.0.read().get(name).cloned();
        service.with_context(|| format!("the configuration has no `{name}` under `endpoints`"))
    }
}

impl Service {
    fn request(
        &self,
        method: Method,
        path: &str,
        mut headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Response> {
        let (url, timeout) = (self.endpoint.url_of(path)?, self.endpoint.timeout()?);
        headers.entry(ACCEPT).or_insert("application/json, */*;q=0.5".parse()?);
        if body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert("application/json".parse()?);
        }
        let credential = self.endpoint.credential()?;
        headers.extend(credential.iter().map(|it| (it.header.clone(), it.value.clone())));
        let mut request = self.client()?.request(method.to_string().parse()?, url.clone());
        if let Some(body) = body {
            request = request.body(body);
        }
        // The request's own time limit covers its body too.
        let request = request.headers(headers).timeout(timeout);
        let requests = Requests::within(2 * timeout)?;
        let response = requests.wait(&url, 2 * timeout, async { request.send().await })?;

        // A service may echo the credential, as error pages do.
        let hidden = |text: &str| match &credential {
            Some(credential) => text.replace(&credential.token, "***"),
            None => text.to_owned(),
        };
        let header = |name: &str| {
            Some((name.to_owned(), hidden(response.headers().get(name)?.to_str().ok()?)))
        };
        let headers = RESPONSE_HEADERS.into_iter().filter_map(header).collect();
        let status = response.status().as_u16();
        let body = requests.body(response, MAX_BODY_BYTES, drop)?;
        let body = body.with_context(|| format!("its answer has over {MAX_BODY_BYTES} bytes"))?;
        let body = String::from_utf8(body).ok().context("its answer is not UTF-8")?;
        Ok(Response { status, headers, body: hidden(&body) })
    }

    fn client(&self) -> Result<Client> {
        let authorities = self.endpoint.authorities()?;
        let mut kept = self.client.lock();
        if let Some((_, client)) = kept.as_ref().filter(|(trusted, _)| *trusted == authorities) {
            return Ok(client.clone());
        }
        // A connection cannot outlive the runtime of its request.
        let mut builder =
            builder_for(&self.endpoint.base()?, Policy::none()).pool_max_idle_per_host(0);
        if let Some(pem) = &authorities {
            let certificates = Certificate::from_pem_bundle(pem).unwrap_or_default();
            ensure!(!certificates.is_empty(), "its `caFile` holds no certificate in PEM");
            builder = builder.tls_certs_only(certificates);
        }
        Ok(kept.insert((authorities, built(builder)?)).1.clone())
    }
}
