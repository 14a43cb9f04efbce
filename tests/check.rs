//! `trimtab check`.

use serde_json::{Value, json};

use crate::support::controller::only;
use crate::support::guests::repository;
use crate::support::project::{Output, Project, probe};
use crate::support::server::{admitting, policy, scripted};

fn check(policies: &[Value], objects: &[Value], flags: &str) -> Output {
    let project = Project::new();
    project.write_objects("p.jsonl", policies);
    project.write_objects("objects.jsonl", objects);
    project.trimtab(&format!("check -f objects.jsonl --policies p.jsonl {flags}"))
}

#[test]
fn a_denial_has_its_file_line_object_policy_and_message_in_each_format() {
    let run = |format| {
        let mut command = Project::new().command(&[
            "check",
            "-f",
            "pods.yaml",
            "--policies",
            "policies",
            "-o",
            format,
        ]);
        Output::of(command.current_dir(repository().join("examples/policy")), "").exits(1, &[])
    };
    let message = "privileged containers are not allowed: tune";
    let expected = json!({"objects": 2, "violations": [{
        "file": "pods.yaml", "line": 11, "plugin": "policy", "policy": "no-privileged",
        "object": {"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "search"},
        "severity": "deny", "message": message,
        "field": "spec.initContainers[0].securityContext.privileged", "fieldLine": 19, "value": true,
    }], "problems": [], "policies": [{"plugin": "policy", "policy": "no-privileged", "judged": 2}]});
    assert_eq!(run("json").documents(), [expected]);
    run("text").prints(&[
        "pods.yaml:11: deny: Pod shop/search: no-privileged: ",
        message,
        "1 denied",
    ]);
    run("junit").prints(&[r#"tests="2" failures="1""#, "Pod shop/search", "<failure", message]);
}

#[test]
fn warnings_alone_pass_and_names_may_repeat() {
    let object = scripted("ConfigMap", json!({}));
    let objects = vec![object; 200];
    let output = check(&policy("p", "configmaps", "false", "Warn"), &objects, "");
    output.fine().prints(&[
        ":1: warn",
        ":200: warn",
        "200 objects checked: 0 denied, 200 warnings",
    ]);
}

#[test]
fn a_check_that_could_deny_nothing_does_not_pass_silently() {
    let (objects, policies) =
        ([scripted("ConfigMap", json!({}))], policy("p", "pods", "false", "Deny"));
    Project::new()
        .pipe("check -f -", &objects[0].to_string())
        .exits(2, &["nothing to check against"]);
    check(&policies[..1], &objects, "").exits(2, &["no binding", "nothing to check against"]);
    check(&policies, &objects, "").exits(0, &["no policy or plugin applies"]);
}

#[test]
fn the_checked_files_answer_reads_and_a_secret_is_seen_as_stored() {
    let expression = "namespaceObject.metadata.labels.tier == 'web' && object.data.a == 'Yg=='";
    let objects = [
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "b"}}),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "web"}}}),
    ];
    let policies = policy("p", "secrets", expression, "Deny");
    check(&policies, &objects, "-n shop").fine();
    check(&policies, &objects, "-n other").exits(1, &[]);
}

#[test]
fn mutating_plugins_go_before_validating_ones() {
    let project = Project::new();
    project.configure(json!({"probe": admitting(json!({}))}));
    project.write_objects(
        "p.jsonl",
        &policy("p", "configmaps", "has(object.metadata.labels)", "Deny"),
    );
    let check = |script| {
        project.pipe(
            "check -c trimtab.yaml -f - --policies p.jsonl",
            &scripted("ConfigMap", script).to_string(),
        )
    };
    check(json!({})).exits(1, &[]);
    check(json!({"set": [["/metadata/labels/a", "b"]]})).fine();
    check(json!({"set": [["/metadata/labels/a", "b"]], "misdeed": "trap"}))
        .exits(1, &[])
        .prints(&["probe failed"]);
}

#[test]
fn policies_that_cannot_apply_are_not_passed_over_in_silence() {
    let project = Project::new();
    let mut rules = crate::support::server::policy("never", "redis", "false", "Deny");
    rules[0]["spec"]["matchConstraints"]["resourceRules"][0]["apiGroups"] = json!(["acme.example"]);
    project.write_objects("p.jsonl", &rules);
    project.write("a.yaml", "{apiVersion: acme.example/v1, kind: Redis, metadata: {name: a}}");
    let line = "check -f a.yaml --policies p.jsonl";
    project.trimtab(line).exits(0, &["no policy"]).prints(&["no CRD is known", "called redises"]);
    project.configure(json!({"policy": {"enabled": false}}));
    project.trimtab(&format!("{line} -c trimtab.yaml")).exits(2, &["is not enabled"]);
}

/// Objects are reviewed on rayon's threads, and wasmtime compiles on them too.
#[test]
fn a_plugin_that_is_compiled_in_the_middle_of_a_check_does_not_wait_for_itself() {
    let project = Project::new();
    let admits = json!([{"resources": ["configmaps"], "operations": ["CREATE"]}]);
    project.configure(only(json!({"probe": probe(json!({"admits": admits}))})));
    let object =
        |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("n{n}")}});
    project.write_objects("objects.jsonl", &Vec::from_iter((0..2000).map(object)));
    let check = || {
        let mut command = project.command(&["check", "-c", "trimtab.yaml", "-f", "objects.jsonl"]);
        command.env("TRIMTAB_CACHE_DIR", project.path("cache")).env("RAYON_NUM_THREADS", "8");
        Output::of(&mut command, "")
            .exits(0, &["compiling probe"])
            .prints(&["2000 objects checked"])
    };
    check();
    // The small entry is what `configure` returned. With only that left, the first call compiles.
    for entry in std::fs::read_dir(project.path("cache/compiled")).unwrap().flatten() {
        if entry.metadata().unwrap().len() > 10_000 {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    check();
}
