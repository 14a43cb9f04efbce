//! `check` on files: templates, exceptions, comparisons and the formats of results.

use super::*;
use crate::support::server::Server;

const WORKLOAD: &str = "\
# The shop.
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: a, image: a}
          - name: b
            image: b
            securityContext:
              privileged: true
";
const SIDECAR: &str = r#"
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: side}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [cronjobs]}]
  reinvocationPolicy: Never
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{op: "add", path: "/spec/jobTemplate/spec/template/spec/containers/0",
        value: {"name": "side", "image": "side"}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: side}
spec: {policyName: side}
"#;
const FIELD: &str = "spec.jobTemplate.spec.template.spec.containers[1].securityContext.privileged";

#[test]
fn a_template_is_reported_at_its_workload_and_its_field_or_said_to_be_untried() {
    let project = Project::new();
    project.write("my jobs.yaml", WORKLOAD);
    let check =
        |flags: &str| project.trimtab(&format!("check -f . --policies builtin:baseline {flags}"));
    check("--strict").exits(0, &["CronJob: Pod rules were not tried", "--pod-templates"]);
    check("--pod-templates").exits(1, &[]).hides("not tried").prints(&[
        "my jobs.yaml:2: deny: CronJob default/nightly: baseline.privileged: ",
        &format!("my jobs.yaml:17: {FIELD} is true"),
    ]);

    let log = check("--pod-templates -o sarif").exits(1, &[]).documents().remove(0);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&log["version"], &result["level"]), (&json!("2.1.0"), &json!("error")));
    assert_eq!(result["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    let place = json!({"artifactLocation": {"uri": "my%20jobs.yaml"}, "region": {"startLine": 17}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert!(result["message"]["text"].as_str().unwrap().contains(FIELD));
}

#[test]
fn every_bad_policy_is_reported_at_its_line() {
    let project = Project::new();
    let bad = [policy("a", "pods", "1 +", "Deny"), policy("b", "pods", "nobody", "Deny")];
    project.write_objects("p.jsonl", &bad.concat());
    let output = project.pipe("check -f - --policies p.jsonl builtin:restrictd", WORKLOAD);
    output.exits(
        2,
        &[
            "p.jsonl:1: ValidatingAdmissionPolicy `a`",
            "p.jsonl:3: ValidatingAdmissionPolicy `b`",
            "did you mean `restricted`?",
        ],
    );
}

#[test]
fn every_file_that_cannot_be_parsed_is_reported() {
    let project = Project::new();
    ["a.yaml", "b.yaml"].into_iter().for_each(|name| _ = project.write(name, "kind: [Pod"));
    project.pipe("check -f - --policies a.yaml b.yaml", WORKLOAD).exits(2, &["a.yaml:", "b.yaml:"]);
}

#[test]
fn a_field_is_found_at_its_line_though_a_mutation_moved_it() {
    let project = Project::new();
    project.write("p.yaml", SIDECAR);
    let output =
        project.pipe("check -f - --policies p.yaml builtin:baseline --pod-templates", WORKLOAD);
    output.exits(1, &[]).prints(&[
        "nightly: at /spec/jobTemplate/spec/template/spec/containers/0\n",
        &format!("input:17: {} is true", FIELD.replace('1', "2")),
    ]);
}

#[test]
fn no_format_shows_a_secrets_value() {
    let project = Project::new();
    let expression = "object.data.all(key, size(object.data[key]) > 20)";
    project.write_objects("p.jsonl", &policy("long", "secrets", expression, "Deny"));
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  pin: hunter2\n";
    project.pipe("check -f - --policies p.jsonl", secret).prints(&["input:5: data.pin"]);
    for format in ["text", "json", "junit", "sarif"] {
        let output = project.pipe(&format!("check -f - --policies p.jsonl -o {format}"), secret);
        output.exits(1, &[]).prints(&["data.pin", "***"]).hides("hunter2").hides("aHVudGVy");
    }
}

#[test]
fn against_prints_only_the_verdicts_that_change() {
    let project = Project::new();
    project.write_objects(
        "old.jsonl",
        &policy("size", "configmaps", "!(object.data.n in ['1', '2'])", "Deny"),
    );
    project.write_objects(
        "new.jsonl",
        &policy("size", "configmaps", "!(object.data.n in ['2', '3'])", "Deny"),
    );
    project.write_objects(
        "maps.jsonl",
        &["1", "2", "3", "4"].map(|n| config_map(&format!("map-{n}"), json!({"n": n}))),
    );
    let output = project.trimtab("check -f maps.jsonl --policies new.jsonl --against old.jsonl");
    output.exits(1, &[]).hides("map-2").hides("map-4").prints(&[
        "no longer deny: ConfigMap default/map-1",
        "now deny: ConfigMap default/map-3",
        "4 objects checked: 1 finding added, 1 removed",
    ]);
    project
        .trimtab("check -f maps.jsonl --policies old.jsonl --against old.jsonl")
        .fine()
        .hides("map-");

    let mut stricter = policy("size", "configmaps", "false", "Deny");
    project.write_objects("old.jsonl", &stricter);
    let validations = stricter[0]["spec"]["validations"].as_array_mut().unwrap();
    validations.push(json!({"expression": "object.data.n != '4'", "message": "not four"}));
    project.write_objects("new.jsonl", &stricter);
    let output = project.trimtab("check -f maps.jsonl --policies new.jsonl --against old.jsonl");
    output.exits(1, &[]).prints(&["map-4: size: not four", "1 finding added, 0 removed"]);
}

#[test]
fn an_exception_holds_in_check_and_the_webhook_and_is_reported_once_it_does_not() {
    let project = Project::new();
    let exceptions = [
        exception("agent", "unprivileged", json!({"kind": "Pod", "name": "agent-*"}), "2100-01-01"),
        exception("spare", "unprivileged", json!({"namespace": "lab"}), "2200-01-01"),
    ];
    project.write_objects(
        "p.jsonl",
        &[policy("unprivileged", "pods", UNPRIVILEGED, "Deny"), exceptions].concat(),
    );
    let agent = pod("agent-1", privileged());
    let check = |flags: &str| {
        project.pipe(&format!("check -f - --policies p.jsonl {flags}"), &agent.to_string())
    };
    check("").exits(0, &["`spare` covers nothing"]).prints(&["exception agent excused 1 object"]);
    check("--now 2100-01-01T00:00:00Z").exits(1, &["`agent` expired at 2100-01-01"]);
    let log = check("--now 2100-01-01T00:00:00Z -o sarif").documents().remove(0);
    let run = &log["runs"][0];
    let mut places = run["results"].as_array().unwrap().iter().map(|it| &it["locations"][0]);
    assert!(places.all(|it| it["physicalLocation"].is_object()), "{run}");
    assert!(run["invocations"][0].to_string().contains("`agent` expired"), "{run}");
    assert!(run["invocations"][0].to_string().contains("`spare` covers nothing"), "{run}");

    let server = Server::start(&project, "--policies p.jsonl");
    assert_eq!(server.admit("policy", &agent)["allowed"], true);
    let denial = server.admit("policy", &pod("web", privileged()))["status"]["message"].clone();
    assert_eq!(
        denial,
        "unprivileged: breaks unprivileged (spec.containers[0].securityContext.privileged is true)"
    );
    let metrics = server.get("/metrics").1.to_string().replace('\\', "");
    for series in [
        r#"admission_violations_total{plugin="policy",policy="unprivileged",severity="deny"} 1"#,
        r#"admission_exceptions_total{plugin="policy",exception="agent"} 1"#,
    ] {
        assert!(metrics.contains(series), "{metrics}");
    }
}
