//! The Reports and ClusterReports of `openreports.io`.

use trimtab_sdk::{Object, ObjectRef, Selector, Severity, Value, Violation, json};

pub const GROUP: &str = "openreports.io";
/// The namespaced kind and the cluster-scoped one, each with its plural.
pub const KINDS: [(&str, &str); 2] = [("Report", "reports"), ("ClusterReport", "clusterreports")];
pub const GROUP_LABEL: &str = "trimtab.dev/report-group";

const VERSION: &str = "v1alpha1";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// With this label, `kubectl apply -l` picks the two definitions from among the other plugins'.
const PART_OF: &str = "app.kubernetes.io/part-of";
const SOURCE: &str = "trimtab";
const MAX_RESULTS: usize = 100;

pub fn selector() -> Selector {
    Selector::label(MANAGED_BY, SOURCE).expect("it is a valid label")
}

/// A Report is named after its object's UID, which is unique and fits any name's rules.
pub fn reference(object: &Object) -> ObjectRef {
    let (kind, _) = KINDS[usize::from(object.namespace().is_none())];
    let mut report =
        ObjectRef::new(format!("{GROUP}/{VERSION}"), kind, format!("{SOURCE}-{}", object.uid()));
    report.namespace = object.namespace().map(str::to_owned);
    report
}

/// Returns the object that a Report is about, if this plugin wrote it.
pub fn scope(report: &Object) -> Option<ObjectRef> {
    report.label(GROUP_LABEL)?;
    let [api_version, kind, name] =
        ["/scope/apiVersion", "/scope/kind", "/scope/name"].map(|field| report.text(field));
    let mut scope = ObjectRef::new(api_version?, kind?, name?);
    scope.namespace = report.namespace().map(str::to_owned);
    Some(scope)
}

/// It has no timestamp, so the same violations give the same Report, and nothing is written.
pub fn of(object: &Object, violations: &[(Violation, Option<Value>)], group: usize) -> Object {
    let mut results = Vec::<Value>::new();
    for (violation, value) in violations {
        let Violation { rule, severity, message, field, .. } = violation;
        let result = if *severity == Severity::Warn { "warn" } else { "fail" };
        let mut entry =
            json!({"policy": rule, "result": result, "message": message, "source": SOURCE});
        if let Some(field) = field {
            entry["properties"] = json!({"field": field});
            value.iter().for_each(|value| entry["properties"]["value"] = value.to_string().into());
        }
        // A binding that both warns and audits gives each violation twice.
        match results.iter_mut().find(|it| it["policy"] == *rule && it["message"] == *message) {
            Some(known) if result == "fail" => *known = entry,
            Some(_) => {}
            None => results.push(entry),
        }
    }
    let count = |result| results.iter().filter(|it| it["result"] == result).count();
    let summary =
        json!({"pass": 0, "fail": count("fail"), "warn": count("warn"), "error": 0, "skip": 0});
    results.truncate(MAX_RESULTS);
    let (report, mut scope) = (reference(object), json!(object.reference()));
    scope["uid"] = object.uid().into();
    let mut wanted = Object::from(json!({
        "apiVersion": report.api_version, "kind": report.kind,
        "metadata": {"name": report.name, "labels": {MANAGED_BY: SOURCE, GROUP_LABEL: group.to_string()}},
        "scope": scope, "source": SOURCE, "summary": summary, "results": results,
    }));
    report.namespace.into_iter().for_each(|namespace| wanted.set("/metadata/namespace", namespace));
    wanted
}

/// The schema takes any field, so the Reports of other tools fit it too.
pub fn definition(kind: &str, plural: &str) -> Object {
    let columns = [
        ["Kind", "string", ".scope.kind"],
        ["Object", "string", ".scope.name"],
        ["Fail", "integer", ".summary.fail"],
        ["Warn", "integer", ".summary.warn"],
        ["Age", "date", ".metadata.creationTimestamp"],
    ]
    .map(|[name, of_type, path]| json!({"name": name, "type": of_type, "jsonPath": path}));
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    Object::from(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{GROUP}"), "labels": {PART_OF: "openreports"}},
        "spec": {
            "group": GROUP,
            "names": {"kind": kind, "plural": plural},
            "scope": if kind == KINDS[0].0 { "Namespaced" } else { "Cluster" },
            "versions": [{
                "name": VERSION, "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema}, "additionalPrinterColumns": columns,
            }],
        },
    }))
}
