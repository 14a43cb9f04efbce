use super::*;

const WIDGET: &str = "acme.example/Widget";

#[test]
fn only_an_object_with_no_sign_of_health_is_not_waited_for() {
    for (status, never_reported) in [
        (json!(null), true),
        (json!({}), true),
        (json!({"url": "https://a.example", "observedGeneration": 2}), true),
        (json!({"observedGeneration": 1}), false),
        (json!({"conditions": []}), false),
        (json!({"phase": "Wibble"}), false),
        (json!({"parents": []}), false),
    ] {
        let health = assess(&object(WIDGET, json!({}), status.clone()));
        assert_eq!((health.state, health.is_settled()), (Progressing, never_reported), "{status}");
    }
}

#[test]
fn conditions_are_read_by_their_polarity_and_reason() {
    for (state, list) in [
        (Healthy, "Ready=True"),
        (Healthy, "Available=True Progressing=True Degraded=False"),
        (Healthy, "Ready=True BackupConfigured=False:Disabled"),
        (Healthy, "Ready=False:Failed Ready=True"),
        (Progressing, "Ready=Unknown"),
        (Progressing, "Ready=False:Creating"),
        (Progressing, "Ready=False:DependencyNotReady"),
        (Progressing, "Ready=False Reconciling=True"),
        (Progressing, "Ready=True ControlPlaneUpdating=True"),
        (Progressing, "Installed=True PodsReady=False"),
        (Progressing, "Running=True:Running"),
        (Progressing, "Failed=False"),
        (Progressing, "PartiallyReady=True"),
        (Progressing, "Synced=True:ReconcileSuccess"),
        (Progressing, "Ready=False:DeploymentNotReady"),
        (Progressing, "Ready=Unknown:RevisionMissing"),
        (Progressing, "Ready=True Draining=True"),
        (Degraded, "Ready=Unknown:ProbeError"),
        (Degraded, "Ready=False"),
        (Degraded, "Ready=True Stalled=True"),
        (Degraded, "Ready=True Synced=False"),
        (Degraded, "Ready=True Backup=False:UploadFailed"),
        (Suspended, "Ready=Unknown Paused=True"),
    ] {
        expect(state, &object(WIDGET, json!({}), conditions(list)));
    }
}

#[test]
fn a_word_inside_the_name_of_a_condition_is_no_verdict() {
    for (state, list) in [
        (Healthy, "Ready=True DeadLetterSinkResolved=True"),
        (Healthy, "Ready=True DeadLetterSinkResolved=False:DeadLetterSinkNotConfigured"),
        (Healthy, "Ready=True FailOverConfigured=True ErrorReportingEnabled=True"),
        (Healthy, "Ready=True ScaleDown=True RestartOnFailure=True CrashDumps=True"),
        (Healthy, "Ready=True ReplicaDown=True BackupsPaused=True"),
        (Healthy, "Ready=True Metrics=False:EndpointMissing"),
        (Healthy, "ErrorPagesReady=True PauseImageAvailable=True LoggingConfigured=True"),
        (Progressing, "ErrorPagesReady=False"),
        (Progressing, "Installed=True ScalingDown=True"),
        (Progressing, "Installed=True WaitingForReady=True"),
        (Degraded, "Installed=True BackendDown=True"),
        (Degraded, "Ready=True BackupFailed=True"),
        (Degraded, "Ready=True ErrorOccurred=True"),
        (Degraded, "Ready=True FailedToBecomeReady=True"),
        (Degraded, "Ready=True InvalidSpec=True"),
        (Degraded, "Available=True Progressing=False:ProgressDeadlineExceeded"),
        (Suspended, "Ready=True ReconciliationPaused=True"),
    ] {
        expect(state, &object(WIDGET, json!({}), conditions(list)));
    }
}

#[test]
fn parts_and_counts_explain_an_object_that_is_not_ready() {
    let busy = |more| and(json!({"phase": "Progressing"}), more);
    expect_all(
        WIDGET,
        json!({}),
        [
            (Healthy, json!({"zones": [{"nodes": 2, "readyNodes": 2}]})),
            (Progressing, json!({"phase": "Running", "desiredNodes": 3, "readyNodes": 2})),
            (Healthy, and(conditions("Ready=True"), json!({"nodes": 3, "readyNodes": 2}))),
            (Degraded, json!({"shardsReady": "1/2", "failedShards": 1})),
            (Healthy, json!({"shardsReady": "2/2", "failedShards": 1})),
            (Suspended, busy(json!({"canary": {"stepState": "Paused"}}))),
            (Progressing, busy(json!({"canary": {"stepState": "NotPaused"}}))),
            (Healthy, json!({"phase": "Ready", "backups": {"state": "Paused"}})),
            (Degraded, json!({"lastSync": {"state": "Failed"}})),
            (Degraded, json!({"error_text": "disk full"})),
            (Healthy, json!({"phase": "Ready", "errorPage": "/oops", "lastError": "disk full"})),
        ],
    );
}

#[test]
fn phases_are_read_by_their_words() {
    for (state, phase) in [
        (Healthy, "Running"),
        (Healthy, "CREATE_COMPLETE"),
        (Progressing, "Provisioning"),
        (Progressing, "NotReady"),
        (Progressing, "Unbound"),
        (Progressing, "ScalingDown"),
        (Progressing, "ShuttingDown"),
        (Progressing, "NeverConnected"),
        (Healthy, "DeadLetterQueueReady"),
        (Degraded, "Down"),
        (Degraded, "TimedOut"),
        (Degraded, "ActionRequired"),
        (Suspended, "ShutDown"),
        (Suspended, "PendingApproval"),
        (Progressing, "the key is a valid one only for some other account"),
        (Degraded, "PartiallyFailed"),
        (Degraded, "TLSError"),
        (Degraded, "AlreadyExists"),
        (Degraded, "HEALTH_WARN"),
        (Suspended, "hibernated"),
        (Missing, "NotFound"),
        (Unknown, "Unknown"),
    ] {
        expect(state, &object(WIDGET, json!({}), json!({"phase": phase})));
    }
    expect_all("acme.example/ExportJob", json!({}), [(Progressing, json!({"phase": "Running"}))]);
}

#[test]
fn one_bad_witness_withholds_healthy() {
    let ready = |more| and(conditions("Ready=True"), more);
    let stale =
        json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
    expect_all(
        WIDGET,
        json!({"replicas": 2}),
        [
            (Healthy, ready(json!({"readyReplicas": 2, "error": ""}))),
            (Progressing, ready(json!({"readyReplicas": 1}))),
            (Progressing, ready(json!({"observedGeneration": "1"}))),
            (Progressing, ready(json!({"ready": false}))),
            (Progressing, ready(json!({"readyReplicas": 3, "replicas": 3, "updatedReplicas": 2}))),
            (Progressing, stale),
            (Degraded, ready(json!({"state": "error"}))),
            (Degraded, ready(json!({"error": {"message": "disk full"}}))),
            (Degraded, ready(json!({"members": [{"state": "Up"}, {"state": "Down"}]}))),
            (Degraded, ready(json!({"syncStatus": "Failed"}))),
        ],
    );
    expect_all(WIDGET, json!({"suspend": true}), [(Suspended, ready(json!({})))]);
}

#[test]
fn the_past_is_no_witness_and_a_part_does_not_speak_for_the_whole() {
    expect_all(
        WIDGET,
        json!({}),
        [
            (
                Healthy,
                json!({"phase": "Ready", "history": [{"phase": "Failed"}], "lastState": "Error"}),
            ),
            (Progressing, json!({"conditions": [], "volume": {"phase": "Bound"}})),
        ],
    );
}

#[test]
fn each_parent_must_accept_but_an_abandoned_entry_is_ignored() {
    let parent = |controller, status, generation| {
        let accepted =
            json!({"type": "Accepted", "status": status, "observedGeneration": generation});
        json!({"controllerName": controller, "conditions": [accepted]})
    };
    let beside_a_good_one = |other| json!({"parents": [parent("a", "True", 2), other]});
    expect_all(
        WIDGET,
        json!({}),
        [
            (Healthy, beside_a_good_one(parent("b", "True", 2))),
            (Degraded, beside_a_good_one(parent("b", "False", 2))),
            (Progressing, beside_a_good_one(parent("b", "True", 1))),
            (Healthy, beside_a_good_one(parent("a", "False", 1))),
        ],
    );
}

#[test]
fn the_message_is_that_of_the_deciding_witness() {
    let mut widget = object(WIDGET, json!({}), conditions("Installed=True Ready=False:Broken"));
    assert_eq!(assess(&widget).message, "Ready is False: Broken");
    widget.set("/status/conditions/1/message", "no such bucket");
    assert_eq!(assess(&widget).message, "no such bucket");
}
