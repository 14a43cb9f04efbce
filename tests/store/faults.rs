//! Connections that lag, drop and go silent, and a server that restarts.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use trimtab_core::store::{RefusalReason, StoreReader, WriteError};
use trimtab_kube::StoreOptions;

use super::rig::{Rig, assert_conflict, assert_refused, assert_unavailable, data, options};
use crate::support::cluster::{Cluster, Proxy, eventually};

/// Returns a store that has synced on `changed`, `kept` and `vanished`. It polls for kinds only
/// once.
fn behind_a_proxy(cluster: &Cluster, options: StoreOptions) -> (Rig, Proxy) {
    let proxy = cluster.proxy();
    let namespace = cluster.new_namespace("faults");
    let options = StoreOptions { discovery_interval: Duration::from_secs(3600), ..options };
    let ours = Rig::connect(&proxy.kubeconfig(&cluster.kubeconfig()), &namespace, options);
    let names = ["changed", "kept", "vanished"];
    for name in names {
        cluster.apply(&ours.object(name, data("1")));
    }
    ours.await_names(&ours.scope(), &names);
    (ours, proxy)
}

fn change_unseen(cluster: &Cluster, ours: &Rig) {
    cluster.apply(&ours.object("changed", data("2")));
    cluster.delete(&cluster.path_of(&ours.object("vanished", data("1"))));
    cluster.apply(&ours.object("came", data("1")));
}

#[track_caller]
fn assert_catches_up(ours: &Rig) {
    assert_eq!(ours.await_heard("+came"), ["~changed", "-vanished", "+came"]);
    ours.await_names(&ours.scope(), &["came", "changed", "kept"]);
}

#[test]
fn a_dropped_connection_loses_no_change() {
    let Some(cluster) = Cluster::shared() else { return };
    let max_lag = Duration::from_secs(3600);
    let (ours, proxy) = behind_a_proxy(cluster, StoreOptions { max_lag, ..options() });
    proxy.cut();
    change_unseen(cluster, &ours);
    assert_eq!(ours.names(&ours.scope()).unwrap(), ["changed", "kept", "vanished"]);
    proxy.restore();
    assert_catches_up(&ours);
}

#[test]
fn a_silent_connection_is_given_up() {
    let Some(cluster) = Cluster::shared() else { return };
    let silence_timeout = Duration::from_secs(4);
    let (ours, proxy) = behind_a_proxy(cluster, StoreOptions { silence_timeout, ..options() });
    proxy.silence();
    change_unseen(cluster, &ours);
    assert_catches_up(&ours);
}

#[test]
fn a_watch_that_stays_broken_stops_answering_until_it_recovers() {
    let Some(cluster) = Cluster::shared() else { return };
    let max_lag = Duration::from_millis(300);
    let (ours, proxy) = behind_a_proxy(cluster, StoreOptions { max_lag, ..options() });
    proxy.cut();
    eventually("reads fail", || ours.names(&ours.scope()).is_err());
    assert!(assert_unavailable(ours.names(&ours.scope())).contains("cannot reach"));
    change_unseen(cluster, &ours);
    proxy.restore();
    ours.await_kind_change();
    assert_catches_up(&ours);
}

#[test]
fn a_restart_of_the_server_is_ridden_out_and_a_410_leads_to_a_relist() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let max_lag = Duration::from_secs(3600);
    let (ours, proxy) = behind_a_proxy(&cluster, StoreOptions { max_lag, ..options() });
    let kept = ours.get("kept").unwrap();
    proxy.cut();
    change_unseen(&cluster, &ours);
    cluster.stop_api_server();

    let newcomer = Rig::connect(&cluster.kubeconfig(), &ours.namespace, options());
    assert_unavailable(newcomer.store.kind(&newcomer.kind));
    assert!(newcomer.store.outage().is_some());
    // A new server has no history from before its start.
    cluster.restart_api_server();
    let from = kept.resource_version();
    let (_, event) =
        cluster.request("GET", &format!("/api/v1/configmaps?watch=1&resourceVersion={from}"), None);
    assert_eq!(event["object"]["code"], 410);

    proxy.restore();
    assert_catches_up(&ours);
    assert!(Arc::ptr_eq(&kept, &ours.get("kept").unwrap()));
    newcomer.await_kind_change();
    newcomer.await_names(&newcomer.scope(), &["came", "changed", "kept"]);
    assert_eq!(newcomer.store.outage(), None);
}

#[test]
fn a_refusal_ends_reads_only_once_the_server_is_ready() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let kubeconfig = cluster.kubeconfig_for("default", "reader");
    let kubectl = |line: &str| cluster.kubectl(&Vec::from_iter(line.split(' ')), "");
    kubectl("create role reader --verb=list,watch --resource=configmaps");
    kubectl("create rolebinding reader --role=reader --serviceaccount=default:reader");
    let proxy = cluster.proxy();
    let options = StoreOptions { max_lag: Duration::from_secs(3600), ..options() };
    let ours = Rig::connect(&proxy.kubeconfig(&kubeconfig), "default", options);
    let scope = ours.scope();
    ours.await_names(&scope, &[]);

    std::thread::scope(|threads| {
        let restart = threads.spawn(|| cluster.restart_api_server());
        eventually("the server is back", || {
            ours.names(&scope).unwrap();
            restart.is_finished()
        });
    });
    kubectl("create configmap after");
    eventually("the watch is back", || ours.names(&scope).unwrap() == ["after"]);

    kubectl("delete rolebinding reader");
    let refusal = eventually("reads end", || {
        proxy.drop_connections();
        ours.names(&scope).err()
    });
    assert!(refusal.to_string().contains("Forbidden"), "{refusal}");
}

#[test]
fn late_events_neither_roll_back_our_writes_nor_resurrect_what_we_deleted() {
    let Some(cluster) = Cluster::shared() else { return };
    let (ours, proxy) = behind_a_proxy(cluster, options());
    ours.delay_events(&proxy);
    ours.reapply(&ours.add("a", data("1")), data("2")).unwrap();
    for _ in 0..2 {
        ours.delete(&ours.add("b", data("1"))).unwrap();
    }
    let (changed, vanished) = (ours.get("changed").unwrap(), ours.get("vanished").unwrap());
    change_unseen(cluster, &ours);
    assert_conflict(ours.merge(&changed, data("3")));
    assert_conflict(ours.merge(&vanished, data("3")));
    assert_eq!(ours.names(&ours.scope()).unwrap(), ["a", "changed", "kept"]);

    proxy.restore();
    let once_each = ["+a", "~a", "+b", "-b", "+b", "-b", "~changed", "-vanished", "+came"];
    assert_eq!(ours.await_heard("+came"), once_each);
}

#[test]
fn reads_never_deny_a_write_whose_answer_was_lost() {
    let Some(cluster) = Cluster::shared() else { return };
    let max_lag = Duration::from_secs(3600);
    let (ours, proxy) = behind_a_proxy(cluster, StoreOptions { max_lag, ..options() });
    let lose_answer = |name, breakage: fn(&Proxy)| {
        // This leaves an idle connection, so that the write gets through the silence.
        ours.add(&format!("before-{name}"), data("1"));
        proxy.silence();
        std::thread::scope(|scope| {
            let write = scope.spawn(|| ours.create(name, data("1")));
            let path = cluster.path_of(&ours.object(name, data("1")));
            eventually("the write has happened", || cluster.get(&path));
            breakage(&proxy);
            assert_refused(write.join().unwrap(), "Unavailable");
        });
    };
    lose_answer("a", Proxy::cut);
    assert_unavailable(ours.names(&ours.scope()));
    proxy.restore();
    ours.await_kind_change();
    assert!(ours.get("a").is_some());

    lose_answer("b", Proxy::drop_connections);
    assert!(ours.get("b").is_some());
}

#[test]
fn a_write_that_gets_no_answer_ends_at_its_deadline() {
    let Some(cluster) = Cluster::shared() else { return };
    let request_timeout = Duration::from_secs(8);
    let (ours, proxy) = behind_a_proxy(cluster, StoreOptions { request_timeout, ..options() });
    ours.add("leaves-an-idle-connection", data("1"));
    proxy.silence();
    assert!(assert_refused(ours.create("a", data("1")), "Unavailable").contains("in time"));
    assert!(ours.get("a").is_some());
}

#[test]
fn a_server_error_makes_a_write_unavailable_and_leaves_reads_working() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let own = ours.add("a", data("1"));
    assert!(ours.get("a").is_some());
    let rule = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"],
    });
    cluster.apply(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": ours.namespace},
        "webhooks": [{
            "name": "nobody.faults.example",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": ours.namespace, "name": "nobody"}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ours.namespace}},
            "rules": [rule],
        }],
    }));
    let refusal = eventually("the webhook is in force", || ours.reapply(&own, data("1")).err());
    assert!(assert_refused(Err(refusal), "Unavailable").contains("nobody.faults.example"));
    assert_eq!(ours.get("a").unwrap().precondition(), own.precondition());
}

#[test]
fn a_throttled_write_is_retried_only_while_the_gate_is_open() {
    let Some(cluster) = Cluster::shared() else { return };
    let namespace = cluster.new_namespace("throttled");
    let flow_control = |kind: &str, spec| {
        let api_version = "flowcontrol.apiserver.k8s.io/v1";
        let metadata = json!({"name": namespace});
        cluster.apply(
            &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        )
    };
    let no_seats = json!({
        "nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"},
    });
    flow_control("PriorityLevelConfiguration", json!({"type": "Limited", "limited": no_seats}));
    let account = json!({"namespace": namespace, "name": "robot"});
    let creates =
        json!({"verbs": ["create"], "apiGroups": [""], "resources": ["*"], "namespaces": ["*"]});
    let subject = json!({"kind": "ServiceAccount", "serviceAccount": account});
    let rule = json!({"subjects": [subject], "resourceRules": [creates]});
    flow_control(
        "FlowSchema",
        json!({"priorityLevelConfiguration": {"name": namespace}, "rules": [rule]}),
    );

    // The gate is asked on the writer's thread. It lets each writer's first request through.
    thread_local!(static ASKED: Cell<bool> = const { Cell::new(false) });
    let may_write = Arc::new(|| !ASKED.replace(true));
    let kubeconfig = cluster.kubeconfig_for(&namespace, "robot");
    let ours = Rig::connect(&kubeconfig, &namespace, StoreOptions { may_write, ..options() });
    // Even with no seats one request at a time is served, so it takes a crowd.
    eventually("a retry finds the gate closed", || {
        std::thread::scope(|scope| {
            let writers = [(); 16].map(|()| scope.spawn(|| ours.create("a", data("1"))));
            let stopped = WriteError::refused(RefusalReason::Unavailable, "writes are stopped");
            writers.map(|writer| writer.join().unwrap().unwrap_err()).contains(&stopped)
        })
    });
}
