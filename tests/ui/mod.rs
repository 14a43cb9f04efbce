//! `trimtab ui`: its server by HTTP, and its page in a real Chromium.

use std::path::Path;

use serde_json::{Value, json};

use crate::status::{PASSWORD, Shop};
use crate::support::cluster::{eventually, has_tools, tool};
use crate::support::project::{Output, Project};
use crate::support::server::{Server, rest_of};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs a file of tests for Node.js.
fn in_browser(project: &Project, file: &str, url: &str) {
    if !has_tools(&["node", "chromium"]) {
        return;
    }
    let file = Path::new(REPOSITORY).join("tests/ui").join(file);
    let mut command = project.command_of("node", &["--test-reporter=spec", file.to_str().unwrap()]);
    command.env("CHROMIUM", tool("chromium").unwrap()).env("TRIMTAB_URL", url);
    Output::of(command.env("TRIMTAB", env!("CARGO_BIN_EXE_trimtab")), "").fine();
}

#[track_caller]
fn shows(server: &Server, path: &str, text: &str) -> Value {
    eventually(&format!("{path} has `{text}`"), || {
        let answer = server.get(path).1;
        if answer.to_string().contains(text) { Ok(answer) } else { Err(answer.to_string()) }
    })
}

#[test]
fn the_page_works_on_files_in_a_browser() {
    in_browser(&Project::new(), "files.test.js", "");
}

#[test]
fn a_cluster_is_followed_with_the_rights_of_the_user_and_an_outage_is_told() {
    let Some(shop) = Shop::new() else { return };
    let (cluster, project, namespace) = (shop.site.cluster, &shop.site.project, &shop.namespace);
    let (_controller, proxy) = (shop.start_controller(), cluster.proxy());
    let viewer = proxy.kubeconfig(&shop.viewer);
    let server =
        Server::of("ui", project, &format!("-n {namespace} --kubeconfig {}", viewer.display()));
    shop.cannot_pull("web:1");
    shows(&server, "/api/overview", "ImagePullBackOff");
    in_browser(project, "cluster.test.js", &server.url);

    proxy.cut();
    let overview = shows(&server, "/api/overview", "The cluster is out of reach");
    assert_eq!(overview["subjects"].as_array().unwrap().len(), 2);
    shop.starts("web:1");
    proxy.restore();
    shows(&server, "/api/overview", "2/2 applications ready");

    let flags = format!(
        "-n {namespace} --kubeconfig {} --policies builtin:restricted",
        cluster.kubeconfig().display()
    );
    let server = Server::of("ui", project, &flags);
    let object = |kind: &str, name: &str| {
        format!("/api/object?kind={kind}&namespace={namespace}&name={name}")
    };
    let bundle = format!("/api/object?group=trimtab.dev&kind=Bundle&name={namespace}");
    // The pass of a suspended Bundle reads no Secret, and so learns no value.
    let values = json!({"password": PASSWORD});
    let spec = json!({"suspend": true, "applications": [{"name": "base", "values": values}]});
    cluster.patch(&shop.bundle_path(), &json!({"spec": spec}));
    shows(&server, "/api/overview", "spec.suspend is set");
    for path in [object("Secret", "login"), bundle] {
        let text = shows(&server, &path, "***").to_string();
        assert!(!text.contains(PASSWORD) && !text.contains("aHVudGVy"), "{text}");
    }
    // It exists, and is in no tree.
    assert_eq!(server.get(&object("ServiceAccount", "viewer")).0, 404);
    let findings = server.get("/api/policies").1;
    assert_eq!(
        findings["results"]["violations"][0]["object"]["namespace"],
        json!(namespace),
        "{findings}"
    );
}

#[test]
fn other_hosts_origins_and_methods_are_refused() {
    let project = Project::new();
    let server = Server::of("ui", &project, &format!("-f {REPOSITORY}/examples/demo/objects"));
    let status = |headers: &[_]| server.send("GET", "/api/overview", headers, "").0;
    assert_eq!([status(&[]), status(&[("origin", &server.url)])], [200, 200]);
    for origin in ["http://shop.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(status(&[("origin", origin)]), 403, "{origin}");
    }
    assert_eq!(status(&[("sec-fetch-site", "same-site")]), 403);
    for host in ["shop.example", "localhost.shop.example", "192.0.2.1"] {
        let request = format!("GET / HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n");
        assert!(rest_of(server.begin(&request)).starts_with("HTTP/1.1 403"), "{host}");
    }
    assert_eq!(server.post("/api/overview", &"{}").0, 405);
}

#[test]
fn bad_input_is_named() {
    let project = Project::new();
    project.trimtab("ui --listen 0.0.0.0:8485").exits(2, &["no login", "loopback"]);
    project.trimtab("ui -f absent.yaml").exits(2, &["absent.yaml"]);
    project.write("plan.json", json!({"changes": []}).to_string());
    project.trimtab("ui -f - --plan plan.json").exits(2, &["plan.json:1", "complete"]);
}
