//! The plugin, natively: against the API server's recorded verdicts, and on what only we decide.

mod audit;
mod coverage;
mod exceptions;
mod fields;
mod kyverno;
mod limits;
mod loading;
mod lookups;
mod recorded;
mod templates;
mod warnings;

use trimtab_contract::admission::Coverage;
use trimtab_policy::Policies;
use trimtab_sdk::testing::Harness;
use trimtab_sdk::{Result, Severity, Value, Verdict, json, split_api_version};

fn load(objects: &[Value]) -> Result<Harness<Policies>> {
    Harness::new(json!({"policies": objects}))
}

/// Loads what the API server would accept.
fn load_strictly(objects: &[Value]) -> Option<Harness<Policies>> {
    load(objects).ok().filter(|it| !it.manifest().warnings.iter().any(|warning| warning.refused))
}

fn validating(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

fn matching(rule: Value, mut policy: Value) -> Value {
    policy["matchConstraints"] = json!({"resourceRules": [rule]});
    policy
}

/// The CRD of `shop.example`'s Bucket, with this schema of `spec` at each version.
fn bucket_crd(versions: &[&str], spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == "v1", "schema": schema});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "buckets.shop.example"},
        "spec": {
            "group": "shop.example", "scope": "Namespaced", "names": {"kind": "Bucket", "plural": "buckets"},
            "versions": versions.iter().map(version).collect::<Vec<_>>(),
        },
    })
}

fn rule(group: &str, resources: &[&str], operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": resources, "operations": operations})
}

/// A policy that denies all Pods, and its binding, each with the given members of `spec` replaced.
fn bound(name: &str, policy: Value, binding: Value) -> [Value; 2] {
    let object = |kind, mut spec: Value, changes: Value| {
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let denies_pods = json!({
        "matchConstraints": {"resourceRules": [rule("", &["pods"], &["CREATE"])]},
        "validations": [{"expression": "false"}],
    });
    [
        object("ValidatingAdmissionPolicy", denies_pods, policy),
        object(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": ["Deny"]}),
            binding,
        ),
    ]
}

/// The request of a dry run by `admin`.
fn request(operation: &str, object: &Value, old_object: &Value) -> Value {
    let subject = if object.is_null() { old_object } else { object };
    let (group, version) = split_api_version(subject["apiVersion"].as_str().unwrap());
    let kind = json!({"group": group, "version": version, "kind": subject["kind"]});
    let plural = trimtab_contract::kinds::guess_plural(subject["kind"].as_str().unwrap());
    let mut request = json!({
        "uid": "1", "kind": kind, "requestKind": kind,
        "resource": {"group": group, "version": version, "resource": plural},
        "name": subject["metadata"]["name"], "operation": operation,
        "userInfo": {"username": "admin", "groups": ["system:masters"]},
        "object": object, "oldObject": old_object, "dryRun": true, "options": {"kind": "CreateOptions"},
    });
    if let Some(namespace) = subject["metadata"].get("namespace") {
        request["namespace"] = namespace.clone();
    }
    request
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

fn deployment(pod_spec: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod_spec});
    let metadata = json!({"name": "web", "namespace": "shop", "labels": {"team": "a"}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": template}})
}

/// A policy on Pods with one mutation, and its binding.
fn mutating(name: &str, expression: &str, changes: Value) -> [Value; 2] {
    let mutation = match expression.contains("JSONPatch") {
        true => json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}),
        false => {
            json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}})
        }
    };
    let mut spec =
        json!({"validations": null, "mutations": [mutation], "reinvocationPolicy": "Never"});
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    bound(name, spec, json!({"validationActions": null})).map(|mut object| {
        object["kind"] = json!(object["kind"].as_str().unwrap().replace("Validating", "Mutating"));
        object
    })
}

fn creation(harness: &Harness<Policies>, object: &Value) -> Verdict {
    harness.admit(&request("CREATE", object, &Value::Null)).unwrap()
}

fn messages(verdict: &Verdict, severity: Severity) -> Vec<&str> {
    let violations = verdict.violations.iter().filter(|violation| violation.severity == severity);
    violations.map(|violation| &*violation.message).collect()
}

fn denials(harness: &Harness<Policies>, object: &Value) -> Vec<String> {
    messages(&creation(harness, object), Severity::Deny).into_iter().map(str::to_owned).collect()
}
