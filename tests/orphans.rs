//! `trimtab release --orphans`, on a real API server.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, eventually};
use crate::support::controller::{Site, only};

const MARK: &str = "trimtab.dev/owner";

#[test]
fn only_a_mark_whose_owner_has_surely_lost_the_object_is_removed() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let site = Site::cluster_wide(&cluster, only(json!({"bundle": {}})));
    let namespace = &site.namespace;
    let map =
        |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    let bundle = |name: &str, spec: Value| {
        let bundle = json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle",
            "metadata": {"name": name}, "spec": spec});
        let path = cluster.path_of(&cluster.apply(&bundle));
        eventually("the Bundle has a status", || !cluster.get(&path).unwrap()["status"].is_null());
        path
    };
    let stray = |name: &str, plugin: &str, owner: &str| {
        let mark = json!({"plugin": plugin, "ownership": "tracked", "hash": "",
            "owner": {"group": "trimtab.dev", "kind": "Bundle", "name": owner},
            "object": {"kind": "ConfigMap", "namespace": namespace, "name": name}});
        let mut object = map(name);
        object["metadata"]["annotations"] = json!({MARK: mark.to_string()});
        site.apply(object);
    };
    let listing = |name| json!({"applications": [{"name": "main", "namespace": namespace, "resources": [map(name)]}]});
    let _controller = site.start("--leader-elect=false");
    let await_reason = |path: &str, reason: &str| {
        eventually(reason, || {
            cluster.get(path).unwrap()["status"]["conditions"][0]["reason"] == reason
        });
    };
    let [_, resting] = [("shop", "listed"), ("resting", "asleep")].map(|(name, object)| {
        let path = bundle(name, listing(object));
        eventually("it is ready", || {
            cluster.get(&path).unwrap()["status"]["conditions"][0]["status"] == "True"
        });
        path
    });
    cluster.patch(&resting, &json!({"spec": {"suspend": true}}));
    await_reason(&resting, "Suspended");
    stray("ownerless", "bundle", "gone");
    stray("forgotten", "bundle", "shop");
    stray("doubtful", "bundle", "resting");
    stray("foreign", "retired", "shop");

    let release = |flags: &str| {
        let kubeconfig = cluster.kubeconfig();
        let common = format!("-c trimtab.yaml --kubeconfig {}", kubeconfig.display());
        site.project.trimtab(&format!("release --orphans {common} {flags}"))
    };
    let marked = || {
        let list = cluster.get(&site.core("configmaps")).unwrap();
        let maps = list["items"].as_array().unwrap().iter().map(|map| &map["metadata"]);
        let marked = maps.filter(|metadata| metadata["annotations"][MARK].is_string());
        Vec::from_iter(marked.map(|metadata| metadata["name"].as_str().unwrap().to_owned()))
    };
    let before = marked();
    let preview = release("--dry-run").fine().prints(&[
        "ownerless: Bundle gone is gone",
        "forgotten: Bundle shop no longer lists it",
        "would release 2 objects",
    ]);
    preview.exits(0, &["looks at none of its objects", "the plugin retired is not configured"]);
    release("retired").fine().prints(&["released 0 objects"]);
    assert_eq!(marked(), before);

    release("").fine().prints(&["released 2 objects"]);
    assert_eq!(marked(), ["asleep", "doubtful", "foreign", "listed"]);
    assert!(cluster.get(&site.core("configmaps/ownerless")).is_some());
}
