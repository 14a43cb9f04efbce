//! Writes whose effects only a real API server has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use trimtab_core::clock::Clock;
use trimtab_core::store::memory::MemoryStore;
use trimtab_core::store::{ApplyPrecondition, Operation, StoreReader, WriteError};
use trimtab_kube::StoreOptions;

use super::rig::{Rig, assert_refused, data, options};
use crate::support::cluster::{Cluster, eventually};

#[test]
fn an_adoption_deletes_nothing_and_makes_the_applied_fields_ours_alone() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let by_hand = |name| ours.object(name, json!({"data": {"ours": "1", "unmentioned": "1"}}));
    cluster.kubectl(&["apply", "-f", "-"], &by_hand("client-side").to_string());
    cluster.kubectl(&["apply", "--server-side", "-f", "-"], &by_hand("server-side").to_string());
    let untracked = cluster.path_of(&cluster.apply(&by_hand("untracked")));
    cluster.patch(&untracked, &json!({"metadata": {"managedFields": [{}]}}));
    cluster.apply_as("operator", &ours.object("server-side", json!({"data": {"theirs": "1"}})));

    for name in ["client-side", "server-side", "untracked"] {
        let found = ours.get(name).unwrap();
        let wanted = json!({"data": {"ours": "1"}});
        let adopted =
            ours.apply(name, wanted, ApplyPrecondition::Adopted(found.precondition()), false);
        let adopted = adopted.unwrap().unwrap();
        assert_eq!(adopted.parse()["data"], found.parse()["data"], "{name}");
        assert_eq!(ours.get(name).unwrap().precondition(), adopted.precondition(), "{name}");

        let dropped = ours.reapply(&adopted, json!({"data": {"new": "1"}})).unwrap().unwrap();
        let data = &dropped.parse()["data"];
        assert!(data["ours"].is_null() && data["unmentioned"] == "1", "{name}: {data}");
    }
    let managers = ours.store.other_field_managers(&ours.target("server-side"), "/data", "ours");
    assert_eq!(managers.unwrap(), ["operator"]);
}

#[test]
fn an_adoption_in_memory_takes_over_from_kubectl_too() {
    let ours = Rig::new(Arc::new(MemoryStore::new(Clock::system(), false)), "default");
    let mut exported = ours.object("a", json!({"data": {"ours": "1", "unmentioned": "1"}}));
    let fields = json!({"f:data": {"f:ours": {}, "f:unmentioned": {}}});
    let entry = json!({"manager": "kubectl", "operation": "Apply", "fieldsV1": fields});
    exported.set("/metadata/managedFields", vec![entry]);
    ours.store.put(exported);

    let precondition = ApplyPrecondition::Adopted(ours.get("a").unwrap().precondition());
    let adopted =
        ours.apply("a", json!({"data": {"ours": "1"}}), precondition, false).unwrap().unwrap();
    let dropped = ours.reapply(&adopted, json!({})).unwrap().unwrap();
    assert_eq!(dropped.parse()["data"], json!({"unmentioned": "1"}));
}

#[test]
fn another_field_manager_is_named_with_the_field_that_it_holds() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("", "PodTemplate");
    let with = |containers| json!({"template": {"spec": {"containers": containers}}});
    let both = with(json!([{"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1"}]));
    let own = ours.add("pod", both.clone());
    cluster.apply_as("updater", &ours.object("pod", with(json!([{"name": "b", "image": "b:2"}]))));

    let message = assert_refused(ours.reapply(&own, both), "Conflict");
    assert_eq!(message, r#"updater has set .template.spec.containers[name="b"].image"#);
    let managers =
        |pointer| ours.store.other_field_managers(&ours.target("pod"), pointer, "ours").unwrap();
    assert_eq!(managers("/template/spec/containers/1/image"), ["updater"]);
    assert_eq!(managers("/template/spec/containers"), ["updater"]);
    assert!(managers("/template/spec/containers/0/image").is_empty());
}

#[test]
fn a_refusal_gives_the_reason_and_the_cause() {
    let Some(cluster) = Cluster::shared() else { return };
    let mut ours = Rig::on(cluster, options());
    let apply =
        |ours: &Rig, name, content| ours.apply(name, content, ApplyPrecondition::Nothing, true);
    assert!(assert_refused(apply(&ours, "A b", data("1")), "Invalid").contains("metadata.name"));
    assert!(assert_refused(apply(&ours, "a", json!({"dat": 1})), "Invalid").contains(".dat"));
    assert_refused(apply(&ours, "../secrets/a", data("1")), "Invalid");
    ours.namespace = "absent".to_owned();
    assert!(assert_refused(apply(&ours, "a", data("1")), "NotFound").contains("\"absent\""));
}

#[test]
fn a_refusal_never_quotes_a_secret() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("", "Secret");
    let mistyped = json!({"stringData": {"pin": 8_675_309}});
    let path = cluster.path_of(&ours.object("a", json!({})));
    let own = ours.add("a", json!({}));
    let (_, answer) = cluster.request("PATCH", &path, Some(&mistyped));
    assert!(answer.to_string().contains("8675309"), "the server no longer quotes it: {answer}");

    for refused in [
        ours.merge(&own, mistyped.clone()),
        ours.reapply(&own, mistyped.clone()),
        ours.create("b", mistyped),
    ] {
        let error = refused.unwrap_err().to_string();
        assert!(error.contains("withheld") && !error.contains("8675309"), "{error}");
    }
    let keyless = ours.create("c", json!({"type": "kubernetes.io/tls"}));
    assert!(assert_refused(keyless, "Invalid").contains("data[tls.key]: FieldValueRequired"));
}

#[test]
fn a_delete_takes_dependents_along_and_tells_what_is_left_for_now() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]});
    // Unless told otherwise, a Job orphans its dependents.
    let jobs = ours.about("batch", "Job");
    for (name, foreground) in [("background", false), ("foreground", true)] {
        let job = jobs.add(name, json!({"spec": {"template": {"spec": pod}}}));
        let owner =
            json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job.uid()});
        ours.add(name, json!({"metadata": {"ownerReferences": [owner]}}));
        let left = jobs
            .write(name, Operation::Delete { foreground, precondition: job.precondition() })
            .unwrap();
        assert_eq!(left.is_some_and(|job| job.has_finalizer("foregroundDeletion")), foreground);
        eventually("both are gone", || ours.get(name).is_none() && jobs.get(name).is_none());
    }

    // With no kubelet, a Pod on a node stays for good.
    let pods = ours.about("", "Pod");
    let mut spec = pod;
    eventually("Pods are admitted", || pods.create("unscheduled", json!({"spec": spec})));
    assert!(pods.delete(&pods.get("unscheduled").unwrap()).unwrap().is_none());
    assert!(pods.get("unscheduled").is_none());
    spec["nodeName"] = "node".into();
    assert!(pods.delete(&pods.add("running", json!({"spec": spec}))).unwrap().is_some());
    assert!(pods.get("running").unwrap().is_deleting());
}

#[test]
fn a_closed_gate_stops_writes_and_not_reads() {
    let Some(cluster) = Cluster::shared() else { return };
    let open = Arc::new(AtomicBool::new(true));
    let gate = open.clone();
    let may_write = Arc::new(move || gate.load(Ordering::Relaxed));
    let ours = Rig::on(cluster, StoreOptions { may_write, ..options() });
    let own = ours.add("a", data("1"));

    open.store(false, Ordering::Relaxed);
    assert_eq!(ours.delete(&own).unwrap_err(), WriteError::stopped());
    assert_refused(ours.reapply(&own, data("2")), "Unavailable");
    assert_eq!(ours.get("a").unwrap().precondition(), own.precondition());
}
