use trimtab_sdk::prelude::*;

use crate::{Bench, KAM, config_map, crd, names, object, settled, warnings};

const MARKER: &str = "kappnav.kam.auto-created";

fn mapping(name: &str, labels: Value) -> Object {
    let mut mapping = object("actions.kappnav.io/v1", KAM, name, labels);
    mapping.set("/spec", json!({"precedence": 9, "mappings": []}));
    mapping
}

#[test]
fn only_a_labelled_config_map_with_one_valid_mapping_is_a_source() {
    let made = |path: &str, value: &str| {
        let mut source = config_map("source", "m", 1);
        source.set(path, value);
        let bench = settled(json!({}), [source]);
        (names(&bench, KAM).len(), warnings(&bench, "ConfigMap", "source").join(""))
    };
    let label = "/metadata/labels/kappnav.io~1map-type";
    assert_eq!(made(label, "status"), (1, String::new()));
    assert_eq!(made(label, "sections"), (1, String::new()));
    assert_eq!(made(label, "builtin"), (0, String::new()));
    for (definition, problem) in [
        ("{", "not JSON"),
        ("[]", "not one KindActionMapping"),
        (r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "m"}}"#, "not one"),
        (r#"{"apiVersion": "actions.kappnav.io/v1", "kind": "KindActionMapping"}"#, "valid name"),
    ] {
        let (count, warning) = made("/data/kam-defs", definition);
        assert!(count == 0 && warning.contains(problem), "{warning}");
    }
}

#[test]
fn a_mapping_lives_beside_its_config_map_with_only_the_marker() {
    let bench = settled(json!({}), [config_map("source", "m", 2)]);
    let mapping = bench.object(KAM, "shop/m");
    assert_eq!(mapping["metadata"]["labels"], json!({MARKER: "true"}));
    assert_eq!((mapping.finalizers().count(), &mapping["spec"]), (0, &json!({"precedence": 2})));
}

#[test]
fn an_update_keeps_the_metadata_and_a_new_name_replaces_the_mapping() {
    let old = mapping("m", json!({MARKER: "true", "team": "web"}));
    let mut bench = settled(json!({}), [old, config_map("source", "m", 2)]);
    let updated = bench.object(KAM, "m");
    assert_eq!((updated.label("team"), &updated["spec"]), (Some("web"), &json!({"precedence": 2})));
    bench.put(config_map("source", "renamed", 2));
    bench.settle().unwrap();
    assert_eq!(names(&bench, KAM), ["renamed"]);
}

#[test]
fn only_marked_mappings_are_changed_or_swept() {
    let objects = [
        mapping("mine", json!({})),
        mapping("orphan", json!({MARKER: "true"})),
        config_map("source", "mine", 1),
    ];
    let mut bench = settled(json!({}), objects);
    assert!(warnings(&bench, "ConfigMap", "source")[0].starts_with("NameTaken"));
    bench.delete("ConfigMap", "source");
    bench.settle().unwrap();
    assert_eq!(names(&bench, KAM), ["mine"]);
    assert_eq!(bench.object(KAM, "mine")["spec"]["precedence"], 9);
}

#[test]
fn a_mapping_stays_until_no_config_map_asks_for_it() {
    let mut bench = settled(json!({}), [config_map("a", "m", 1), config_map("b", "m", 2)]);
    assert_eq!(bench.object(KAM, "m")["spec"]["precedence"], 1);
    bench.delete("ConfigMap", "a");
    bench.settle().unwrap();
    assert_eq!(bench.object(KAM, "m")["spec"]["precedence"], 2);

    bench.edit("ConfigMap", "b", |map| _ = map.remove("/metadata/labels"));
    bench.set_unavailable("", "ConfigMap", true);
    assert!(matches!(bench.settle(), Err(Failure::Transient(_))));
    assert_eq!(names(&bench, KAM), ["m"]);
    bench.set_unavailable("", "ConfigMap", false);
    bench.settle().unwrap();
    assert!(names(&bench, KAM).is_empty());
}

#[test]
fn a_source_waits_for_the_crd_and_says_so() {
    let mut bench = Bench::new(json!({})).unwrap();
    bench.put(config_map("source", "m", 1));
    bench.settle().unwrap();
    assert!(warnings(&bench, "ConfigMap", "source")[0].starts_with("KindNotInstalled"));
    bench.put(crd("actions.kappnav.io", "v1", KAM));
    bench.settle().unwrap();
    assert_eq!(names(&bench, KAM), ["m"]);
}
