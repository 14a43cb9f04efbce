//! `builtin:baseline` and `builtin:restricted` against the API server's PodSecurity admission.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom as _;
use rand::{RngExt as _, SeedableRng as _};
use trimtab_contract::Object;

use super::*;

const COMBINATIONS: usize = 150;

/// A Pod that meets `restricted`.
fn hardened() -> Object {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let container = |name| json!([{"name": name, "image": "web:1", "securityContext": context}]);
    let spec = json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": container("web"), "initContainers": container("init"),
    });
    pod("", spec).into()
}

/// Each edit sets some JSON pointers. Every control has edits on both sides of its line.
fn edits() -> Vec<Vec<(String, Value)>> {
    let table =
        trimtab_yaml::documents(include_str!("standards.yaml")).next().unwrap().unwrap().value;
    let containers = ["/spec/containers/0", "/spec/initContainers/0"];
    let places = [
        ("pod", &[""][..]),
        ("container", &containers),
        ("either", &["/spec", containers[0], containers[1]]),
    ];
    let mut edits = vec![Vec::new()];
    for (section, prefixes) in places {
        for (edit, prefix) in table[section]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| prefixes.iter().map(move |at| (it, at)))
        {
            let place = |(pointer, value): (&String, &Value)| match pointer.strip_prefix('^') {
                Some(absolute) => (absolute.to_owned(), value.clone()),
                None => (format!("{prefix}{pointer}"), value.clone()),
            };
            edits.push(edit.as_object().unwrap().iter().map(place).collect());
        }
    }
    edits
}

#[test]
fn each_level_denies_the_pods_that_pod_security_admission_denies() {
    let Some(cluster) = Cluster::shared() else { return };
    let (edits, mut random) = (edits(), StdRng::seed_from_u64(1));
    let combined = (0..COMBINATIONS).map(|_| {
        let count = random.random_range(2..4);
        edits.sample(&mut random, count).flatten().cloned().collect()
    });
    let all: Vec<Vec<_>> = edits.iter().cloned().chain(combined).collect();
    let pods = all.iter().enumerate().map(|(number, edit)| {
        let mut pod = hardened();
        edit.iter().for_each(|(pointer, value)| pod.set(pointer, value.clone()));
        pod.set("/metadata/name", format!("pod-{number}"));
        Value::from(pod)
    });
    let (pods, project): (Vec<_>, _) = (pods.collect(), Project::new());
    project.write_objects("pods.jsonl", &pods);

    for level in ["baseline", "restricted"] {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        let namespace = format!("pod-security-{level}");
        cluster.create(
            "/api/v1/namespaces",
            &json!({"metadata": {"name": namespace, "labels": labels}}),
        );
        cluster.kubeconfig_for(&namespace, "default");
        let line = format!("check -f pods.jsonl --policies builtin:{level} -o json");
        let ours = violations(&project.trimtab(&line).exits(1, &[]));
        let (mut counts, mut wrong) = ([0, 0], String::new());
        for (pod, edit) in pods.iter().zip(&all) {
            let (code, answer) = dry_run(cluster, &namespace, pod);
            // A malformed or invalid Pod never reaches PodSecurity.
            if matches!(code, 400 | 422) {
                continue;
            }
            let message = answer["message"].as_str().unwrap_or_default();
            let is_denied = message.contains("violates PodSecurity");
            assert!(is_denied || code == 201, "{answer}");
            counts[usize::from(is_denied)] += 1;
            let found: Vec<_> =
                ours.iter().filter(|it| it["object"]["name"] == pod["metadata"]["name"]).collect();
            if found.is_empty() == is_denied || found.iter().any(|it| it["field"].is_null()) {
                wrong += &format!(
                    "{level}: {}\n  server: {message}\n  ours: {}\n",
                    json!(edit),
                    json!(found)
                );
            }
        }
        println!("{level}: {} allowed, {} denied", counts[0], counts[1]);
        assert!(wrong.is_empty() && counts.iter().all(|count| *count > 50), "{counts:?}\n{wrong}");
    }
}
