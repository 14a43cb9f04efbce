//! Chooses the proxy for an API server as kubectl does.

use std::net::IpAddr;

use anyhow::{Context as _, Result};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// Returns the kubeconfig's `proxy-url`, or else the proxy that the environment gives for a server.
pub(super) fn choose(
    server: &Uri,
    configured: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>> {
    let variable = |name: &str| {
        [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|text| !text.is_empty())
    };
    let from_environment = || {
        let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
        variable(name).filter(|_| !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()))
    };
    let Some(text) = configured.map(str::to_owned).or_else(from_environment) else {
        return Ok(None);
    };
    let text = if text.contains("://") { text } else { format!("http://{text}") };
    // The URL may hold a password, so no error quotes it.
    let mut proxy: Uri = text.parse().context("the proxy's URL is malformed")?;
    if let (Some(scheme @ ("socks5" | "socks5h")), Some(authority), None) =
        (proxy.scheme_str(), proxy.authority(), proxy.port())
    {
        proxy = format!("{scheme}://{authority}:1080").parse()?;
    }
    Ok(Some(proxy))
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        return true;
    }
    let usual_port = if server.scheme_str() == Some("http") { 80 } else { 443 };
    let port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    // The matcher knows neither Go's ports nor its wildcards.
    let hosts: Vec<_> = (no_proxy.split(',').map(str::trim))
        .map(|entry| entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']))
        .map(|entry| entry.strip_prefix('*').filter(|rest| !rest.is_empty()).unwrap_or(entry))
        .collect();
    let matcher = Matcher::builder().all("http://proxy.invalid").no(hosts.join(",")).build();
    hosts.contains(&"*") || matcher.intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, configured: Option<&str>, no_proxy: &str) -> Option<String> {
        let variable = |name: &str| match name {
            "https_proxy" => Some("proxy.invalid:3128".to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        };
        choose(&server.parse().unwrap(), configured, variable).unwrap().map(|uri| uri.to_string())
    }

    #[test]
    fn the_environments_proxy_is_skipped_where_go_skips_it() {
        for (server, no_proxy, is_direct) in [
            ("https://api.a.invalid", "", false),
            ("http://api.a.invalid", "", true),
            ("https://127.0.0.1:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://localhost", "", true),
            ("https://api.a.invalid", "b.invalid, a.invalid,", true),
            ("https://api.a.invalid", "*.a.invalid", true),
            ("https://api.a.invalid", "pi.a.invalid,,not a host", false),
            ("https://192.0.2.1:6443", "192.0.2.0/24", true),
            ("https://192.0.2.1:6443", "192.0.2.1:6443", true),
            ("https://192.0.2.1:6443", "192.0.2.1:443", false),
            ("https://192.0.2.1:6443", "*", true),
        ] {
            let expected = (!is_direct).then_some("http://proxy.invalid:3128/");
            assert_eq!(chosen(server, None, no_proxy).as_deref(), expected, "{server} {no_proxy}");
        }
    }

    #[test]
    fn the_kubeconfigs_proxy_has_no_exceptions() {
        let proxy = chosen("https://127.0.0.1", Some("socks5://proxy.invalid"), "*");
        assert_eq!(proxy.as_deref(), Some("socks5://proxy.invalid:1080/"));
    }
}
