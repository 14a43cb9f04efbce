//! A plugin as its author wrote it against SDK 0.1. It must compile, and behave, unchanged.

use std::time::Duration;

use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;
use trimtab_sdk::{Finalizer, Next, Standing, conditions};

struct Teams;

impl Plugin for Teams {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn manifest(&self) -> Manifest {
        let spec = json!({"type": "object", "properties": {"lead": {"type": "string"}}});
        Manifest::new("teams", "1.0.0")
            .crd(Crd::new("acme.example", "v1", "Team", spec).column("Lead", ".spec.lead"))
            .reconciles(Subjects::new("acme.example", "Team").with_finalizer())
            .admits(Admits::new("", ["configmaps"], ["CREATE"]).mutating())
            .reads(Grant::new("", "Pod").namespaces(["shop"]))
            .writes(Grant::status("acme.example", "Team"))
            .writes(Grant::new("", "ConfigMap").verbs([Verb::Apply, Verb::Delete, Verb::Mutate]))
    }

    fn reconcile(&self, team: &Object, pass: &mut Pass) -> Result<()> {
        let lead: &str = team.read("/spec/lead")?;
        let selector: Selector = format!("team={}", team.name()).parse()?;
        let query = Query::new("", "Pod").in_namespace(team.namespace()).matching(selector);
        let pods = pass.cluster().find(&query)?;
        let wanted = Object::from(json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": team.name()}, "data": {"lead": lead},
        }));
        let landed = pass.cluster().compare(&wanted)? == Standing::Current;

        pass.hold_finalizer();
        pass.apply_as(Ownership::Tracked, wanted);
        pass.prune("", "ConfigMap");
        pass.then();
        let now = pass.now();
        pass.edit(team, |team| {
            team.set("/status/pods", pods.len());
            Condition::new("Ready", landed, "Checked", "").set(team, now);
        });
        pass.count("teams", &[("lead", lead)]);
        pass.event("Seen", "it was seen");
        pass.requeue_after(Duration::from_secs(60));
        pass.report(Report::new(team.key(), "Healthy", ""))
    }

    fn finalize(&self, team: &Object, pass: &mut Pass) -> Result<()> {
        let target = ObjectRef::new("v1", "ConfigMap", team.name());
        pass.act(Action::Delete { target, foreground: false });
        pass.release_finalizer();
        Ok(())
    }

    fn admit(&self, review: &mut Review) -> Result<()> {
        let object = review.request()?.object;
        review.edit(&object, |object| object.set_label("seen", "yes"));
        review.warn("age", "it is old");
        Ok(())
    }
}

trimtab_sdk::export!(Teams);

#[test]
fn a_plugin_written_against_the_sdk_of_0_1_works() {
    let mut world = Harness::<Teams>::new(json!({})).unwrap();
    world.put(json!({
        "apiVersion": "acme.example/v1", "kind": "Team",
        "metadata": {"namespace": "shop", "name": "web"}, "spec": {"lead": "on-call"},
    }));
    world.settle().unwrap();
    assert_eq!(world.object("ConfigMap", "web")["data"]["lead"], "on-call");
    assert!(conditions::is_true(world.object("Team", "web"), "Ready"));
    let outcome = world.call("Team", "web").unwrap();
    assert_eq!(outcome.finalizer, Finalizer::Hold);
    assert_eq!(outcome.next, Next::After(Duration::from_secs(60)));

    let request = json!({"operation": "CREATE", "object": world.object("ConfigMap", "web")});
    let verdict = world.admit(&request).unwrap();
    assert!(verdict.is_allowed() && verdict.violations.len() == 1 && verdict.patch.is_some());

    world.delete("Team", "web");
    world.settle().unwrap();
    assert_eq!(world.objects().count(), 0);
}
