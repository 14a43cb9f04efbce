//! What the engine guarantees to every plugin about deleting, drift and failing passes.

use super::*;

const RUNS: &str = "passes_total";

fn applying(grant: Value, object: &Value) -> Option<Site<'static>> {
    let site = site_of(json!({"probe": probe(writing(&[grant]))}))?;
    site.apply(probed("p", json!({"steps": [[apply(object.clone(), "tracked")]]})));
    Some(site)
}

fn may_apply(group: &str, kind: &str) -> Value {
    json!({"group": group, "kind": kind, "verbs": ["apply"]})
}

/// Returns the path of an object in the site's namespace, once it exists.
fn created(site: &Site, object: &Value) -> String {
    let mut object = object.clone();
    object["metadata"]["namespace"] = json!(site.namespace);
    let path = site.cluster.path_of(&object);
    eventually("it exists", || site.cluster.get(&path));
    path
}

#[test]
fn a_key_that_is_added_inside_an_atomic_field_is_drift_and_its_repair_names_the_author() {
    let deny_all = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"},
        "spec": {"podSelector": {}, "policyTypes": ["Ingress"]},
    });
    let Some(site) = applying(may_apply("networking.k8s.io", "NetworkPolicy"), &deny_all) else {
        return;
    };
    let _controller = site.start("");
    let path = created(&site, &deny_all);
    let edit = json!({"spec": {"podSelector": {"matchLabels": {"selects": "nothing"}}}});
    site.cluster.patch(&format!("{path}?fieldManager=editor"), &edit);
    let policy = format!("NetworkPolicy {}/deny", site.namespace);
    noted(&site, "DriftRepaired", &format!("{policy}: /spec/podSelector was changed by editor"));
    assert_eq!(site.cluster.get(&path).unwrap()["spec"]["podSelector"], json!({}));
}

#[test]
fn a_restart_applies_nothing_that_the_server_has_only_respelt() {
    let limits = json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "limits"},
        "spec": {"limits": [{"type": "Container", "max": {"cpu": 0.5, "memory": "1024Mi"}}]},
    });
    let Some(site) = applying(may_apply("", "LimitRange"), &limits) else { return };
    let mut first = site.start("");
    created(&site, &limits);
    first.terminate();

    let second = site.start("");
    eventually("the subject has had a pass", || second.metric(RUNS) > 0.0);
    assert_eq!(second.metric("writes_total"), 0.0);
}

#[test]
fn nulls_reach_a_custom_resource_where_its_schema_allows_them_and_warnings_become_events() {
    let mut charts = crd("nulls.example", "Chart");
    let fields = json!({
        "values": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "timeout": {"type": "string"},
    });
    let spec = json!({"type": "object", "properties": fields});
    let version = &mut charts["spec"]["versions"][0];
    version["schema"]["openAPIV3Schema"] = json!({"type": "object", "properties": {"spec": spec}});
    (version["deprecated"], version["deprecationWarning"]) = (json!(true), json!("move to v2"));
    let chart = json!({
        "apiVersion": "nulls.example/v1", "kind": "Chart", "metadata": {"name": "web"},
        "spec": {"values": {"limits": null}, "timeout": null},
    });
    let Some(cluster) = Cluster::shared() else { return };
    cluster.install_crd(&charts);
    let Some(site) =
        site_of(json!({"probe": probe(writing(&[may_apply("nulls.example", "Chart")]))}))
    else {
        return;
    };
    // An apply would drop the nulls from the script itself.
    let probes = format!("/apis/test.example/v1/namespaces/{}/probes", site.namespace);
    cluster.create(&probes, &probed("p", json!({"steps": [[apply(chart.clone(), "tracked")]]})));
    let _controller = site.start("");
    let path = created(&site, &chart);
    assert_eq!(cluster.get(&path).unwrap()["spec"], json!({"values": {"limits": null}}));
    noted(&site, "ServerWarning", "move to v2");
}

#[test]
fn pausing_the_subject_stops_deletions_that_are_under_way() {
    let Some(site) = probe_site(json!({"writesPerSecond": 2})) else { return };
    let names: Vec<_> = (0..60).map(|index| format!("old-{index:02}")).collect();
    for name in &names {
        site.apply(config_map(name, json!({})));
    }
    let controller = site.start("");
    let deletions: Vec<_> = names.iter().map(|name| delete(target("ConfigMap", name))).collect();
    let subject = site.apply(probed("p", json!({"steps": [deletions]})));
    goes(&site, &site.core("configmaps/old-00"));
    let pause = json!({"metadata": {"annotations": {"trimtab.dev/paused": "true"}}});
    site.cluster.patch(&subject, &pause);
    eventually("the pass has ended", || controller.metric(RUNS) > 0.0);
    assert!(config_maps(&site, "old-").contains_key("old-59"));
}

#[test]
fn a_subject_whose_passes_keep_failing_is_not_ready() {
    let mut manifest = writing(&[]);
    manifest["reconciles"] =
        json!([{"group": "test.example", "kind": "Probe", "failureCondition": "Ready"}]);
    let Some(site) = site_of(json!({"probe": probe(manifest)})) else { return };
    let _controller = site.start("");
    let subject = site.apply(probed("p", keeping("ungranted")));
    let ready = eventually("it has a condition", || {
        site.cluster.get(&subject)?.pointer("/status/conditions/0").cloned()
    });
    assert_eq!(
        [&ready["type"], &ready["status"], &ready["reason"]],
        ["Ready", "False", "PluginFailed"]
    );
    assert!(ready["message"].as_str().unwrap().contains("ConfigMap"), "{ready}");
}
