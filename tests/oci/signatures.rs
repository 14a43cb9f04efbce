//! `keys` under `sources`, against what the real cosign signs.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use super::manifests::{installed, manifest, run as run_bundle};
use super::registry::{Registry, User};
use super::source::Running;
use crate::support::cluster::{eventually, has_tools, tool};
use crate::support::project::{Output, probe};

/// With these flags, cosign calls none of Sigstore's servers.
pub const BUNDLE: &str = "--signing-config signing.json --trusted-root root.json";
const SIMPLE_SIGNING: &str =
    "--new-bundle-format=false --use-signing-config=false --tlog-upload=false";

fn cosign(user: &User, line: &str) {
    let mut cosign = Command::new(tool("cosign").unwrap());
    cosign.current_dir(user.0.path("")).env("HOME", user.0.path(""));
    cosign.env("DOCKER_CONFIG", user.0.path("docker")).env("COSIGN_PASSWORD", "");
    Output::of(cosign.args(line.split_whitespace()), "").fine();
}

/// The user has the key pairs `ours` and `theirs`.
pub fn start() -> Option<(Registry, User)> {
    let (registry, user) = (Registry::start().filter(|_| has_tools(&["cosign"]))?, User::new());
    for (file, kind) in
        [("signing.json", "signingconfig.v0.2+json"), ("root.json", "trustedroot+json;version=0.1")]
    {
        let media_type = format!("application/vnd.dev.sigstore.{kind}");
        user.0.write(file, json!({"mediaType": media_type}).to_string());
    }
    for name in ["ours", "theirs"] {
        cosign(&user, &format!("generate-key-pair --output-key-prefix {name}"));
    }
    Some((registry, user))
}

pub fn sign(user: &User, key: &str, format: &str, pinned: &str) {
    cosign(user, &format!("sign -y --key {key}.key {format} {}", &pinned["oci://".len()..]));
}

fn trusting(registry: &Registry, keys: &[&str]) -> Value {
    json!({"sources": [{"prefix": registry.at(""), "keys": keys}]})
}

fn configure(user: &User, mut config: Value, source: &str, version: &str) {
    config["plugins"]["probe"] = probe(json!({"version": version}));
    config["plugins"]["probe"]["source"] = json!(source);
    user.0.write("trimtab.yaml", config.to_string());
}

#[test]
fn a_plugin_needs_a_signature_by_one_of_the_keys_even_if_it_is_cached() {
    for format in [BUNDLE, SIMPLE_SIGNING] {
        let Some((mut registry, user)) = start() else { return };
        let pinned = user.push("probe.wasm", &registry.at("probe:1"));
        let [ours, theirs, both] =
            [&["ours.pub"][..], &["theirs.pub"], &["theirs.pub", "ours.pub"]]
                .map(|keys| trusting(&registry, keys));
        let with = |config: &Value, command: &str| {
            configure(&user, config.clone(), &pinned, "1");
            user.trimtab(&format!("{command} -c trimtab.yaml"))
        };
        let pull = format!("pull {pinned} pulled.wasm");
        with(&json!({}), "inspect probe").fine();
        for command in ["inspect probe", "manifests rbac", &pull, &format!("inspect {pinned}")] {
            with(&ours, command).exits(2, &["is not signed, and"]);
        }
        assert!(!user.0.path("pulled.wasm").exists());

        sign(&user, "ours", format, &pinned);
        with(&both, &pull).fine();
        with(&theirs, &pull).exits(2, &["not signed by any"]);
        registry.stop();
        with(&ours, "inspect probe").fine();
        with(&theirs, "inspect probe").exits(2, &["cannot read its signatures"]);
    }
}

#[test]
fn manifests_need_a_signature_too() {
    let Some((mut registry, user)) = start() else { return };
    let [ours, theirs] = ["ours.pub", "theirs.pub"].map(|key| trusting(&registry, &[key]));
    let with = |config: &Value, reference: &str| {
        run_bundle(&user, config.clone(), json!({"oci": {"ref": reference}}), &[])
    };
    let tagged = registry.at("web:1");
    let mut pinned = String::new();
    for (name, format) in [("a", BUNDLE), ("b", SIMPLE_SIGNING)] {
        user.0.write("web.yaml", manifest(name));
        pinned = user.push("--manifests web.yaml", &tagged);
        with(&json!({"sources": [{"prefix": registry.at("")}]}), &pinned).fine();
        for reference in [&pinned, &tagged] {
            with(&ours, reference).exits(1, &[]).prints(&["is not signed"]);
        }
        sign(&user, "ours", format, &pinned);
        assert_eq!(installed(with(&ours, &tagged)), [name]);
    }
    registry.stop();
    assert_eq!(installed(with(&ours, &pinned)), ["b"]);
    with(&theirs, &pinned).exits(1, &[]);
}

#[test]
fn the_install_carries_the_keys_and_a_running_host_follows_them() {
    let Some((registry, user)) = start() else { return };
    let tagged = registry.at("probe:1");
    sign(&user, "ours", BUNDLE, &user.push("probe.wasm", &tagged));
    configure(&user, trusting(&registry, &["ours.key"]), &tagged, "1");
    user.trimtab("inspect probe -c trimtab.yaml").exits(2, &["sources[0]", "a private key"]);
    configure(&user, trusting(&registry, &["ours.pub"]), &tagged, "1");
    let install = user.trimtab("manifests install --image trimtab:1 -c trimtab.yaml");
    let printed = install.fine().stdout;
    let mut objects = trimtab_yaml::documents(&printed).map(|document| document.unwrap().value);
    let config_map = objects.find(|object| object["kind"] == "ConfigMap").unwrap();
    for (name, text) in config_map["data"].as_object().unwrap() {
        user.0.write(&format!("pod/{name}"), text.as_str().unwrap());
    }

    let mut serve = user.command("serve --listen 127.0.0.1:0 -c pod/trimtab.yaml");
    serve.stderr(File::create(user.0.path("log")).unwrap());
    let _server = Running(serve.spawn().unwrap());
    let await_log = |text: &str| {
        eventually(text, || {
            let log = String::from_utf8(user.read("log")).unwrap();
            log.contains(text).then_some(()).ok_or(log)
        })
    };
    await_log("to pin this version");
    user.0.write("pod/sources.0.0.pub", user.read("theirs.pub"));
    await_log("not signed by any");
}
