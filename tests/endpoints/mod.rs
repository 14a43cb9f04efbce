//! Outside services, against a real one on loopback.

use std::fs;

use serde_json::{Value, json};

use self::service::Service;
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::controller::{Site, only};
use crate::support::project::{Project, probe, probed};
use crate::support::server::{Server, certify};

mod cases;
pub mod service;

const TOKEN: &str = "token-of-the-operator";

fn plugin() -> Value {
    let methods = ["GET", "POST", "DELETE"];
    probe(json!({"endpoints": [{"name": "dns", "methods": methods, "pathPrefix": "/records"}]}))
}

fn get(path: &str, max_age: u64) -> Value {
    json!({"endpoint": ["dns", path, max_age]})
}

fn post() -> Value {
    let body = r#"{"ip":"10.0.0.1"}"#;
    json!({"action": "send", "name": "make", "endpoint": "dns", "method": "POST", "path": "/records", "body": body})
}

/// A script that makes the record unless the service has it.
fn keeping(max_age: u64) -> Value {
    json!({"reads": [get("/records/web", max_age)], "when": "404", "needsAnswer": true, "staged": [post()]})
}

fn bind(project: &Project, plugin: Value, mut endpoint: Value) {
    endpoint["tokenFile"] = json!("token");
    project.write("token", format!("\u{feff}{TOKEN}\r\n"));
    let config = json!({"endpoints": {"dns": endpoint}, "plugins": only(json!({"probe": plugin}))});
    project.write("trimtab.yaml", config.to_string());
}

/// Returns the answers to these reads, as `trimtab call` shows them.
fn answers(project: &Project, reads: Value) -> Vec<String> {
    let subject = probed("p", json!({"reads": reads})).to_string();
    let output = project.pipe("call probe -f - -c trimtab.yaml", &subject).fine().hides(TOKEN);
    let line: Value = serde_json::from_str(&output.stdout).unwrap();
    line["report"]["reads"].as_array().unwrap().iter().map(Value::to_string).collect()
}

#[test]
fn a_read_stays_within_its_prefix_and_its_limits_and_never_shows_the_credential() {
    let (project, service) = (Project::new(), Service::start());
    bind(&project, plugin(), json!({"url": service.url, "timeout": "2s"}));
    let expected = [
        ("/records/echo", "authorization: Bearer ***"),
        ("/records/web", r#""status":404"#),
        ("/records/web", r#""status":404"#),
        ("/records/moved", "answered 307"),
        ("/records/large", "has over 1048576 bytes"),
        ("/records/slow", "timed out"),
        ("/other", "no grant allows GET /other at dns"),
        ("/records/../other", "no `.` or `..` segment"),
    ];
    let found = answers(&project, expected.iter().map(|(path, _)| get(path, 60)).collect());
    for (answer, (path, text)) in found.iter().zip(expected) {
        assert!(answer.contains(text) && !answer.contains("session"), "{path}: {answer}");
    }
    // The second read of the record came from the cache, and no redirect was followed.
    let asked = service.asked("");
    assert_eq!((asked.len(), service.asked("GET /api/records/").len()), (5, 5));
    assert_eq!(asked[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));

    let mut unapproved = plugin();
    unapproved["grants"] = json!({"endpoints": ["another"]});
    bind(&project, unapproved, json!({"url": service.url}));
    assert!(answers(&project, json!([get("/records/web", 0)]))[0].contains("do not approve"));
    assert_eq!(service.asked("").len(), 5);
}

#[test]
fn https_trusts_the_authority_that_the_operator_names() {
    let (theirs, project) = (Project::new(), Project::new());
    let server = Server::start(&theirs, certify(&theirs));
    let plugin =
        probe(json!({"endpoints": [{"name": "dns", "methods": ["GET"], "pathPrefix": "/"}]}));
    certify(&project);
    for (authority, text) in [(&theirs, r#""status":200"#), (&project, "certificate")] {
        bind(
            &project,
            plugin.clone(),
            json!({"url": server.url, "caFile": authority.path("tls.crt")}),
        );
        let answer = answers(&project, json!([get("/healthz", 0)])).remove(0);
        assert!(answer.contains(text), "{answer}");
    }
}

#[test]
fn a_mistaken_binding_is_refused_and_inspect_says_when_secrets_could_leave() {
    let project = Project::new();
    for (endpoint, why) in [
        (json!({"url": "dns.example"}), "`url` is not a URL"),
        (json!({"url": "http://dns.example"}), "unless `plainHttp` is true"),
        (json!({"url": "https://me:hunter2@dns.example"}), "use `tokenFile`"),
        (json!({"url": "https://dns.example", "timeout": "1h"}), "up to 1m"),
    ] {
        bind(&project, plugin(), endpoint);
        let output = project.trimtab("inspect probe -c trimtab.yaml");
        output.exits(2, &["endpoints.dns", why]).hides("hunter2");
    }
    let (mut plugin, notice) = (plugin(), "may both read Secrets and reach outside");
    let inspect = |plugin: &Value| {
        project.configure(json!({"probe": plugin}));
        project.trimtab("inspect probe -c trimtab.yaml").fine()
    };
    inspect(&plugin).prints(&["GET/POST/DELETE under /records at the endpoint dns"]).hides(notice);
    plugin["config"]["reads"] = json!([{"kind": "Secret"}]);
    inspect(&plugin).prints(&[notice]);
    plugin["grants"] = json!({"reads": [{"kind": "Secret"}]});
    inspect(&plugin).hides(notice);
}

#[test]
fn only_an_active_controller_writes_and_it_keeps_its_key_across_a_crash() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let (site, service) =
        (Site::namespaced(cluster, only(json!({"probe": plugin()}))), Service::start());
    let project = &site.project;
    bind(project, plugin(), json!({"url": service.url}));
    let subject = probed("p", keeping(3600));
    let path = site.apply(subject.clone());

    project
        .pipe("call probe -f - -c trimtab.yaml", &subject.to_string())
        .fine()
        .prints(&["staged"]);
    project.run(&[subject], "").exits(1, &["only a controller writes to an endpoint"]);
    project
        .trimtab("diff -c trimtab.yaml -f objects.jsonl")
        .fine()
        .prints(&["POST /records at dns", "1 request"]);
    site.start("--dry-run").logs("would send POST /records at dns");
    assert!(service.asked("POST").is_empty());

    service.state.lock().hangs_up = true;
    for count in [2, 4] {
        let _controller = site.start("--lease-duration 3s");
        eventually("the write is tried again", || service.asked("POST").len() >= count);
    }
    service.state.lock().hangs_up = false;
    let calls = project.path("calls");
    let flags = format!("--lease-duration 3s --record {} --record-all", calls.display());
    let controller = site.start(&flags);
    let recorded = || {
        let files = fs::read_dir(&calls).unwrap().map(|entry| entry.unwrap().path());
        files.filter_map(|file| fs::read_to_string(file).ok()).collect::<String>()
    };
    // The answer is an hour fresh, so only the write can have made the plugin read again.
    eventually("a pass has seen the record", || recorded().contains("status: 200"));
    let posts = service.asked("POST");
    let key = posts[0].header("idempotency-key").unwrap();
    assert!(posts.iter().all(|post| post.header("idempotency-key") == Some(key)));

    // A write after an answer is a new one, and the next pass gets its response.
    let reads = json!([{"responseTo": "make"}]);
    let once = json!({"reads": reads, "when": "null", "retry": "so the response is kept"});
    cluster.patch(&path, &json!({"spec": once}));
    eventually("a pass has seen the response", || recorded().contains("record-7"));
    let again = service.asked("POST").split_off(posts.len());
    assert!(matches!(&again[..], [one] if one.header("idempotency-key") != Some(key)), "{again:?}");
    assert!(!recorded().contains(TOKEN) && !controller.log().contains(TOKEN));
    drop(controller);

    let before = service.asked("").len();
    project.trimtab("test -c trimtab.yaml calls").fine();
    assert!(recorded().contains("staged:") && service.asked("").len() == before);
}
