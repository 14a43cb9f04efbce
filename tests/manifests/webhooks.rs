use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::{apply, kinds, object, project_with};
use crate::support::cluster::{Cluster, eventually};
use crate::support::guests::repository;
use crate::support::pod::Pod;
use crate::support::project::{Output, Project};

const URL: &str = "--url https://127.0.0.1:1/";

fn webhooks(output: &Output) -> Vec<Value> {
    object(output, "ValidatingWebhookConfiguration")["webhooks"].as_array().unwrap().clone()
}

fn selecting(key: &str, value: &str) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]})
}

/// A policy that denies every such request, and its binding.
fn policy(name: &str, resources: Value, labels: Value) -> [Value; 2] {
    let rule = json!({"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": resources});
    let constraints = json!({"resourceRules": [rule], "objectSelector": {"matchLabels": labels}});
    let policy = json!({"matchConstraints": constraints, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)].map(|(kind, spec)| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    })
}

fn for_policies(project: &Project, policies: &[[Value; 2]], flags: &str) -> Output {
    project.write_objects("policies.jsonl", &policies.concat());
    project.trimtab(&format!("manifests webhooks --policies policies.jsonl {flags}"))
}

#[test]
fn a_webhook_is_narrow_exempts_the_system_and_fails_closed_unless_it_observes() {
    let project = project_with(json!({"policy": {"mode": "observe"}}));
    let pods = [policy("pods", json!(["pods"]), json!({"tier": "web"}))];
    let output =
        for_policies(&project, &pods, "-n hooks --inject-ca-from hooks/tls --exempt-namespace cni");
    let exempt = ["cni", "hooks", "kube-node-lease", "kube-system"];
    let expected = json!({
        "name": "policy.trimtab.dev",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": "hooks", "name": "trimtab", "path": "/v1/plugins/policy/admit"}},
        "failurePolicy": "Fail",
        "namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exempt}]},
        "objectSelector": selecting("tier", "web"),
        "rules": [{"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pods"]}],
        "sideEffects": "None",
        "timeoutSeconds": 10,
    });
    assert_eq!(webhooks(&output), [expected]);
    output.fine().prints(&["cert-manager.io/inject-ca-from: hooks/tls"]);

    let observing = for_policies(&project, &pods, &format!("-c trimtab.yaml {URL}")).fine();
    assert_eq!(webhooks(&observing)[0]["failurePolicy"], "Ignore");
}

#[test]
fn each_selector_has_a_webhook_and_the_api_server_takes_them() {
    let policies = [
        policy("a", json!(["pods"]), json!({"team": "a", "checked": "yes"})),
        policy("b", json!(["pods", "pods/*"]), json!({"team": "b", "checked": "yes"})),
        policy("c", json!(["services"]), json!({"team": "c"})),
    ];
    let output = for_policies(&Project::new(), &policies, URL).fine();
    let selectors: Vec<_> = webhooks(&output).iter().map(|w| w["objectSelector"].clone()).collect();
    let team = |selector: &Value| {
        selector["matchExpressions"].as_array().unwrap().last().unwrap()["values"][0].clone()
    };
    assert_eq!(selectors.iter().map(team).collect::<Vec<_>>(), ["a", "b", "c"]);
    let Some(cluster) = Cluster::shared() else { return };
    super::kubectl(cluster, "create --dry-run=server -f -", &output.stdout);
}

#[test]
fn a_rule_that_no_webhook_is_asked_about_draws_a_warning() {
    let of_group = |name, group, resource| {
        let mut objects = policy(name, json!([resource]), json!({}));
        objects[0]["spec"]["matchConstraints"]["resourceRules"][0]["apiGroups"] = json!([group]);
        objects
    };
    let mut system = policy("system", json!(["pods"]), json!({}));
    system[1]["spec"]["matchResources"] =
        json!({"namespaceSelector": selecting("kubernetes.io/metadata.name", "kube-system")});
    let policies = [
        of_group("hooks", "admissionregistration.k8s.io", "validatingwebhookconfigurations"),
        of_group("tokens", "*", "tokenreviews"),
        system,
    ];
    for_policies(&Project::new(), &policies, URL).exits(0, &[
        "validatingwebhookconfigurations.admissionregistration.k8s.io, but the API server asks no webhook",
        "reviews are kept out",
        "in kube-system, but that namespace is exempt",
    ]);
}

#[test]
fn webhooks_that_could_not_work_or_would_publish_a_key_are_refused() {
    let project = Project::new();
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    project.write("both.pem", pair.cert.pem() + &pair.signing_key.serialize_pem());
    project.write("empty.pem", "nothing");
    let refused =
        |flags: &str, why: &str| project.trimtab(&format!("manifests {flags}")).exits(2, &[why]);
    refused("webhooks", "--ca-file or --inject-ca-from");
    refused("webhooks --url http://127.0.0.1", "only https");
    refused("webhooks --ca-file empty.pem", "holds no certificate in PEM");
    assert_eq!(refused("webhooks --ca-file both.pem", "private key").stdout, "");
    refused("install --ca-file empty.pem", "--webhooks");
    project.trimtab(&format!("manifests webhooks {URL}")).exits(0, &["no plugin admits anything"]);
    for_policies(&project, &[policy("all", json!(["*"]), json!({}))], URL)
        .exits(0, &["admits nodes"]);
}

#[test]
fn the_api_server_asks_an_installed_trimtab_and_spares_the_exempt_when_it_is_down() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let project = project_with(json!({}));
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    project.write("ca.crt", pair.cert.pem());
    let policies = repository().join("examples/policy/policies");
    let flags = format!("-c trimtab.yaml --ca-file ca.crt --policies {}", policies.display());
    let manifests = project.trimtab(&format!("manifests install --webhooks {flags}")).fine();
    assert_eq!(kinds(&manifests).last().unwrap(), "ValidatingWebhookConfiguration");
    let (service, template) =
        (object(&manifests, "Service"), &object(&manifests, "Deployment")["spec"]["template"]);
    assert_eq!(service["spec"]["selector"], template["metadata"]["labels"]);
    assert_eq!(
        service["spec"]["ports"][0]["targetPort"],
        template["spec"]["containers"][0]["ports"][0]["name"]
    );
    apply(&cluster, &manifests);

    let [certificate, key] =
        [pair.cert.pem(), pair.signing_key.serialize_pem()].map(|pem| BASE64_STANDARD.encode(pem));
    let secret = json!({"metadata": {"name": "trimtab-tls"}, "type": "kubernetes.io/tls", "data": {"tls.crt": certificate, "tls.key": key}});
    cluster.create("/api/v1/namespaces/trimtab-system/secrets", &secret);
    let pod = Pod::start(&cluster, "trimtab-system", "trimtab");
    // With no kube-proxy a Service leads nowhere, so the same webhooks are pointed at the port.
    let url = format!("--url https://127.0.0.1:{}", pod.port);
    apply(&cluster, &project.trimtab(&format!("manifests webhooks {flags} {url}")).fine());

    let create = |namespace: &str, privileged: bool| {
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        cluster.request("POST", &accounts, Some(&json!({"metadata": {"name": "default"}})));
        let container =
            json!({"name": "app", "image": "app", "securityContext": {"privileged": privileged}});
        let pod = json!({"metadata": {"name": "app"}, "spec": {"containers": [container]}});
        let (code, answer) = cluster.request(
            "POST",
            &format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"),
            Some(&pod),
        );
        (code, answer["message"].as_str().unwrap_or_default().to_owned())
    };
    eventually("it is denied", || match create("default", true) {
        (_, why) if why.contains("privileged containers are not allowed: app") => Ok(()),
        other => Err(other),
    });
    assert_eq!(create("default", false).0, 201);

    drop(pod);
    assert!(create("default", false).1.contains("failed calling webhook"));
    assert_eq!(create("kube-system", true).0, 201);
    let own = json!({"metadata": {"name": "own"}, "spec": template["spec"]});
    cluster.create("/api/v1/namespaces/trimtab-system/pods", &own);
}
