//! A plain `wasm32-wasip2` build: what WASI gives it, and answers that no SDK would let it give.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};
use trimtab_contract::Time;

use crate::support::guests::build;
use crate::support::project::{NOW, Output, Project, probed};

const TARGET: &str = "wasm32-wasip2";

fn component() -> Option<&'static PathBuf> {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let rustc = Command::new("rustc").args(["--print=target-libdir", "--target", TARGET]).output();
    let is_installed = Path::new(String::from_utf8_lossy(&rustc.unwrap().stdout).trim()).is_dir();
    if !is_installed {
        // Only rustup has this target, so it is optional in CI too. `eprintln` would be captured.
        let notice = format!("SKIPPED a WASI test: run `rustup target add {TARGET}`\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    is_installed.then(|| BUILT.get_or_init(|| build("plain-wasi", TARGET)))
}

fn manifest() -> Value {
    let probes = json!({"group": "test.example", "kind": "Probe"});
    let writes = json!({"group": "*", "kind": "*", "verbs": ["patch", "apply", "create"]});
    json!({
        "manifestVersion": 1, "name": "plain", "version": "1",
        "reconciles": [probes], "writes": [writes],
    })
}

fn project_with(manifest: impl ToString) -> Option<Project> {
    let (project, config) = (Project::new(), json!({"manifest": manifest.to_string()}));
    let entry = json!({"source": component()?, "config": config, "limits": {"log": "1Ki"}});
    project.configure(json!({"plain": entry}));
    Some(project)
}

fn status(output: &Output, name: &str) -> Value {
    output.item("Probe", name)["status"].clone()
}

/// The call writes nothing, not even its first step, and another subject's call is unharmed.
#[track_caller]
fn assert_fails_alone(project: &Project, script: Value, cause: &str) -> Output {
    let output = project.run(&[probed("bad", script), probed("good", json!({}))], "-o json");
    let output = output.exits(1, &["plugin plain failed on Probe default/bad", cause]);
    assert_eq!(status(&output, "bad"), Value::Null);
    assert!(status(&output, "good").is_object());
    assert_eq!(output.items().len(), 2);
    output
}

#[test]
fn a_guest_has_no_files_environment_input_or_network() {
    let Some(project) = project_with(manifest()) else { return };
    let file = project.write("private.txt", "untouched");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = json!({"file": file, "address": listener.local_addr().unwrap().to_string()});
    project.write_objects("objects.jsonl", &[probed("a", script)]);
    let output = project.pipe("run -c trimtab.yaml -f objects.jsonl -o json", "typed").fine();

    let seen = status(&output, "a");
    for ability in ["listsFolder", "readsFile", "writesFile", "connects"] {
        assert_eq!(seen[ability], false, "{ability}");
    }
    assert_eq!(json!([seen["environment"], seen["arguments"], seen["stdin"]]), json!([0, 0, ""]));
    assert_eq!(fs::read_to_string(file).unwrap(), "untouched");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn the_clock_is_the_calls_time_and_randomness_repeats() {
    let Some(project) = project_with(manifest()) else { return };
    let run = || project.run(&[probed("a", json!({})), probed("b", json!({}))], "-o json").fine();
    let (first, second) = (run(), run());
    let seen = status(&first, "a");
    assert_eq!(seen["unixMs"], NOW.parse::<Time>().unwrap().unix_ms());
    assert!(seen["random"].is_string() && seen["order"].as_array().unwrap().len() == 32);
    assert_eq!([status(&first, "b"), status(&second, "a")], [seen.clone(), seen]);
}

#[test]
fn a_sleep_fails_that_one_call() {
    let Some(project) = project_with(manifest()) else { return };
    assert_fails_alone(&project, json!({"sleep": "86400"}), "it tried to sleep");
}

#[test]
fn a_panic_or_an_exit_is_reported_with_its_message_however_much_came_before() {
    let Some(project) = project_with(manifest()) else { return };
    let output = assert_fails_alone(&project, json!({"panic": "no lead"}), "no lead");
    assert_eq!(output.stderr.matches("no lead").count(), 1, "{output:?}");
    let noisy = json!({"stderr": "noise\n".repeat(20_000), "panic": "no lead"});
    assert_fails_alone(&project, noisy, "no lead");
    assert_fails_alone(&project, json!({"stderr": "giving up", "exit": "1"}), "giving up");
}

#[test]
fn stdout_and_stderr_go_to_the_log_in_whole_lines_up_to_its_limit() {
    let Some(project) = project_with(manifest()) else { return };
    let output = project.run(&[probed("a", json!({"stdout": "one\ntwo", "stderr": "three"}))], "");
    let about = "[plain] Probe default/a:";
    let lines = [format!("{about} one\n{about} two\n"), format!("warning: {about} three\n")];
    output.exits(0, &[&lines[0], &lines[1]]).hides("log limit");

    let flood = format!("first\n{}\nlast", "x".repeat(100_000));
    let output = project.run(&[probed("a", json!({"stdout": flood}))], "");
    output.exits(0, &["first", "the log limit of 1Ki"]).hides("xxx").hides("last");
}

#[test]
fn an_outcome_with_unusable_json_fails_and_writes_nothing() {
    let Some(project) = project_with(manifest()) else { return };
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    for (key, what) in [
        ("mergePatch", "a merge patch"),
        ("jsonPatch", "a JSON patch"),
        ("apply", "an object to apply"),
        ("create", "an object to create"),
        ("report", "the report"),
    ] {
        let not_json = json!({key: "{half a secret"});
        let output = assert_fails_alone(&project, not_json, &format!("{what} is not JSON"));
        assert!(!output.stderr.contains("half a secret"));
        for depth in [111, 50_000] {
            let too_deep = format!("{what} is nested more than 110 deep");
            assert_fails_alone(&project, json!({key: nested(depth)}), &too_deep);
        }
    }
    assert_fails_alone(&project, json!({"jsonPatch": "{}"}), "not a list of RFC 6902 operations");
    project.run(&[probed("a", json!({"report": nested(110)}))], "").fine();
}

#[test]
fn json_that_is_no_object_fails_and_writes_nothing() {
    let Some(project) = project_with(manifest()) else { return };
    for key in ["mergePatch", "apply", "create"] {
        for json in ["null", "[]", "\"text\""] {
            assert_fails_alone(&project, json!({key: json}), "malformed");
        }
    }
}

#[test]
fn a_manifest_that_is_unusable_or_promises_a_missing_export_is_refused() {
    let mut admitting = manifest();
    admitting["admits"] = json!([{"resources": ["pods"], "operations": ["CREATE"]}]);
    for (manifest, cause) in [
        ("name: plain".to_owned(), "it is not JSON"),
        ("[]".to_owned(), "its manifestVersion is null"),
        (json!({"manifestVersion": 1, "name": "plain"}).to_string(), "missing field `version`"),
        (admitting.to_string(), "does not export the admission interface"),
    ] {
        let Some(project) = project_with(manifest) else { return };
        let output = project.run(&[probed("a", json!({}))], "-o json");
        let output = output.exits(2, &["cannot load plugin plain", "manifest is invalid", cause]);
        assert_eq!(output.stdout, "");
    }
}
