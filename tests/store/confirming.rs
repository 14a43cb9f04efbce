//! What the engine needs to judge drift and to confirm its reads.

use serde_json::json;
use trimtab_contract::cluster::ReadError;
use trimtab_core::store::StoreReader;
use trimtab_kube::StoreOptions;

use super::rig::{Rig, data, options};
use crate::support::cluster::{Cluster, eventually};

#[test]
fn a_marked_object_tells_its_applied_fields_however_it_is_read() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let applied = ours.add_marked(data("1"));
    let listed = ours.get("a").unwrap();
    let patched = ours.merge(&listed, json!({"data": {"other": "1"}})).unwrap().unwrap();
    let uncached = ours.store.list_uncached(&ours.scope()).unwrap().remove(0);
    for object in [&applied, &listed, &patched, &uncached] {
        assert_eq!(object.applied_fields().unwrap()["f:data"], json!({"f:key": {}}));
        assert!(!object.json().contains("managedFields"));
    }

    let path = cluster.path_of(&applied.parse());
    let watched = |patch| {
        let version = cluster.patch(&path, &patch)["metadata"]["resourceVersion"].take();
        let is_new = || ours.get("a").filter(|object| object.resource_version() == version);
        eventually("the watch brings the change", is_new).applied_fields().unwrap()
    };
    let taken = watched(data("2"));
    assert!(taken["f:data"].is_null() && taken["f:metadata"].is_object(), "{taken}");
    assert_eq!(watched(json!({"metadata": {"managedFields": [{}]}})), json!({}));
}

#[test]
fn an_uncached_list_shows_what_a_late_watch_has_missed_and_brings_it_into_the_cache() {
    let Some(cluster) = Cluster::shared() else { return };
    let proxy = cluster.proxy();
    let namespace = cluster.new_namespace("late");
    let ours = Rig::connect(&proxy.kubeconfig(&cluster.kubeconfig()), &namespace, options());
    let [changed, gone] = ["changed", "gone"].map(|name| ours.add(name, data("1")));
    ours.await_names(&ours.scope(), &["changed", "gone"]);

    ours.delay_events(&proxy);
    cluster.patch(&cluster.path_of(&changed.parse()), &data("2"));
    cluster.delete(&cluster.path_of(&gone.parse()));
    cluster.apply(&ours.object("new", data("1")));
    let listed = ours.store.list_uncached(&ours.scope()).unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|object| object.name())), ["changed", "new"]);
    assert!(listed[0].parse()["data"].is_null());
    assert_eq!(ours.names(&ours.scope()).unwrap(), ["changed", "new"]);
    assert_eq!(ours.get("changed").unwrap().parse()["data"]["key"], "2");

    for number in 0..12 {
        cluster.apply(&ours.object(&format!("many-{number}"), data("1")));
    }
    assert_eq!(ours.store.list_uncached(&ours.scope()).unwrap().len(), 14);
    eventually("the cache has them all", || ours.names(&ours.scope()).unwrap().len() == 14);
}

#[test]
fn an_uncached_list_keeps_to_the_stores_namespace() {
    let Some(cluster) = Cluster::shared() else { return };
    let namespace = cluster.new_namespace("reach");
    let options = StoreOptions { namespace: Some(namespace.clone()), ..options() };
    let ours = Rig::connect(&cluster.kubeconfig(), &namespace, options);
    ours.add("a", data("1"));
    assert_eq!(ours.store.list_uncached(&ours.whole()).unwrap().len(), 1);

    let mut elsewhere = ours.whole();
    elsewhere.filter.namespace = Some("default".to_owned());
    for scope in [elsewhere, ours.about("", "Node").whole()] {
        assert!(matches!(ours.store.list_uncached(&scope), Err(ReadError::Denied(_))));
    }
}
