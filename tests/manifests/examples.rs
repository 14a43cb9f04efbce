use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::{apply, kubectl};
use crate::support::cluster::{Cluster, crd, eventually};
use crate::support::guests::repository;
use crate::support::pod::Pod;
use crate::support::project::{Output, Project, probe, probed};

/// Runs the command in the first line of the example's RBAC, and returns it and the rest of the file.
fn generated_rbac() -> (Output, String) {
    let file = fs::read_to_string(repository().join("examples/namespaced/rbac.yaml")).unwrap();
    let (line, rest) = file.strip_prefix("# trimtab ").unwrap().split_once('\n').unwrap();
    let project = Project::new();
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    (Output::of(command.current_dir(repository()), "").fine(), rest.to_owned())
}

#[test]
fn the_sidecars_role_is_what_its_command_prints() {
    let (printed, committed) = generated_rbac();
    assert_eq!(printed.hides("ClusterRole").stdout, committed);
}

#[test]
fn the_sidecar_reports_on_its_application_with_only_a_role() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let example = repository().join("examples/namespaced");
    let crds =
        Project::new().trimtab(&format!("manifests crds -c {}/trimtab.yaml", example.display()));
    cluster.install_crd(&super::object(&crds, "CustomResourceDefinition"));
    kubectl(&cluster, "create namespace shop", "");
    kubectl(&cluster, "label namespace shop pod-security.kubernetes.io/warn=restricted", "");
    eventually("kubectl knows the kind", || {
        kubectl(&cluster, "api-resources", "").contains("app.k8s.io")
    });
    kubectl(&cluster, &format!("apply --warnings-as-errors -k {}", example.display()), "");

    let pod = Pod::start(&cluster, "shop", "shop");
    let components_ready = |expected: &str| {
        let application = cluster.get("/apis/app.k8s.io/v1beta1/namespaces/shop/applications/shop");
        let status = application.unwrap()["status"].take();
        if status["componentsReady"] == expected { Ok(()) } else { Err(status) }
    };
    eventually("the Service alone is ready", || components_ready("1/2"));
    let available = json!({"type": "Available", "status": "True"});
    let status = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2, "conditions": [available]});
    cluster
        .patch("/apis/apps/v1/namespaces/shop/deployments/shop/status", &json!({"status": status}));
    eventually("the Deployment is ready too", || components_ready("2/2"));
    assert!(!pod.log().to_lowercase().contains("forbidden"), "{}", pod.log());
}

#[test]
fn a_running_controller_serves_every_metric_that_the_alerts_name() {
    let rules = fs::read_to_string(repository().join("examples/alerts/rules.yaml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let named: BTreeSet<_> = words.filter(|word| word.starts_with("trimtab_")).collect();
    assert!(named.len() >= rules.matches("- alert:").count());

    let Some(cluster) = Cluster::shared() else { return };
    let namespace = cluster.new_namespace("alerts");
    cluster.install_crd(&crd("alerts.example", "Probe"));
    let subjects = json!({"group": "alerts.example", "kind": "Probe"});
    let writes = json!([{"group": "alerts.example", "kind": "Probe", "verbs": ["patch"]}]);
    let project = Project::new();
    project.configure(json!({"probe": probe(json!({"reconciles": [subjects], "writes": writes}))}));
    apply(cluster, &project.trimtab("manifests crds").fine());
    apply(
        cluster,
        &project
            .trimtab(&format!("manifests install -c trimtab.yaml -n {namespace} --namespaced"))
            .fine(),
    );
    let absent = json!({"apiVersion": "alerts.example/v1", "kind": "Probe", "name": "absent"});
    for (name, script) in [
        ("failed", json!({"misdeed": "trap"})),
        ("refused", json!({"steps": [[{"action": "merge-patch", "target": absent, "body": {}}]]})),
        ("slowed", json!({"increment": "/status/count"})),
    ] {
        let mut subject = probed(name, script);
        subject["apiVersion"] = json!("alerts.example/v1");
        subject["metadata"]["namespace"] = json!(namespace);
        cluster.apply(&subject);
    }

    cluster.kubeconfig_for(&namespace, "tenant");
    let metadata = json!({"name": "shop", "namespace": namespace});
    let spec = json!({"serviceAccountName": "tenant", "applications": [{"name": "web", "enabled": false}]});
    for (api_version, kind, spec) in [
        ("trimtab.dev/v1alpha1", "NamespacedBundle", spec),
        ("app.k8s.io/v1beta1", "Application", json!({})),
    ] {
        cluster.apply(
            &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        );
    }

    let pod = Pod::start(cluster, &namespace, "trimtab");
    eventually("each has a series", || {
        let (_, metrics) = pod.get("http", "/metrics").unwrap();
        let served: BTreeSet<_> =
            metrics.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
        let missing: Vec<_> = named.difference(&served).map(|name| name.to_string()).collect();
        if missing.is_empty() && metrics.contains("result=\"failed\"") {
            Ok(())
        } else {
            Err(missing)
        }
    });
}
