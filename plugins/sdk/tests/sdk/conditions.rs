use trimtab_sdk::conditions::{Conditions, Dialect, find, is_true};
use trimtab_sdk::prelude::*;

const REST: &str = "/spec/clusterData/cluster_status/conditions";
const PROTOBUF: &str = "/spec/clusterData/clusterStatus/conditions";
const STATUS: &str = "/status/conditions";

fn at(seconds: u64) -> Time {
    Time::from_unix_ms(seconds * 1000)
}

fn with(path: &str, entries: Value) -> Object {
    let mut object = Object::default();
    object.set(path, entries);
    object
}

/// Returns the list after one condition was set at second 9.
fn after(dialect: Dialect, path: &str, entries: Value, type_: &str, status: &str) -> Value {
    let mut object = with(path, entries);
    Condition::with_status(type_, status, "why", "").set_in(dialect, &mut object, at(9)).unwrap();
    object.at(path).clone()
}

#[test]
fn the_transition_time_moves_only_with_the_status() {
    let mut object = Object::default();
    let mut since = |holds: bool, message: &str, now: u64| {
        Condition::new("Ready", holds, "Checked", message).set(&mut object, at(now));
        assert_eq!(is_true(&object, "Ready"), holds);
        let entry = find(&object, "Ready").unwrap();
        assert_eq!(entry["message"], message);
        entry["lastTransitionTime"].as_str().unwrap().parse::<Time>().unwrap()
    };
    assert_eq!(since(false, "0 of 2", 1), at(1));
    assert_eq!(since(false, "1 of 2", 2), at(1));
    assert_eq!(since(true, "2 of 2", 3), at(3));
}

#[test]
fn setting_keeps_other_entries_and_fields_and_drops_duplicates() {
    let mut object = with(
        STATUS,
        json!([
            {"type": "Ready", "status": "False", "lastHeartbeatTime": "x", "lastUpdateTime": "y"},
            {"type": "Other"},
            {"type": "Ready", "status": "Unknown"},
        ]),
    );
    Condition::new("Ready", true, "Up", "").set(&mut object, at(0));
    let now = "1970-01-01T00:00:00Z";
    let ready = json!({"type": "Ready", "status": "True", "reason": "Up",
        "lastHeartbeatTime": "x", "lastUpdateTime": now, "lastTransitionTime": now});
    assert_eq!(*object.at(STATUS), json!([ready, {"type": "Other"}]));
}

#[test]
fn a_message_is_cut_to_what_the_api_server_takes() {
    let mut object = Object::default();
    Condition::new("Ready", None, "Long", "€".repeat(20_000)).set(&mut object, at(0));
    assert_eq!(object.text("/status/conditions/0/message").unwrap().len(), 32_766);
}

#[test]
fn the_generation_is_recorded_only_where_the_status_records_it() {
    let observed = |status: Value| {
        let mut object = Object::from(json!({"metadata": {"generation": 4}, "status": status}));
        Condition::new("Ready", true, "Up", "").set(&mut object, at(0));
        object.at("/status/conditions/0/observedGeneration").as_i64()
    };
    assert_eq!(observed(json!({"observedGeneration": 4})), Some(4));
    assert_eq!(observed(json!({"observedGeneration": 3})), None);
    assert_eq!(observed(json!({})), None);
}

#[test]
fn setting_a_condition_settles_on_a_kind_with_no_status_subresource() {
    let mut harness = crate::teams!(|team, pass| {
        let now = pass.now();
        pass.edit(team, |team| Condition::new("Ready", true, "Up", "").set(team, now));
        Ok(())
    });
    harness.settle().unwrap();
    assert_eq!(harness.object("Team", "web").generation(), Some(2));
}

#[test]
fn rancher_stamps_a_change_of_status_and_touches_nothing_else() {
    let entry = json!({"type": "Installed", "status": "Unknown", "message": "upgrading",
        "lastTransitionTime": "1970-01-01T00:00:01Z"});
    let mut object = with(STATUS, json!([entry]));
    let mut conditions = Conditions::read(&object, Dialect::Rancher).unwrap();
    conditions.set_status("Installed", "True", at(5)).unwrap();
    conditions.set_status("Installed", "True", at(6)).unwrap();
    conditions.set_status("Deployed", "Unknown", at(7)).unwrap();
    conditions.set_status("Tested", "True", at(8)).unwrap();
    conditions.write(&mut object);
    let expected = json!([
        {"type": "Installed", "status": "True", "message": "upgrading",
            "lastTransitionTime": "1970-01-01T00:00:01Z", "lastUpdateTime": "1970-01-01T00:00:05Z"},
        {"type": "Deployed", "status": "Unknown"},
        {"type": "Tested", "status": "True", "lastUpdateTime": "1970-01-01T00:00:08Z"},
    ]);
    assert_eq!(*object.at(STATUS), expected);
}

#[test]
fn a_paralus_entry_is_replaced_in_place_and_stamped() {
    let old = json!([{"type": "ClusterDelete", "status": "Retry", "reason": "old"}, {"type": "ClusterReady"}]);
    let new = json!({"type": "ClusterDelete", "status": "Success", "reason": "why", "lastUpdated": {"seconds": 9}});
    let list = after(Dialect::ParalusCluster, REST, old, "ClusterDelete", "Success");
    assert_eq!(list, json!([new, {"type": "ClusterReady"}]));
}

#[test]
fn a_missing_type_is_appended_and_the_others_stay() {
    let other = json!({"type": "ClusterReady", "status": "Failed", "extra": 1});
    let list =
        after(Dialect::ParalusCluster, REST, json!([other]), "ClusterBlueprintSync", "Retry");
    assert_eq!((&list[0], &list[1]["type"]), (&other, &json!("ClusterBlueprintSync")));
}

#[test]
fn only_a_change_or_a_new_attempt_moves_the_time() {
    for (dialect, type_, status) in [
        (Dialect::ParalusCluster, "ClusterDelete", "Retry"),
        (Dialect::Rancher, "Deployed", "False"),
        (Dialect::Kubernetes, "Ready", "False"),
    ] {
        let mut conditions = Conditions::read(&Object::default(), dialect).unwrap();
        let condition = Condition::with_status(type_, status, "Timeout", "");
        conditions.set(&condition, at(1)).unwrap();
        conditions.set(&condition, at(2)).unwrap();
        assert_eq!(conditions.get(type_).unwrap().updated(), Ok(Some(at(1))), "{dialect:?}");
        conditions.refresh(&condition, at(3)).unwrap();
        assert_eq!(conditions.get(type_).unwrap().updated(), Ok(Some(at(3))), "{dialect:?}");
    }
}

#[test]
fn a_new_entry_is_spelt_like_its_neighbours() {
    let (text, seconds) = (json!("1970-01-01T00:00:09Z"), json!({"seconds": 9}));
    let added = |dialect: Dialect, path, entries, status| {
        let list = after(dialect, path, entries, dialect.types().unwrap()[2], status);
        let entry = list.as_array().unwrap().last().unwrap();
        json!([entry["type"], entry["status"], entry["lastUpdated"]])
    };
    let (cluster, namespace) = (Dialect::ParalusCluster, Dialect::ParalusNamespace);
    assert_eq!(
        added(cluster, REST, json!([]), "Retry"),
        json!(["ClusterCheckIn", "Retry", seconds])
    );
    assert_eq!(
        added(cluster, PROTOBUF, json!([]), "Retry"),
        json!(["ClusterCheckIn", "Retry", text])
    );
    let numbers = json!([{"type": 1, "status": 3, "lastUpdated": text}]);
    assert_eq!(added(cluster, REST, numbers, "Retry"), json!([2, 5, text]));
    assert_eq!(added(namespace, STATUS, json!([]), "NotSet"), json!([2, "NotSet", seconds]));
    let sparse = json!([{"type": "ClusterNamespaceDelete"}]);
    assert_eq!(
        added(namespace, STATUS, sparse, "NotSet"),
        json!(["ClusterNamespaceReady", null, text])
    );
}

#[test]
fn omitted_fields_are_zero_and_both_time_forms_are_read() {
    let entries = json!([
        {"lastUpdated": {"seconds": 2, "nanos": 500_000_000}},
        {"type": 1, "lastUpdated": "1970-01-01T00:00:02.5Z"},
    ]);
    let conditions = Conditions::read(&with(STATUS, entries), Dialect::ParalusNamespace).unwrap();
    for type_ in ["ClusterNamespaceAssigned", "ClusterNamespaceConverged"] {
        let entry = conditions.get(type_).unwrap();
        assert_eq!(entry.condition.status, "NotSet");
        assert_eq!(entry.updated(), Ok(Some(Time::from_unix_ms(2500))));
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let error = |path, value| {
        Conditions::read(&with(path, value), Dialect::ParalusNamespace).unwrap_err().to_string()
    };
    assert_eq!(
        error(STATUS, json!([{}, {"status": "Sucess"}])),
        "/status/conditions/1: unknown status `Sucess`; did you mean `Success`?"
    );
    assert!(error(STATUS, json!([{"type": 4}])).ends_with("expected a name, or 0 to 3"));
    assert!(error(STATUS, json!([null])).ends_with("the entry is not a map"));
    assert_eq!(error(STATUS, json!({"a": 1})), "/status/conditions is not a list");
    assert!(error("/status", json!("fine")).ends_with("`conditions` is not a map"));

    let mut object = Object::default();
    let standard = Condition::new("ClusterReady", true, "", "");
    assert!(standard.set_in(Dialect::ParalusCluster, &mut object, at(0)).is_err());
    assert_eq!(object, Object::default());
}
