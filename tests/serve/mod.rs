//! `trimtab serve`: its routes, who may call them, and its limits.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, eventually};
use crate::support::guests::repository;
use crate::support::project::{NOW, Output, Project, probe, probed};
use crate::support::server::*;

mod access;
mod drop_in;
mod limits;

const RECONCILE: &str = "/v1/plugins/probe/reconcile";

fn with_probe(manifest: Value) -> Project {
    let project = Project::new();
    project.configure(json!({"probe": probe(manifest)}));
    project
}

#[track_caller]
fn assert_refused((status, answer): (u16, Value), expected: u16, text: &str) {
    assert_eq!((status, &answer["error"]["code"]), (expected, &json!(expected)), "{answer}");
    assert!(answer["error"]["message"].as_str().unwrap().contains(text), "{answer}");
}

#[test]
fn reconcile_answers_what_call_prints_and_the_patched_subject() {
    let project = with_probe(json!({"reads": [{"kind": "ConfigMap"}]}));
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}});
    let read = json!({"get": {"apiVersion": "v1", "kind": "ConfigMap", "name": "c"}});
    let subject = probed("a", json!({"stamp": "/status/at", "reads": [read]}));
    project.write("other.json", other.to_string());
    let call = format!("call probe -c trimtab.yaml -f - --with other.json --now {NOW}");
    let printed = project.pipe(&call, &subject.to_string()).fine().documents().remove(0);

    let server = Server::start(&project, "");
    let (_, mut answer) =
        server.post(RECONCILE, &json!({"subject": subject, "objects": [other], "now": NOW}));
    assert_eq!(answer.as_object_mut().unwrap().remove("patched").unwrap()["status"]["at"], NOW);
    assert_eq!(answer, printed);
    let (_, alone) = server.post(RECONCILE, &json!({"subject": subject}));
    assert_eq!(alone["report"]["reads"], json!([{"Ok": null}]), "requests share nothing");
    let (_, failed) =
        server.post(RECONCILE, &json!({"subject": probed("a", json!({"misdeed": "trap"}))}));
    assert_eq!(failed["failure"]["kind"], "trap");
    let counted = r#"trimtab_api_calls_total{plugin="probe",call="reconcile",result="ok"} 2"#;
    assert!(server.get("/metrics").1.as_str().unwrap().contains(counted));
}

#[test]
fn run_answers_the_settled_objects_and_the_reports() {
    let project = with_probe(json!({}));
    let objects = [probed("a", json!({"stamp": "/status/at"}))];
    let (_, run) =
        Server::start(&project, "").post("/v1/run", &json!({"objects": objects, "now": NOW}));
    assert_eq!(run["objects"][0]["status"]["at"], NOW);
    assert_eq!((&run["reports"][0]["plugin"], &run["problems"]), (&json!("probe"), &json!([])));
}

#[test]
fn bad_requests_get_a_json_error_that_names_the_cause() {
    let project = with_probe(json!({}));
    let server = Server::start(&project, "");
    assert_refused(server.post(RECONCILE, &"{"), 400, "not JSON");
    assert_refused(server.post(RECONCILE, &json!({"subjet": {}})), 400, "subjet");
    assert_refused(server.post(RECONCILE, &json!({"subject": {"kind": "A"}})), 400, "apiVersion");
    assert_refused(server.post(RECONCILE, &"[".repeat(100_000)), 400, "nested");
    assert_refused(server.post(RECONCILE, &" ".repeat(8 << 20)), 413, "7 MiB");
    assert_refused(server.post("/v1/plugins/policy/admit", &json!({})), 400, "AdmissionReview");
    assert_refused(server.post("/v1/plugins/prob/admit", &json!({})), 404, "did you mean `probe`");
    for plugin in ["bundle", "conditions"] {
        let answer = server.post(&format!("/v1/plugins/{plugin}/admit"), &json!({}));
        assert_refused(answer, 404, "not an admission");
    }
    assert!(
        server.admit("policy", &scripted("ConfigMap", json!({})))["warnings"][0]
            .to_string()
            .contains("judge nothing")
    );
    assert_refused(server.get("/v2"), 404, "no route");
}

#[test]
fn the_openapi_document_has_exactly_the_routes() {
    let project = with_probe(json!({}));
    let server = Server::start(&project, "");
    let paths = server.get("/openapi.json").1["paths"].as_object().unwrap().clone();
    for (path, operations) in &paths {
        for method in ["GET", "POST", "PUT", "DELETE"] {
            let (status, _) = server.send(method, &path.replace("{name}", "probe"), &[], "");
            let expected = match (operations.get(method.to_lowercase()), method) {
                (None, _) => 405,
                (_, "GET") => 200,
                _ => 415,
            };
            assert_eq!(status, expected, "{method} {path}");
        }
    }
    // A router cannot list its routes, so they are taken from its source.
    let source = [
        include_str!("../../host/daemon/src/api/routes.rs"),
        include_str!("../../host/daemon/src/metrics/mod.rs"),
    ]
    .concat();
    let routes = source.split(".route(\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let routes: std::collections::BTreeSet<_> = routes.collect();
    assert_eq!(routes, paths.keys().map(String::as_str).collect());
}

#[test]
fn the_example_client_gets_its_answer() {
    let project = Project::new();
    project.write("token", "sesame\n");
    let server = Server::start(&project, "--token-file token");
    let mut client = Command::new("python3");
    client.arg(repository().join("examples/sidecar/client.py")).env("TRIMTAB_URL", &server.url);
    Output::of(client.env("TRIMTAB_TOKEN", "sesame"), "").fine().prints(&["web is Healthy"]);
    let Some(cluster) = Cluster::shared() else { return };
    let pod = std::fs::read_to_string(repository().join("examples/sidecar/pod.yaml")).unwrap();
    let namespace = cluster.new_namespace("sidecar");
    cluster.kubeconfig_for(&namespace, "default");
    cluster.kubectl(&["create", "--dry-run=server", "-n", &namespace, "-f", "-"], &pod);
}

#[test]
fn no_request_fails_while_policies_are_swapped() {
    let project = Project::new();
    let install =
        |name| project.write_objects("p.jsonl", &policy(name, "configmaps", "false", "Deny"));
    install("first");
    let server = Server::start(&project, "--policies p.jsonl");
    let done = AtomicBool::new(false);
    let denial = || {
        let response = server.admit("policy", &scripted("ConfigMap", json!({})));
        let message = response["status"]["message"].as_str().unwrap().to_owned();
        assert!(["first: breaks first", "second: breaks second"].contains(&&*message), "{message}");
        message
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let started = std::time::Instant::now();
            while !done.load(Ordering::Relaxed) && started.elapsed().as_secs() < 180 {
                denial();
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        install("second");
        eventually("the new policy judges", || denial().starts_with("second"));
        done.store(true, Ordering::Relaxed);
    });
}
