use super::*;

fn seen(status: Value) -> Value {
    and(json!({"observedGeneration": 2}), status)
}

#[test]
fn a_deployment_is_healthy_once_its_rollout_is_over() {
    let pods = |all, updated, available| {
        seen(json!({"replicas": all, "updatedReplicas": updated, "availableReplicas": available}))
    };
    expect_all(
        "apps/Deployment",
        json!({"replicas": 2}),
        [
            (Healthy, pods(2, 2, 2)),
            (Progressing, json!(null)),
            (Progressing, and(pods(2, 2, 2), json!({"observedGeneration": 1}))),
            (Progressing, pods(2, 1, 2)),
            (Progressing, pods(3, 2, 2)),
            (Progressing, pods(2, 2, 1)),
            (
                Degraded,
                and(pods(2, 1, 2), conditions("Progressing=False:ProgressDeadlineExceeded")),
            ),
        ],
    );
    expect_all(
        "apps/Deployment",
        json!({}),
        [(Progressing, pods(0, 0, 0)), (Healthy, pods(1, 1, 1))],
    );
    expect_all("apps/Deployment", json!({"replicas": 0}), [(Healthy, pods(0, 0, 0))]);
    expect_all("apps/Deployment", json!({"paused": true}), [(Suspended, pods(1, 1, 1))]);
}

#[test]
fn a_stateful_set_waits_for_the_pods_that_its_strategy_updates() {
    let rolling = |updated| {
        seen(
            json!({"readyReplicas": 3, "updatedReplicas": updated, "currentRevision": "a", "updateRevision": "b"}),
        )
    };
    let spec = |strategy| json!({"replicas": 3, "updateStrategy": strategy});
    expect_all(
        "apps/StatefulSet",
        spec(json!({})),
        [
            (Healthy, seen(json!({"readyReplicas": 3}))),
            (Progressing, seen(json!({"readyReplicas": 2}))),
            (Progressing, rolling(2)),
        ],
    );
    let partitioned = spec(json!({"rollingUpdate": {"partition": 1}}));
    expect_all("apps/StatefulSet", partitioned, [(Progressing, rolling(1)), (Healthy, rolling(2))]);
    expect_all("apps/StatefulSet", spec(json!({"type": "OnDelete"})), [(Healthy, rolling(0))]);
}

#[test]
fn a_stateful_set_that_is_rolled_back_half_way_waits_for_its_pods() {
    let back = |updated: Option<u8>| {
        seen(json!({
            "replicas": 3, "readyReplicas": 3, "currentReplicas": updated, "updatedReplicas": updated,
            "currentRevision": "a", "updateRevision": "a",
        }))
    };
    for strategy in [json!({"rollingUpdate": {"partition": 0}}), json!({"type": "RollingUpdate"})] {
        expect_all(
            "apps/StatefulSet",
            json!({"replicas": 3, "updateStrategy": strategy}),
            [(Progressing, back(None)), (Progressing, back(Some(1))), (Healthy, back(Some(3)))],
        );
    }
}

#[test]
fn a_stateful_set_waits_for_surplus_pods_to_go_and_new_ones_to_last() {
    let pods = |all, available| {
        seen(json!({"replicas": all, "readyReplicas": all, "availableReplicas": available}))
    };
    expect_all(
        "apps/StatefulSet",
        json!({"replicas": 2, "minReadySeconds": 60}),
        [(Healthy, pods(2, 2)), (Progressing, pods(2, 1)), (Progressing, pods(3, 3))],
    );
}

#[test]
fn daemon_sets_and_replica_sets_count_their_pods() {
    let pods = |updated, available| {
        seen(
            json!({"desiredNumberScheduled": 2, "updatedNumberScheduled": updated, "numberAvailable": available}),
        )
    };
    expect_all(
        "apps/DaemonSet",
        json!({}),
        [
            (Healthy, pods(2, 2)),
            (Progressing, pods(1, 2)),
            (Progressing, pods(2, 1)),
            // What a server stores before the controller has looked.
            (Progressing, json!({"desiredNumberScheduled": 0, "numberReady": 0})),
        ],
    );
    for kind in ["apps/ReplicaSet", "ReplicationController"] {
        expect_all(
            kind,
            json!({}),
            [
                (Healthy, seen(json!({"availableReplicas": 1}))),
                (Progressing, seen(json!({}))),
                (Degraded, seen(conditions("ReplicaFailure=True"))),
            ],
        );
    }
}

#[test]
fn jobs_are_judged_by_their_outcome() {
    expect_all(
        "batch/Job",
        json!({}),
        [
            (Progressing, json!({"startTime": "2030-01-01T00:00:00Z"})),
            (Healthy, conditions("Suspended=False Complete=True")),
            (Degraded, conditions("Failed=True")),
            (Suspended, conditions("Suspended=True")),
        ],
    );
    let ran = |succeeded| json!({"lastScheduleTime": "2030-01-02T00:00:00Z", "lastSuccessfulTime": succeeded});
    expect_all(
        "batch/CronJob",
        json!({}),
        [
            (Healthy, json!(null)),
            (Healthy, ran("2030-01-02T00:01:00Z")),
            (Degraded, ran("2030-01-01T00:01:00Z")),
            (Healthy, and(ran("2030-01-01T00:01:00Z"), json!({"active": [{}]}))),
        ],
    );
    expect_all("batch/CronJob", json!({"suspend": true}), [(Suspended, json!(null))]);
}

#[test]
fn a_pod_that_is_meant_to_end_is_not_healthy_until_it_has() {
    let ready = || and(conditions("Ready=True"), json!({"phase": "Running"}));
    let stuck = json!([{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    let restarted = json!([{"lastState": {"terminated": {"exitCode": 1}}}]);
    expect_all(
        "Pod",
        json!({}),
        [
            (Healthy, ready()),
            (Progressing, json!({"phase": "Running"})),
            (Degraded, json!({"phase": "Running", "containerStatuses": restarted})),
            (Degraded, json!({"phase": "Pending", "initContainerStatuses": stuck})),
            (Unknown, json!({"phase": "Unknown"})),
        ],
    );
    expect_all(
        "Pod",
        json!({"restartPolicy": "Never"}),
        [
            (Progressing, ready()),
            (Healthy, json!({"phase": "Succeeded"})),
            (Degraded, json!({"phase": "Failed"})),
        ],
    );
    let mut server = object("Pod", json!({"restartPolicy": "Never"}), ready());
    server.set_annotation("argocd.argoproj.io/ignore-restart-policy", "true");
    expect(Healthy, &server);
    server.set_annotation("helm.sh/hook", "test");
    expect(Progressing, &server);
}

#[test]
fn a_load_balancer_needs_an_address_of_either_sort() {
    let named = json!({"loadBalancer": {"ingress": [{"hostname": "lb.example"}]}});
    for kind in ["Service", "networking.k8s.io/Ingress"] {
        expect_all(
            kind,
            json!({"type": "LoadBalancer"}),
            [(Progressing, json!({})), (Healthy, named.clone())],
        );
    }
    expect_all("Service", json!({}), [(Healthy, json!(null))]);
}

#[test]
fn other_built_in_kinds_have_their_own_signs() {
    let budget = |healthy| seen(json!({"currentHealthy": healthy, "desiredHealthy": 2}));
    for (kind, state, status) in [
        ("PersistentVolumeClaim", Healthy, json!({"phase": "Bound"})),
        ("PersistentVolumeClaim", Progressing, json!(null)),
        ("PersistentVolume", Degraded, json!({"phase": "Failed"})),
        ("Node", Degraded, conditions("Ready=Unknown")),
        ("policy/PodDisruptionBudget", Healthy, budget(2)),
        ("policy/PodDisruptionBudget", Healthy, budget(0)),
        (
            "policy/PodDisruptionBudget",
            Degraded,
            seen(conditions("DisruptionAllowed=False:SyncFailed")),
        ),
        ("apiregistration.k8s.io/APIService", Progressing, conditions("Available=False")),
        ("apiextensions.k8s.io/CustomResourceDefinition", Healthy, conditions("Established=True")),
        (
            "apiextensions.k8s.io/CustomResourceDefinition",
            Progressing,
            conditions("Established=False:Installing"),
        ),
        (
            "apiextensions.k8s.io/CustomResourceDefinition",
            Degraded,
            conditions("NamesAccepted=False"),
        ),
        ("autoscaling/HorizontalPodAutoscaler", Healthy, conditions("AbleToScale=True")),
        (
            "autoscaling/HorizontalPodAutoscaler",
            Degraded,
            conditions("AbleToScale=True ScalingActive=False:FailedGetResourceMetric"),
        ),
        ("certificates.k8s.io/CertificateSigningRequest", Degraded, conditions("Denied=True")),
        ("rbac.authorization.k8s.io/ClusterRole", Healthy, json!(null)),
    ] {
        expect(state, &object(kind, json!({}), status));
    }
}

#[test]
fn whatever_is_being_deleted_is_waited_for() {
    for kind in ["ConfigMap", "acme.example/Widget"] {
        let mut going = object(kind, json!({}), json!(null));
        going.set("/metadata/deletionTimestamp", "2030-01-01T00:00:00Z");
        expect(Progressing, &going);
        assert!(!assess(&going).is_settled());
    }
}

#[test]
fn essentials_leave_out_the_bulk() {
    let secret = r#"{"kind": "Secret", "metadata": {"n\u0061me": "a", "managedFields": []}, "spec": null, "data": {}}"#;
    let Essentials(part) = serde_json::from_str(secret).unwrap();
    assert_eq!(*part, json!({"kind": "Secret", "metadata": {"name": "a"}, "spec": null}));
}
