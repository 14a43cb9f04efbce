//! A plugin's whole life on a cluster that has the chart.

use std::fs;

use serde_json::json;

use super::{CONFIG_MAPS, NAMESPACE, Release, judging, least_rights};
use crate::engine::{apply, config_map};
use crate::oci::signatures::{self, BUNDLE, sign};
use crate::support::cluster::eventually;
use crate::support::guests::guest;
use crate::support::pod::Pod;
use crate::support::project::probed;

#[test]
fn a_plugin_is_dropped_in_upgraded_under_load_refused_unsigned_and_removed() {
    let Some((registry, user)) = signatures::start() else { return };
    let mut values = least_rights(&registry);
    values["config"]["sources"][0]["keys"] = json!(["cosign.pub"]);
    values["files"]["cosign.pub"] = String::from_utf8(user.read("ours.pub")).unwrap().into();
    let Some(release) = Release::install(&values) else { return };
    let _pods = release.pods::<2>();
    let wait =
        || release.kubectl("wait --for condition=Ready plugins.trimtab.dev/probe --timeout 3m", "");
    let [first, second] = ["1.0", "2.0"].map(|tag| registry.at(&format!("plugins/probe:{tag}")));

    let pinned = user.push("probe.wasm", &first);
    sign(&user, "ours", BUNDLE, &pinned);
    release.apply_probe(&user, &first, &judging("1.0"));
    wait();
    let status = release.reports("Loaded", "2 replicas");
    assert_eq!(status["digest"], pinned.split_once('@').unwrap().1);
    assert_eq!(status["grants"]["asked"], status["grants"]["given"]);
    assert!(status["grants"]["given"].to_string().contains("apply ConfigMap"), "{status}");
    eventually("it judges", || release.denies());

    // The controller's own account may not write ConfigMaps.
    let script =
        json!({"steps": [[apply(config_map("made", json!({})), "tracked")]], "finalizer": "hold"});
    let mut subject = probed("held", script);
    subject["metadata"]["namespace"] = json!("default");
    let subject = release.cluster.path_of(&release.cluster.apply(&subject));
    eventually("it reconciles", || release.cluster.get(&format!("{CONFIG_MAPS}/made")));

    release.under_load(|| {
        user.0.write("next.wasm", fs::read(guest("probe-next")).unwrap());
        let next = user.push("next.wasm", &second);
        let mut narrower = judging("2.0");
        narrower["config"]["writes"].as_array_mut().unwrap().pop();
        release.apply_probe(&user, &second, &narrower);
        let status =
            release.reports("LoadFailed", "version 1.0 stays loaded, but RBAC does not let");
        assert!(status["lastError"].as_str().unwrap().contains("is not signed"), "{status}");
        assert_eq!(status["digest"], pinned.split_once('@').unwrap().1);
        assert!(release.denies());

        // A replica that starts now runs the last good version too, though its roles have narrowed.
        let mut late = Pod::start(&release.cluster, NAMESPACE, "trimtab");
        assert!(late.log().contains("loaded version 1.0"));
        late.terminate();
        assert_eq!(late.exit_code(), Some(0));

        sign(&user, "ours", BUNDLE, &next);
        wait();
        let status = release.reports("Loaded", "");
        assert_eq!((&status["version"], &status["lastError"]), (&json!("2.0"), &json!(null)));
        assert!(release.denies());

        release.kubectl("delete plugin probe --wait=false", "");
        release.reports("FinalizersHeld", "its finalizer is on 1 object (Probe default/held)");
        assert!(release.denies());
        release.cluster.delete(&subject);
        eventually("the Plugin has gone", || release.plugin().is_none());
        assert!(release.webhooks().is_empty() && release.cluster.get(&subject).is_none());
    });
    eventually("it judges no more", || release.request(true).0 == 201);
}
