use trimtab_bundle::Bundles;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;

use crate::support::*;

fn config() -> Value {
    let settings =
        with(config_map("web"), "/data/image", "${values.image.name}:${values.image.tag}");
    let applications = json!([
        {"name": "db", "resources": [config_map("db")]},
        {
            "name": "web", "namespace": "shop", "dependsOn": ["db"], "resources": [settings],
            "values": {"image": {"name": "web", "tag": "1"}},
        },
    ]);
    let subject = json!({
        "apiVersion": "acme.example/v1", "kind": "Panel", "namespace": "ops", "name": "main",
        "switches": {"db": "/spec/db/deploy", "web": "/spec/web/deploy"},
    });
    json!({"presets": [
        {"name": "empty"},
        {"name": "platform", "applications": applications, "subject": subject},
    ]})
}

fn panel(name: &str, spec: Value) -> Value {
    with(object("acme.example/v1", "Panel", name), "/spec", spec)
}

fn both_on() -> Value {
    json!({"db": {"deploy": true}, "web": {"deploy": true}})
}

#[test]
fn entries_override_a_preset_field_by_field_and_add_to_it() {
    let mut world = World::configured(config());
    let applications = json!([
        {"name": "web", "namespace": null, "values": {"image": {"tag": "2"}}},
        {"name": "extra", "dependsOn": ["web"], "resources": [config_map("extra")]},
    ]);
    world.set_spec("platform", json!({"preset": "platform", "applications": applications}));
    assert_eq!(writes(&world.run()), ["+db", "+web", "+extra"]);
    assert_eq!(world.object("ConfigMap", "shop/web")["data"]["image"], "web:2");
}

#[test]
fn an_unknown_preset_is_an_error_that_lists_the_known_ones() {
    let mut world = World::configured(config());
    world.set_spec("platform", json!({"preset": "caos"}));
    world.run();
    assert_eq!(world.ready(), ("InvalidSpec", "unknown preset `caos` (known: empty, platform)"));
}

#[test]
fn a_bad_preset_is_refused_at_start_up() {
    let cases = [
        ("/presets/0/name", json!("platform"), "two presets are named `platform`"),
        ("/presets/1/applications/0/dependsOn", json!(["web"]), "cycle: db -> web -> db"),
        ("/presets/1/applications/0/wav", json!(1), "did you mean `wave`?"),
        ("/presets/1/subject/switches/dbs", json!("/a"), "unknown application `dbs`"),
        ("/presets/1/subject/switches/db", json!("spec.a"), "is not a JSON pointer"),
    ];
    for (pointer, value, cause) in cases {
        let error = Harness::<Bundles>::new(with(config(), pointer, value)).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_subject_switches_applications_and_a_missing_switch_is_off() {
    let mut world = World::configured(config());
    world.put(panel("ops/main", both_on()));
    world.run();
    assert_eq!(world.names("ConfigMap"), ["db", "web"]);
    assert_eq!(world.call("Panel", "main").unwrap().report.unwrap()["state"], "Healthy");

    world.edit("Panel", "main", |panel| panel.set("/spec/web/deploy", "yes"));
    assert!(world.settle().unwrap_err().to_string().starts_with("spec.web.deploy: invalid type"));
    world.edit("Panel", "main", |panel| _ = panel.remove("/spec/web"));
    world.run();
    assert_eq!(world.names("ConfigMap"), ["db"]);

    world.delete("Panel", "main");
    world.run();
    assert_eq!(world.objects().count(), 0);
}

#[test]
fn only_the_named_object_drives_a_preset() {
    let mut world = World::configured(config());
    for name in ["ops/other", "tenant/main"] {
        world.put(panel(name, both_on()));
        assert_eq!(world.call("Panel", name).unwrap(), Default::default());
    }
}

#[test]
fn a_subject_that_stops_matching_uninstalls_nothing() {
    let mut world = World::configured(config());
    let held = json!(["trimtab.dev/bundle"]);
    world.put(panel("ops/main", both_on()));
    world.put(with(panel("ops/former", both_on()), "/metadata/finalizers", held));
    world.run();
    assert_eq!(world.object("Panel", "former").finalizers().count(), 0);
    assert_eq!(world.names("ConfigMap"), ["db", "web"]);
}
