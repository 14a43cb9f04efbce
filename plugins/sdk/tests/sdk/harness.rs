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

#[test]
fn a_manifest_that_the_host_would_refuse_is_refused() {
    struct Verbless;

    impl Plugin for Verbless {
        type Config = NoConfig;

        fn new(_: NoConfig) -> Result<Self> {
            Ok(Self)
        }

        fn manifest(&self) -> Manifest {
            Manifest::new("verbless", "1.0.0").writes(Grant::new("", "ConfigMap"))
        }
    }

    let refusal = trimtab_sdk::testing::Harness::<Verbless>::new(json!({})).err().unwrap();
    assert!(refusal.to_string().starts_with("its manifest is invalid: writes[0]: each write has"));
}

#[test]
fn an_object_has_landed_only_while_it_is_ours_and_as_wanted() {
    let mut harness = teams!(|_, pass| {
        pass.apply(config_map("a"));
        let landed = pass.cluster().landed(&config_map("a"))?;
        pass.report(landed.is_some_and(|live| !live.uid().is_empty()))
    });
    let landed = |outcome: Result<trimtab_sdk::Outcome>| outcome.unwrap().report.unwrap() == true;
    assert!(!landed(harness.reconcile("Team", "web")));
    assert!(landed(harness.call("Team", "web")));
    harness.put(crate::team("other"));
    assert!(!landed(harness.call("Team", "other")));
    harness.edit("ConfigMap", "a", |map| map.set("/data/k", "drifted"));
    assert!(!landed(harness.call("Team", "web")));
}

#[test]
fn a_plugin_that_waits_for_an_age_is_called_again_for_the_rest_of_it() {
    let seconds = std::time::Duration::from_secs;
    let mut harness = teams!(|team, pass| {
        if pass.has_reached(team.created().unwrap() + trimtab_sdk::parse_duration("1m")?) {
            pass.delete(team.reference());
        }
        Ok(())
    });
    harness.advance(seconds(59));
    harness.put(crate::team("web"));
    let waiting = harness.reconcile("Team", "web").unwrap();
    assert_eq!(waiting.next, trimtab_sdk::Next::After(seconds(1)));
    harness.advance(seconds(1));
    assert_eq!(harness.reconcile("Team", "web").unwrap().next, trimtab_sdk::Next::OnChange);
    assert!(harness.find("Team", "web").is_none());
}
