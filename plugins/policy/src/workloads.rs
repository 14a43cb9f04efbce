//! The kinds that make Pods from a template, and the requests that show a template to Pod policies.

use trimtab_model::Schemas;
use trimtab_sdk::{Admits, Object, Value, json};

use crate::request::Request;

#[derive(PartialEq, Eq)]
pub struct Workload {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// The path of its Pod template.
    pub template: &'static str,
    /// The kind that controls its Pods.
    pod_owner: &'static str,
}

const fn workload([group, kind, plural, template, pod_owner]: [&'static str; 5]) -> Workload {
    Workload { group, kind, plural, template, pod_owner }
}

pub static WORKLOADS: [Workload; 6] = [
    workload(["apps", "DaemonSet", "daemonsets", "spec.template", "DaemonSet"]),
    workload(["apps", "Deployment", "deployments", "spec.template", "ReplicaSet"]),
    workload(["apps", "ReplicaSet", "replicasets", "spec.template", "ReplicaSet"]),
    workload(["apps", "StatefulSet", "statefulsets", "spec.template", "StatefulSet"]),
    workload(["batch", "CronJob", "cronjobs", "spec.jobTemplate.spec.template", "Job"]),
    workload(["batch", "Job", "jobs", "spec.template", "Job"]),
];

/// A CronJob names each Job after itself and the minutes since 1970.
const SCHEDULE_DIGITS: usize = 8;

impl Workload {
    pub fn of(request: &Request) -> Option<&'static Self> {
        let resource = &request.resource;
        let found = WORKLOADS
            .iter()
            .find(|it| it.plural == resource.resource && it.group == resource.group);
        found.filter(|_| request.subresource().is_empty())
    }

    /// A Deployment must stay able to scale down a ReplicaSet whose template is outdated.
    pub fn is_written_by_users(&self) -> bool {
        self.kind != "ReplicaSet"
    }

    pub fn template_in<'v>(&self, object: &'v Value) -> &'v Value {
        self.template.split('.').fold(object, |value, key| &value[key])
    }

    /// Returns the entry for this kind that goes with one for Pods. An object selector is about a
    /// Pod's labels, so it does not carry over.
    pub fn admits(&self, pods: &Admits, operations: &[String]) -> Admits {
        Admits::new(self.group, [self.plural], operations)
            .namespace_selector(pods.namespace_selector.clone())
            .failure_policy(pods.failure_policy)
    }

    /// Returns the request with the template's `metadata` and `spec` in place of the workload's,
    /// as Kyverno's automatic rules see it. An audit passes over a revision that is scaled to zero.
    pub fn with_template_as_object(&self, request: &Request, is_audit: bool) -> Option<String> {
        let mut json = as_request_for_pods(request)?;
        let object = &json["object"];
        let is_old_revision = !self.is_written_by_users()
            && object["spec"]["replicas"] == 0
            && controller_of(object).is_some();
        if is_audit && is_old_revision {
            return None;
        }
        for member in ["object", "oldObject"] {
            if let Some(workload) = json.get_mut(member).filter(|it| it.is_object()) {
                let mut template = self.pod_parts(workload);
                template.set("/metadata/namespace", request.namespace());
                workload["metadata"] = template["metadata"].clone();
                workload["spec"] = template["spec"].clone();
            }
        }
        Some(json.to_string())
    }

    /// Returns the request that creates a Pod from the template. One that is being deleted makes none.
    pub fn creation_of_pod(&self, request: &Request, schemas: &Schemas) -> Option<String> {
        let mut json = as_request_for_pods(request)?;
        let workload = Object::from(json["object"].take());
        if !self.template_in(&workload).is_object() || workload.is_deleting() {
            return None;
        }
        let mut pod = self.pod_parts(&workload);
        pod.set("/apiVersion", "v1");
        pod.set("/kind", "Pod");
        let owner = json!({
            "apiVersion": format!("{}/v1", self.group), "kind": self.pod_owner, "controller": true,
            "name": workload.name(), "uid": workload.uid(),
        });
        pod.set("/metadata/ownerReferences", json!([owner]));
        pod.set("/metadata/name", workload.name());
        pod.set("/metadata/namespace", request.namespace());
        for claim in workload.items("/spec/volumeClaimTemplates") {
            let name = &claim["metadata"]["name"];
            let mut volumes = pod.items("/spec/volumes").to_vec();
            volumes.retain(|volume| volume["name"] != *name);
            volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
            pod.set("/spec/volumes", volumes);
        }
        schemas.normalize(&mut pod);
        for field in ["/metadata/uid", "/metadata/creationTimestamp"] {
            workload.text(field).into_iter().for_each(|text| pod.set(field, text));
        }
        let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
        (json["kind"], json["requestKind"]) = (kind.clone(), kind);
        (json["object"], json["oldObject"]) = (pod.into(), Value::Null);
        json["operation"] = "CREATE".into();
        Some(json.to_string())
    }

    fn pod_parts(&self, workload: &Value) -> Object {
        let part = |name| self.template_in(workload)[name].as_object().cloned().unwrap_or_default();
        json!({"metadata": part("metadata"), "spec": part("spec")}).into()
    }
}

fn as_request_for_pods(request: &Request) -> Option<Value> {
    let mut json: Value = serde_json::from_str(request.json).ok()?;
    // A mutation changes the request's object, and not its text.
    json["object"] = request.object().clone();
    let pods = json!({"group": "", "version": "v1", "resource": "pods"});
    (json["resource"], json["requestResource"]) = (pods.clone(), pods);
    Some(json)
}

fn controller_of(object: &Value) -> Option<&Value> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["controller"] == true)
}

/// Returns the workloads that an object comes from, the nearest first, each with its name.
///
/// It reads nothing. The owner of a ReplicaSet or a Job follows from how that names it.
pub fn makers_of(object: &Value) -> Vec<(&'static Workload, &str)> {
    let named = |kind: &str| WORKLOADS.iter().find(|it| it.kind == kind);
    let owner = controller_of(object).and_then(|owner| {
        let workload = named(owner["kind"].as_str()?)?;
        let group = trimtab_sdk::split_api_version(owner["apiVersion"].as_str()?).0;
        (workload.group == group).then_some((workload, owner["name"].as_str()?))
    });
    let above = owner.and_then(|(workload, name)| {
        let (stem, suffix) = name.rsplit_once('-')?;
        let is_schedule = suffix.len() == SCHEDULE_DIGITS && suffix.parse::<u32>().is_ok();
        match workload.kind {
            "ReplicaSet" if object["metadata"]["labels"]["pod-template-hash"] == suffix => {
                named("Deployment").zip(Some(stem))
            }
            "Job" if is_schedule => named("CronJob").zip(Some(stem)),
            _ => None,
        }
    });
    owner.into_iter().chain(above).collect()
}
