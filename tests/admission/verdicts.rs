//! Gives the tables in `plugins/policy/tests/verdicts` to the real API server and to us.

use std::fs;
use std::path::PathBuf;

use trimtab_contract::kinds::guess_plural;

use super::*;
use crate::support::cluster::{Cluster, eventually};
use crate::support::guests::repository;

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1";

fn file(name: &str) -> PathBuf {
    repository().join("plugins/policy/tests/verdicts").join(name)
}

fn rows(name: &str) -> Vec<Value> {
    let table = fs::read_to_string(file(name)).unwrap();
    table.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn collection(object: &Value) -> String {
    let root = match object["apiVersion"].as_str().unwrap() {
        "v1" => "/api/v1".to_owned(),
        api_version => format!("/apis/{api_version}"),
    };
    let namespace = object["metadata"]["namespace"].as_str();
    let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("{root}{namespace}/{}", guess_plural(object["kind"].as_str().unwrap()))
}

/// The denial and the warnings of a dry run, each without what comes up to its prefix.
fn judge(cluster: &Cluster, case: &Value, [denied, warned]: [&str; 2]) -> Value {
    let (mut new, old) = (case["object"].clone(), &case["oldObject"]);
    let (method, path) = match old["metadata"]["name"].as_str() {
        None => ("POST", collection(&new)),
        Some(name) => {
            (if new.is_null() { "DELETE" } else { "PUT" }, format!("{}/{name}", collection(old)))
        }
    };
    if method == "PUT" {
        let version = cluster.get(&path).unwrap()["metadata"]["resourceVersion"].clone();
        new["metadata"]["resourceVersion"] = version;
    }
    let body = if new.is_null() { String::new() } else { new.to_string() };
    let mut response =
        cluster.respond(method, &format!("{path}?dryRun=All"), "application/json", &body).unwrap();
    let answer: Value =
        serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
    let after = |text: &str, prefix| text.split_once(prefix).map_or(text, |it| it.1).to_owned();
    let denial = (!response.status().is_success())
        .then(|| after(answer["message"].as_str().unwrap(), denied));
    let warning = |header: &http::HeaderValue| {
        after(
            &serde_json::from_slice::<String>(&header.as_bytes()["299 - ".len()..]).unwrap(),
            warned,
        )
    };
    let mut warnings: Vec<_> = response.headers().get_all("warning").iter().map(warning).collect();
    warnings.sort();
    json!({"denial": denial, "warnings": warnings})
}

/// A control plane with the objects that the cases need.
fn prepared(cases: &[Value]) -> Option<Cluster> {
    let cluster = Cluster::start_without_controllers()?;
    let old_objects = cases.iter().map(|case| &case["oldObject"]).filter(|old| !old.is_null());
    for object in setup()["objects"].as_array().unwrap().iter().chain(old_objects) {
        eventually("it is created", || {
            cluster.request("POST", &collection(object), Some(object)).0 == 201
        });
    }
    Some(cluster)
}

fn setup() -> Value {
    serde_json::from_slice(&fs::read(file("setup.json")).unwrap()).unwrap()
}

/// Installs the policies, and returns the API server's own verdict on each case.
fn native_verdicts(cluster: &Cluster, cases: &[Value]) -> Vec<Value> {
    let create =
        |object: &Value| cluster.request("POST", &collection(object), Some(object)).0 == 201;
    let accepted: Vec<_> =
        cases.iter().map(|it| create(&it["policy"]) && create(&it["binding"])).collect();
    let last = expression_case("installed-last", "false");
    assert!(create(&last["policy"]) && create(&last["binding"]));
    let native = |case| judge(cluster, case, ["denied request: ", "': "]);
    eventually("every policy is in force", || native(&last)["denial"] == "false");
    // It learns of a new kind only every 30 seconds, and till then a policy has no such parameters.
    let is_about_globals = |case: &&Value| case["policy"]["spec"]["paramKind"]["kind"] == "Global";
    for case in cases.iter().filter(is_about_globals) {
        eventually("the kind is known", || {
            let verdict = native(case).to_string();
            !verdict.contains("failed to find resource") && !verdict.contains("not yet synced")
        });
    }
    let verdict = |(case, accepted)| if accepted { native(case) } else { json!("refused") };
    cases.iter().zip(accepted).map(verdict).collect()
}

fn expression_case(name: &str, expression: &str) -> Value {
    let [mut policy, binding] = policy(name, "samples", expression, "Deny");
    let rule = &mut policy["spec"]["matchConstraints"]["resourceRules"][0];
    json_patch::merge(rule, &json!({"apiGroups": ["verdicts.example"], "resourceNames": [name]}));
    policy["spec"]["validations"][0]["message"] = "false".into();
    let object = json!({
        "apiVersion": "verdicts.example/v1", "kind": "Sample",
        "metadata": {"name": name, "namespace": "default"}, "spec": setup()["spec"],
    });
    json!({"policy": policy, "binding": binding, "object": object})
}

/// With `TRIMTAB_RECORD` set, it writes the answers into the table instead.
fn assert_recorded(name: &str, member: &str, answers: &[Value]) {
    let (table, mut updated, mut wrong) =
        (fs::read_to_string(file(name)).unwrap(), String::new(), Vec::new());
    for ((line, mut row), answer) in table.lines().zip(rows(name)).zip(answers) {
        if row[member] == *answer {
            updated += line;
        } else {
            wrong.push(format!("{line}\n  the API server says {answer}"));
            row[member] = answer.clone();
            updated += &row.to_string();
        }
        updated += "\n";
    }
    match std::env::var_os("TRIMTAB_RECORD") {
        Some(_) => fs::write(file(name), updated).unwrap(),
        None => assert!(wrong.is_empty(), "{}", wrong.join("\n")),
    }
}

#[test]
fn the_recorded_outcomes_of_expressions_are_the_api_servers() {
    let case = |(number, row): (usize, &Value)| {
        expression_case(&format!("expression-{number}"), row["expression"].as_str().unwrap())
    };
    let cases: Vec<_> = rows("expressions.jsonl").iter().enumerate().map(case).collect();
    let Some(cluster) = prepared(&cases) else { return };
    let outcome = |verdict: &Value| match verdict.is_string() {
        true => verdict.clone(),
        false => {
            json!(verdict["denial"].as_str().unwrap_or("true").rsplit("' resulted in ").next())
        }
    };
    let outcomes: Vec<_> = native_verdicts(&cluster, &cases).iter().map(outcome).collect();
    assert_recorded("expressions.jsonl", "outcome", &outcomes);
}

/// Only we follow a message with its field, as in `too many (spec.replicas is 9)`.
fn without_field(message: &str) -> &str {
    let is_field = |rest: &str| rest.split(' ').nth(1) == Some("is") && rest.ends_with(')');
    let start = message.match_indices(" (").find(|(at, _)| is_field(&message[at + 2..]));
    start.map_or(message, |(at, _)| &message[..at])
}

#[test]
fn as_a_webhook_we_judge_as_the_api_server_does_itself() {
    let cases = rows("policies.jsonl");
    let Some(cluster) = prepared(&cases) else { return };
    let native = native_verdicts(&cluster, &cases);
    assert_recorded("policies.jsonl", "verdict", &native);

    let last = expression_case("installed-last", "false");
    cluster.request("DELETE", &format!("{WEBHOOKS}/validatingadmissionpolicies"), None);
    let compared: Vec<_> = cases.iter().zip(&native).filter(|(_, it)| *it != "refused").collect();
    let all = || compared.iter().map(|(case, _)| *case).chain([&last]);
    let allowed = json!({"denial": null, "warnings": []});
    eventually("no policy is in force", || {
        all().all(|case| judge(&cluster, case, ["", ""]) == allowed)
    });

    let project = Project::new();
    let policies = all().flat_map(|case| [case["policy"].clone(), case["binding"].clone()]);
    project.write_objects("p.jsonl", &policies.collect::<Vec<_>>());
    let (tls, kubeconfig) = (certify(&project), cluster.kubeconfig());
    let flags = format!("--policies p.jsonl --cluster {tls} --kubeconfig {}", kubeconfig.display());
    let server = Server::start(&project, &flags);
    let print =
        format!("manifests webhooks --policies p.jsonl --ca-file tls.crt --url {}", server.url);
    cluster.kubectl(&["apply", "-f", "-"], &project.trimtab(&print).fine().stdout);
    let ours = |case: &Value| {
        let rule = format!("{}: ", case["policy"]["metadata"]["name"].as_str().unwrap());
        let mut verdict = judge(&cluster, case, [&format!("denied the request: {rule}"), &rule]);
        // The API server stops at the first denial.
        let first =
            verdict["denial"].as_str().and_then(|all| all.split(&format!("; {rule}")).next());
        verdict["denial"] = json!(first.map(without_field));
        let warnings = verdict["warnings"].as_array().unwrap().iter();
        verdict["warnings"] = warnings.map(|it| without_field(it.as_str().unwrap())).collect();
        verdict
    };
    eventually("the webhook is called", || ours(&last)["denial"] == "false");
    let wrong = compared.iter().filter_map(|(case, native)| {
        let known_to_differ = case.get("webhook").or(case.get("trimtab"));
        let (expected, found) = (known_to_differ.unwrap_or(native), ours(case));
        // A webhook's message has its line breaks escaped.
        let is_same = *expected.to_string().replace("\\n", "\\\\n") == *found.to_string();
        (!is_same).then(|| format!("{}\n  expected {expected}\n  found    {found}\n", case["name"]))
    });
    assert_eq!(wrong.collect::<String>(), "");
}
