//! The plans for a chart's whole life, against the audit log.

use std::process::Command;

use serde_json::{Value, json};

use super::audit_log::foresees;
use super::{actions, bundle, job, object, plan};
use crate::oci::registry::Registry;
use crate::support::cluster::{Cluster, crd, eventually, has_tools, tool};
use crate::support::controller::{Site, only};
use crate::support::guests::repository;
use crate::support::kubelet::start_pods;
use crate::support::project::Output;

const BUNDLE: &str = "/apis/trimtab.dev/v1alpha1/bundles/shop";
const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";

/// A Namespace and a CRD, then the chart from a registry, and then objects that change with `tag`.
fn shop(site: &Site, registry: &Registry, tag: u32) -> Value {
    let mut helm = Command::new(tool("helm").unwrap());
    helm.args(["template", "web"]).arg(repository().join("tests/controller/chart"));
    helm.arg(format!("--set=tag={tag}")).env("HOME", site.project.path(""));
    // A Job that expired after the plan was made would need no deletion.
    let chart = Output::of(&mut helm, "").fine().stdout.replace("Finished: 60", "Finished: 6000");
    let push = format!("push --manifests - {}", registry.at(&format!("web:{tag}")));
    let reference = site.project.pipe(&push, &chart).fine().stdout;

    let mut queues = crd("test.example", "Queue");
    queues["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] =
        json!(tag.to_string());
    let queue = json!({"apiVersion": "test.example/v1", "kind": "Queue", "metadata": {"name": "q"}, "spec": {"size": tag}});
    let mut smoke = job("smoke", "smoke:1");
    smoke["metadata"]["annotations"] = json!({"helm.sh/hook": "post-install,post-upgrade", "helm.sh/hook-delete-policy": "hook-succeeded"});
    let settings = object("ConfigMap", &format!("settings-{tag}"), json!({}));
    let last = [queue, settings, smoke, job("seed", &format!("seed:{tag}"))];
    bundle(
        "shop",
        json!([
            {"name": "base", "wave": 0, "resources": [object("Namespace", "shop", json!({})), queues]},
            {"name": "web", "namespace": "shop", "resourcesFrom": [{"oci": {"ref": reference.trim()}}]},
            {"name": "last", "wave": 2, "namespace": "shop", "replace": [{"kind": "Job"}], "resources": last},
        ]),
    )
}

fn until(cluster: &Cluster, claim: &str, holds: impl Fn(Option<Value>) -> bool) {
    eventually(claim, || {
        start_pods(cluster, "/api/v1/pods");
        let bundle = cluster.get(BUNDLE);
        holds(bundle.clone())
            .then_some(())
            .ok_or(bundle.map(|it| it["status"]["conditions"].clone()))
    });
}

fn roll_out(cluster: &Cluster, bundle: &Value) {
    let generation = cluster.apply(bundle)["metadata"]["generation"].clone();
    until(cluster, "it is ready", |bundle| {
        let status = &bundle.unwrap()["status"];
        status["observedGeneration"] == generation && status["conditions"][0]["status"] == "True"
    });
}

#[test]
fn the_plans_to_install_upgrade_and_remove_a_chart_name_just_what_the_controller_then_writes() {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["helm"])) else { return };
    let Some(cluster) = Cluster::start_with_every_workload() else { return };
    let plugins = only(json!({"bundle": {}}));
    let site = Site::cluster_wide(&cluster, plugins.clone());
    let config = json!({"plugins": plugins, "sources": [{"prefix": registry.at("")}]});
    site.project.write("trimtab.yaml", config.to_string());
    let _controller = site.start("");
    let [first, second] = [1, 2].map(|tag| [shop(&site, &registry, tag)]);

    let install = foresees(&site, &first, "", || roll_out(&cluster, &first[0]));
    assert_eq!(actions(&install).len(), 11, "{:#?}", actions(&install));

    // The controller leaves an added entry alone, so neither preview has anything to say.
    cluster.kubectl(&["set", "env", "-n", "shop", "deploy/web", "THEIRS=1"], "");
    until(&cluster, "the Deployment has rolled out", |bundle| {
        let web = cluster.get(WEB).unwrap();
        web["status"]["observedGeneration"] == 2
            && web["status"]["replicas"] == 1
            && bundle.unwrap()["status"]["conditions"][0]["status"] == "True"
    });
    let kubeconfig = cluster.kubeconfig();
    let diff = format!("diff -c trimtab.yaml --exit-code --kubeconfig {}", kubeconfig.display());
    assert_eq!(site.project.trimtab(&diff).fine().stdout, "1 subject: no changes\n");
    assert_eq!(
        plan(&site.project, &kubeconfig, &[], "--exit-code").fine().stdout,
        "Plan: no changes\n"
    );

    let upgrade = foresees(&site, &second, "", || roll_out(&cluster, &second[0]));
    assert_eq!(
        actions(&upgrade)[..4],
        [
            "delete ConfigMap settings-1",
            "replace ServiceAccount migrate",
            "replace Job migrate",
            "replace Job seed"
        ]
    );

    let suspended = json!({"spec": {"suspend": true}});
    cluster.patch(BUNDLE, &suspended);
    until(&cluster, "it is suspended", |bundle| {
        bundle.unwrap()["status"]["conditions"][0]["reason"] == "Suspended"
    });
    plan(&site.project, &kubeconfig, &[], "--exit-code").fine().prints(&["Plan: no changes\n"]);
    cluster.patch(BUNDLE, &json!({"spec": {"suspend": null}}));
    roll_out(&cluster, &second[0]);

    // What the controller makes anew in the Namespace is lost first.
    plan(&site.project, &kubeconfig, &[], "--delete namespace/shop --brief")
        .prints(&["replace Namespace shop", "replace ConfigMap shop/settings-2"])
        .hides("create ConfigMap shop/settings-2");

    let removal = foresees(&site, &[], "--delete bundle/shop", || {
        cluster.delete(BUNDLE);
        until(&cluster, "it is gone", |bundle| bundle.is_none());
    });
    assert!(actions(&removal).contains(&"release Namespace shop".to_owned()));
    let mut changes = removal["changes"].as_array().unwrap().iter();
    let web = changes.find(|change| change["object"]["kind"] == "Deployment").unwrap();
    let dependents = web["dependents"].as_array().unwrap().iter().map(|it| &it["kind"]);
    assert_eq!(Vec::from_iter(dependents), ["ReplicaSet", "ReplicaSet", "ReplicaSet", "Pod"]);

    let small = [bundle(
        "shop",
        json!([{"name": "a", "resources": [object("ConfigMap", "a", json!({}))]}]),
    )];
    roll_out(&cluster, &small[0]);
    let flags = "--delete customresourcedefinition/bundles.trimtab.dev -o json";
    let retirement = plan(&site.project, &kubeconfig, &[], flags).fine().documents().remove(0);
    assert_eq!(
        actions(&retirement),
        [
            "delete CustomResourceDefinition bundles.trimtab.dev",
            "delete Bundle shop",
            "release ConfigMap a"
        ]
    );
}
