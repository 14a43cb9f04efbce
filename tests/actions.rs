//! Eviction, scaling, generated secrets and field selectors, alike in memory and on a cluster.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair as _};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};
use serde_json::{Value, json};

use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::controller::{Site, only};
use crate::support::project::{Project, probe, probed};

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut rest, &identity);
    rest
}

pub fn action(verb: &str, of: &Value, mut rest: Value) -> Value {
    rest["action"] = json!(verb);
    rest["target"] =
        json!({"apiVersion": of["apiVersion"], "kind": of["kind"], "name": of["metadata"]["name"]});
    rest
}

pub fn pod(name: &str, node: &str) -> Value {
    let spec = json!({"nodeName": node, "containers": [{"name": "a", "image": "a"}]});
    object("v1", "Pod", name, json!({"metadata": {"labels": {"app": "guarded"}}, "spec": spec}))
}

fn budget() -> Value {
    let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {"app": "guarded"}}});
    object("policy/v1", "PodDisruptionBudget", "none", json!({"spec": spec}))
}

/// No controller runs it on the tests' control plane.
pub fn stateful_set() -> Value {
    let labels = json!({"app": "db"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("", "")["spec"]});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "StatefulSet", "db", json!({"spec": spec}))
}

fn secret() -> Value {
    object("v1", "Secret", "keys", json!({"data": {"kept": "a2VwdA=="}}))
}

fn plugin() -> Value {
    probe(json!({"writes": [
        {"kind": "Pod", "verbs": ["evict"]},
        {"group": "apps", "kind": "StatefulSet", "verbs": ["scale"]},
        {"kind": "Secret", "verbs": ["generate"]},
    ]}))
}

fn generating() -> Value {
    let pair = |name: &str| json!({"keyPair": {"privateKey": name, "publicKey": format!("{name}.pub"), "algorithm": name}});
    let text = |key: &str| json!({"text": {"key": key, "length": 40, "alphabet": "äb"}});
    let values = json!([text("kept"), text("new"), pair("ed25519"), pair("ecdsa-p256")]);
    action("generate", &secret(), json!({"values": values}))
}

fn subject() -> Value {
    let scale = action("scale", &stateful_set(), json!({"replicas": 3}));
    let evict = action("evict", &pod("a", ""), json!({"gracePeriodSeconds": 0}));
    probed("p", json!({"staged": [generating(), scale, evict]}))
}

#[test]
fn each_verb_works_with_the_generated_rbac_and_a_budget_stops_an_eviction() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let site = Site::namespaced(cluster, only(json!({"probe": plugin()})));
    let roles = site.project.trimtab("manifests rbac -c trimtab.yaml").fine();
    roles.prints(&["pods/eviction", "statefulsets/scale"]).hides("delete");
    eventually("Pods can be made", || cluster.get(&site.core("serviceaccounts/default")));
    let [pod, budget, set, secret, _] =
        [pod("a", "one"), budget(), stateful_set(), secret(), subject()].map(|it| site.apply(it));
    crate::support::kubelet::start_pods(cluster, &site.core("pods"));

    let controller = site.start("");
    controller.logs("refused (TooManyRequests)");
    assert_eq!(cluster.get(&set).unwrap()["spec"]["replicas"], 3);
    let data = cluster.get(&secret).unwrap()["data"].take();
    assert!(cluster.get(&pod).is_some() && cluster.delete(&budget));
    eventually("the Pod is evicted", || cluster.get(&pod).is_none());

    assert_eq!(cluster.get(&secret).unwrap()["data"], data);
    let value = |key: &str| BASE64_STANDARD.decode(data[key].as_str().unwrap()).unwrap();
    let text = String::from_utf8(value("new")).unwrap();
    assert!(
        text.chars().count() == 40
            && text.contains('ä')
            && text.trim_matches(['ä', 'b']).is_empty()
    );
    assert!(value("kept") == b"kept" && !controller.log().contains(&text));
    let private = |key| PrivatePkcs8KeyDer::from_pem_slice(&value(key)).unwrap();
    let public = |key| SubjectPublicKeyInfoDer::from_pem_slice(&value(key)).unwrap();
    let ed25519 = Ed25519KeyPair::from_pkcs8_maybe_unchecked(private("ed25519").secret_pkcs8_der());
    assert!(public("ed25519.pub").ends_with(ed25519.unwrap().public_key().as_ref()));
    let (curve, random) =
        (&signature::ECDSA_P256_SHA256_ASN1_SIGNING, ring::rand::SystemRandom::new());
    let p256 = EcdsaKeyPair::from_pkcs8(curve, private("ecdsa-p256").secret_pkcs8_der(), &random);
    assert!(public("ecdsa-p256.pub").ends_with(p256.unwrap().public_key().as_ref()));
}

#[test]
fn a_run_on_files_does_the_same_and_each_verb_needs_its_grant() {
    let project = Project::new();
    project.configure(only(json!({"probe": plugin()})));
    let objects = [pod("a", "one"), stateful_set(), secret(), subject(), budget()];
    project.run(&objects, "").exits(1, &["refused (TooManyRequests)"]);
    let output = project.run(&objects[..4], "-o json").fine();
    assert!(output.items().iter().all(|item| item["kind"] != "Pod"));
    assert_eq!(output.item("StatefulSet", "db")["spec"]["replicas"], 3);

    for (index, verb) in ["evict", "scale", "generate"].into_iter().enumerate() {
        let mut plugin = plugin();
        plugin["config"]["writes"][index]["verbs"] = json!(["patch", "delete-unowned"]);
        project.configure(only(json!({"probe": plugin})));
        project.run(&objects, "").exits(1, &[&format!("no grant allows `{verb}`")]);
    }
    let mut reading = plugin();
    reading["config"]["reads"] = json!([{"kind": "Secret"}]);
    project.configure(only(json!({"probe": reading})));
    project.run(&objects, "").exits(1, &["would see what is generated there"]);
}

#[test]
fn a_field_selector_narrows_a_list_and_cannot_test_the_values_of_secrets() {
    let project = Project::new();
    project.configure(only(json!({"probe": plugin()})));
    let find = |kind: &str, fields: &str| json!({"findByFields": [{"group": "", "kind": kind, "namespace": "default"}, fields]});
    let reads = [
        find("Pod", "spec.nodeName=two"),
        find("Secret", "data.kept=a2VwdA"),
        find("Secret", "metadata.name=keys"),
    ];
    project.write_objects("objects.jsonl", &[pod("a", "one"), pod("b", "two"), secret()]);
    let subject = probed("p", json!({"reads": reads})).to_string();
    let output =
        project.pipe("call probe -f - -c trimtab.yaml --with objects.jsonl", &subject).fine();
    let found = serde_json::from_str::<Value>(&output.stdout).unwrap()["report"]["reads"].take();
    let names = |index: usize| -> Vec<_> {
        found[index]["Ok"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["metadata"]["name"].clone())
            .collect()
    };
    assert_eq!([names(0), names(2)], [["b"], ["keys"]]);
    assert!(found[1].to_string().contains("Secrets can be selected only by"), "{found}");
}
