//! What is watched on a cluster, and how it is shared.

use std::time::Duration;

use serde_json::json;
use trimtab_core::store::{StoreReader, WatchScope};
use trimtab_kube::StoreOptions;

use super::rig::{Rig, assert_refused, data, options};
use crate::support::cluster::{Cluster, Requests, crd, eventually};

/// Returns a rig for a kind that no other test has.
fn own_kind(cluster: &Cluster, group: &str, options: StoreOptions) -> Rig {
    cluster.install_crd(&crd(group, "Thing"));
    Rig::on(cluster, options).about(group, "Thing")
}

#[test]
fn a_kind_is_listed_once_in_pages_and_its_first_listing_is_no_change() {
    // The garbage collector would list it too.
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let silence_timeout = Duration::from_secs(6);
    let options = StoreOptions { page_size: 3, silence_timeout, ..options() };
    let ours = own_kind(&cluster, "paged.example", options);
    let count = |verb| cluster.count_requests(|r| r.group == "paged.example" && r.verb == verb);
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    for name in names {
        cluster.apply(&ours.object(name, json!({})));
    }
    let lists = || {
        let is_ours = |r: &Requests| r.group == "paged.example" && r.verb == "LIST";
        cluster.count_requests(|r| is_ours(r) && r.code == "200")
    };
    let before = lists();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(ours.names(&ours.whole()).unwrap(), names));
        }
    });
    assert_eq!(ours.names(&ours.selecting("!label")).unwrap(), names);
    assert_eq!(ours.store.watches().iter().map(|watch| watch.objects).sum::<usize>(), 7);

    let ended = count("WATCH");
    eventually("the server has ended the watch twice", || count("WATCH") >= ended + 2);
    assert_eq!(lists() - before, 2, "a page of 3, and a larger one");
    cluster.apply(&ours.object("h", json!({})));
    assert_eq!(ours.await_heard("+h"), ["+h"]);
}

#[test]
fn overlapping_watches_tell_a_change_once_and_give_way_to_a_wider_one() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let (red, round) = (ours.selecting("red"), ours.selecting("round"));
    ours.await_names(&red, &[]);
    ours.await_names(&round, &[]);
    let labels = json!({"metadata": {"labels": {"red": "", "round": ""}}});
    let apple = cluster.apply(&ours.object("apple", labels.clone()));
    ours.await_heard("+apple");
    assert_eq!([ours.names(&red).unwrap(), ours.names(&round).unwrap()], [["apple"]; 2]);
    cluster.apply(&ours.object("cherry", labels));
    assert_eq!(ours.await_heard("+cherry"), ["+apple", "+cherry"]);

    cluster.patch(&cluster.path_of(&apple), &json!({"metadata": {"labels": {"red": null}}}));
    ours.await_names(&red, &["cherry"]);
    assert_eq!(ours.names(&round).unwrap(), ["apple", "cherry"]);

    assert_eq!(ours.store.watches().len(), 2);
    ours.await_names(&ours.scope(), &["apple", "cherry"]);
    eventually("only the wide watch is left", || ours.store.watches().len() == 1);
    assert_eq!(ours.names(&red).unwrap(), ["cherry"]);
    assert_eq!(ours.store.watches().len(), 1);
}

#[test]
fn a_write_shows_at_every_version_that_is_read() {
    let Some(cluster) = Cluster::shared() else { return };
    let proxy = cluster.proxy();
    let namespace = cluster.new_namespace("versions");
    let ours = Rig::connect(&proxy.kubeconfig(&cluster.kubeconfig()), &namespace, options());
    let ours = ours.about("autoscaling", "HorizontalPodAutoscaler");
    let old = WatchScope { version: "v1".to_owned(), ..ours.scope() };
    let read_old = || ours.store.get(&old, Some(&namespace), "a").unwrap().map(|o| o.parse());
    assert!(read_old().is_none());

    ours.delay_events(&proxy);
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"});
    let made = ours.add("a", json!({"spec": {"maxReplicas": 2, "scaleTargetRef": target}}));
    assert_eq!(read_old().unwrap().api_version(), "autoscaling/v1");
    ours.delete(&made).unwrap();
    assert!(read_old().is_none());
}

#[test]
fn a_deeply_nested_object_is_read_with_its_depths_cut_and_they_are_never_overwritten() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = own_kind(cluster, "deep.example", options());
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let content = || json!({"spec": {"deep": deep, "flat": 1}});
    cluster.apply(&ours.object("listed", content()));
    assert_eq!(ours.get("listed").unwrap().parse()["spec"]["flat"], 1);
    cluster.apply(&ours.object("watched", content()));
    let watched = eventually("the event arrives", || ours.get("watched"));

    let merged = ours.merge(&watched, json!({"spec": {"flat": 2}})).unwrap().unwrap();
    assert_eq!(merged.parse()["spec"]["flat"], 2);
    assert_refused(ours.merge(&merged, json!({"spec": merged.parse()["spec"]})), "Invalid");
}

#[test]
fn a_watch_stops_once_it_is_neither_needed_nor_read() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let watched_after_sweep = |needed| {
        ours.store.stop_unneeded(|_| needed);
        ours.store.watches().len()
    };
    assert!(ours.get("a").is_none());
    assert_eq!([true, true, false, false].map(watched_after_sweep), [1, 1, 1, 0]);
    cluster.apply(&ours.object("a", data("1")));
    assert!(ours.get("a").is_some());
}
