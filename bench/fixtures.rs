//! The objects that are measured on.

use serde_json::{Value, json};

pub const COMPONENTS: usize = 5;

/// A hundred Applications share a namespace.
pub fn namespace(application: usize) -> String {
    format!("team-{}", application / 100)
}

pub fn application(index: usize) -> Value {
    json!({
        "apiVersion": "app.k8s.io/v1beta1",
        "kind": "Application",
        "metadata": {"namespace": namespace(index), "name": format!("app-{index}")},
        "spec": {
            "selector": {"matchLabels": {"app": format!("app-{index}")}},
            "componentKinds": [{"group": "core", "kind": "ConfigMap"}],
        },
    })
}

pub fn components(index: usize) -> [Value; COMPONENTS] {
    std::array::from_fn(|part| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "namespace": namespace(index),
                "name": format!("app-{index}-{part}"),
                "labels": {"app": format!("app-{index}"), "environment": "production"},
            },
            "data": {"LOG_LEVEL": "info", "UPSTREAM": format!("http://app-{index}.internal:8080")},
        })
    })
}

/// Each Application, followed by its components.
pub fn fleet(applications: std::ops::Range<usize>) -> impl Iterator<Item = Value> {
    applications.flat_map(|index| std::iter::once(application(index)).chain(components(index)))
}

pub fn pod(privileged: bool) -> Value {
    let container = |name: &str, privileged: bool| {
        json!({
            "name": name,
            "image": format!("registry.example.com/shop/{name}:1.27.3"),
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "env": [{"name": "LOG_LEVEL", "value": "info"}],
            "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
            "volumeMounts": [{"name": "config", "mountPath": "/etc/shop", "readOnly": true}],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}, "periodSeconds": 10},
            "securityContext": {"privileged": privileged, "runAsNonRoot": true},
            "terminationMessagePath": "/dev/termination-log",
            "imagePullPolicy": "IfNotPresent",
        })
    };
    let toleration = |key: &str| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": "shop", "name": "web-6d4cf56db6-x7k2p", "labels": {"app": "web", "pod-template-hash": "6d4cf56db6"}},
        "spec": {
            "containers": [container("web", false), container("proxy", privileged)],
            "volumes": [{"name": "config", "configMap": {"name": "web", "defaultMode": 420}}],
            "tolerations": [toleration("node.kubernetes.io/not-ready"), toleration("node.kubernetes.io/unreachable")],
            "restartPolicy": "Always",
            "dnsPolicy": "ClusterFirst",
            "serviceAccountName": "web",
            "schedulerName": "default-scheduler",
            "terminationGracePeriodSeconds": 30,
        },
    })
}

pub fn review(pod: &Value) -> Value {
    let (kind, resource) = (
        json!({"group": "", "version": "v1", "kind": "Pod"}),
        json!({"group": "", "version": "v1", "resource": "pods"}),
    );
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
            "kind": kind, "requestKind": kind,
            "resource": resource, "requestResource": resource,
            "namespace": "shop",
            "name": pod["metadata"]["name"],
            "operation": "CREATE",
            "userInfo": {"username": "system:serviceaccount:kube-system:replicaset-controller", "groups": ["system:serviceaccounts", "system:authenticated"]},
            "object": pod,
            "oldObject": null,
            "dryRun": false,
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
        },
    })
}
