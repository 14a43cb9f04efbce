//! `trimtab status` on a real control plane, as a user who may only read.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, eventually, unique};
use crate::support::controller::{Controller, Site, only};
use crate::support::project::Output;

mod gate;
mod trees;

pub const PASSWORD: &str = "hunter2-hunter2";

/// A Bundle that installs a Secret, and then a Deployment and its Application from a ConfigMap.
pub struct Shop {
    pub site: Site<'static>,
    pub namespace: String,
    /// It may read Bundles, and in the shop's namespace all but Secrets.
    pub viewer: PathBuf,
}

/// A command that runs beside the test, and is killed when dropped.
struct Running {
    child: Child,
    streams: [PathBuf; 2],
}

impl Shop {
    pub fn new() -> Option<Self> {
        let plugins = only(json!({"bundle": {}, "app-state": {}, "policy": {}}));
        let site = Site::cluster_wide(Cluster::shared()?, plugins);
        let namespace = site.namespace.clone();
        let viewer = site.cluster.kubeconfig_for(&namespace, "viewer");
        let shop = Self { site, namespace, viewer };
        shop.let_read("ClusterRole", &["bundles"]);
        let kinds = ["applications", "configmaps", "deployments", "events", "pods"];
        shop.let_read("Role", &kinds);
        shop.push("web:1");
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": PASSWORD}});
        shop.install(json!([
            {"name": "base", "wave": 0, "namespace": shop.namespace, "resources": [secret]},
            {"name": "web", "namespace": shop.namespace, "resourcesFrom": [{"configMap": {"name": "manifests"}}]},
        ]));
        Some(shop)
    }

    fn install(&self, applications: Value) {
        self.site.cluster.apply(&json!({
            "apiVersion": "trimtab.dev/v1alpha1",
            "kind": "Bundle",
            "metadata": {"name": self.namespace, "labels": {"site": self.namespace}},
            "spec": {"applications": applications},
        }));
    }

    fn let_read(&self, kind: &str, resources: &[&str]) {
        let (name, api_version) = (unique("viewer"), "rbac.authorization.k8s.io/v1");
        let metadata =
            json!({"name": name, "namespace": (kind == "Role").then_some(&self.namespace)});
        let rule =
            json!({"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]});
        let cluster = self.site.cluster;
        cluster.apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": [rule]}));
        cluster.apply(&json!({
            "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": "viewer"}],
        }));
    }

    pub fn start_controller(&self) -> Controller {
        self.site.start(&format!("--shard site={} --leader-elect=false", self.namespace))
    }

    /// Changes the source, and so leaves the Bundle's generation as it is.
    pub fn push(&self, image: &str) {
        let labels = json!({"app": "web", "site": self.namespace});
        let selector = json!({"matchLabels": {"app": "web"}});
        let metadata = json!({"name": "web", "labels": labels});
        let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": image}]}});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"selector": selector, "template": pod}});
        let spec = json!({"selector": selector, "componentKinds": [{"group": "apps", "kind": "Deployment"}]});
        let application = json!({"apiVersion": "app.k8s.io/v1beta1", "kind": "Application", "metadata": metadata, "spec": spec});
        let data = json!({"deployment.json": deployment.to_string(), "application.json": application.to_string()});
        self.site.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "manifests"}, "data": data}));
    }

    /// Reports as a kubelet would on the Pod that has this image, once there is one.
    fn report(&self, image: &str, status: Value) {
        let name = eventually(&format!("a Pod has the image {image}"), || {
            let pods = self.site.cluster.get(&self.site.core("pods")).unwrap();
            let mut pods = pods["items"].as_array().unwrap().iter();
            let pod = pods.find(|pod| pod["spec"]["containers"][0]["image"] == image)?;
            Some(pod["metadata"]["name"].as_str().unwrap().to_owned())
        });
        let path = self.site.core(&format!("pods/{name}/status"));
        self.site.cluster.patch(&path, &json!({"status": status}));
    }

    pub fn starts(&self, image: &str) {
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        self.report(
            image,
            json!({"phase": "Running", "conditions": conditions, "containerStatuses": null}),
        );
    }

    pub fn cannot_pull(&self, image: &str) {
        let waiting =
            json!({"reason": "ImagePullBackOff", "message": format!("Back-off pulling {image}")});
        let container = json!({"name": "web", "image": image, "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": waiting}});
        self.report(image, json!({"containerStatuses": [container]}));
    }

    pub fn bundle_path(&self) -> String {
        format!("/apis/trimtab.dev/v1alpha1/bundles/{}", self.namespace)
    }

    fn deployment_path(&self) -> String {
        format!("/apis/apps/v1/namespaces/{}/deployments/web", self.namespace)
    }

    /// `BUNDLE` stands for the shop's.
    fn line(&self, arguments: &str, kubeconfig: &std::path::Path) -> String {
        let arguments = arguments.replace("BUNDLE", &format!("bundle/{}", self.namespace));
        format!("status {arguments} --kubeconfig {}", kubeconfig.display())
    }

    fn as_viewer(&self, arguments: &str) -> Output {
        self.site.project.trimtab(&self.line(arguments, &self.viewer))
    }

    fn as_admin(&self, arguments: &str) -> Output {
        self.site.project.trimtab(&self.line(arguments, &self.site.cluster.kubeconfig()))
    }

    fn spawn_as_viewer(&self, arguments: &str) -> Running {
        let (project, line) = (&self.site.project, self.line(arguments, &self.viewer));
        let streams = ["stdout", "stderr"].map(|name| project.path(&unique(name)));
        let [stdout, stderr] = streams.each_ref().map(|path| File::create(path).unwrap());
        let mut command = project.command(&Vec::from_iter(line.split_whitespace()));
        Running { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), streams }
    }
}

impl Running {
    fn output(&self) -> [String; 2] {
        self.streams.each_ref().map(|path| fs::read_to_string(path).unwrap())
    }

    #[track_caller]
    fn says(&self, text: &str) {
        eventually(&format!("it says `{text}`"), || {
            let said = self.output().concat();
            if said.contains(text) { Ok(()) } else { Err(said) }
        });
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    fn ends(mut self) -> Output {
        let status =
            eventually("it ends", || self.child.try_wait().unwrap().ok_or(self.output().concat()));
        let [stdout, stderr] = self.output();
        Output { code: status.code().unwrap(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
