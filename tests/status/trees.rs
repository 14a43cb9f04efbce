//! What the trees show, and to whom.

use super::*;
use crate::support::cluster::crd;
use crate::support::project::{Project, probe, probed};

#[test]
fn an_incident_is_followed_down_to_the_pod_and_what_may_not_be_read_is_marked() {
    let Some(shop) = Shop::new() else { return };
    let (namespace, mut controller) = (&shop.namespace, shop.start_controller());
    let watch = shop.spawn_as_viewer("--watch application/web");
    shop.cannot_pull("web:1");
    let cause = "Degraded  container web: ImagePullBackOff: Back-off pulling web:1";
    watch.says(cause);

    let (bundle, deployment) = (format!("Bundle {namespace}  "), "Progressing  0/1 pods");
    let tree = [&bundle, "Progressing  1/2 applications ready", deployment, "Pod ", cause];
    let whole = shop.as_admin(&format!("-n {namespace}")).fine().prints(&tree);
    let application = format!("Application {namespace}/web  Progressing");
    whole
        .prints(&[&application, cause, "2 subjects: 2 Progressing"])
        .hides("note:")
        .hides(PASSWORD);

    let unread = format!("Unknown  you may not read secrets in {namespace}");
    let viewed = shop.as_viewer("BUNDLE").fine().prints(&tree).hides("warning");
    viewed.prints(&["base  Healthy", &unread, "note: this is what the controller has recorded"]);
    let [json] = &shop.as_viewer("application/web -o json").fine().documents()[..] else {
        panic!()
    };
    assert_eq!(
        (&json["complete"], &json["subjects"][0]["health"]),
        (&json!(true), &json!("Progressing"))
    );
    assert!(json["subjects"][0]["cause"].as_str().unwrap().contains("ImagePullBackOff"), "{json}");
    let everywhere = shop.as_viewer("applications -A -o json").exits(1, &[]);
    everywhere.prints(&["\"complete\": false", "you may not read applications in all namespaces"]);
    for name in ["deployment/web", "deploy/web"] {
        shop.as_viewer(name).fine().prints(&[deployment, cause, "no plugin"]);
    }

    shop.starts("web:1");
    watch.says("/web  Healthy  1/1 components ready");
    shop.as_viewer("BUNDLE --wait").fine().prints(&["Healthy  2/2 applications ready"]);

    // The status now stays Ready, whatever happens.
    controller.kill();
    shop.site.cluster.delete(&shop.deployment_path());
    for output in [shop.as_admin("BUNDLE"), shop.as_viewer("BUNDLE")] {
        output.fine().prints(&[&format!("{bundle}Progressing"), "Deployment ", "Missing"]);
    }
    shop.site.cluster.patch(&shop.bundle_path(), &json!({"spec": {"suspend": true}}));
    let unjudged = format!("Progressing  Deployment {namespace}/web was ready when the controller");
    shop.as_admin("BUNDLE").fine().prints(&["Suspended", &unjudged, "Missing"]);
    let paused = json!({"metadata": {"annotations": {"trimtab.dev/paused": "true"}}});
    shop.site.cluster.patch(&shop.bundle_path(), &paused);
    shop.as_viewer("BUNDLE").fine().prints(&[
        "Suspended  trimtab.dev/paused",
        "Deployment ",
        "Missing",
    ]);

    shop.as_viewer("bundle/absent").exits(1, &["found no Bundle named absent"]);
    shop.as_viewer("bundle/absent --wait --timeout 0s").exits(1, &["after 0s: found no Bundle"]);
    shop.as_viewer("bundel/a").exits(2, &["the cluster serves no kind `bundel`"]);
}

#[test]
fn a_report_that_is_no_tree_is_shown_as_it_is_and_nothing_is_written() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let site = Site::namespaced(cluster, only(json!({"probe": probe(json!({}))})));
    let path = site.apply(probed("orders", json!({"finalizer": "hold"})));
    let before = cluster.get(&path);

    let kubeconfig = cluster.kubeconfig();
    let flags =
        format!("-c trimtab.yaml -n {} --kubeconfig {}", site.namespace, kubeconfig.display());
    let output = site.project.trimtab(&format!("status {flags}")).fine();
    output.prints(&[&format!("Probe {}/orders  Progressing  {{", site.namespace), "\"reads\":"]);
    assert_eq!(cluster.get(&path), before);
}

#[test]
fn bad_usage_is_named_before_any_cluster_is_asked() {
    let project = Project::new();
    project.trimtab("status application/shop/web").exits(2, &["a namespace goes after -n"]);
    project.trimtab("status --timeout 1m").exits(2, &["--wait"]);
    project.trimtab("status -A -n shop").exits(2, &["cannot be used with"]);
}

#[test]
fn a_credential_plugin_that_hangs_does_not_outlast_the_gate() {
    let project = Project::new();
    let args = ["-c", "exec sleep 40 2>/dev/null"];
    let exec =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": args});
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "c", "user": {"exec": exec}}],
    });
    project.write("kubeconfig", kubeconfig.to_string());
    let gate = project.trimtab("status --wait --timeout 0s --kubeconfig kubeconfig");
    gate.exits(2, &["credential plugin did not answer in time"]);
}
