//! The chart says what `trimtab manifests` says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use super::{helm, objects};
use crate::support::cluster::has_tools;
use crate::support::guests::repository;
use crate::support::project::{Output, Project};

fn template(values: &Value) -> Output {
    let folder = Project::new();
    Output::of(&mut helm(&folder, "template tt CHART -n tools -f values.yaml", values), "")
}

/// Returns a role's rules as one line for each group, resource, name and verb.
fn rights(role: &Value) -> BTreeSet<String> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or(vec![Value::Null]);
    let lines = |rule: &Value| {
        let keys = ["apiGroups", "resources", "resourceNames", "verbs"];
        keys.iter().fold(vec![String::new()], |starts, key| {
            let longer =
                |start| list(&rule[key]).into_iter().map(move |it| format!("{start} {it}"));
            starts.into_iter().flat_map(longer).collect()
        })
    };
    list(&role["rules"]).iter().flat_map(lines).collect()
}

/// Returns the objects by kind and name. A role loses the rights that a wildcard covers.
fn comparable(yaml: &str) -> BTreeMap<String, Value> {
    let all: BTreeSet<_> = objects(yaml).iter().flat_map(rights).collect();
    let is_covered = |right: &String| {
        let verb = right.rsplit(' ').next().unwrap();
        !right.contains('*') && all.contains(&format!(r#" "*" "*" null {verb}"#))
    };
    let entry = |mut object: Value| {
        object["rules"] = rights(&object).into_iter().filter(|it| !is_covered(it)).collect();
        (format!("{} {}", object["kind"], object["metadata"]["name"]), object)
    };
    objects(yaml).into_iter().map(entry).collect()
}

#[test]
fn the_charts_generated_files_are_current() {
    for part in ["crds", "rbac"] {
        let stored =
            fs::read_to_string(repository().join(format!("deploy/chart/generated/{part}.yaml")));
        let printed = Project::new().trimtab(&format!("manifests {part}")).fine().stdout;
        assert!(stored.unwrap() == printed, "{part}.yaml is out of date; run `make chart`");
    }
}

#[test]
fn the_chart_installs_what_manifests_install_does() {
    if !has_tools(&["helm"]) {
        return;
    }
    let values = json!({
        "pullSecret": "logins",
        "webhooks": {"exemptNamespaces": ["cilium"]},
        "crds": {"skip": ["applications.app.k8s.io"]},
    });
    let rendered = comparable(&template(&values).fine().stdout);
    let printed = Project::new().trimtab(
        "manifests install --name tt -n tools --webhooks --plugin-objects --pull-secret logins \
         --exempt-namespace cilium --skip-crd applications.app.k8s.io",
    );
    let mut printed = comparable(&printed.fine().stdout);
    printed.remove(r#""Namespace" "tools""#).unwrap();
    assert!(printed.keys().eq(rendered.keys()), "{:?}", rendered.keys());
    for (name, printed) in &printed {
        let rendered = &rendered[name];
        if printed["kind"] == "CustomResourceDefinition" {
            assert_eq!(rendered["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
            assert_eq!(rendered["spec"], printed["spec"]);
        } else if printed["kind"] != "ConfigMap" {
            let differences = json_patch::diff(printed, rendered);
            assert!(differences.is_empty(), "{name}: {differences}");
        }
    }
}

#[test]
fn a_mistake_in_the_values_is_named() {
    if has_tools(&["helm"]) {
        template(&json!({"config": {"source": []}})).exits(1, &["source"]);
        let unpacked =
            json!({"config": {"sources": [{"prefix": "oci://a.example/", "keys": ["a.pub"]}]}});
        template(&unpacked).exits(1, &["`files` does not have it"]);
        template(&json!({"replica": 3})).exits(1, &["replica"]);
        template(&json!({"crds": {"skip": ["applications"]}}))
            .exits(1, &["no definition applications"]);
        template(&json!({"webhooks": {"injectCaFrom": "a/b"}}))
            .exits(1, &["needs webhooks.tlsSecret"]);
    }
}
