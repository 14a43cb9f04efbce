//! What an operator approves. The controller is an administrator here, so only the host says no.

use std::fs;

use serde_json::json;

use super::cluster::cluster;
use crate::support::cluster::eventually;
use crate::support::controller::{Site, only};
use crate::support::guests::guest;

#[test]
fn a_dropped_in_plugin_that_asks_for_more_starts_only_with_the_line_that_the_refusal_shows() {
    let Some(cluster) = cluster() else { return };
    let (site, administrator) = (Site::namespaced(cluster, only(json!({}))), cluster.kubeconfig());
    site.project.write("plugins/reloader.wasm", fs::read(guest("config-reloader")).unwrap());

    let command =
        format!("controller --plugin-dir plugins --kubeconfig {}", administrator.display());
    let cause = "asks for more than a plugin gets by default (patch Deployment.apps)";
    let refusal = site.project.trimtab(&command).exits(2, &["reloader.wasm", cause]);
    let line = refusal.stderr.rsplit('`').nth(1).unwrap();
    assert_eq!(line, "plugins: {config-reloader: {grants: requested}}");

    site.project.write("trimtab.yaml", line);
    let controller = site.start_with(&administrator, "--plugin-dir plugins");
    eventually("the controller leads", || controller.leads());
}

#[test]
fn a_list_of_grants_narrows_what_the_plugin_asked_for() {
    let Some(cluster) = cluster() else { return };
    let [approved, other] = ["approved", "other"].map(|name| cluster.new_namespace(name));
    // No other test's janitor has this kind.
    let kind = "LimitRange";
    let janitor = json!({
        "source": guest("ttl-janitor"),
        "config": {"kinds": [{"group": "", "kind": kind}]},
        "grants": {"writes": [{"kind": kind, "namespaces": [approved], "verbs": ["delete"]}]},
    });
    let site = Site::cluster_wide(cluster, only(json!({"ttl-janitor": janitor})));
    let [within, beyond] = [&approved, &other].map(|namespace| {
        let labels = json!({"example.com/ttl": "0s"});
        let metadata = json!({"namespace": namespace, "name": "expired", "labels": labels});
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata});
        cluster.path_of(&cluster.apply(&object))
    });

    let flags = format!("--lease-namespace {}", site.namespace);
    let controller = site.start_with(&cluster.kubeconfig(), &flags);
    eventually("the approved deletion is made", || cluster.get(&within).is_none());
    controller.logs(&format!("no grant allows `delete` on {kind} {other}/expired"));
    assert!(cluster.get(&beyond).is_some());
}
