//! What a plugin asks of HTTP services outside the cluster, and what they answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ObjectRef;
use crate::manifest::is_plugin_name;

/// The most that the body of a request or of a response holds.
pub const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_PATH_BYTES: usize = 4096;
const MAX_WORD_BYTES: usize = 1024;
/// Any other header might redirect a request, override its method or replace the credential.
const REQUEST_HEADERS: [&str; 4] = ["accept", "content-type", "if-match", "if-none-match"];
/// The headers of a response that reach the plugin. Any other might hold a credential.
pub const RESPONSE_HEADERS: [&str; 5] = ["content-type", "etag", "link", "location", "retry-after"];

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "HTTP defines them")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A permission to use part of an outside service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct EndpointGrant {
    /// The name that the operator binds to a URL and a credential.
    pub name: String,
    /// The methods that are allowed.
    pub methods: Vec<Method>,
    /// The whole segments with which each path starts, below the operator's URL.
    pub path_prefix: String,
}

impl EndpointGrant {
    /// Creates a grant. A prefix of `/` covers all that is below the operator's URL.
    pub fn new(name: &str, methods: impl IntoIterator<Item = Method>, path_prefix: &str) -> Self {
        let methods = methods.into_iter().collect();
        Self { name: name.into(), methods, path_prefix: path_prefix.into() }
    }

    /// Returns whether the grant allows a request. A path that [`check_path`] refuses is in none.
    pub fn covers(&self, endpoint: &str, method: Method, path: &str) -> bool {
        let rest = without_query(path).strip_prefix(self.path_prefix.trim_end_matches('/'));
        self.name == endpoint
            && self.methods.contains(&method)
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && check_path(path).is_ok()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if !is_plugin_name(&self.name) {
            Err(format!("`{}` is not lower-case letters, digits and hyphens", self.name))
        } else if self.methods.is_empty() {
            Err("it names no methods".into())
        } else if self.path_prefix.contains('?') {
            Err("a prefix has no query".into())
        } else {
            check_path(&self.path_prefix)
        }
    }
}

/// Refuses a path that a server or a proxy might resolve to somewhere else than it seems to lead.
pub fn check_path(path: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:@/?%[]".contains(c);
    if !path.starts_with('/') || path.len() > MAX_PATH_BYTES || !path.chars().all(is_plain) {
        return Err(format!(
            "a path starts with `/`, is percent-encoded, and has up to {MAX_PATH_BYTES} bytes"
        ));
    }
    // Servers differ in how often they decode, and in which characters end a segment.
    let mut decoded = without_query(path).to_ascii_lowercase();
    while decoded.contains("%25") {
        decoded = decoded.replace("%25", "%");
    }
    let decoded = decoded.replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    let is_dots = |segment: &str| matches!(segment.split([';', '%']).next(), Some("." | ".."));
    match decoded.split('/').any(is_dots) || path.starts_with("//") {
        true => Err("a path has no `.` or `..` segment, and starts with only one `/`".into()),
        false => Ok(()),
    }
}

/// Returns a path as messages show it, since a query may hold something secret.
pub fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}

/// A GET, which the host tracks as it does any read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointRead {
    /// The name of the endpoint.
    pub endpoint: String,
    /// The path and query, below the operator's URL.
    pub path: String,
    /// How old the answer may be. The host calls the plugin again when it is that old.
    pub max_age_ms: u64,
}

impl fmt::Display for EndpointRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GET {} at {}", without_query(&self.path), self.endpoint)
    }
}

/// A request that changes something, which the host makes after the call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EndpointWrite {
    /// The plugin's own name for the write, under which it finds the response.
    pub name: String,
    /// The name of the endpoint.
    pub endpoint: String,
    /// Any method but GET.
    pub method: Method,
    /// The path and query, below the operator's URL.
    pub path: String,
    /// Any of `accept`, `content-type`, `if-match` and `if-none-match`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    /// The body, which is JSON unless `content-type` says otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

impl EndpointWrite {
    /// Creates a write with no body, which is named by its method and path, as in `PUT /records/a`.
    pub fn new(endpoint: &str, method: Method, path: impl Into<String>) -> Self {
        let (endpoint, path) = (endpoint.to_owned(), path.into());
        let name = format!("{method} {path}");
        Self { name, endpoint, method, path, headers: Vec::new(), body: None }
    }

    /// Sets the name under which a later pass finds the response.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets the body.
    #[must_use]
    pub fn json(self, body: &serde_json::Value) -> Self {
        Self { body: Some(body.to_string()), ..self }
    }

    /// Returns what stands for the endpoint in a [`Refusal`](crate::outcome::Refusal).
    pub fn target(&self) -> ObjectRef {
        ObjectRef::new("trimtab.dev/v1alpha1", "Endpoint", &self.endpoint)
    }

    /// Returns whether a response says that the write has had its effect.
    pub fn succeeded(&self, response: &Response) -> bool {
        response.is_success() || (self.method == Method::Delete && response.is_absent())
    }

    /// Checks the limits that hold whatever the grants are.
    pub fn check(&self) -> Result<(), String> {
        let is_allowed = |(name, value): &(String, String)| {
            REQUEST_HEADERS.iter().any(|allowed| name.eq_ignore_ascii_case(allowed))
                && value.len() <= MAX_WORD_BYTES
                && value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        };
        if self.method == Method::Get {
            Err("a GET is a read, and cannot be staged".into())
        } else if self.name.len() > MAX_PATH_BYTES + MAX_WORD_BYTES
            || !is_plugin_name(&self.endpoint)
        {
            Err("a write needs a short name, and the name of an endpoint".into())
        } else if self.body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
            Err(format!("the body of a write has more than {MAX_BODY_BYTES} bytes"))
        } else if self.headers.len() > REQUEST_HEADERS.len() || !self.headers.iter().all(is_allowed)
        {
            Err(format!("a write's headers are short ASCII, out of {}", REQUEST_HEADERS.join(", ")))
        } else {
            check_path(&self.path)
        }
    }
}

impl fmt::Display for EndpointWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {}", self.method, without_query(&self.path), self.endpoint)
    }
}

/// What a service answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Those of [`RESPONSE_HEADERS`] that it had, in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    /// The body, which may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub body: String,
}

impl Response {
    /// Returns whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Returns whether the status is 404 or 410.
    pub fn is_absent(&self) -> bool {
        matches!(self.status, 404 | 410)
    }

    /// Returns whether the status leaves open what became of the request, or asks for it again.
    pub fn is_inconclusive(&self) -> bool {
        matches!(self.status, 408 | 425 | 429 | 500..)
    }

    /// Parses the body.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_only_its_methods_within_its_prefix() {
        let grant = EndpointGrant::new("dns", [Method::Get], "/zones/a");
        for path in ["/zones/a", "/zones/a/", "/zones/a?up=../b", "/zones/a/x%2Fy", "/zones/a/..x"]
        {
            assert!(grant.covers("dns", Method::Get, path), "{path}");
            assert!(
                !grant.covers("dns", Method::Put, path) && !grant.covers("b", Method::Get, path)
            );
        }
        let up = ["..", ".", "%2e%2E", "..%2fb", "..;x/b", "%252e%252e", "..%5cb", "x\\..", "x y"];
        let inside = up.map(|segment| format!("/zones/a/{segment}"));
        let outside = ["/zones/ab", "/zones", "zones/a", "/zones/a#x", "", "/zones?/a"];
        for path in inside.iter().map(String::as_str).chain(outside) {
            assert!(!grant.covers("dns", Method::Get, path), "{path}");
        }
    }

    #[test]
    fn a_write_past_a_limit_is_refused() {
        let put = || EndpointWrite::new("dns", Method::Put, "/a");
        let header = |name: &str, value: &str| EndpointWrite {
            headers: vec![(name.into(), value.into())],
            ..put()
        };
        let body = |bytes| EndpointWrite { body: Some("x".repeat(bytes)), ..put() };
        assert_eq!(header("If-Match", "\"1\"").check().and(body(MAX_BODY_BYTES).check()), Ok(()));
        for write in [header("Host", "a"), header("accept", "a\nb"), body(MAX_BODY_BYTES + 1)] {
            assert!(write.check().is_err());
        }
    }
}
