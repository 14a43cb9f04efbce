use std::fs;

use serde_json::{Value, json};

use super::{apply, kinds, kubectl, object, project_with};
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::guests::guest;
use crate::support::pod::Pod;
use crate::support::project::{Project, probe, probed};

const INSTALL: &str = "manifests install --image registry.example/trimtab:1";
const BUNDLES: &str = "/apis/trimtab.dev/v1alpha1/bundles";
const RBAC: &str = "rbac.authorization.k8s.io";

/// A Bundle of a ConfigMap and a Role, with a right that trimtab itself does not hold.
fn bundle(name: &str) -> Value {
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["update"]});
    let resources = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}},
        {"apiVersion": format!("{RBAC}/v1"), "kind": "Role", "metadata": {"name": name}, "rules": [rule]},
    ]);
    let application = json!({"name": "all", "namespace": "default", "resources": resources});
    json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": name},
        "spec": {"applications": [application]},
    })
}

#[test]
fn the_default_install_is_restricted_works_and_uninstalls_in_the_documented_order() {
    let Some(cluster) = Cluster::start() else { return };
    let project = Project::new();
    let manifests = project.trimtab(INSTALL).fine();
    apply(&cluster, &manifests);

    let pods = "/api/v1/namespaces/trimtab-system/pods";
    let admitted = eventually("a Pod is admitted", || cluster.get(pods)?["items"].get(0).cloned());
    let container = &admitted["spec"]["containers"][0];
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
    let cache = json!({"name": "cache", "mountPath": container["env"][0]["value"]});
    assert!(container["volumeMounts"].as_array().unwrap().contains(&cache));
    let lax =
        json!({"metadata": {"name": "lax"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let (code, refusal) = cluster.request("POST", pods, Some(&lax));
    assert!(code == 403 && refusal.to_string().contains("restricted"), "{refusal}");

    let pod = Pod::start(&cluster, "trimtab-system", "trimtab");
    let made = |name: &str| {
        let role = format!("/apis/{RBAC}/v1/namespaces/default/roles/{name}");
        let config_map = format!("/api/v1/namespaces/default/configmaps/{name}");
        [role, config_map].map(|path| cluster.get(&path).is_some())
    };
    for name in ["cleaned", "kept"] {
        cluster.apply(&bundle(name));
        eventually("the Bundle is installed", || made(name) == [true; 2]);
    }

    cluster.delete(&format!("{BUNDLES}/cleaned"));
    eventually("the Bundle is gone", || cluster.get(&format!("{BUNDLES}/cleaned")).is_none());
    assert_eq!(made("cleaned"), [false; 2]);
    assert!(!pod.log().to_lowercase().contains("forbidden"), "{}", pod.log());

    kubectl(&cluster, "delete -l app.kubernetes.io/name=trimtab -f -", &manifests.stdout);
    drop(pod);
    assert_eq!(cluster.get(&format!("/apis/{RBAC}/v1/clusterroles/trimtab.trimtab-system")), None);
    assert_eq!(cluster.get("/apis/apps/v1/namespaces/trimtab-system/deployments/trimtab"), None);

    let release = format!("release bundle --kubeconfig {}", cluster.kubeconfig().display());
    project.trimtab(&release).fine().prints(&["released Bundle kept", "released 1 object"]);
    kubectl(&cluster, "delete bundles --all --cascade=orphan --timeout=3m", "");
    kubectl(&cluster, "delete crd bundles.trimtab.dev --timeout=3m", "");
    kubectl(&cluster, "delete namespace trimtab-system --timeout=3m", "");
    assert_eq!(made("kept"), [true; 2]);
}

#[test]
fn local_plugins_and_their_files_travel_in_the_config_map_and_are_swapped_live() {
    let Some(cluster) = Cluster::shared() else { return };
    let namespace = cluster.new_namespace("install");
    cluster.install_crd(&crd("install.example", "Probe"));
    let project = project_with(json!({}));
    project.write("wasm/probe.wasm", fs::read(guest("probe")).unwrap());
    let subjects = json!({"group": "install.example", "kind": "Probe", "resource": "probes"});
    project.write("parts/subjects/probes.json", subjects.to_string());
    project.write("parts/writes.yaml", "{kind: ConfigMap, verbs: [apply], names: [first, second]}");
    let settings = "
pluginDirs: [../wasm]
plugins:
  app-state: {enabled: false}
  bundle: {enabled: false}
  probe:
    grants: requested
    configFiles: {reconciles: ../parts/subjects, writes: ../parts/writes.yaml}";
    project.write("config/trimtab.yaml", settings);
    let install = format!("{INSTALL} -c config/trimtab.yaml -n {namespace} --namespaced");
    let manifests = project.trimtab(&install).fine();
    assert_eq!(
        kinds(&manifests),
        ["ServiceAccount", "Role", "RoleBinding", "ConfigMap", "Deployment"]
    );
    apply(cluster, &manifests);

    let pod = Pod::start(cluster, &namespace, "trimtab");
    let steps = |name: &str| {
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        json!([[{"action": "apply", "object": object, "ownership": "tracked", "adopt": false, "force": true}]])
    };
    let mut subject =
        probed("one", json!({"steps": steps("first"), "next": {"steps": steps("second")}}));
    subject["apiVersion"] = json!("install.example/v1");
    subject["metadata"]["namespace"] = json!(namespace);
    cluster.apply(&subject);
    let made =
        |name: &str| cluster.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}"));
    eventually("the first version runs", || made("first"));
    assert_eq!(made("second"), None);

    project.write("wasm/probe.wasm", fs::read(guest("probe-next")).unwrap());
    let swapped = project.trimtab(&install).fine();
    assert_eq!(object(&swapped, "Deployment"), object(&manifests, "Deployment"));
    apply(cluster, &swapped);
    pod.sync_volumes();
    eventually("the second version runs", || made("second"));
}

#[test]
fn components_beyond_a_config_map_are_pointed_to_a_registry() {
    let mut padded = fs::read(guest("probe")).unwrap();
    // A custom section named `x`, of 1 MiB.
    padded.extend([0, 0x80, 0x80, 0x40, 1, b'x']);
    padded.resize(padded.len() + (1 << 20) - 2, 0);
    let mut entry = probe(json!({}));
    entry["source"] = json!("large.wasm");
    let project = project_with(json!({"probe": entry}));
    project.write("large.wasm", padded);
    let refused = project.trimtab(&format!("{INSTALL} -c trimtab.yaml"));
    assert_eq!(refused.exits(2, &["probe.wasm", "1 MiB", "source: oci://"]).stdout, "");
}

#[test]
fn a_namespace_that_others_may_share_gets_no_pod_security_level() {
    let manifests = Project::new().trimtab(&format!("{INSTALL} -n shop")).fine();
    assert_eq!(object(&manifests, "Namespace")["metadata"], json!({"name": "shop"}));
}

#[test]
fn the_documented_apply_refuses_to_overwrite_another_application_crd() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let mut theirs = crd("app.k8s.io", "Application");
    theirs["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved"});
    kubectl(&cluster, "apply -f -", &theirs.to_string());
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/applications.app.k8s.io";

    let project = Project::new();
    let manifests = project.trimtab(INSTALL).exits(0, &["--skip-crd applications.app.k8s.io"]);
    let attempt = std::panic::AssertUnwindSafe(|| apply(&cluster, &manifests));
    let refusal = std::panic::catch_unwind(attempt).unwrap_err();
    assert!(refusal.downcast_ref::<String>().unwrap().contains("conflict"));
    apply(
        &cluster,
        &project.trimtab(&format!("{INSTALL} --skip-crd applications.app.k8s.io")).fine(),
    );
    assert_eq!(cluster.get(path).unwrap()["spec"]["versions"], theirs["spec"]["versions"]);
}
