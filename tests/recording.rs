//! `--record`, and the replay of what it saves.

use std::fs;

use serde_json::{Value, json};

use crate::engine::target;
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::controller::{Site, only};
use crate::support::guests::guest;
use crate::support::project::{Output, Project, probe, probed};
use crate::support::server::{Server, admitting, scripted};

/// `hunter2-hunter2`.
const ENCODED: &str = "aHVudGVyMi1odW50ZXIy";

/// The text of each recording, once there are this many.
fn recordings(project: &Project, count: usize) -> Vec<String> {
    let read = || -> Vec<_> {
        let files = fs::read_dir(project.path("calls")).unwrap().map(|entry| entry.unwrap().path());
        let files = files.filter(|file| file.extension().is_some_and(|end| end == "yaml"));
        files.map(|file| fs::read_to_string(file).unwrap()).collect()
    };
    eventually("the calls are recorded", || read().len() >= count);
    read()
}

fn replay(project: &Project, wasm: &[u8]) -> Output {
    project.write("build/probe.wasm", wasm);
    project.trimtab("test --plugin-dir build calls")
}

fn probe_wasm() -> Vec<u8> {
    fs::read(guest("probe")).unwrap()
}

fn secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"key": ENCODED}})
}

#[test]
fn a_controllers_failing_call_is_recorded_once_without_secrets_and_replays() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let plugin = probe(json!({"reads": [{"group": "", "kind": "Secret"}]}));
    let (site, project) =
        (Site::namespaced(cluster, only(json!({"probe": plugin}))), Project::new());
    site.apply(secret());
    site.apply(probed("fine", json!({})));
    let reads = json!([{"get": target("Secret", "s")}, {"get": target("Service", "denied")}]);
    site.apply(probed("p", json!({"reads": reads, "retry": "not yet"})));
    let controller = site.start(&format!("--record {}", project.path("calls").display()));
    eventually("it has been retried", || controller.metric("passes_total") >= 5.0);

    let [case] = &recordings(&project, 1)[..] else { panic!("more than one recording") };
    assert!(case.contains("redacted: true") && case.contains("denied: no grant"), "{case}");
    assert!(!case.contains(ENCODED) && !case.contains("hunter2"), "{case}");
    let passed = replay(&project, &probe_wasm()).fine().hides("another build");
    passed.prints(&["recorded because not yet", "redacted"]);

    // An empty custom section changes the digest, and nothing else.
    let rebuilt = [probe_wasm(), vec![0, 2, 1, b'x']].concat();
    replay(&project, &rebuilt).fine().prints(&["another build"]);
    project.write("calls/edited.yaml", case.replacen("retry: not yet", "retry: never", 1));
    replay(&project, &probe_wasm()).exits(1, &[]).prints(&["-retry: not yet", "+retry: never"]);
}

#[test]
fn a_server_records_failures_or_all_calls_or_one_objects() {
    let mut admitted = scripted("Secret", json!({}));
    admitted["data"] = secret()["data"].take();
    for (flags, count, last) in [
        ("", 1, "Probe default/broken at"),
        ("--record-all", 3, "Secret default/one at"),
        ("--record-object Probe/default/fine", 1, "Probe default/fine at"),
    ] {
        let project = Project::new();
        project.configure(json!({"probe": admitting(json!({}))}));
        let server = Server::start(&project, &format!("--record calls {flags}"));
        server.admit("probe", &admitted);
        for (name, script) in [("fine", json!({})), ("broken", json!({"misdeed": "trap"}))] {
            server.post("/v1/plugins/probe/reconcile", &json!({"subject": probed(name, script)}));
        }
        assert!(recordings(&project, count).iter().all(|case| !case.contains(ENCODED)));
        replay(&project, &probe_wasm()).fine().prints(&[last, &format!("{count} passed")]);
    }
}
