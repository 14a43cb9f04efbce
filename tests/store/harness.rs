//! The control plane that the other tests stand on.

use serde_json::json;

use crate::support::cluster::{Cluster, crd, eventually};

#[test]
fn the_control_plane_counts_requests_collects_garbage_and_survives_a_restart() {
    let Some(cluster) = Cluster::start() else { return };
    let namespace = cluster.new_namespace("harness");
    let maps = format!("/api/v1/namespaces/{namespace}/configmaps");
    let owner = cluster.create(&maps, &json!({"metadata": {"name": "owner"}}));
    let uid = &owner["metadata"]["uid"];
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]);
    cluster.create(&maps, &json!({"metadata": {"name": "child", "ownerReferences": owners}}));
    assert!(cluster.delete(&cluster.path_of(&owner)));
    eventually("the child is collected", || cluster.get(&format!("{maps}/child")).is_none());
    eventually("both deletions are counted", || {
        cluster.count_requests(|r| r.verb == "DELETE" && r.resource == "configmaps") == 2
    });

    cluster.install_crd(&crd("harness.example", "Widget"));
    assert!(cluster.kubeconfig_for(&namespace, "robot").is_file());
    cluster.restart_api_server();
    let crds = cluster.kubectl(&["get", "crds", "-o", "name"], "");
    assert!(crds.contains("widgets.harness.example"), "{crds}");
}
