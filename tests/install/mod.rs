//! The way in: the chart, the image, Plugin objects, and webhooks that the controller keeps.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use serde_json::{Value, json};

use crate::oci::registry::{Registry, User};
use crate::support::cluster::{Cluster, Proxy, crd, eventually, has_tools, tool};
use crate::support::guests::repository;
use crate::support::pod::Pod;
use crate::support::project::{Output, Project};

mod chart;
mod image;
mod plugin_objects;
mod starting;
mod way_in;
mod webhooks;

const NAMESPACE: &str = "trimtab-system";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/\
                        trimtab.trimtab-system";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// The chart, installed on a control plane of its own. A proxy stands in for its Service.
struct Release {
    cluster: Cluster,
    service: Proxy,
    folder: Project,
}

fn helm(folder: &Project, line: &str, values: &Value) -> Command {
    folder.write("values.yaml", values.to_string());
    let chart = repository().join("deploy/chart");
    let words =
        line.split_whitespace().map(|it| if it == "CHART" { chart.to_str().unwrap() } else { it });
    let mut helm = folder.command_of(tool("helm").unwrap().to_str().unwrap(), &[]);
    helm.args(words).env("HOME", folder.path(""));
    helm
}

/// With these values, the controller has no rights but its own and those of Plugin objects.
fn least_rights(registry: &Registry) -> Value {
    json!({
        "rbac": {"defaultRules": false},
        "config": {
            "sources": [{"prefix": registry.at("plugins/")}],
            "plugins": {"bundle": {"enabled": false}, "app-state": {"enabled": false}},
        },
        "extraArgs": ["--lease-duration=6s"],
    })
}

impl Release {
    fn install(values: &Value) -> Option<Self> {
        has_tools(&["helm"]).then_some(())?;
        let cluster = Cluster::start_without_controllers()?;
        cluster.install_crd(&crd("test.example", "Probe"));
        let release = Self { cluster, service: Proxy::to(&[]), folder: Project::new() };
        release.helm("install trimtab CHART --create-namespace -f values.yaml", values);
        Some(release)
    }

    #[track_caller]
    fn helm(&self, line: &str, values: &Value) {
        let mut values = values.clone();
        values["webhooks"]["url"] = format!("https://127.0.0.1:{}", self.service.port).into();
        let mut helm = helm(&self.folder, &format!("{line} -n {NAMESPACE}"), &values);
        Output::of(helm.env("KUBECONFIG", self.cluster.kubeconfig()), "").fine();
    }

    /// Starts Pods of the Deployment, and makes them the Service's endpoints.
    fn pods<const N: usize>(&self) -> [Pod<'_>; N] {
        let mut pods = [(); N].map(|()| Pod::start_unready(&self.cluster, NAMESPACE, "trimtab"));
        pods.iter_mut().for_each(|pod| pod.await_probe("readinessProbe"));
        self.service.set_endpoints(&pods.each_ref().map(|pod| pod.port));
        pods
    }

    #[track_caller]
    fn kubectl(&self, line: &str, stdin: &str) -> String {
        self.cluster.kubectl(&line.split_whitespace().collect::<Vec<_>>(), stdin)
    }

    /// Applies what `manifests plugin` prints for the probe with this entry.
    #[track_caller]
    fn apply_probe(&self, user: &User, reference: &str, entry: &Value) {
        self.kubectl("apply -f -", &manifests_of(user, reference, entry).stdout);
    }

    fn plugin(&self) -> Option<Value> {
        self.cluster.get("/apis/trimtab.dev/v1alpha1/plugins/probe")
    }

    /// Waits until the probe's `Ready` condition, for its present spec, says this. Returns the status.
    #[track_caller]
    fn reports(&self, reason: &str, text: &str) -> Value {
        eventually(&format!("the Plugin says {reason}: {text}"), || {
            let plugin = self.plugin().unwrap();
            let ready = &plugin["status"]["conditions"][0];
            let says_it = ready["observedGeneration"] == plugin["metadata"]["generation"]
                && ready["reason"] == reason
                && ready["status"] == if reason == "Loaded" { "True" } else { "False" }
                && ready["message"].as_str().unwrap().contains(text);
            if says_it { Ok(plugin["status"].clone()) } else { Err(ready.clone()) }
        })
    }

    fn webhooks(&self) -> Vec<Value> {
        self.cluster.get(WEBHOOKS).unwrap()["webhooks"].as_array().cloned().unwrap_or_default()
    }

    /// Asks for a ConfigMap that the probe is told to deny, or not. Returns the status code.
    fn request(&self, is_bad: bool) -> (u16, Value) {
        let violations = Vec::from_iter(
            is_bad.then(|| json!({"severity": "deny", "rule": "bad", "message": "it is bad"})),
        );
        let annotations = json!({"probe": json!({"violations": violations}).to_string()});
        let object = json!({"metadata": {"name": "one", "annotations": annotations}});
        self.cluster.request("POST", &format!("{CONFIG_MAPS}?dryRun=All"), Some(&object))
    }

    fn denies(&self) -> bool {
        self.request(true).1["message"].as_str().is_some_and(|it| it.contains("it is bad"))
    }

    /// Sends good requests from before `work` until after it, and fails if any is refused.
    fn under_load<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let (is_done, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
        let send = || {
            let mut failures = Vec::new();
            while !is_done.load(Ordering::Relaxed) {
                failures.extend(Some(self.request(false)).filter(|(code, _)| *code != 201));
                sent.fetch_add(1, Ordering::Relaxed);
                thread::sleep(std::time::Duration::from_millis(10));
            }
            failures
        };
        let await_more = || {
            let wanted = sent.load(Ordering::Relaxed) + 10;
            eventually("requests are sent", || sent.load(Ordering::Relaxed) > wanted);
        };
        thread::scope(|scope| {
            let (stop, senders) = (Stop(&is_done), [scope.spawn(send), scope.spawn(send)]);
            await_more();
            let result = work();
            await_more();
            drop(stop);
            assert_eq!(senders.map(|sender| sender.join().unwrap()).concat(), []);
            result
        })
    }
}

/// An entry for the probe that judges new ConfigMaps, and reconciles Probes with a finalizer.
fn judging(version: &str) -> Value {
    let admits = json!([{"resources": ["configmaps"], "operations": ["CREATE"]}]);
    let mut entry = crate::support::project::probe(json!({"version": version, "admits": admits}));
    let writes = entry["config"]["writes"].as_array_mut().unwrap();
    writes.push(json!({"kind": "ConfigMap", "verbs": ["apply"]}));
    entry
}

fn manifests_of(user: &User, reference: &str, entry: &Value) -> Output {
    user.0.configure(json!({"probe": entry}));
    user.trimtab(&format!("manifests plugin {reference} -c trimtab.yaml")).fine()
}

fn objects(yaml: &str) -> Vec<Value> {
    trimtab_yaml::objects(yaml).map(|found| found.unwrap().value).collect()
}
