use trimtab_sdk::IGNORE_FIELDS_ANNOTATION;
use trimtab_sdk::prelude::*;

use crate::support::*;

#[test]
fn an_edit_ends_the_back_off_so_that_a_second_refusal_is_new() {
    let mut world = World::new();
    world.put(config_map("default/theirs"));
    world.want(one_application(json!([config_map("theirs")])));
    let edited = one_application(json!([with(config_map("theirs"), "/data/a", "b")]));
    world.set_spec("platform", json!({"applications": edited}));
    let mut pass = || {
        (
            writes(&[world.reconcile("Bundle", "platform").unwrap()]).len(),
            world.state("a").0.to_owned(),
        )
    };
    let expected = [(0, "Progressing"), (1, "Progressing"), (1, "Failed")];
    assert_eq!(
        [pass(), pass(), pass()],
        expected.map(|(writes, state)| (writes, state.to_owned()))
    );
}

#[test]
fn a_long_message_loses_its_middle() {
    let name = "é".repeat(2000);
    let mut world = World::new();
    world.put(config_map(&format!("default/{name}")));
    world.want(one_application(json!([config_map(&name)])));
    for message in
        [world.state("a").1, world.record("a")["refusals"][0]["message"].as_str().unwrap()]
    {
        assert!(message.len() <= 1000 && message.contains("é ... é"), "{message}");
        assert!(message.contains("ConfigMap default/é") && message.ends_with("is not ours"));
    }
}

#[test]
fn the_next_good_pass_takes_back_a_failure_that_the_host_reported() {
    let mut world = World::with(one_application(json!([config_map("c")])));
    let now = world.now();
    let failed = Condition::new("Ready", false, "PluginFailed", "out of memory");
    world.edit("Bundle", "platform", |bundle| failed.set(bundle, now));
    world.run();
    assert_eq!(world.ready().0, "Ready");
}

#[test]
fn the_host_is_told_which_fields_are_ignored() {
    let ignored = json!([{"kind": "Deployment", "paths": ["/spec/replicas"]}]);
    let resources = json!([deployment("web", "v1")]);
    let mut world = World::new();
    let outcomes =
        world.want(json!([{"name": "a", "ignoreFields": ignored, "resources": resources}]));
    let Some(Action::Apply { object, .. }) = outcomes[0].actions().last() else { panic!() };
    assert_eq!(object.annotation(IGNORE_FIELDS_ANNOTATION), Some(r#"["/spec/replicas"]"#));
    assert!(world.object("Deployment", "web")["metadata"]["annotations"].is_null());
}
