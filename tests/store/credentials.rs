//! Exec plugins, token files and proxies, on a real API server.

use std::io::{self, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use trimtab_kube::{Connection, connect};

use super::rig::RUNTIME;
use crate::support::cluster::{Cluster, eventually};
use crate::support::project::Project;

/// Writes the administrator's kubeconfig with one change.
fn kubeconfig(cluster: &Cluster, project: &Project, change: impl FnOnce(&mut Value)) -> PathBuf {
    let mut config = serde_json::from_slice(&fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    change(&mut config);
    project.write("kubeconfig", config.to_string())
}

fn connect_as(cluster: &Cluster, project: &Project, user: Value) -> anyhow::Result<Connection> {
    let path = kubeconfig(cluster, project, |config| config["users"][0]["user"] = user);
    RUNTIME.block_on(connect(Some(&path), None))
}

/// Returns a user whose plugin prints the file `answer`, and adds a line to the file `runs`.
fn plugin(project: &Project) -> Value {
    let script = "#!/bin/sh\ncd \"$(dirname \"$0\")\" && echo >> runs && cat answer\n";
    let path = project.write("plugin", script);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": path}})
}

fn answer(project: &Project, status: Value) {
    project.write("answer", json!({"kind": "ExecCredential", "status": status}).to_string());
}

fn runs(project: &Project) -> usize {
    fs::read(project.path("runs")).unwrap().len()
}

fn token_of(cluster: &Cluster, account: &str) -> String {
    let config = fs::read(cluster.kubeconfig_for("default", account)).unwrap();
    let config: Value = serde_json::from_slice(&config).unwrap();
    config["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

fn who(connection: &Connection) -> Result<String, String> {
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    let body = json!({});
    let request =
        connection.request("POST".parse().unwrap(), path, Some(&body), Duration::from_secs(120));
    let review = RUNTIME.block_on(request).map_err(|error| error.message)?;
    Ok(review.text("/status/userInfo/username").unwrap().to_owned())
}

#[test]
fn a_plugin_runs_once_and_again_only_when_its_token_is_refused() {
    let Some(cluster) = Cluster::shared() else { return };
    let project = Project::new();
    answer(&project, json!({"token": "revoked"}));
    let connection = connect_as(cluster, &project, plugin(&project)).unwrap();
    assert_eq!(runs(&project), 1);

    answer(&project, json!({"token": token_of(cluster, "renewed")}));
    for _ in 0..3 {
        assert!(who(&connection).unwrap().ends_with(":renewed"));
        RUNTIME.block_on(connection.renew(std::time::Instant::now()));
    }
    assert_eq!(runs(&project), 2);
}

#[test]
fn a_plugins_certificate_is_replaced_when_it_expires() {
    let Some(cluster) = Cluster::shared() else { return };
    let project = Project::new();
    let issue = |user, expiry| {
        let (certificate, key) = cluster.client_certificate(user);
        let status = json!({"clientCertificateData": certificate, "clientKeyData": key,
            "expirationTimestamp": expiry});
        answer(&project, status);
    };
    issue("first", "2001-01-01T00:00:00Z");
    let connection = connect_as(cluster, &project, plugin(&project)).unwrap();
    assert_eq!(who(&connection).unwrap(), "first");
    issue("second", "2999-01-01T00:00:00Z");
    eventually("the new certificate is used", || who(&connection).unwrap() == "second");
}

#[test]
fn a_plugin_that_fails_is_named_and_never_quoted() {
    let Some(cluster) = Cluster::shared() else { return };
    let project = Project::new();
    let error = |user| format!("{:#}", connect_as(cluster, &project, user).err().unwrap());
    let missing = error(json!({"exec": {"command": "no-such-plugin", "installHint": "Ask Sam."}}));
    assert!(missing.ends_with("no-such-plugin is not installed: Ask Sam."), "{missing}");

    project.write("answer", r#"{"status": "hunter2"}"#);
    let garbled = error(plugin(&project));
    assert!(garbled.contains("ExecCredential") && !garbled.contains("hunter2"), "{garbled}");
}

#[test]
fn a_token_file_may_end_in_a_newline_and_is_read_again_after_a_refusal() {
    let Some(cluster) = Cluster::shared() else { return };
    let project = Project::new();
    let user = json!({"tokenFile": project.write("token", "revoked\n")});
    let connection = connect_as(cluster, &project, user).unwrap();
    project.write("token", token_of(cluster, "filed") + "\n");
    assert!(who(&connection).unwrap().ends_with(":filed"));
}

#[test]
fn a_token_in_the_kubeconfig_may_end_in_a_newline_but_not_hold_one() {
    let Some(cluster) = Cluster::shared() else { return };
    let connect = |token: String| connect_as(cluster, &Project::new(), json!({"token": token}));
    let connection = connect(token_of(cluster, "written") + "\n").unwrap();
    assert!(who(&connection).unwrap().ends_with(":written"));
    assert!(
        connect("two\nlines".into())
            .is_err_and(|why| format!("{why:#}").contains("a header cannot hold"))
    );
}

#[test]
fn requests_name_trimtab_as_their_agent() {
    let Some(cluster) = Cluster::shared() else { return };
    let connection = RUNTIME.block_on(connect(Some(&cluster.kubeconfig()), None)).unwrap();
    let path = format!("/api/v1/namespaces/{}/configmaps", cluster.new_namespace("agent"));
    let body = json!({"metadata": {"name": "a"}, "data": {"a": "1"}});
    let request =
        connection.request("POST".parse().unwrap(), &path, Some(&body), Duration::from_secs(120));
    // The server takes a missing field manager from the User-Agent.
    assert_eq!(
        RUNTIME.block_on(request).unwrap().at("/metadata/managedFields/0/manager"),
        "trimtab"
    );
}

#[test]
fn a_socks_proxy_carries_the_requests() {
    let Some(cluster) = Cluster::shared() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5://{}", listener.local_addr().unwrap());
    let upstream = cluster.url().replace("https://", "");
    thread::spawn(move || -> io::Result<u64> {
        let mut client = listener.accept()?.0;
        // A greeting with one method comes first, and then a request for an IPv4 address.
        client.read_exact(&mut [0; 3])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut [0; 10])?;
        let mut server = TcpStream::connect(upstream)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut client, &mut server)
    });
    let project = Project::new();
    let path = kubeconfig(cluster, &project, |config| {
        let cluster = &mut config["clusters"][0]["cluster"];
        cluster["proxy-url"] = proxy.into();
        // Nothing listens there, so only the proxy leads to the server.
        cluster["server"] = "https://127.0.0.1:1".into();
    });
    assert_eq!(who(&RUNTIME.block_on(connect(Some(&path), None)).unwrap()).unwrap(), "admin");
}
