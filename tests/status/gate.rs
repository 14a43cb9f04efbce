//! `trimtab status --wait`.

use super::*;
use crate::oci::registry::{Registry, User};
use crate::support::kubelet::start_pods;

const BEHIND: &str = "the controller has yet to take up its present spec and sources";

#[test]
fn the_gate_opens_only_for_the_sources_as_they_are_now_and_fails_early_with_the_cause() {
    let Some(shop) = Shop::new() else { return };
    let mut controller = shop.start_controller();
    shop.starts("web:1");
    shop.as_viewer("BUNDLE --wait").fine();

    // `kubectl wait` would pass here.
    controller.kill();
    shop.push("web:broken");
    let timed_out = ["timed out after 1s", BEHIND];
    shop.as_admin("BUNDLE --wait --timeout 1s").exits(1, &timed_out);
    let gate = shop.spawn_as_viewer("BUNDLE --wait --timeout 1h");
    gate.says(BEHIND);
    let _controller = shop.start_controller();
    shop.cannot_pull("web:broken");
    gate.ends().exits(1, &["error: Bundle ", "container web: ImagePullBackOff"]);

    shop.push("web:2");
    let mut gate = shop.spawn_as_viewer("BUNDLE --wait --timeout 1h");
    gate.says("waiting: ");
    assert!(gate.is_running());
    shop.starts("web:2");
    gate.ends().fine().prints(&["Healthy  2/2 applications ready"]);
}

#[test]
fn the_gate_goes_by_how_the_server_answered_the_controller() {
    let Some(shop) = Shop::new() else { return };
    let _controller = shop.start_controller();
    shop.starts("web:1");
    shop.as_admin("BUNDLE --wait").fine();

    // Only the controller has learnt that applying again would not remove this.
    let target = ["set", "env", "-n", &shop.namespace, "deployment/web", "DEBUG=1"];
    shop.site.cluster.kubectl(&target, "");
    eventually("the Deployment has a second Pod", || {
        !start_pods(shop.site.cluster, &shop.site.core("pods")).is_empty()
    });
    shop.as_admin("BUNDLE --wait --timeout 2m").fine();

    shop.site.cluster.patch(
        &shop.site.core("configmaps/manifests"),
        &json!({"data": {"deployment.json": refused()}}),
    );
    shop.as_admin("BUNDLE --wait").exits(1, &["refused (Invalid)", "spec.ports"]);
}

fn refused() -> String {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {}})
        .to_string()
}

#[test]
fn the_gate_follows_a_tag_and_stays_shut_if_it_may_not_fetch() {
    let (Some(shop), Some(registry)) = (Shop::new(), Registry::start()) else { return };
    let plugins = only(json!({"bundle": {}}));
    let config = json!({"plugins": plugins, "sources": [{"prefix": registry.at("")}]});
    shop.site.project.write("trimtab.yaml", config.to_string());
    let reference = registry.at("shop:main");
    let push = |name: &str| {
        let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        shop.site
            .project
            .pipe(&format!("push --manifests - {reference}"), &manifest.to_string())
            .fine();
    };
    push("first");
    let source = json!({"oci": {"ref": reference, "interval": "1h"}});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}});
    shop.install(json!([
        {"name": "web", "namespace": shop.namespace, "resources": [secret], "resourcesFrom": [source]},
    ]));
    let _controller = shop.start_controller();
    shop.as_viewer("BUNDLE --wait -c trimtab.yaml").fine();

    push("second");
    shop.as_viewer("BUNDLE --wait --timeout 5s -c trimtab.yaml").exits(1, &["timed out", BEHIND]);
    shop.as_viewer("BUNDLE")
        .fine()
        .prints(&["Healthy", "note: its sources may have changed unseen"]);
    let unsure = ["cannot tell whether its sources have changed", "no prefix under `sources`"];
    shop.as_viewer("BUNDLE --wait").exits(1, &unsure);
    shop.as_viewer("BUNDLE -o json").fine().prints(&["\"complete\": false", "a source of Bundle"]);

    // The plugin goes back to the last good revision, which is the one that is recorded as ready.
    let user = User::new();
    user.0.write("broken.yaml", "kind: [");
    user.oras(&format!("push {}/shop:main broken.yaml", registry.host));
    let broken = ["error: ", "web: oci://", "invalid YAML"];
    shop.as_viewer("BUNDLE --wait -c trimtab.yaml").exits(1, &broken);
}

#[test]
fn an_unreadable_secret_hides_no_broken_source_and_a_suspended_part_is_named() {
    let Some(shop) = Shop::new() else { return };
    let mut controller = shop.start_controller();
    shop.starts("web:1");
    shop.as_viewer("BUNDLE --wait").fine();

    controller.kill();
    let path = shop.site.core("configmaps/manifests");
    shop.site.cluster.patch(&path, &json!({"data": {"deployment.json": ""}}));
    shop.as_viewer("BUNDLE --wait --timeout 0s").exits(1, &["web: ConfigMap", "now holds none"]);
    shop.site.cluster.delete(&path);
    shop.as_viewer("BUNDLE --wait --timeout 0s").exits(1, &["manifests does not exist"]);

    shop.push("web:1");
    let mut applications =
        shop.site.cluster.get(&shop.bundle_path()).unwrap()["spec"]["applications"].take();
    applications[1]["suspend"] = json!(true);
    shop.install(applications);
    let _controller = shop.start_controller();
    shop.as_admin("BUNDLE --wait").exits(1, &["; web is suspended"]);
}
