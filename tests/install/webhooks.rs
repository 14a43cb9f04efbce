//! Certificates and webhook configurations that the controller keeps.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::{NAMESPACE, Release, WEBHOOKS, judging, least_rights};
use crate::oci::registry::{Registry, User};
use crate::support::cluster::{agent_with, eventually};
use crate::support::pod::Pod;
use crate::support::project::Project;
use crate::support::server::{certify, policy};

const REPLICAS: &str =
    "/apis/coordination.k8s.io/v1/namespaces/trimtab-system/leases/trimtab.trimtab-replicas";

/// The chart's values for a policy plugin that lets no such resource be called `forbidden`.
fn guarding(resources: &[&str]) -> Value {
    let guard = |it: &&str| policy(it, it, "object.metadata.name != 'forbidden'", "Deny");
    let policies: Vec<_> = resources.iter().flat_map(guard).collect();
    json!({"config": {"plugins": {"policy": {"config": {"policies": policies}}}}})
}

fn refusal(release: &Release, resource: &str) -> String {
    let path = format!("/api/v1/namespaces/default/{resource}?dryRun=All");
    let (_, answer) =
        release.cluster.request("POST", &path, Some(&json!({"metadata": {"name": "forbidden"}})));
    answer["message"].as_str().unwrap_or_default().to_owned()
}

fn ca_bundle(release: &Release) -> Vec<u8> {
    let webhook = eventually("there is a webhook", || release.webhooks().pop());
    BASE64_STANDARD.decode(webhook["clientConfig"]["caBundle"].as_str().unwrap()).unwrap()
}

/// Makes a new connection, which the API server seldom does.
fn handshake(bundle: &[u8], pod: &Pod) -> Result<(), ureq::Error> {
    let roots = parse_pem(bundle).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let agent = agent_with(TlsConfig::builder().root_certs(RootCerts::from(roots)));
    agent.get(format!("https://127.0.0.1:{}/healthz", pod.port)).call().map(drop)
}

#[test]
fn no_request_fails_through_rotations_or_while_a_replica_stops() {
    let mut values = guarding(&["configmaps"]);
    values["extraArgs"] = json!(["--certificate-lifetime=9s"]);
    let Some(release) = Release::install(&values) else { return };
    let [mut first, second] = release.pods();
    eventually("it judges", || refusal(&release, "configmaps").contains("breaks configmaps"));

    let oldest = ca_bundle(&release);
    release.under_load(|| {
        let mut bundles = BTreeSet::new();
        eventually("four certificates have come and gone", || {
            let bundle = ca_bundle(&release);
            [&first, &second].iter().for_each(|pod| handshake(&bundle, pod).unwrap());
            bundles.insert(bundle);
            bundles.len() > 5
        });
        assert!(handshake(&oldest, &second).is_err());

        // An endpoint goes some time after SIGTERM.
        first.terminate();
        eventually("it drains", || first.get("https", "/readyz").unwrap().0 == 503);
        handshake(&ca_bundle(&release), &first).unwrap();
        release.service.set_endpoints(&[second.port]);
        assert_eq!(first.exit_code(), Some(0));
    });
    assert!(!second.log().contains("PRIVATE KEY"));

    release.cluster.stop_api_server();
    eventually("it has noticed", || second.log().contains("cannot use the Lease"));
    assert_eq!(second.get("https", "/readyz").unwrap().0, 200);
}

#[test]
fn webhooks_widen_only_once_every_replica_can_answer_and_outlast_an_upgrade() {
    let Some(release) = Release::install(&guarding(&["configmaps"])) else { return };
    let [first, second] = release.pods();
    let is_covered = |resource: &str| json!(release.webhooks()).to_string().contains(resource);
    eventually("it has a webhook", || is_covered("configmaps"));

    let bundle = ca_bundle(&release);
    release.helm("upgrade trimtab CHART -f values.yaml", &guarding(&["configmaps", "secrets"]));
    assert_eq!(ca_bundle(&release), bundle);
    first.sync_volumes();
    eventually("one has loaded it", || first.log().matches("[policy] loaded").count() > 1);
    let mut reports = BTreeSet::new();
    eventually("both have had rounds since", || {
        reports.insert(release.cluster.get(REPLICAS).unwrap().to_string());
        reports.len() > 3
    });
    assert!(!is_covered("secrets"));
    second.sync_volumes();
    eventually("it judges Secrets", || refusal(&release, "secrets").contains("breaks secrets"));

    release.cluster.patch(WEBHOOKS, &json!({"webhooks": []}));
    eventually("an edit is undone", || is_covered("secrets"));

    release.helm("uninstall trimtab", &json!({}));
    eventually("its rights have gone", || first.log().contains("cannot use the Lease"));
    let secret = format!("/api/v1/namespaces/{NAMESPACE}/secrets/trimtab-certificates");
    assert_eq!([WEBHOOKS, &secret].map(|path| release.cluster.get(path)), [None, None]);
    assert!(release.cluster.get("/apis/trimtab.dev/v1alpha1/bundles").is_some());
}

#[test]
fn a_certificate_that_the_user_supplies_is_served_and_published() {
    let mut values = guarding(&["configmaps"]);
    values["webhooks"]["tlsSecret"] = json!("own");
    let Some(release) = Release::install(&values) else { return };
    let files = Project::new();
    certify(&files);
    let [certificate, key] =
        ["tls.crt", "tls.key"].map(|name| std::fs::read_to_string(files.path(name)).unwrap());
    release.cluster.apply(&json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own", "namespace": NAMESPACE},
        "stringData": {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate},
    }));
    let _pods = release.pods::<1>();
    eventually("it judges", || refusal(&release, "configmaps").contains("breaks configmaps"));
    assert_eq!(ca_bundle(&release), certificate.as_bytes());
}

#[test]
fn a_plugin_that_cannot_be_pulled_keeps_its_webhooks_and_holds_up_a_rollout() {
    let Some(mut registry) = Registry::start() else { return };
    let mut values = least_rights(&registry);
    values["config"]["plugins"]["probe"] = judging("1.0");
    // A tag cannot be answered from the cache.
    let tagged = registry.at("plugins/probe:1.0");
    values["config"]["plugins"]["probe"]["source"] = json!(tagged);
    User::new().push("probe.wasm", &tagged);
    let Some(release) = Release::install(&values) else { return };
    let [old] = release.pods();
    eventually("it judges", || release.denies());
    let is_ready =
        || release.cluster.get(REPLICAS).unwrap().to_string().contains(r#"isReady\":true"#);
    eventually("it has told the others", is_ready);

    registry.stop();
    let mut new = Pod::start_unready(&release.cluster, NAMESPACE, "trimtab");
    eventually("it waits", || {
        new.get("https", "/readyz").unwrap().1.contains("probe has webhooks")
    });
    // Alone, it must serve the other plugins.
    drop(old);
    new.await_probe("readinessProbe");
    release.service.set_endpoints(&[new.port]);
    eventually("requests fail closed", || {
        release.request(false).1.to_string().contains("unable to handle the request")
    });
    assert_eq!(release.webhooks().len(), 1);
}
