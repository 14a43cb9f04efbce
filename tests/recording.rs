//! `--record`, and the replay of what it saves.

use std::fs;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::write::GzEncoder;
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

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn no_source_brings_a_secrets_value_into_a_recording_and_names_stay() {
    let manifest = |password: &str| {
        "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n".to_owned()
            + &format!("stringData:\n  user: postgres\n  password: {password}\n")
    };
    let packed = gzip(&manifest("CANARY-cut"));
    let binary = json!({
        "plain.yaml": BASE64_STANDARD.encode(manifest("CANARY-binary")),
        "whole.yaml.gz": BASE64_STANDARD.encode(gzip(&manifest("CANARY-gzip"))),
        "cut.yaml.gz": BASE64_STANDARD.encode(&packed[..packed.len() - 6]),
        "copy.gz": BASE64_STANDARD.encode(gzip("url: db://CANARY-gzip@db")),
        "harmless.gz": BASE64_STANDARD.encode(gzip("kind: ConfigMap")),
    });
    let nested = json!({"kind": "Secret", "stringData": {"password": "CANARY-json"}});
    let text = json!({
        "broken.yaml": manifest("CANARY-broken") + "  other: [unclosed\n",
        "nested.json": json!({"resources": [nested.to_string()]}).to_string(),
        "copies": "CANARY-gzip CANARY-inner",
    });
    let object =
        |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "postgres-0"}});
    let [mut source, mut outer] = ["ConfigMap", "Secret"].map(object);
    json_patch::merge(&mut source, &json!({"data": text, "binaryData": binary}));
    outer["data"] = json!({"release": BASE64_STANDARD.encode(gzip(&manifest("CANARY-inner")))});

    let project = Project::new();
    let grants = json!({"reads": [{"kind": "ConfigMap"}, {"kind": "Secret"}]});
    project.configure(json!({"probe": probe(grants)}));
    let server = Server::start(&project, "--record calls --record-all");
    let reads = ["ConfigMap", "Secret"].map(|kind| json!({"get": target(kind, "postgres-0")}));
    let subject = probed("p", json!({"reads": reads, "values": {"name": "CANARY-binary"}}));
    let request = json!({"subject": subject, "objects": [source, outer]});
    assert_eq!(server.post("/v1/plugins/probe/reconcile", &request).0, 200);

    let case = recordings(&project, 1).remove(0);
    assert!(case.contains("redacted: true") && !case.contains("CANARY"), "{case}");
    assert!(case.contains("name: postgres-0") && !case.contains("***-0"), "{case}");
    for (key, encoded) in binary.as_object().unwrap() {
        assert_eq!(case.contains(encoded.as_str().unwrap()), key == "harmless.gz", "{key}: {case}");
    }
    replay(&project, &probe_wasm()).fine();
}
