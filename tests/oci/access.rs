//! Credentials, TLS, proxies and time limits.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::registry::{PASSWORD, Registry, User};
use crate::support::project::Output;

fn guarded() -> Option<Registry> {
    Registry::start_with(json!({"auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}}}))
}

/// Returns the encoded form.
fn log_in(user: &User, host: &str, password: &str) -> String {
    let auth = BASE64_STANDARD.encode(format!("author:{password}"));
    user.set_docker_config(json!({"auths": {host: {"auth": auth}}}));
    auth
}

#[test]
fn credentials_come_from_dockers_file_and_stay_out_of_errors() {
    let Some(registry) = guarded() else { return };
    let (user, reference) = (User::new(), registry.at("private:1"));
    let commands = [format!("push probe.wasm {reference}"), format!("pull {reference}")];
    for command in commands.map(|command| command + " --log-level debug") {
        log_in(&user, "registry.example.com", PASSWORD);
        user.trimtab(&command).exits(2, &["refused access", "no credentials", "docker login"]);
        let encoded = log_in(&user, &registry.host, "wrong-horse");
        user.trimtab(&command).exits(2, &["do not allow it"]).hides("wrong-horse").hides(&encoded);
        let encoded = log_in(&user, &registry.host, PASSWORD);
        user.trimtab(&command).fine().hides(PASSWORD).hides(&encoded);
    }
    assert!(user.read("private.wasm") == user.read("probe.wasm"));
}

#[test]
fn a_credential_helper_is_asked_and_never_quoted() {
    let Some(registry) = guarded() else { return };
    let user = User::new();
    user.set_docker_config(json!({"credHelpers": {&registry.host: "test"}}));
    let push_if_helper_exits = |status: u8| {
        let answer = json!({"Username": "author", "Secret": PASSWORD});
        let script = format!("#!/bin/sh\nread -r _\necho '{answer}'\nexit {status}\n");
        let helper = user.0.write("bin/docker-credential-test", script);
        fs::set_permissions(helper, Permissions::from_mode(0o755)).unwrap();
        let mut push = user.command(&format!("push probe.wasm {}", registry.at("private:1")));
        Output::of(push.env("PATH", user.0.path("bin")), "").hides(PASSWORD)
    };
    push_if_helper_exits(1).exits(2, &["docker-credential-test gave no credentials"]);
    push_if_helper_exits(0).fine();
}

#[test]
fn a_token_that_a_registry_echoes_is_masked() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let challenge = format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\"");
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
            let (status, body) = match head.split([' ', '?']).nth(1) {
                Some("/v2/") => (401, json!({})),
                Some("/token") => (200, json!({"token": "short-lived"})),
                _ => (403, json!({"errors": [{"code": "DENIED", "message": head + PASSWORD}]})),
            };
            _ = write!(
                stream,
                "HTTP/1.1 {status} -\r\n{challenge}\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
    let user = User::new();
    log_in(&user, &host, PASSWORD);
    let output = user.trimtab(&format!("pull oci://{host}/quota:1"));
    output.exits(2, &["Bearer [redacted]"]).hides("short-lived").hides(PASSWORD);
}

#[test]
fn tls_is_verified_and_never_given_up() {
    let tls = json!({"http": {"tls": {"certificate": "tls.crt", "key": "tls.key"}}});
    let (Some(secure), Some(plain)) = (Registry::start_with(tls), Registry::start()) else {
        return;
    };
    let user = User::new();
    let push = |to: &Registry, trusting: &Registry| {
        let mut push = user.command(&format!("push probe.wasm oci+https://{}/quota:1", to.host));
        push.env("SSL_CERT_FILE", trusting.folder.path("tls.crt")).env_remove("SSL_CERT_DIR");
        Output::of(&mut push, "")
    };
    push(&secure, &plain).exits(2, &["invalid peer certificate"]);
    push(&plain, &plain).exits(2, &["cannot reach"]);
    // Elsewhere, trust comes from the system alone.
    if cfg!(target_os = "linux") {
        push(&secure, &secure).fine();
    }
}

#[test]
fn loopback_is_never_reached_through_a_proxy() {
    let Some(registry) = Registry::start() else { return };
    let (user, proxy) = (User::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut push = user.command(&format!("push probe.wasm {}", registry.at("quota:1")));
    push.env("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    Output::of(push.env_remove("NO_PROXY").env_remove("no_proxy"), "").fine();
}

#[test]
fn a_registry_that_never_answers_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let pull = format!("pull oci://{}/quota:1", silent.local_addr().unwrap());
    User::new().trimtab(&pull).exits(2, &["did not answer within 20s"]);
}
