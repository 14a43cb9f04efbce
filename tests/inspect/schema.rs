//! `wit/manifest.schema.json` against the types that read a manifest. What those accept is learnt
//! from serde's errors, so a new field or verb fails here until the schema has it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use trimtab_contract::manifest::{MANIFEST_VERSION, Manifest};

const SCHEMA: &str = include_str!("../../wit/manifest.schema.json");

fn resolved<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |target| root.pointer(&target[1..]).unwrap())
}

/// A value with every property that the schema has, each of its declared type.
fn example(root: &Value, schema: &Value) -> Value {
    let schema = resolved(root, schema);
    match schema["type"].as_str().unwrap() {
        "object" => (schema["properties"].as_object().into_iter().flatten())
            .map(|(name, property)| (name.clone(), example(root, property)))
            .collect(),
        "array" => json!([example(root, &schema["items"])]),
        "string" if schema["format"] == "date-time" => json!("2030-01-01T00:00:00Z"),
        "string" => schema["enum"].get(0).cloned().unwrap_or(json!("a")),
        "boolean" => json!(true),
        _ => schema["const"].clone(),
    }
}

/// Why the example is no manifest once the value at `pointer` is edited.
fn refusal(root: &Value, pointer: &str, edit: impl FnOnce(&mut Value)) -> Option<String> {
    let mut manifest = example(root, root);
    edit(manifest.pointer_mut(pointer).unwrap());
    serde_json::from_value::<Manifest>(manifest).err().map(|error| error.to_string())
}

/// serde quotes the unknown name and then the known ones.
fn expected_in(refusal: Option<String>) -> BTreeSet<String> {
    refusal.unwrap().split('`').skip(3).step_by(2).map(str::to_owned).collect()
}

fn words(list: &Value) -> BTreeSet<String> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn the_schema_has_the_fields_types_and_verbs_of_the_contract() {
    let root = &serde_json::from_str(SCHEMA).unwrap();
    let manifest: Manifest = serde_json::from_value(example(root, root)).unwrap();
    assert_eq!(manifest.manifest_version, MANIFEST_VERSION);
    assert_eq!(json!(manifest), example(root, root));

    let entries = ["reconciles", "admits", "reads", "writes"]
        .map(|list| (format!("/{list}/0"), resolved(root, &root["properties"][list]["items"])));
    for (pointer, schema) in entries.iter().chain([&(String::new(), root)]) {
        let fields: BTreeSet<_> =
            schema["properties"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(expected_in(refusal(root, pointer, |entry| entry["?"] = json!(1))), fields);
        assert_eq!(schema["additionalProperties"], false);
        let is_required = |field: &String| {
            refusal(root, pointer, |entry| _ = entry.as_object_mut().unwrap().remove(field))
                .is_some()
        };
        let required: BTreeSet<_> = fields.into_iter().filter(is_required).collect();
        assert_eq!(required, words(&schema["required"]), "{pointer}");
    }

    let verbs = expected_in(refusal(root, "/writes/0/verbs/0", |verb| *verb = json!("?")));
    assert_eq!(verbs, words(&root["$defs"]["grant"]["properties"]["verbs"]["items"]["enum"]));
}
