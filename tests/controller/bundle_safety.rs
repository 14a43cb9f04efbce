//! A Bundle deletes only what its user has given up, and is Ready only when that is true.

use super::*;
use crate::engine::MARK;
use crate::support::controller::Controller;

fn running(plugins: Value) -> Option<(Site<'static>, Controller)> {
    let site = Site::cluster_wide(Cluster::shared()?, only(plugins));
    let controller = site.start(&own_shard(&site));
    Some((site, controller))
}

fn running_bundles() -> Option<(Site<'static>, Controller)> {
    running(json!({"bundle": {}}))
}

/// The plugin may write in the site's namespace alone, with these verbs.
fn narrowed(verbs: &[&str]) -> Option<(Site<'static>, Controller)> {
    let site = Site::cluster_wide(Cluster::shared()?, only(json!({"bundle": {}})));
    let reads = json!({"group": "*", "kind": "*", "namespaces": [site.namespace]});
    let mut writes = reads.clone();
    writes["verbs"] = json!(verbs);
    let grants = json!({"reads": [reads], "writes": [writes]});
    site.project.configure(only(json!({"bundle": {"grants": grants}})));
    let controller = site.start(&own_shard(&site));
    Some((site, controller))
}

/// Applies the site's Bundle of this name, whose one application has these fields.
fn want(site: &Site, name: &str, mut application: Value) -> String {
    json_patch::merge(&mut application, &json!({"name": "app", "namespace": site.namespace}));
    let metadata =
        json!({"name": format!("{}-{name}", site.namespace), "labels": {"site": site.namespace}});
    site.apply(json!({
        "apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle", "metadata": metadata,
        "spec": {"applications": [application]},
    }))
}

fn list(site: &Site, resources: &[Value]) -> String {
    want(site, "main", json!({"resources": resources}))
}

fn item(name: &str) -> Value {
    config_map(&format!("item-{name}"), json!({"key": "wanted"}))
}

fn items(site: &Site) -> Vec<String> {
    config_maps(site, "item-").keys().map(|name| name["item-".len()..].to_owned()).collect()
}

fn deployment(image: &str, replicas: u32) -> Value {
    let labels = json!({"app": "web"});
    let pod = json!({"containers": [{"name": "web", "image": image}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    })
}

fn binding(role: &str) -> Value {
    let group = "rbac.authorization.k8s.io";
    json!({
        "apiVersion": format!("{group}/v1"), "kind": "RoleBinding", "metadata": {"name": "team"},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
    })
}

/// Waits for the `Ready` condition of the current generation to have this reason and text.
#[track_caller]
fn says(site: &Site, path: &str, reason: &str, text: &str) {
    eventually(&format!("it is {reason}, and says `{text}`"), || {
        let bundle = site.cluster.get(path).unwrap();
        let ready = &bundle["status"]["conditions"][0];
        let holds = ready["observedGeneration"] == bundle["metadata"]["generation"]
            && ready["reason"] == reason
            && ready["message"].as_str().unwrap().contains(text);
        holds.then_some(()).ok_or_else(|| bundle["status"].to_string())
    });
}

/// A Bundle is cluster-scoped, so its Events are not in the site's namespace.
#[track_caller]
fn tells(site: &Site, reason: &str, object: &str) {
    let name = format!("{}/{object}", site.namespace);
    eventually(&format!("an Event {reason} names {name}"), || {
        let events = site.cluster.get("/apis/events.k8s.io/v1/events").unwrap();
        let names_it = |event: &Value| event["note"].as_str().unwrap_or_default().contains(&name);
        events["items"].as_array().unwrap().iter().any(|e| e["reason"] == reason && names_it(e))
    });
}

#[track_caller]
fn uninstall(site: &Site, path: &str) {
    site.cluster.delete(path);
    goes(site, path);
}

fn from_source() -> Value {
    json!({"resourcesFrom": [{"configMap": {"name": "source"}}]})
}

#[test]
fn an_emptied_key_prunes_nothing_and_a_removed_key_prunes_with_an_event() {
    let Some((site, _controller)) = running_bundles() else { return };
    let data = json!({"a": item("a").to_string(), "b": item("b").to_string(), "c": "# unused\n"});
    let source = site.apply(config_map("source", data));
    let path = want(&site, "main", from_source());
    says(&site, &path, "Ready", "");

    site.cluster.patch(&source, &json!({"data": {"b": ""}}));
    says(&site, &path, "Failed", "key b: it held objects and now holds none");
    assert_eq!(items(&site), ["a", "b"]);
    site.cluster.patch(&source, &json!({"data": {"b": null}}));
    says(&site, &path, "Ready", "");
    assert_eq!(items(&site), ["a"]);
    tells(&site, "Pruned", "item-b");
}

#[test]
fn an_old_object_stays_until_the_rollout_has_ended() {
    let Some((site, _controller)) = running_bundles() else { return };
    says(&site, &list(&site, &[item("old"), deployment("web:1", 0)]), "Ready", "");
    let path = list(&site, &[item("new"), deployment("web:2", 1)]);
    let pod = eventually("there is a Pod", || {
        let pods = site.cluster.get(&site.core("pods")).unwrap();
        pods["items"][0]["metadata"]["name"].as_str().map(str::to_owned)
    });
    says(&site, &path, "Progressing", "1/2 objects ready");
    assert_eq!(items(&site), ["new", "old"]);

    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    site.cluster.patch(&site.core(&format!("pods/{pod}/status")), &json!({"status": status}));
    says(&site, &path, "Ready", "");
    assert_eq!(items(&site), ["new"]);
}

#[test]
fn a_keep_annotation_releases_an_object_from_a_prune_or_an_uninstall() {
    let Some((site, _controller)) = running_bundles() else { return };
    let kept = [
        ("argo", "argocd.argoproj.io/sync-options", "Prune=false"),
        ("flux", "kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("helm", "helm.sh/resource-policy", "keep"),
        ("ours", "trimtab.dev/keep", "true"),
    ];
    let mut resources = Vec::from(kept.map(|(name, key, value)| {
        let mut object = item(name);
        object["metadata"]["annotations"] = json!({key: value});
        object
    }));
    resources.push(item("plain"));
    says(&site, &list(&site, &resources), "Ready", "");
    let mut before = config_maps(&site, "item");
    before.remove("item-plain");

    says(&site, &list(&site, &[]), "Ready", "");
    assert_eq!(config_maps(&site, "item"), before);
    tells(&site, "Released", "item-helm");
    let path = list(&site, &resources);
    says(&site, &path, "Ready", "");
    uninstall(&site, &path);
    assert_eq!(config_maps(&site, "item"), before);
    assert!(appears(&site, "item-ours")["metadata"]["annotations"][MARK].is_null());
}

#[test]
fn an_object_moves_to_an_adopting_bundle_with_its_uid() {
    let Some((site, _controller)) = running_bundles() else { return };
    let adopting = json!({"adopt": true, "resources": [item("moved")]});
    for (adopter_first, deleted) in [(true, false), (true, true), (false, false), (false, true)] {
        let old = list(&site, &[item("moved")]);
        says(&site, &old, "Ready", "");
        let before = config_maps(&site, "item");
        let pause = |value: Value| {
            let annotations = json!({"trimtab.dev/paused": value});
            site.cluster.patch(&old, &json!({"metadata": {"annotations": annotations}}));
        };
        let give_up = || match deleted {
            true => _ = site.cluster.delete(&old),
            false => _ = list(&site, &[]),
        };
        if !adopter_first {
            // No pass falls between the two edits, but the old Bundle's may come before the new one's.
            pause(json!("true"));
            give_up();
        }
        let new = want(&site, "new", adopting.clone());
        if adopter_first {
            says(&site, &new, "Failed", "NotOwned");
            give_up();
        } else {
            pause(Value::Null);
        }
        says(&site, &new, "Ready", "");
        assert_eq!(config_maps(&site, "item"), before);
        uninstall(&site, &old);
        uninstall(&site, &new);
        assert!(items(&site).is_empty());
    }
}

#[test]
fn pruning_an_application_takes_only_the_components_that_are_not_listed() {
    let Some((site, _controller)) = running(json!({"bundle": {}, "app-state": {}})) else { return };
    let labels = json!({"site": site.namespace});
    let [listed, unlisted] = ["listed", "unlisted"].map(|name| {
        let mut component = item(name);
        component["metadata"]["labels"] = labels.clone();
        component
    });
    let application = json!({
        "apiVersion": "app.k8s.io/v1beta1", "kind": "Application",
        "metadata": {"name": "shop", "labels": labels},
        "spec": {
            "selector": {"matchLabels": labels},
            "componentKinds": [{"group": "", "kind": "ConfigMap"}],
            "addOwnerRef": true,
        },
    });
    let unlisted = site.apply(unlisted);
    list(&site, &[listed.clone(), application]);
    let owners = |name| appears(&site, name)["metadata"]["ownerReferences"].take();
    eventually("both are owned", || {
        ["item-listed", "item-unlisted"].map(owners).iter().all(Value::is_array)
    });
    let before = config_maps(&site, "item-listed");

    says(&site, &list(&site, &[listed]), "Ready", "");
    goes(&site, &unlisted);
    assert_eq!((config_maps(&site, "item"), owners("item-listed")), (before, Value::Null));
}

#[test]
fn cascade_orphan_leaves_the_objects_in_place() {
    let Some((site, _controller)) = running_bundles() else { return };
    // The garbage collector races with the controller, but only once it knows the kind.
    for round in 1..=10 {
        let path =
            want(&site, &round.to_string(), json!({"resources": [item(&round.to_string())]}));
        says(&site, &path, "Ready", "");
        site.cluster.request("DELETE", &path, Some(&json!({"propagationPolicy": "Orphan"})));
        goes(&site, &path);
        assert_eq!(items(&site).len(), round);
    }
}

#[test]
fn deleting_the_bundle_crd_leaves_the_objects_in_place() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let site = Site::cluster_wide(&cluster, only(json!({"bundle": {}})));
    let _controller = site.start("");
    says(&site, &list(&site, &[item("a")]), "Ready", "");
    uninstall(&site, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/bundles.trimtab.dev");
    assert_eq!(items(&site), ["a"]);
    assert!(appears(&site, "item-a")["metadata"]["annotations"][MARK].is_null());
}

#[test]
fn a_bundle_restored_without_its_status_names_the_objects_that_it_forgot() {
    let Some((site, mut controller)) = running_bundles() else { return };
    let path = list(&site, &[item("a"), item("b")]);
    says(&site, &path, "Ready", "");
    controller.terminate();
    site.cluster.patch(&path, &json!({"metadata": {"finalizers": null}}));
    uninstall(&site, &path);
    list(&site, &[item("a")]);

    let _controller = site.start(&own_shard(&site));
    says(&site, &path, "Ready", "");
    tells(&site, "NotInInventory", "item-b");
    assert_eq!(items(&site), ["a", "b"]);
}

#[test]
fn an_object_beyond_the_grants_wedges_neither_the_bundle_nor_its_deletion() {
    let Some((site, _controller)) = narrowed(&["apply", "delete"]) else { return };
    let mut elsewhere = item("elsewhere");
    elsewhere["metadata"]["namespace"] = json!(site.cluster.new_namespace("elsewhere"));
    for (beyond, cause) in [(elsewhere, "read denied"), (binding("view"), "NotGranted")] {
        let path = list(&site, &[item("a"), beyond.clone()]);
        says(&site, &path, "Failed", cause);
        appears(&site, "item-a");
        says(&site, &list(&site, &[item("a")]), "Ready", "");
        says(&site, &list(&site, &[item("a"), beyond]), "Failed", cause);
        uninstall(&site, &path);
        assert!(items(&site).is_empty());
    }
}

#[test]
fn an_object_that_may_not_be_deleted_is_released_with_a_warning() {
    let Some((site, _controller)) = narrowed(&["apply"]) else { return };
    let path = list(&site, &[item("a")]);
    says(&site, &path, "Ready", "");
    uninstall(&site, &path);
    tells(&site, "NotGranted", "item-a");
    assert!(appears(&site, "item-a")["metadata"]["annotations"][MARK].is_null());
}

#[test]
fn a_source_that_fails_every_pass_is_not_ready_until_it_is_mended() {
    let limits = json!({"memory": "16Mi"});
    let Some((site, _controller)) = running(json!({"bundle": {"limits": limits}})) else { return };
    let source = site.apply(config_map("source", json!({"a": item("a").to_string()})));
    let path = want(&site, "main", from_source());
    says(&site, &path, "Ready", "");

    let mut huge = item("huge");
    huge["data"] = json!(vec![json!({"a": 0}); 100_000]);
    site.cluster.patch(&source, &json!({"data": {"huge": huge.to_string()}}));
    says(&site, &path, "PluginFailed", "");
    site.cluster.patch(&source, &json!({"data": {"huge": null}}));
    says(&site, &path, "Ready", "");
}

#[test]
fn a_second_refusal_shows_with_its_cause_at_the_end() {
    let Some((site, _controller)) = running_bundles() else { return };
    let frozen =
        |data: Value| object("ConfigMap", "item-a", json!({"immutable": true, "data": data}));
    says(&site, &list(&site, &[frozen(json!({}))]), "Ready", "");
    says(&site, &list(&site, &[frozen(json!({"a": "b"}))]), "Failed", "field is immutable");
    let mut mislabelled = frozen(json!({}));
    mislabelled["metadata"]["labels"] = json!({"long": "x".repeat(3000)});
    says(&site, &list(&site, &[mislabelled]), "Failed", "must be no more than 63");
}

#[test]
fn a_field_that_becomes_ignored_keeps_its_value() {
    let Some((site, _controller)) = running_bundles() else { return };
    says(&site, &list(&site, &[deployment("web:1", 0)]), "Ready", "");
    let ignored = json!([{"kind": "Deployment", "paths": ["/spec/replicas"]}]);
    // The default is one replica, which would never become ready here.
    for image in ["web:1", "web:2"] {
        let application = json!({"ignoreFields": ignored, "resources": [deployment(image, 0)]});
        says(&site, &want(&site, "main", application), "Ready", "");
        let path = format!("/apis/apps/v1/namespaces/{}/deployments/web", site.namespace);
        let live = site.cluster.get(&path).unwrap();
        assert_eq!(live["spec"]["replicas"], 0);
        assert!(live["metadata"]["annotations"]["trimtab.dev/ignore-fields"].is_null());
    }
}

#[test]
fn an_uninstall_beyond_the_budget_is_stopped_before_its_first_wave() {
    let entry = json!({"deletionBudget": {"count": 4, "per": "1h"}});
    let Some((site, _controller)) = running(json!({"bundle": entry})) else { return };
    let path = site.apply(bundle(&site, 2));
    becomes_ready(&site, &path);
    site.cluster.delete(&path);
    says(&site, &path, "Failed", "DeletionsStopped");
    assert_eq!(items(&site).len(), 6);
}
