use serde_json::{Value, json};

use super::{apply, changed_lines, config_map, delete, manifest, project};
use crate::support::guests::guest;
use crate::support::project::{Output, probed};

/// `next` is what the candidate's manifest has otherwise.
fn compare(next: Value, objects: &[Value], flags: &str) -> Output {
    let mut manifest = manifest();
    manifest["next"] = next;
    let project = project(manifest);
    project.write_objects("objects.jsonl", objects);
    let candidate = format!("--candidate probe={}", guest("probe-next").display());
    project.trimtab(&format!("diff -c trimtab.yaml -f objects.jsonl {candidate} {flags}"))
}

fn doing(name: &str, current: Value, next: Value) -> Value {
    probed(name, json!({"steps": [current], "next": {"steps": [next]}}))
}

fn child(name: &str, size: &str) -> Value {
    apply(&config_map(name, json!({"size": size})))
}

#[test]
fn only_the_differences_show_with_deletions_first() {
    let objects = [
        doing(
            "a",
            json!([child("same", "1"), child("resized", "1")]),
            json!([child("same", "1"), child("resized", "2")]),
        ),
        doing("b", json!([child("dropped", "1"), delete("spared")]), json!([child("added", "1")])),
        doing("c", json!([child("alike", "1")]), json!([child("alike", "1")])),
        doing("z", json!([]), json!([delete("precious")])),
        config_map("precious", json!({})),
        config_map("spared", json!({})),
    ];
    let output = compare(json!({"version": "2.0.0"}), &objects, "--brief").fine();
    output.hides("same").hides("alike").prints(&[
        "plugin probe: 2.0.0",
        "in place of 1.0.0",
        "\ndelete ConfigMap default/precious for Probe default/z",
        "\ncreate ConfigMap default/added",
        "no longer delete ConfigMap default/spared",
        "no longer create ConfigMap default/dropped",
        "write otherwise ConfigMap default/resized",
        "3 of 4 subjects affected: 1 deletion, 1 creation, 1 deletion fewer, 1 creation fewer, 1 object written otherwise",
    ]);
    let resized = compare(json!({}), &objects[..1], "--exit-code").exits(1, &[]);
    assert_eq!(changed_lines(&resized.stdout), ["-size: \"1\"", "+size: \"2\""]);
    compare(json!({}), &objects[2..3], "--exit-code").fine().prints(&["no differences"]);
}

#[test]
fn only_a_new_failure_fails_the_comparison() {
    let failing = json!({"failInvalid": "no such size"});
    let always = probed("always", json!({"misdeed": failing}));
    let mended = probed("mended", json!({"misdeed": failing, "next": {}}));
    compare(json!({}), &[always, mended], "")
        .fine()
        .hides("always")
        .prints(&["no longer fail Probe default/mended"]);

    let broken = probed("broken", json!({"next": {"misdeed": "trap"}}));
    compare(json!({}), &[broken], "")
        .exits(1, &[])
        .prints(&["fail Probe default/broken: it trapped"]);
}

#[test]
fn grants_and_subjects_that_come_and_go_are_listed() {
    let next = json!({
        "reads": [{"kind": "Node"}],
        "reconciles": [{"group": "test.example", "kind": "Probe", "finalizer": true, "names": ["stays"]}, {"kind": "ConfigMap"}],
    });
    let objects =
        [probed("stays", json!({})), probed("goes", json!({})), config_map("comes", json!({}))];
    compare(next, &objects, "").fine().prints(&[
        "take on ConfigMap default/comes",
        "give up Probe default/goes",
        "\nask to read Node",
        "no longer ask to read Secret",
        "2 of 3 subjects affected",
    ]);
}

#[test]
fn a_candidate_must_be_a_version_of_a_known_plugin() {
    let objects = [probed("one", json!({}))];
    compare(json!({"name": "other"}), &objects, "")
        .exits(2, &["as plugin probe", "names it `other`"]);
    compare(json!({}), &objects, "--candidate porbe=x.wasm").exits(2, &["did you mean `probe`"]);
    compare(json!({}), &objects, "--candidate bundle=trimtab.yaml")
        .exits(2, &["cannot load trimtab.yaml"]);
    compare(json!({}), &objects, "--candidate new.wasm").exits(2, &["a plugin's name"]);
}
