//! When passes run, and when they stop.

use serde_json::{Value, json};

use super::*;
use crate::support::project::{Project, probe, probed};

fn anything() -> Value {
    writing(&[
        json!({"group": "*", "kind": "*", "namespaces": ["*"], "verbs": ["apply", "patch", "delete-unowned"]}),
    ])
}

#[test]
fn a_refusal_ends_the_steps_after_its_own_and_reaches_the_plugin() {
    let new = |name: &str| apply(config_map(name, json!({})), "tracked");
    let steps = json!([
        [merge(target("ConfigMap", "nowhere"), json!({"data": {}})), new("sibling")],
        [new("later")]
    ]);
    let objects = [probed("p", json!({"steps": steps, "publish": "/status/report"}))];
    let output = run(&anything(), &objects, "-o json");
    let output = output.exits(
        1,
        &[
            "the write to ConfigMap default/nowhere was refused (NotFound)",
            "a retry after a failure",
        ],
    );
    assert!(
        output.item("ConfigMap", "sibling").is_object()
            && output.item("ConfigMap", "later").is_null()
    );
    assert_eq!(published(&output, "p")["refusals"][0]["reason"], "NotFound");
}

#[test]
fn failures_back_off_and_the_echo_of_a_write_does_not_shorten_that() {
    let objects = [probed("p", json!({"increment": "/status/passes", "retry": "not yet"}))];
    let passes = |flags| {
        run(&json!({}), &objects, flags).exits(1, &["not yet"]).item("Probe", "p")["status"]["passes"].clone()
    };
    assert_eq!(passes("-o json"), 1);
    // Delays of up to 0.5, 1, 2 and 4 seconds fit, and the next, of at least 6.4, does not.
    assert_eq!(passes("-o json --advance 10s"), 5);
}

#[test]
fn an_invalid_subject_waits_for_a_change_and_a_transient_failure_does_not() {
    let failing = |how: &str| {
        run(&json!({}), &[probed("p", json!({"misdeed": {how: "no"}}))], "").exits(1, &[])
    };
    failing("failInvalid").hides("Pending timers");
    failing("failTransient").prints(&["Pending timers", "probe on Probe default/p"]);
}

#[test]
fn timers_are_listed_and_fire_when_time_advances() {
    let objects = [probed("p", json!({"stamp": "/status/at", "requeueAfterMs": 60_000}))];
    run(&json!({}), &objects, "")
        .fine()
        .prints(&["Pending timers", "in 1m: probe on Probe default/p"]);
    let output = run(&json!({}), &objects, "-o json --advance 150s").exits(0, &["pending in 30s"]);
    assert_eq!(output.item("Probe", "p")["status"]["at"], "2030-01-01T00:02:00Z");
}

#[test]
fn plugins_that_fight_are_both_named() {
    let project = Project::new();
    let entry = |name: &str| probe(with(anything(), "name", name));
    project.configure(json!({"left": entry("left"), "right": entry("right")}));
    let setting = |to: &str| json!({"steps": [[merge(target("ConfigMap", "c"), json!({"data": {"side": to}}))]]});
    let objects = [
        probed("p", json!({"left": setting("l"), "right": setting("r")})),
        config_map("c", json!({})),
    ];
    project
        .run(&objects, "")
        .exits(1, &["plugins left and right keep changing /data/side of ConfigMap default/c"]);
}

#[test]
fn an_observing_or_paused_plugin_writes_nothing() {
    for (mode, called) in [("observe", true), ("paused", false)] {
        let project = Project::new();
        project.configure(json!({"probe": with(probe(json!({})), "mode", mode)}));
        let script = json!({"log": ["called"], "stamp": "/status/at", "finalizer": "hold"});
        let output = project.run(&[probed("p", script)], "-o diff").fine();
        assert_eq!((output.stdout.as_str(), output.stderr.contains("called")), ("", called));
    }
}
