use trimtab_sdk::Standing;
use trimtab_sdk::prelude::*;

use crate::{config_map, teams};

fn apply_one(_: &Object, pass: &mut Pass) -> Result<()> {
    let standing = pass.cluster().compare(&config_map("a"))?;
    pass.apply(config_map("a"));
    pass.then();
    pass.apply(config_map("b"));
    pass.report(json!({"standing": standing, "refusals": pass.refusals()}))
}

#[test]
fn drift_is_seen_and_repaired_and_dependents_go_with_their_subject() {
    let mut harness = teams!(apply_one);
    for expected in [Standing::Absent, Standing::Current, Standing::Outdated, Standing::Current] {
        if expected == Standing::Outdated {
            harness.edit("ConfigMap", "shop/a", |map| map.set("/data/k", "drifted"));
        }
        let report = harness.reconcile("Team", "web").unwrap().report.unwrap();
        assert_eq!(report["standing"], json!(expected));
    }
    harness.delete("Team", "web");
    assert_eq!(harness.objects().count(), 0);
}

#[test]
fn a_refusal_stops_later_steps_and_reaches_the_next_pass() {
    let mut harness = teams!(apply_one);
    let mut foreign = config_map("a");
    foreign.set("/metadata/namespace", "shop");
    harness.put(foreign);
    let report = harness.settle().unwrap().pop().unwrap().report.unwrap();
    assert_eq!(report["refusals"][0]["reason"], "NotOwned");
    assert!(harness.find("ConfigMap", "b").is_none());
}

#[test]
fn a_failed_call_writes_nothing() {
    let mut harness = teams!(|team, pass| {
        pass.apply(config_map("a"));
        team.read::<u32>("/spec/maps")?;
        Ok(())
    });
    assert!(harness.settle().unwrap_err().to_string().starts_with("spec.maps: invalid type"));
    assert!(harness.find("ConfigMap", "a").is_none());
}

#[test]
fn a_finalizer_is_released_when_its_subject_goes_or_stops_matching() {
    let mut harness = teams!(|_, pass| {
        pass.hold_finalizer();
        Ok(())
    });
    harness.put(crate::team("db"));
    harness.settle().unwrap();
    harness.delete("Team", "web");
    harness.edit("Team", "db", |team| team.set_label("off", "yes"));
    assert!(harness.object("Team", "web").is_deleting());
    harness.settle().unwrap();
    assert!(harness.find("Team", "web").is_none());
    assert_eq!(harness.object("Team", "db").finalizers().count(), 0);
}

#[test]
fn a_created_object_is_never_changed() {
    let mut harness = teams!(|_, pass| {
        pass.create(config_map("a"), &["/data/token"]);
        Ok(())
    });
    harness.settle().unwrap();
    assert!(harness.object("ConfigMap", "a")["data"]["token"].is_string());
    harness.edit("ConfigMap", "a", |map| map.set("/data/k", "mine"));
    harness.settle().unwrap();
    assert_eq!(harness.object("ConfigMap", "a")["data"]["k"], "mine");
}

#[test]
fn recording_the_generation_settles_only_with_a_status_subresource() {
    let mut harness = teams!(|team, pass| {
        pass.edit(team, |edited| edited.set("/status/observedGeneration", team.generation()));
        Ok(())
    });
    assert!(harness.settle().unwrap_err().to_string().starts_with("still changing"));

    harness.put(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "teams.acme.example"},
        "spec": {"group": "acme.example", "names": {"kind": "Team"},
            "versions": [{"name": "v1", "subresources": {"status": {}}}]},
    }));
    harness.settle().unwrap();
    let team = harness.object("Team", "web");
    assert_eq!(team["status"]["observedGeneration"].as_i64(), team.generation());
}
