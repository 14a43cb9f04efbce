//! Files as people save them, and files past a limit, through the binary.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::support::project::Project;

const GREETING: &str = "héllo\nwörld\n";
const YAML: &str = "\
--- # first
# nothing here
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  greeting: |
    héllo
    wörld
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b}
";

fn config_map(name: &str, fields: Value) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    json_patch::merge(&mut object, &fields);
    object
}

/// As it is, then as Windows editors and PowerShell save it.
fn saved(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into()]
}

/// The ConfigMaps `a` and `b`, in each form and encoding.
fn forms() -> Vec<Vec<u8>> {
    let a = config_map("a", json!({"data": {"greeting": GREETING}}));
    let b = config_map("b", json!({}));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [a, b]});
    let bare = json!({"metadata": {"name": "b"}});
    let typed = json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [a, bare]});
    let others = [
        format!("{a}\n{b}\n"),
        format!("{a:#}{b:#}"),
        format!("{list:#}"),
        trimtab_yaml::to_string(&typed),
    ];
    saved(YAML)
        .into_iter()
        .chain(others.iter().flat_map(|text| saved(text).into_iter().step_by(3)))
        .collect()
}

fn with_source(key: &str, bytes: &[u8]) -> [Value; 2] {
    let application = json!({"name": "app", "resourcesFrom": [{"configMap": {"name": "source"}}]});
    let bundle = json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": "it"},
        "spec": {"applications": [application]},
    });
    [bundle, config_map("source", json!({"binaryData": {key: BASE64_STANDARD.encode(bytes)}}))]
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!({"a": inner}))
}

#[test]
fn every_form_gives_the_same_objects_in_a_folder_and_as_a_source() {
    for form in forms() {
        let project = Project::new();
        project.write("folder/OBJECTS.YML", &form);
        let from_folder = project.trimtab("run -f folder -o json");
        for output in [from_folder, project.run(&with_source("objects", &form), "-o json")] {
            let output = output.fine();
            assert_eq!(output.item("ConfigMap", "a")["data"]["greeting"], GREETING);
            assert!(output.item("ConfigMap", "b").is_object(), "{}", form.escape_ascii());
        }
    }
}

#[test]
fn the_configuration_and_its_files_may_be_saved_in_any_way() {
    let config = "plugins:\n  conditions:\n    configFiles:\n      rules: rules.yaml\n";
    let rules =
        "kind: Queue\ngroup: a.example\nconditions:\n- {type: Seen, default: {message: wörld}}\n";
    let queue = json!({"apiVersion": "a.example/v1", "kind": "Queue", "metadata": {"name": "q"}});
    for (config, rules) in saved(config).into_iter().zip(saved(rules)) {
        let project = Project::new();
        project.write("trimtab.yaml", config);
        project.write("rules.yaml", rules);
        let output = project.run(std::slice::from_ref(&queue), "-o json").fine();
        assert_eq!(output.item("Queue", "q")["status"]["conditions"][0]["message"], "wörld");
    }
}

#[test]
fn an_empty_file_of_configuration_is_refused_unless_it_is_one_of_a_folder() {
    let project = Project::new();
    project.write("rules/empty.yaml", "# nothing was exported\n");
    project.write("rules/kustomization.yaml", "resources: [empty.yaml]");
    let run = |path| {
        project.configure(json!({"conditions": {"configFiles": {"rules": path}}}));
        project.run(&[config_map("a", json!({}))], "")
    };
    run("rules/empty.yaml").exits(2, &["rules/empty.yaml: it is empty"]);
    run("rules").exits(0, &["skipping rules/empty.yaml", "skipping rules/kustomization.yaml"]);
}

#[test]
fn a_file_past_a_limit_or_of_another_sort_is_refused_by_name() {
    let aliases = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let refusals: [(Vec<u8>, &str); 5] = [
        (
            config_map("a", json!({"data": {"a": "x".repeat(17 << 20)}})).to_string().into(),
            "larger than 16 MiB",
        ),
        (config_map("a", json!({"data": nested(100)})).to_string().into(), "more than 100 levels"),
        (format!("a0: &a0 x\n{}", aliases.collect::<String>()).into(), "aliases expand"),
        (gzip(YAML.as_bytes()), "gunzip"),
        (json!([config_map("a", json!({}))]).to_string().into(), "jq '.[]'"),
    ];
    for (content, cause) in refusals {
        let project = Project::new();
        project.write("bad.yaml", content);
        project.trimtab("run -f bad.yaml").exits(2, &["bad.yaml:", cause]);
    }
}

#[test]
fn a_source_that_unpacks_too_far_fails_its_bundle() {
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(500);
    Project::new()
        .run(&with_source("a.gz", &bomb), "")
        .exits(1, &["key a.gz", "larger than 32 MiB"]);
}

#[test]
fn an_object_at_the_nesting_limit_passes_through_a_plugin_and_back() {
    let deep = config_map("deep", json!({"data": nested(99)}));
    let run =
        |flags| Project::new().run(&with_source("a", deep.to_string().as_bytes()), flags).fine();
    assert_eq!(run("-o json").item("ConfigMap", "deep")["data"], deep["data"]);
    run("-o yaml").prints(&["a: 1"]);
    run("-o diff").prints(&["a: 1"]);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
