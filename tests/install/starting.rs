//! A controller starts with what it can load, and compiles within bounds.

use std::fs;
use std::net::TcpListener;

use serde_json::json;

use super::{NAMESPACE, Release, least_rights};
use crate::oci::registry::{Registry, User};
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::controller::{Site, only};
use crate::support::guests::guest;
use crate::support::pod::Pod;
use crate::support::project::{Output, Project, probe, probed};

/// Returns the probe with another digest, so that no cache has it.
fn uncompiled_probe() -> Vec<u8> {
    let custom_section = [&[0, 10, 1, b'x'][..], &rand::random::<u64>().to_le_bytes()].concat();
    [fs::read(guest("probe")).unwrap(), custom_section].concat()
}

#[test]
fn a_plugin_that_is_too_large_to_compile_fails_alone_and_says_so() {
    let Some(registry) = Registry::start() else { return };
    let user = User::new();
    let small = user.push("probe.wasm", &registry.at("plugins/probe:1"));
    user.0.write("large.wasm", uncompiled_probe());
    let large = registry.at("plugins/probe:2");
    user.oras(&format!("push {} large.wasm:application/wasm", &large["oci://".len()..]));
    let mut values = least_rights(&registry);
    values["extraEnv"] = json!([{"name": "TRIMTAB_COMPILE_MEMORY", "value": "8Mi"}]);
    let Some(release) = Release::install(&values) else { return };
    let _pods = release.pods::<1>();
    release.apply_probe(&user, &small, &probe(json!({})));
    release.reports("Loaded", "");
    release
        .cluster
        .patch("/apis/trimtab.dev/v1alpha1/plugins/probe", &json!({"spec": {"source": large}}));
    let status = release.reports("LoadFailed", "compiling it needs more than 8Mi of memory");
    assert!(status.to_string().contains("version 1.0.0 keeps running"));
    assert_eq!(status["version"], "1.0.0");
}

#[test]
fn a_registry_that_does_not_answer_holds_back_neither_the_probes_nor_other_plugins() {
    let Some(registry) = Registry::start() else { return };
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut values = least_rights(&registry);
    let source = format!("oci://{}/stuck:1", silent.local_addr().unwrap());
    values["config"]["plugins"]["stuck"] = json!({"source": source});
    let user = User::new();
    let pinned = user.push("probe.wasm", &registry.at("plugins/probe:1"));
    let Some(release) = Release::install(&values) else { return };
    release.apply_probe(&user, &pinned, &probe(json!({})));
    let mut subject = probed("one", json!({"publish": "/status/report"}));
    subject["metadata"]["namespace"] = json!("default");
    let subject = release.cluster.path_of(&release.cluster.apply(&subject));

    let mut pod = Pod::start_unready(&release.cluster, NAMESPACE, "trimtab");
    eventually("the other runs", || release.cluster.get(&subject).unwrap()["status"].is_object());
    release.reports("Loaded", "");
    drop(silent);
    pod.await_probe("readinessProbe");
    assert!(pod.log().contains("cannot load plugin stuck"));
    assert!(pod.get("https", "/metrics").unwrap().1.contains("trimtab_reloads_failing 1"));
}

#[test]
fn imports_are_checked_before_compiling_and_a_new_configuration_compiles_nothing() {
    let project = Project::new();
    let inspect = |file: &str, memory: &str| {
        let mut command = project.command(&["inspect", file]);
        Output::of(command.env("TRIMTAB_COMPILE_MEMORY", memory), "")
    };
    let mut wasm = fs::read(guest("probe")).unwrap();
    let import = b"trimtab:plugin/log@";
    let at = wasm.windows(import.len()).position(|window| window == import).unwrap();
    wasm[at..][..7].copy_from_slice(b"unknown");
    project.write("foreign.wasm", wasm);
    inspect("foreign.wasm", "1Mi").exits(2, &["does not fit the contract", "unknown:plugin/log"]);

    // With this limit, anything that is compiled fails.
    project.configure(only(json!({"probe": probe(json!({}))})));
    project.trimtab("inspect probe -c trimtab.yaml").fine();
    let version = rand::random::<u64>().to_string();
    project.configure(only(json!({"probe": probe(json!({"version": version}))})));
    let mut command = project.command(&["inspect", "probe", "-c", "trimtab.yaml"]);
    Output::of(command.env("TRIMTAB_COMPILE_MEMORY", "1Mi"), "").fine().prints(&[&version]);
}

#[test]
fn two_installations_of_one_plugin_keep_each_others_finalizers() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let selecting = |team: &str| {
        let subjects = json!({"group": "test.example", "kind": "Probe", "finalizer": true, "selector": format!("team={team}")});
        only(json!({"probe": probe(json!({"reconciles": [subjects]}))}))
    };
    let site = Site::namespaced(cluster, selecting("a"));
    let subject = |team: &str| {
        let mut subject = probed(team, json!({"finalizer": "hold", "requeueAfterMs": 100}));
        subject["metadata"]["labels"] = json!({"team": team});
        site.apply(subject)
    };
    let paths = ["a", "b"].map(subject);
    let holds = |path: &String| cluster.get(path).unwrap()["metadata"]["finalizers"].is_array();
    let first = site.start("--lease-name first");
    eventually("the first holds its own", || holds(&paths[0]));
    drop(first);
    site.project.configure(selecting("b"));
    let second = site.start("--lease-name second");
    eventually("the second holds its own", || holds(&paths[1]));
    second.passes(10);
    assert!(holds(&paths[0]));

    // It still lets go of its own subject when that stops matching.
    cluster.patch(&paths[1], &json!({"metadata": {"labels": {"team": "c"}}}));
    eventually("the second lets go", || !holds(&paths[1]));
}
