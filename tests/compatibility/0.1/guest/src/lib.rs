//! Uses every function of the 0.1 contract, and every kind of action.

#![cfg(target_arch = "wasm32")]

use exports::trimtab::plugin::reconciler::{
    Action, Creation, Deletion, Desired, Event, Failure, Finalizer, Measure, Metric, Next,
    ObjectRef, Outcome, Ownership, Patch, Request,
};
use exports::trimtab::plugin::{admission, lifecycle, reconciler};
use trimtab::plugin::{cluster, log};

wit_bindgen::generate!({ path: "../plugin.wit", world: "plugin" });

const MANIFEST: &str = r#"{
    "manifestVersion": 1, "name": "frozen", "version": "0.1.0",
    "reconciles": [{"group": "frozen.example", "kind": "Relic", "version": "v1", "resource": "relics",
                    "namespaces": ["default"], "names": ["old"], "selector": "!new",
                    "finalizer": true, "skipStatusEcho": false}],
    "admits": [{"group": "", "resources": ["configmaps"], "operations": ["CREATE"],
                "selector": "judged", "mutates": true}],
    "reads": [{"group": "", "kind": "ConfigMap"}],
    "writes": [{"kind": "ConfigMap", "verbs": ["patch", "apply", "adopt", "create", "delete", "mutate"]},
               {"group": "frozen.example", "kind": "Relic", "verbs": ["patch"], "paths": ["/status"]}],
    "crds": []
}"#;

struct Frozen;

fn config_map(name: &str) -> String {
    format!(r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"{name}"}}}}"#)
}

fn target(api_version: &str, kind: &str, name: &str) -> ObjectRef {
    let [api_version, kind, name] = [api_version, kind, name].map(str::to_owned);
    ObjectRef { api_version, kind, namespace: None, name }
}

fn what_it_reads() -> Result<String, cluster::ReadError> {
    let query = cluster::Query {
        group: String::new(),
        version: Some("v1".into()),
        kind: "ConfigMap".into(),
        namespace: Some("default".into()),
        selector: Some("!judged".into()),
    };
    let served = cluster::describe(&cluster::served("Deployment")?[0].group, "Deployment")?;
    Ok(format!(
        "got={} found={} owned={} current={} served={}/{}/{}/{}/{}",
        cluster::get(&target("v1", "ConfigMap", "applied"))?.is_some(),
        cluster::find(&query)?.len(),
        cluster::owned("", "ConfigMap")?.len(),
        cluster::compare(&config_map("applied"))? == cluster::Standing::Current,
        served.group,
        served.versions[0],
        served.plural,
        served.namespaced,
        served.status_versions[0],
    ))
}

impl lifecycle::Guest for Frozen {
    fn configure(_config: String) -> Result<String, String> {
        log::write(log::Level::Debug, "configured");
        Ok(MANIFEST.to_owned())
    }
}

impl reconciler::Guest for Frozen {
    fn reconcile(request: Request) -> Result<Outcome, Failure> {
        let read = what_it_reads().map_err(|error| Failure::Transient(format!("{error:?}")))?;
        let (day, refusals) = (request.now_unix_ms / 86_400_000, request.refusals.len());
        let status =
            format!(r#"{{"status":{{"read":"{read}","day":{day},"refusals":{refusals}}}}}"#);
        let object = config_map("applied");
        let writes = vec![
            Action::Apply(Desired {
                object,
                ownership: Ownership::Tracked,
                adopt: true,
                force: true,
            }),
            Action::Create(Creation {
                object: config_map("created"),
                ownership: Some(Ownership::Dependent),
                random_fields: vec!["/data/token".into()],
            }),
            Action::Delete(Deletion {
                target: target("v1", "ConfigMap", "deleted"),
                foreground: false,
            }),
            Action::Release(target("v1", "ConfigMap", "released")),
        ];
        let patches = vec![
            Action::JsonPatch(Patch {
                target: target("v1", "ConfigMap", "applied"),
                body: r#"[{"op":"add","path":"/data","value":{"patched":"yes"}}]"#.into(),
            }),
            Action::MergePatch(Patch {
                target: target("frozen.example/v1", "Relic", "old"),
                body: status,
            }),
        ];
        Ok(Outcome {
            steps: vec![writes, patches],
            finalizer: if request.leaving { Finalizer::Release } else { Finalizer::Hold },
            next: Next::AfterMs(60_000),
            events: vec![Event {
                warning: false,
                reason: "Thawed".into(),
                message: "it works".into(),
            }],
            metrics: vec![Metric {
                name: "thaws".into(),
                labels: vec![],
                value: Measure::Add(1.0),
            }],
            report: Some(r#"{"name":"old","state":"Healthy","message":"","children":[]}"#.into()),
        })
    }
}

impl admission::Guest for Frozen {
    fn admit(_request: String, _now_unix_ms: u64) -> Result<admission::Verdict, String> {
        let violation = admission::Violation {
            rule: "age".into(),
            severity: admission::Severity::Warn,
            message: "it is old".into(),
            reason: None,
            field: Some("metadata.name".into()),
        };
        Ok(admission::Verdict {
            violations: vec![violation],
            audit_annotations: vec![("seen".into(), "yes".into())],
            patch: Some(r#"[{"op":"add","path":"/data","value":{"mutated":"yes"}}]"#.into()),
        })
    }
}

export!(Frozen);
