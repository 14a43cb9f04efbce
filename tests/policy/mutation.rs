//! MutatingAdmissionPolicies in the API server, in `fn` and in the webhook, on the same requests.

use super::*;
use crate::support::server::{Server, certify};

const FLAGS: &str = "--feature-gates=MutatingAdmissionPolicy=true \
                     --runtime-config=admissionregistration.k8s.io/v1beta1=true";
const API: &str = "/apis/admissionregistration.k8s.io/v1beta1";

/// One request, and a policy that matches only that.
struct Case {
    name: String,
    policies: [Value; 2],
    object: Value,
}

/// Each case in `mutations.yaml` has the members of `spec` that differ, and its `expressions`.
fn cases() -> Vec<Case> {
    let table =
        trimtab_yaml::documents(include_str!("mutations.yaml")).next().unwrap().unwrap().value;
    let case = |(number, row): (usize, &Value)| {
        let name = format!("case-{number}");
        let mut object = table["objects"][row["of"].as_str().unwrap()].clone();
        object["metadata"]["name"] = json!(name);
        let mutations = row["expressions"].as_array().unwrap().iter().map(|expression| {
            match expression.as_str().unwrap().contains("JSONPatch") || *expression == "[]" {
                true => json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}),
                false => json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}),
            }
        });
        let group = trimtab_contract::split_api_version(object["apiVersion"].as_str().unwrap()).0;
        let rule = json!({
            "apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": [plural(&object)], "resourceNames": [name],
        });
        let mut spec = json!({
            "matchConstraints": {"resourceRules": [rule]}, "reinvocationPolicy": "Never",
            "mutations": Value::from_iter(mutations),
        });
        json_patch::merge(&mut spec, row.get("spec").unwrap_or(&json!({})));
        let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": "default"}});
        let binding =
            json!({"policyName": name, "matchResources": {"namespaceSelector": selector}});
        let policies = [("", spec), ("Binding", binding)].map(|(suffix, spec)| {
            let kind = format!("MutatingAdmissionPolicy{suffix}");
            json!({"apiVersion": &API[6..], "kind": kind, "metadata": {"name": name}, "spec": spec})
        });
        Case { name, policies, object }
    };
    table["cases"].as_array().unwrap().iter().enumerate().map(case).collect()
}

fn bucket_crd() -> Value {
    let mut crd = crate::support::cluster::crd("shop.example", "Bucket");
    let rule = json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string"}, "days": {"type": "integer", "default": 7},
    }});
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer", "maximum": 10},
        "tags": {"type": "array", "items": {"type": "string"}},
        "rules": {"type": "array", "items": rule, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    }});
    crd["spec"]["versions"][0]["schema"] =
        json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    crd
}

/// Returns what the server would store, without what differs between two requests.
fn outcome(cluster: &Cluster, namespace: &str, object: &Value) -> Value {
    let (code, mut stored) = dry_run(cluster, namespace, object);
    let varying =
        json!({"namespace": null, "uid": null, "creationTimestamp": null, "managedFields": null});
    json_patch::merge(&mut stored, &json!({"metadata": varying}));
    if code == 201 { stored } else { json!("denied") }
}

#[track_caller]
fn assert_alike(cases: &[Case], native: &[Value], ours: impl Fn(usize, &Case) -> Value) {
    let wrong = cases.iter().zip(native).enumerate().filter_map(|(at, (case, native))| {
        let (found, spec) = (ours(at, case), &case.policies[0]["spec"]["mutations"]);
        (found != *native).then(|| format!("{spec}\n  expected {native}\n  found    {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn objects_are_mutated_as_the_api_server_mutates_them() {
    let Some(cluster) = Cluster::start_with_flags(FLAGS) else { return };
    let (project, plain) = (Project::new(), cluster.new_namespace("plain"));
    ["default", &plain].into_iter().for_each(|it| _ = cluster.kubeconfig_for(it, "default"));
    cluster.install_crd(&bucket_crd());
    let create =
        |it: &Value| cluster.request("POST", &format!("{API}/{}", plural(it)), Some(it)).0 == 201;
    let (cases, refused): (Vec<_>, Vec<_>) =
        cases().into_iter().partition(|it| it.policies.iter().all(create));

    project.write_objects(
        "refused.jsonl",
        &Vec::from_iter(refused.iter().flat_map(|it| it.policies.clone())),
    );
    let named = Vec::from_iter(
        refused.iter().map(|it| format!("MutatingAdmissionPolicy `{}`: spec", it.name)),
    );
    let output = project
        .pipe("check -f - --policies refused.jsonl", &config_map("a", json!({})).to_string());
    output.exits(2, &Vec::from_iter(named.iter().map(String::as_str)));
    assert!(refused.len() > 5 && cases.len() > 40);

    // The last case is of the custom kind, whose schema the server takes a while to publish.
    let last = cases.last().unwrap();
    eventually("every policy is in force", || {
        outcome(&cluster, "default", &last.object)["spec"]["size"] == 5
    });
    let native = Vec::from_iter(cases.iter().map(|it| outcome(&cluster, "default", &it.object)));

    let policies = cases.iter().flat_map(|it| it.policies.clone()).chain([bucket_crd()]);
    project.write_objects("p.jsonl", &Vec::from_iter(policies));
    let items = cases.iter().map(|it| it.object.clone()).chain([bucket_crd()]);
    let list = json!({"kind": "ResourceList", "items": Value::from_iter(items)});
    let printed = project.pipe("fn --policies p.jsonl", &list.to_string()).exits(1, &[]).stdout;
    let list = trimtab_yaml::documents(&printed).next().unwrap().unwrap().value;
    assert_alike(&cases, &native, |at, case| {
        let denies =
            |it: &Value| it["severity"] == "error" && it["resourceRef"]["name"] == *case.name;
        if list["results"].as_array().unwrap().iter().any(denies) {
            return json!("denied");
        }
        Some(outcome(&cluster, &plain, &list["items"][at]))
            .filter(Value::is_object)
            .unwrap_or(json!("invalid"))
    });

    cluster.request("DELETE", &format!("{API}/mutatingadmissionpolicies"), None);
    eventually("no policy is in force", || {
        cases.iter().all(|it| {
            outcome(&cluster, "default", &it.object) == outcome(&cluster, &plain, &it.object)
        })
    });
    // With this policy, each Pod goes to the validating webhook too, which may get no patch.
    project.write_objects("v.jsonl", &policy("any-pod", "pods", "true", "Deny"));
    let server =
        Server::start(&project, &format!("--policies p.jsonl v.jsonl {}", certify(&project)));
    let print = format!(
        "manifests webhooks --policies p.jsonl v.jsonl --ca-file tls.crt --url {}",
        server.url
    );
    cluster.kubectl(&["apply", "-f", "-"], &project.trimtab(&print).fine().stdout);
    eventually("the webhook is called", || {
        outcome(&cluster, "default", &last.object)["spec"]["size"] == 5
    });
    assert_alike(&cases, &native, |_, case| outcome(&cluster, "default", &case.object));
}
