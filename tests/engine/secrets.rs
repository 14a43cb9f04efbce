//! Secret values reach only plugins that name Secrets, and never a log, tree, diff or error.

use serde_json::{Value, json};

use super::*;
use crate::support::project::probed;

const PLAIN: &str = "correct-horse";
const ENCODED: &str = "Y29ycmVjdC1ob3JzZQ==";

fn secret() -> Value {
    let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": PLAIN});
    object(
        "Secret",
        "s",
        json!({"stringData": {"password": PLAIN}, "metadata": {"annotations": copy}}),
    )
}

fn reading() -> Value {
    json!([{"get": target("Secret", "s")}])
}

#[test]
fn what_a_plugin_says_or_copies_is_masked() {
    let mut manifest = writing(&[may(&["apply"], "ConfigMap"), may(&["patch"], "Secret")]);
    manifest["reads"] = json!([{"kind": "Secret"}]);
    let said = format!("it is {PLAIN}, or {ENCODED}");
    let steps = json!([[
        apply(config_map("copy", json!({"url": format!("db://{PLAIN}@db")})), "tracked"),
        merge(target("Secret", "s"), json!({"stringData": {"other": "battery-staple"}})),
    ]]);
    let objects = [
        probed("talks", json!({"reads": reading(), "log": [said], "warn": said, "steps": steps})),
        probed("panics", json!({"reads": reading(), "misdeed": {"panic": said}})),
        secret(),
    ];
    let shown = |format: &str| {
        let output = run(&manifest, &objects, &format!("--log-level debug -o {format}"));
        let output =
            output.exits(1, &["[probe] Probe default/talks: it is ***, or ***", "panicked"]);
        output.hides(PLAIN).hides(ENCODED).hides("battery-staple").hides("YmF0dGVyeS1zdGFwbGU=")
    };
    shown("tree").prints(&["Probed  it is ***, or ***"]);
    shown("diff").prints(&["db://***@db", "+  other: ", "*** (after)", "password: "]).hides("hash");
}

#[test]
fn random_fields_are_filled_once_and_kept_from_the_plugin() {
    let create = json!({"action": "create", "object": object("Secret", "s", json!({})), "ownership": "dependent", "randomFields": ["/data/a", "/stringData/b"]});
    let manifest = writing(&[may(&["create"], "Secret")]);
    let objects = [probed(
        "p",
        json!({"steps": [[create]], "reads": reading(), "publish": "/status/report"}),
    )];
    let [first, second] = [(); 2].map(|()| run(&manifest, &objects, "-o json").fine());
    let data = first.item("Secret", "s")["data"].clone();
    assert_eq!([&data["a"], &data["b"]].map(|value| value.as_str().unwrap().len()), [44, 44]);
    assert!(data["a"] != data["b"] && data != second.item("Secret", "s")["data"]);
    assert_eq!(published(&first, "p")["reads"][0]["Ok"]["data"], Value::Null);
    assert_eq!(run(&manifest, &first.items(), "-o json").fine().item("Secret", "s")["data"], data);
}

#[test]
fn neither_a_refusal_nor_a_diff_lets_a_value_be_guessed() {
    let guess = json!([{"op": "remove", "path": format!("/{PLAIN}/x")}]);
    let actions = json!([
        {"action": "json-patch", "target": target("Secret", "s"), "body": guess},
        apply(object("Secret", "new", json!({"stringData": {"pin": "1234"}})), "tracked"),
    ]);
    let objects = [probed("p", json!({"steps": [actions]})), secret()];
    let output = run(&writing(&[may(&["patch", "apply"], "Secret")]), &objects, "-o diff");
    output.exits(1, &[&format!("at /{PLAIN}/x")]).prints(&["+++ Secret default/new"]).hides("hash");
}

#[test]
fn an_event_does_not_confirm_a_guess_at_a_hidden_value() {
    let objects =
        [probed("p", json!({"reads": reading(), "warn": format!("is it {PLAIN}?")})), secret()];
    run(&json!({"reads": [{"group": "*", "kind": "*"}]}), &objects, "")
        .fine()
        .prints(&[&format!("is it {PLAIN}?")]);
}
