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
fn phases_are_read_by_their_words() {
    for (state, phase) in [
        (Healthy, "Running"),
        (Healthy, "CREATE_COMPLETE"),
        (Progressing, "Provisioning"),
        (Progressing, "NotReady"),
        (Progressing, "Unbound"),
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
