//! `push`, `pull` and `source: oci://`, against a real registry.

use std::fs;

use serde_json::json;
use trimtab_disk::digest_of;

use self::registry::{Registry, User};
use crate::support::cluster::has_tools;

mod access;
mod logins;
mod manifests;
pub mod registry;
pub mod signatures;
mod source;

#[test]
fn what_is_pushed_is_pulled_and_always_has_the_same_digest() {
    let Some(registry) = Registry::start() else { return };
    let (author, operator, tagged) = (User::new(), User::new(), registry.at("team/quota:1"));
    let pinned = author.push("probe.wasm", &tagged);
    assert!(pinned.starts_with(&format!("{tagged}@sha256:")), "{pinned}");
    assert_eq!(author.push("probe.wasm", &tagged), pinned);

    let output = operator.trimtab(&format!("pull {tagged}")).exits(0, &["pulling", "KiB"]);
    assert_eq!(output.stdout.trim(), pinned);
    operator.trimtab(&format!("pull {pinned} plugins/")).fine().hides("pulling");
    operator.trimtab(&format!("pull {pinned} quota.wasm")).fine();
    for file in ["quota.wasm", "plugins/quota.wasm"] {
        assert!(operator.read(file) == author.read("probe.wasm"), "{file}");
    }
    let output = operator.trimtab(&format!("inspect {tagged}")).fine();
    output.prints(&["Name        probe", &pinned, &digest_of(&author.read("probe.wasm"))]);

    operator.0.write("notes.txt", "mine");
    operator
        .trimtab(&format!("pull {tagged} notes.txt"))
        .exits(2, &["only a component is replaced"]);
    assert_eq!(operator.read("notes.txt"), b"mine");
    let missing = registry.at("team/quota:2");
    operator.trimtab(&format!("pull {missing}")).exits(2, &[&missing, "manifest unknown"]);
}

#[test]
fn oras_reads_what_we_push_and_we_read_what_it_pushes() {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["oras"])) else { return };
    let (user, host) = (User::new(), &registry.host);
    let (pinned, wasm) = (user.push("probe.wasm", &registry.at("ours:1")), user.read("probe.wasm"));
    user.oras(&format!("pull {} --output out", pinned.trim_start_matches("oci://")));
    assert!(user.read("out/probe.wasm") == wasm);
    let manifest = &user.oras(&format!("manifest fetch {host}/ours:1")).documents()[0];
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = &user.oras(&format!("manifest fetch-config {host}/ours:1")).documents()[0];
    assert_eq!(json!([config["architecture"], config["os"]]), json!(["wasm", "wasip2"]));
    assert_eq!(config["layerDigests"], json!([digest_of(&wasm)]));
    let exports = config["component"]["exports"].as_array().unwrap();
    assert!(exports.contains(&json!("trimtab:plugin/lifecycle@0.1.1")));

    user.oras(&format!("push {host}/theirs:1 probe.wasm:application/wasm"));
    user.trimtab(&format!("pull {}", registry.at("theirs:1"))).fine();
    assert!(user.read("theirs.wasm") == wasm);
}

#[test]
fn only_plugins_are_pushed_or_pulled() {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["oras"])) else { return };
    let (user, host, odd) = (User::new(), &registry.host, registry.at("odd:1"));
    let assert_not_pulled = |cause| {
        user.trimtab(&format!("pull {odd}")).exits(2, &[&odd, cause]);
        assert!(!user.0.path("odd.wasm").exists());
    };
    for (content, cause) in [
        (b"\x7fELF".to_vec(), "not a WebAssembly component"),
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module"),
        (wat::parse_str("(component)").unwrap(), "not a trimtab plugin"),
        (user.read("probe.wasm")[..5000].to_vec(), "not a valid WebAssembly component"),
    ] {
        user.0.write("content", content);
        user.trimtab(&format!("push content {}", registry.at("refused:1"))).exits(2, &[cause]);
        user.oras(&format!("push {host}/odd:1 content:application/wasm"));
        assert_not_pulled(cause);
    }
    assert!(!user.oras(&format!("repo ls {host}")).stdout.contains("refused"));
    for layers in ["probe.wasm", "probe.wasm:application/wasm content:application/wasm"] {
        user.oras(&format!("push {host}/odd:1 {layers}"));
        assert_not_pulled("not a Wasm artifact");
    }
}

#[test]
fn a_layer_is_held_to_the_size_limit_and_to_the_size_that_it_declares() {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["oras"])) else { return };
    let (user, host) = (User::new(), &registry.host);
    user.push("probe.wasm", &registry.at("big:1"));
    let mut manifest = user.oras(&format!("manifest fetch {host}/big:1")).documents().remove(0);
    for (size, cause) in [((128 << 20) + 1, "the limit is 128Mi"), (100, "larger than it says")] {
        manifest["layers"][0]["size"] = json!(size);
        user.0.write("manifest.json", manifest.to_string());
        user.oras(&format!("manifest push {host}/big:1 manifest.json"));
        user.trimtab(&format!("pull {}", registry.at("big:1"))).exits(2, &[cause]);
    }
}

#[test]
fn content_that_does_not_match_its_digest_is_refused() {
    let Some(registry) = Registry::start() else { return };
    let user = User::new();
    let pinned = user.push("probe.wasm", &registry.at("quota:1"));
    let mut wasm = user.read("probe.wasm");
    let layer = registry.file_of(&digest_of(&wasm));
    *wasm.last_mut().unwrap() ^= 1;
    fs::write(layer, wasm).unwrap();
    user.trimtab(&format!("pull {pinned}")).exits(2, &["does not match its digest"]);

    let manifest = registry.file_of(pinned.split_once('@').unwrap().1);
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("probe", "other")).unwrap();
    let output = User::new().trimtab(&format!("pull {pinned}"));
    output.exits(2, &["does not match its digest"]).hides("pulling");
    assert!(!user.0.path("quota.wasm").exists());
}

#[test]
fn a_reference_must_name_its_registry_and_version_and_no_password() {
    let user = User::new();
    let digest = format!("sha256:{}", "0".repeat(64));
    for (reference, cause) in [
        ("127.0.0.1:1/quota:1", "a reference is oci://HOST/REPOSITORY"),
        ("oci://127.0.0.1:1/quota", "no tag or digest"),
        ("oci://127.0.0.1:1", "names no registry and repository"),
        ("oci://127.0.0.1:1/Quota:1", "in lower case"),
        ("oci://me:hunter2@127.0.0.1:1/quota:1", "takes no credentials"),
        (&format!("oci://127.0.0.1:1/quota@{digest}"), "push takes a tag"),
    ] {
        user.trimtab(&format!("push probe.wasm {reference}")).exits(2, &[cause]).hides("hunter2");
    }
    user.0.configure(json!({"probe": {"source": "oci://me:hunter2@127.0.0.1:1/quota:1"}}));
    let output = user.trimtab("inspect probe -c trimtab.yaml");
    output.exits(2, &["plugins.probe.source", "takes no credentials"]).hides("hunter2");
}
