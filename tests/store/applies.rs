//! Applies that need more than one request: ignored fields, leftovers and old API versions.

use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_contract::Object;
use trimtab_core::store::{ApplyPrecondition, CachedObject, Operation, StoreWriter, Write, mark};

use super::rig::{Rig, Written, assert_refused, options};
use crate::support::cluster::{Cluster, crd, eventually};

impl Rig {
    /// Returns a forced apply of the object `a`, with an ownership mark.
    pub fn marked_apply(&self, content: Value, precondition: ApplyPrecondition) -> Write {
        let mut object = self.object("a", content);
        let mark =
            json!({"plugin": "ours", "ownership": "shared", "object": object.key(), "hash": "1"});
        object.set(mark::POINTER, mark.to_string());
        let operation = Operation::Apply { object, force: true, precondition };
        Write::new(self.whole().kind, self.target("a"), self.plugin, operation)
    }

    #[track_caller]
    pub fn add_marked(&self, content: Value) -> Arc<CachedObject> {
        self.store.write(&self.marked_apply(content, ApplyPrecondition::Nothing)).unwrap().unwrap()
    }

    fn force(&self, own: &CachedObject, content: Value, ignored: &[&str]) -> Written {
        let mut write =
            self.marked_apply(content, ApplyPrecondition::Own { uid: own.uid().into() });
        write.ignored_fields = ignored.iter().map(|pointer| pointer.to_string()).collect();
        self.store.write(&write)
    }

    #[track_caller]
    fn forced(&self, own: &CachedObject, content: Value, ignored: &[&str]) -> Object {
        self.force(own, content, ignored).unwrap().unwrap().parse()
    }
}

fn workload(spec: Value) -> Value {
    let labels = json!({"app": "a"});
    let pod = json!({"containers": [{"name": "main", "image": "a:1"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let mut object = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
    json_patch::merge(&mut object["spec"], &spec);
    object
}

fn containers(containers: Value) -> Value {
    workload(json!({"template": {"spec": {"containers": containers}}}))
}

#[test]
fn a_field_keeps_its_value_while_it_is_ignored_and_can_be_removed_afterwards() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("apps", "Deployment");
    let own = ours.add_marked(workload(json!({"replicas": 4})));
    for _ in 0..2 {
        let live = ours.forced(&own, workload(json!({})), &["/spec/replicas"]);
        assert_eq!((live.at("/spec/replicas"), live.generation()), (&json!(4), Some(1)));
    }
    let unforced = ours.reapply(&own, workload(json!({"replicas": 3}))).unwrap().unwrap();
    assert_eq!(unforced.parse().at("/spec/replicas"), 3);

    ours.forced(&own, workload(json!({})), &["/spec/replicas"]);
    ours.forced(&own, workload(json!({"replicas": 3})), &[]);
    assert_eq!(ours.forced(&own, workload(json!({})), &[]).at("/spec/replicas"), 1);
}

#[test]
fn an_ignored_field_stays_in_its_list_item_and_goes_with_it() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("apps", "Deployment");
    let item = |name| json!({"name": name, "image": format!("{name}:1")});
    let own = ours.add_marked(containers(json!([item("a"), item("b")])));
    let images = ["/spec/template/spec/containers/*/image"];
    let live = ours.forced(&own, containers(json!([{"name": "a"}, {"name": "b"}])), &images);
    assert_eq!(live.at("/spec/template/spec/containers/1/image"), "b:1");

    let live = ours.forced(&own, containers(json!([{"name": "b"}])), &images);
    let left = live.items("/spec/template/spec/containers");
    assert_eq!((left.len(), &left[0]["image"]), (1, &json!("b:1")));
}

#[test]
fn an_ignored_field_inside_an_atomic_value_is_kept_whoever_set_it() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("", "Service");
    let service = |selector| json!({"spec": {"ports": [{"port": 80}], "selector": selector}});
    let own = ours.add_marked(service(json!({"app": "a", "colour": "blue"})));
    let apply = |app| ours.forced(&own, service(json!({"app": app})), &["/spec/selector/colour"]);
    assert_eq!(apply("b")["spec"]["selector"], json!({"app": "b", "colour": "blue"}));

    let switch = json!({"spec": {"selector": {"colour": "green"}}});
    cluster.patch(&cluster.path_of(&own.parse()), &switch);
    assert_eq!(apply("c")["spec"]["selector"], json!({"app": "c", "colour": "green"}));
}

#[test]
fn ignoring_a_field_that_is_not_ours_costs_no_request() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&crd("ignoring.example", "Widget"));
    let ours = Rig::on(cluster, options()).about("ignoring.example", "Widget");
    assert!(ours.get("a").is_none());
    let own = ours.add_marked(json!({"spec": {"size": 1, "count": 1}}));
    let apply = |size| ours.forced(&own, json!({"spec": {"size": size}}), &["/spec/count"]);
    assert_eq!(apply(2)["spec"], json!({"size": 2, "count": 1}));

    let count = |verbs: &[&str]| {
        cluster.count_requests(|r| r.group == "ignoring.example" && verbs.contains(&&*r.verb))
    };
    eventually("the applies are counted", || count(&["APPLY"]) == 2);
    let before = count(&["LIST", "GET", "PATCH"]);
    assert_eq!(apply(3)["spec"], json!({"size": 3, "count": 1}));
    eventually("the apply is counted", || count(&["APPLY"]) == 3);
    assert_eq!(count(&["LIST", "GET", "PATCH"]), before);
}

#[test]
fn a_field_that_is_dropped_after_an_adoption_from_another_tool_goes() {
    let Some(cluster) = Cluster::shared() else { return };
    for (manager, stays) in [
        ("helm", false),
        ("kustomize-controller", false),
        ("helm-controller", false),
        ("argocd-controller", false),
        ("argocd-application-controller", false),
        ("some-operator", true),
    ] {
        let ours = Rig::on(cluster, options());
        let both = json!({"data": {"kept": "1", "dropped": "1"}});
        cluster.apply_as(manager, &ours.object("a", both.clone()));
        let found = ours.get("a").unwrap();
        let adoption = ours.marked_apply(both, ApplyPrecondition::Adopted(found.precondition()));
        ours.store.write(&adoption).unwrap();
        let live = ours.forced(&found, json!({"data": {"kept": "1"}}), &[]);
        assert_eq!(live.text("/data/dropped").is_some(), stays, "{manager}");
    }
}

#[test]
fn a_default_that_the_new_spec_forbids_is_removed() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    for (kind, field, strategy) in
        [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")]
    {
        let ours = ours.about("apps", kind);
        let own = ours.add_marked(workload(json!({"replicas": 0})));
        let spec = json!({"replicas": 0, field: {"type": strategy}});
        assert_eq!(
            ours.forced(&own, workload(spec), &[])["spec"][field],
            json!({"type": strategy})
        );
    }
}

#[test]
fn an_injected_field_goes_with_the_part_that_is_no_longer_wanted() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options())
        .about("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
    let hooks = |client| {
        let hook = json!({"name": "a.leftover.example", "sideEffects": "None",
            "admissionReviewVersions": ["v1"], "clientConfig": client});
        json!({"webhooks": [hook]})
    };
    let service = json!({"service": {"namespace": "absent", "name": "absent"}});
    let own = ours.add_marked(hooks(service.clone()));
    cluster.apply_as("injector", &ours.object("a", hooks(service.clone())));
    let url = json!({"url": "https://127.0.0.1:1"});
    assert_eq!(ours.forced(&own, hooks(url.clone()), &[])["webhooks"][0]["clientConfig"], url);

    let ours = ours.about("apiextensions.k8s.io", "CustomResourceDefinition");
    let (plain, name) = (crd("leftover.example", "Widget"), "widgets.leftover.example");
    let mut converted = plain.clone();
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": service});
    converted["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    let own = ours.add(name, converted);
    let authority = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    let bundle = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, authority);
    let injected = json!({"webhook": {"clientConfig": {"caBundle": bundle}}});
    cluster.patch(&cluster.path_of(&plain), &json!({"spec": {"conversion": injected}}));
    let applied = ours.apply(name, plain, ApplyPrecondition::Own { uid: own.uid().into() }, true);
    assert_eq!(
        applied.unwrap().unwrap().parse()["spec"]["conversion"],
        json!({"strategy": "None"})
    );
}

#[test]
fn nothing_is_removed_where_the_wanted_object_is_itself_at_fault() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options()).about("apps", "StatefulSet");
    let own = ours.add_marked(workload(json!({})));
    let path = cluster.path_of(&own.parse());
    let scaled = cluster.patch(&path, &json!({"spec": {"replicas": 5}}));

    // The refusal names `replicas`, as one of the fields that may change.
    let size = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}});
    let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": size}]});
    assert_refused(ours.force(&own, workload(claims), &[]), "Invalid");
    assert_eq!(cluster.get(&path), Some(scaled));
}

#[test]
fn an_object_follows_its_kind_to_a_new_version_and_outlives_the_old_one() {
    let Some(cluster) = Cluster::shared() else { return };
    for (group, drops_old) in [("moved.example", false), ("dropped.example", true)] {
        let version = |name: &str, fields: Value| {
            let spec = json!({"type": "object", "properties": fields});
            let schema = json!({"type": "object", "properties": {"spec": spec}});
            json!({"name": name, "served": true, "storage": name == "v1",
                "schema": {"openAPIV3Schema": schema}})
        };
        let text = json!({"type": "string"});
        let old = version("v1beta1", json!({"port": text, "note": text}));
        let access = json!({"type": "string", "default": "deny"});
        let new = version("v1", json!({"port": text, "note": text, "access": access}));
        let mut definition = crd(group, "Listener");
        definition["spec"]["versions"] = json!([old, new]);
        cluster.install_crd(&definition);

        let ours = Rig::on(cluster, options()).about(group, "Listener");
        let mut first = ours.object("a", json!({"spec": {"port": "a", "note": "a"}}));
        first.set("/apiVersion", format!("{group}/v1beta1"));
        let own = CachedObject::new(cluster.apply_as("trimtab%2Fours", &first).into());
        let old_path = cluster.path_of(&first);
        cluster.patch(&old_path, &json!({"metadata": {"labels": {"by": "another"}}}));
        if drops_old {
            definition["spec"]["versions"] = json!([new]);
            cluster.apply(&definition);
            eventually("the old version is gone", || cluster.get(&old_path).is_none());
        }
        let live = ours.forced(&own, json!({"spec": {"port": "b"}}), &[]);
        assert_eq!(live["spec"], json!({"port": "b", "access": "deny"}), "{group}");
        assert_eq!(live.label("by"), Some("another"));
    }
}

#[test]
fn the_servers_warnings_are_passed_on_except_for_a_secret() {
    let Some(cluster) = Cluster::shared() else { return };
    let ours = Rig::on(cluster, options());
    let warnings = |ours: Rig| {
        let object = ours.object("a", json!({"hunter2": 1}));
        let create = Operation::Create { object };
        let write = Write::new(ours.whole().kind, ours.target("a"), ours.plugin, create);
        ours.store.write(&write).unwrap();
        write.warnings.take().join("\n")
    };
    assert_eq!(warnings(ours.about("", "ConfigMap")), r#"unknown field "hunter2""#);
    let withheld = warnings(ours.about("", "Secret"));
    assert!(withheld.contains("withheld") && !withheld.contains("hunter2"), "{withheld}");
}
