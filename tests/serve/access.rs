use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;

use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::*;
use crate::support::cluster::agent;

#[test]
fn it_refuses_to_start_beyond_loopback_with_no_authentication() {
    // The missing configuration would stop it before it listened, were the refusal to fail.
    let line = "serve --listen 0.0.0.0:0 -c missing.yaml";
    Project::new().trimtab(line).exits(2, &["--token-file", "--allow-unauthenticated"]);
}

#[test]
fn a_web_page_cannot_call_it() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let post = |headers| server.send("POST", "/v1/run", headers, r#"{"objects": []}"#);
    const JSON: (&str, &str) = ("content-type", "application/json");
    assert_eq!(post(&[JSON]).0, 200);
    assert_refused(post(&[JSON, ("origin", "https://page.example")]), 403, "Origin");
    assert_refused(post(&[JSON, ("host", "page.example:8484")]), 403, "Host");
    assert_refused(post(&[("content-type", "text/plain")]), 415, "application/json");
}

#[test]
fn the_plugin_routes_need_the_token_which_follows_its_file() {
    let project = with_probe(json!({}));
    project.write("token", " \n");
    project.trimtab("serve --listen 127.0.0.1:0 --token-file token").exits(2, &["one token"]);
    project.write("token", "first\n");
    let server = Server::start(&project, "--token-file token");
    let list = |token| server.send("GET", "/v1/plugins", &[("authorization", token)], "").0;
    assert_eq!([list("Bearer first"), list("Bearer firs"), list("first")], [200, 401, 401]);
    for path in [RECONCILE, "/v1/plugins/probe/admit", "/v1/run"] {
        assert_refused(server.post(path, &"{}"), 401, "bearer token");
    }
    assert_eq!(server.get("/readyz").0, 200);
    project.write("token", "second");
    eventually("the new token works", || list("Bearer second") == 200);
    assert_eq!(list("Bearer first"), 401);
}

#[test]
fn a_client_certificate_lets_in_and_the_servers_own_can_rotate() {
    let project = Project::new();
    let [known, stranger] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap());
    project.write("clients.crt", known.cert.pem());
    let server = Server::start(&project, &format!("{} --client-ca clients.crt", certify(&project)));
    assert_refused(server.get("/v1/plugins"), 401, "client certificate");
    let authority = || std::fs::read(project.path("tls.der")).unwrap();
    let gets_in = |client: &rcgen::CertifiedKey<rcgen::KeyPair>| {
        let chain = [Certificate::from_der(client.cert.der()).to_owned()];
        let key = PrivateKey::from_pem(client.signing_key.serialize_pem().as_bytes()).unwrap();
        #[expect(deprecated, reason = "ring is the one provider that is built in")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(
                &[Certificate::from_der(&authority()).to_owned()],
            ))
            .client_cert(Some(ClientCert::new_with_certs(&chain, key)))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder().tls_config(tls.build()).proxy(None).build();
        config.new_agent().get(format!("{}/v1/plugins", server.url)).call().is_ok()
    };
    assert!(gets_in(&known) && !gets_in(&stranger));

    let is_trusted =
        |authority: &[u8]| agent(authority).get(format!("{}/healthz", server.url)).call().is_ok();
    let old = authority();
    project.write("tls.key", "half a rotation");
    eventually("the broken key is noticed", || server.log().contains("stay in use"));
    assert!(is_trusted(&old));
    certify(&project);
    eventually("the new certificate is served", || is_trusted(&authority()));
    assert!(!is_trusted(&old));
}

#[test]
fn a_unix_socket_replaces_an_abandoned_one_and_no_other_file() {
    let project = Project::new();
    project.write("notes", "mine");
    project.trimtab("serve --listen unix:notes").exits(2, &["cannot listen on unix:notes"]);
    assert_eq!(std::fs::read(project.path("notes")).unwrap(), b"mine");

    drop(UnixListener::bind(project.path("api.sock")).unwrap());
    let mut server = Server::start(&project, "--listen unix:api.sock");
    let mut stream = UnixStream::connect(project.path("api.sock")).unwrap();
    stream.write_all(b"GET /v1/plugins HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").unwrap();
    assert!(rest_of(stream).contains("app-state"));
    server.terminate();
    assert_eq!(server.exit_code(), Some(0));
    assert!(!project.path("api.sock").exists());
}
