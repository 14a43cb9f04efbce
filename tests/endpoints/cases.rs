//! Endpoints as cases script them.

use serde_json::{Value, json};

use super::{get, keeping, plugin, post};
use crate::support::controller::only;
use crate::support::project::{Output, Project, probed};

fn test(script: Value, answers: Value, mut case: Value) -> Output {
    let project = Project::new();
    project.configure(only(json!({"probe": plugin()})));
    let given = json!({"caseVersion": 1, "plugin": "probe", "given": [probed("p", script)], "endpoints": {"dns": answers}});
    json_patch::merge(&mut case, &given);
    project.write("case.yaml", trimtab_yaml::to_string(&case));
    project.trimtab("test -c trimtab.yaml case.yaml --faults")
}

fn absent() -> Value {
    json!({"path": "/records/web", "status": 404})
}

fn making(then: Value) -> Value {
    json!({"method": "POST", "path": "/records", "status": 201, "ignoresIdempotencyKey": true, "then": then})
}

fn answers() -> Value {
    json!([absent(), making(json!([{"path": "/records/web", "body": {"ip": "10.0.0.1"}}]))])
}

fn made(ip: &str) -> Value {
    json!({"requests": [{"method": "POST", "path": "/records", "body": {"ip": ip}}]})
}

#[test]
fn a_plugin_that_looks_first_survives_faults_and_repairs_at_its_maximum_age() {
    let steps = json!([
        {"endpoints": {"dns": [absent()]}},
        {"advance": "1m", "expect": made("10.0.0.1")},
        {"advance": "5m", "expect": {"requests": []}},
    ]);
    let case = json!({"expect": made("10.0.0.1"), "steps": steps});
    test(keeping(60), answers(), case).fine().prints(&["fault schedules"]);
}

#[test]
fn a_request_that_is_not_expected_or_scripted_or_that_never_ends_fails_the_case() {
    let expect = |expect: Value| json!({"expect": expect});
    test(keeping(60), answers(), expect(made("10.0.0.2")))
        .exits(1, &[])
        .prints(&["a request is not as expected"]);
    test(keeping(60), answers(), expect(json!({"requests": []})))
        .exits(1, &[])
        .prints(&["caused 1 write"]);
    test(json!({"reads": [get("/records/db", 60)]}), answers(), expect(json!({"requests": []})))
        .exits(1, &[])
        .prints(&["has no answer to GET /records/db at dns"]);
    test(json!({"staged": [post()]}), answers(), expect(json!({"absent": ["ConfigMap a"]})))
        .exits(1, &[])
        .prints(&["writes again: POST /records at dns"]);
    test(keeping(60), json!([absent(), absent()]), expect(made("")))
        .exits(2, &["an answer already"]);
}

#[test]
fn faults_find_a_record_that_is_made_twice() {
    // The record shows only once a second request has published it.
    let publish = json!({"action": "send", "name": "publish", "endpoint": "dns", "method": "DELETE", "path": "/records/draft"});
    let mut script = keeping(60);
    script["staged"] = json!([post(), publish]);
    let published = json!([{"path": "/records/web", "body": "10.0.0.1"}]);
    let draft = json!({"method": "DELETE", "path": "/records/draft", "then": published});
    let case = json!({"expect": {"absent": ["ConfigMap a"]}});
    test(script, json!([absent(), making(json!([])), draft]), case)
        .exits(1, &[])
        .prints(&["with a crash", "POST /records at dns is made more often than without faults"]);
}

#[test]
fn faults_find_a_write_that_is_lost_when_a_failed_read_is_ignored() {
    let mut script = keeping(60);
    script["needsAnswer"] = json!(false);
    let output = test(script, answers(), json!({"expect": made("10.0.0.1")})).exits(1, &[]);
    output.prints(&["with a failed read of an endpoint", "POST /records at dns is lost"]);
}

#[test]
fn a_refused_or_ungranted_write_stops_the_later_steps() {
    let mut script = keeping(60);
    let patch = json!({"action": "merge-patch", "target": {"apiVersion": "test.example/v1", "kind": "Probe", "name": "p"}, "body": {"status": {"done": true}}});
    script["steps"] = json!([[patch]]);
    let failing = |message: &str| {
        let untouched = json!({"apiVersion": "test.example/v1", "kind": "Probe", "metadata": {"name": "p"}, "status": null});
        json!({"expect": {"objects": [untouched], "failures": [{"subject": "Probe p", "message": message}]}})
    };
    let refusing = json!([absent(), {"method": "POST", "path": "/records", "status": 403}]);
    test(script.clone(), refusing, failing("...(Forbidden): POST /records at dns answered 403"))
        .fine();
    script["staged"][0]["method"] = json!("PUT");
    test(script, answers(), failing("no grant allows PUT /records at dns")).fine();
}
