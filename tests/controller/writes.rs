//! Drift is repaired, and a write that never holds is slowed, and no other.

use super::*;

#[test]
fn drift_and_deletion_are_repaired_and_other_fields_are_left() {
    let Some(site) = probe_site(json!({})) else { return };
    let _controller = site.start("");
    site.apply(probed("p", keeping("kept")));
    appears(&site, "kept");
    let path = site.core("configmaps/kept");
    site.cluster.patch(&path, &json!({"data": {"key": "drifted", "other": "theirs"}}));
    let repaired = json!({"key": "wanted", "other": "theirs"});
    eventually("it is repaired", || appears(&site, "kept")["data"] == repaired);
    site.cluster.delete(&path);
    assert_eq!(appears(&site, "kept")["data"], json!({"key": "wanted"}));
}

#[test]
fn drift_that_would_make_an_apply_invalid_is_repaired_too() {
    let grants = [
        may(&["apply"], "Service"),
        json!({"group": "apps", "kind": "Deployment", "verbs": ["apply"]}),
    ];
    let Some(site) = site_of(json!({"probe": probe(writing(&grants))})) else { return };
    let _controller = site.start("");
    let labels = json!({"app": "web"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {
        "selector": {"matchLabels": labels},
        "strategy": {"rollingUpdate": {"maxUnavailable": 0}},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web", "ports": [{"name": "http", "containerPort": 80}]}]}},
    }});
    let wanting = |port: u16| {
        let service = object(
            "Service",
            "web",
            json!({"spec": {"ports": [{"name": port.to_string() + "-tcp", "port": port}]}}),
        );
        probed(
            "p",
            json!({"steps": [[apply(service, "tracked"), apply(deployment.clone(), "tracked")]]}),
        )
    };
    let service = site.core("services/web");
    let deployment_path = format!("/apis/apps/v1/namespaces/{}/deployments/web", site.namespace);
    let ports = || {
        let ports = site.cluster.get(&service).unwrap_or_default()["spec"]["ports"].take();
        ports.as_array().into_iter().flatten().map(|port| port["port"].clone()).collect::<Value>()
    };
    let strategy = || {
        site.cluster.get(&deployment_path).unwrap_or_default()["spec"]["strategy"]["type"].take()
    };
    site.apply(wanting(80));
    eventually("both exist", || ports() == json!([80]) && strategy() == "RollingUpdate");

    site.cluster.patch(&service, &json!({"spec": {"ports": [{"name": "80-tcp", "port": 81}]}}));
    site.cluster.patch(
        &deployment_path,
        &json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}),
    );
    eventually("both are repaired", || ports() == json!([80]) && strategy() == "RollingUpdate");

    let containers = json!([
        {"name": "web", "image": "web", "ports": [{"name": "http", "containerPort": 81}]},
        {"name": "sidecar", "image": "theirs"},
    ]);
    site.cluster.patch(
        &deployment_path,
        &json!({"spec": {"template": {"spec": {"containers": containers}}}}),
    );
    let repaired = eventually("the container's port is repaired", || {
        let pod = site.cluster.get(&deployment_path)?["spec"]["template"]["spec"].take();
        (pod["containers"][0]["ports"][0]["containerPort"] == 80).then_some(pod)
    });
    assert_eq!(repaired["containers"][1]["name"], "sidecar");

    site.apply(wanting(8080));
    eventually("the repair has kept no claim on the old port", || ports() == json!([8080]));
}

#[test]
fn a_fight_slows_one_subject_names_the_field_and_the_rival_and_loses_no_work() {
    let Some(site) = probe_site(json!({})) else { return };
    let controller = site.start("");
    let subject = site.apply(probed("p", keeping("contested")));
    appears(&site, "contested");
    let mut theirs = config_map("contested", json!({"key": "theirs"}));
    theirs["metadata"]["namespace"] = json!(site.namespace);
    let note = format!(
        "/data/key of ConfigMap {}/contested keeps being changed back by rival",
        site.namespace
    );
    eventually("the rival is named", || {
        site.cluster.apply_as("rival", &theirs);
        controller.log().contains(&note)
    });
    assert_eq!(noted(&site, "Slowed", &note)["regarding"]["name"], "p");
    assert!(controller.metric("slowed_passes_total") > 0.0);

    site.apply(probed("q", keeping("calm")));
    appears(&site, "calm");
    eventually("the last word is ours", || appears(&site, "contested")["data"]["key"] == "wanted");

    // A new object of that name starts afresh.
    let slowed = controller.metric("slowed_passes_total");
    site.cluster.delete(&subject);
    site.cluster.apply_as("rival", &theirs);
    site.apply(probed("p", keeping("contested")));
    eventually("it is repaired", || appears(&site, "contested")["data"]["key"] == "wanted");
    assert_eq!(controller.metric("slowed_passes_total"), slowed);
}

#[test]
fn an_object_that_another_keeps_creating_again_slows_its_deletion() {
    let Some(site) = probe_site(json!({})) else { return };
    let controller = site.start("");
    site.apply(probed("p", json!({"steps": [[delete(target("ConfigMap", "weed"))]]})));
    eventually("the rival is named", || {
        let weeds = site.core("configmaps?fieldManager=gardener");
        site.cluster.request("POST", &weeds, Some(&config_map("weed", json!({"a": "b"}))));
        controller.log().contains("weed keeps being created again by gardener")
    });
    noted(&site, "Slowed", "by gardener");
    goes(&site, &site.core("configmaps/weed"));
}

#[test]
fn a_field_that_the_server_drops_is_named_and_causes_no_loop() {
    let mut strict = crd("strict.example", "Strict");
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    strict["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec, "status": {"type": "object"}}});
    let kind = json!({"group": "strict.example", "kind": "Strict"});
    let mut grant = kind.clone();
    grant["verbs"] = json!(["patch"]);
    let manifest = json!({"reconciles": [kind], "writes": [grant]});
    let Some(site) = site_of(json!({"probe": probe(manifest)})) else { return };
    site.cluster.install_crd(&strict);
    let controller = site.start("");
    site.apply(json!({
        "apiVersion": "strict.example/v1",
        "kind": "Strict",
        "metadata": {"name": "s"},
        "spec": {"increment": "/status/unknown", "requeueAfterMs": 1},
    }));
    noted(&site, "FieldDropped", "/status/unknown");
    noted(&site, "Slowed", "keeps dropping /status/unknown");
    controller.logs("the next write waits 2s");
    assert!(controller.metric("writes_total") < 15.0);
}
