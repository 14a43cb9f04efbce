//! Whole scenarios with the built-in plugins, and whose objects are whose.

use super::*;
use crate::engine::MARK;

pub(super) fn bundle_site() -> Option<Site<'static>> {
    Some(Site::cluster_wide(Cluster::shared()?, only(json!({"bundle": {}}))))
}

/// Without what a server assigns, and without times.
fn essence(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            let assigned = ["uid", "resourceVersion", "managedFields", "generation"];
            let is_time = |key: &str| key.ends_with("Time") || key.ends_with("Timestamp");
            fields.retain(|key, _| !assigned.contains(&key.as_str()) && !is_time(key));
            fields.values_mut().for_each(|field| *field = essence(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = essence(item.take())),
        _ => {}
    }
    value
}

#[test]
fn the_same_scenarios_end_in_the_same_state_under_run_and_controller() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("test.example", "Probe"));
    let plugins = json!({"bundle": {}, "app-state": {}, "probe": probe_with(json!({}))});
    let site = Site::cluster_wide(cluster, only(plugins));
    let _controller = site.start(&own_shard(&site));
    let ours =
        json!({"metadata": {"namespace": site.namespace, "labels": {"site": site.namespace}}});
    let placed = |mut object: Value| {
        json_patch::merge(&mut object, &ours);
        object
    };
    let application = placed(json!({
        "apiVersion": "app.k8s.io/v1beta1",
        "kind": "Application",
        "metadata": {"name": "shop"},
        "spec": {
            "selector": {"matchLabels": {"site": site.namespace}},
            "componentKinds": [{"group": "", "kind": "ConfigMap"}],
            "addOwnerRef": true,
        },
    }));
    let component = placed(config_map("item-component", json!({"a": "b"})));
    let dependent = apply(config_map("item-dependent", json!({"a": "b"})), "dependent");
    let subject = placed(probed("p", json!({"steps": [[dependent]], "finalizer": "hold"})));

    // An install, and then an edit that prunes.
    let mut state = vec![component, application, subject];
    state.iter().for_each(|object| _ = cluster.apply(object));
    for in_each_wave in [3, 1] {
        let wanted = bundle(&site, in_each_wave);
        cluster.apply(&wanted);
        match state.iter_mut().find(|object| object["kind"] == "Bundle") {
            Some(installed) => {
                installed["spec"] = wanted["spec"].clone();
                installed["metadata"]["generation"] = json!(2);
            }
            None => state.push(wanted),
        }
        state = site.project.run(&state, "-o json").fine().items();
        for offline in &state {
            let (path, offline) = (cluster.path_of(offline), essence(offline.clone()));
            eventually("the cluster agrees", || match cluster.get(&path).map(essence) {
                Some(live) if live == offline => Ok(()),
                live => Err(json!(json_patch::diff(&offline, &json!(live))).to_string()),
            });
        }
        assert_eq!(state.len(), 5 + 3 * in_each_wave);
        assert_eq!(config_maps(&site, "item").len(), 2 + 3 * in_each_wave);
    }
}

#[test]
fn an_object_that_is_not_ours_or_only_has_a_copy_of_our_metadata_is_never_deleted() {
    let Some(site) = bundle_site() else { return };
    let _controller = site.start(&own_shard(&site));
    site.apply(config_map("item-3-1", json!({"key": "foreign"})));
    let path = site.apply(bundle(&site, 2));
    appears(&site, "item-3-0");
    let annotations = appears(&site, "item-1-0")["metadata"]["annotations"].take();
    assert!(annotations[MARK].is_string());
    let copy = |name| object("ConfigMap", name, json!({"metadata": {"annotations": annotations}}));
    site.apply(copy("item-copy"));
    // The inventory lists this name, but what is there now is someone else's.
    site.cluster.patch(&path, &json!({"spec": {"suspend": true}}));
    eventually("it is suspended", || {
        site.cluster.get(&path).unwrap()["status"].to_string().contains("Suspended")
    });
    site.cluster.delete(&site.core("configmaps/item-2-0"));
    site.apply(copy("item-2-0"));
    let mut foreign = config_maps(&site, "item");
    foreign.retain(|name, _| ["item-2-0", "item-3-1", "item-copy"].contains(&name.as_str()));

    site.cluster.delete(&path);
    goes(&site, &path);
    assert_eq!((foreign.len(), config_maps(&site, "item")), (3, foreign));
    assert_eq!(appears(&site, "item-3-1")["data"]["key"], "foreign");
}

#[test]
fn objects_restored_from_a_backup_with_new_uids_are_still_ours() {
    let Some(site) = bundle_site() else { return };
    let (cluster, mut controller) = (site.cluster, site.start(&own_shard(&site)));
    let path = site.apply(bundle(&site, 2));
    becomes_ready(&site, &path);
    assert_eq!(controller.terminate(), Some(0));

    let originals = config_maps(&site, "item");
    let items = originals.keys().map(|name| site.core(&format!("configmaps/{name}")));
    for path in items.chain([path.clone()]) {
        let mut backup = cluster.get(&path).unwrap();
        let assigned = json!({"uid": null, "resourceVersion": null, "managedFields": null});
        json_patch::merge(&mut backup["metadata"], &assigned);
        cluster.patch(&path, &json!({"metadata": {"finalizers": null}}));
        cluster.delete(&path);
        // As a usual restore does, this leaves out the status.
        cluster.create(path.rsplit_once('/').unwrap().0, &backup);
    }
    let restored = config_maps(&site, "item");
    assert!(originals.iter().all(|(name, uid)| restored[name] != *uid));
    cluster.patch(&site.core("configmaps/item-1-0"), &json!({"data": {"key": "drifted"}}));

    let _controller = site.start(&own_shard(&site));
    becomes_ready(&site, &path);
    assert_eq!(appears(&site, "item-1-0")["data"]["key"], "wanted");
    assert_eq!(config_maps(&site, "item"), restored);
    cluster.delete(&path);
    goes(&site, &path);
    assert_eq!(config_maps(&site, "item"), BTreeMap::new());
}

#[test]
fn a_bundle_of_sixty_objects_is_uninstalled_within_the_default_budget_and_each_deletion_is_logged()
{
    let Some(site) = bundle_site() else { return };
    let controller = site.start(&own_shard(&site));
    let path = site.apply(bundle(&site, 20));
    becomes_ready(&site, &path);
    site.cluster.delete(&path);
    goes(&site, &path);
    assert_eq!(config_maps(&site, "item"), BTreeMap::new());
    assert_eq!(controller.log().matches("[bundle] deleted ConfigMap ").count(), 60);
}
