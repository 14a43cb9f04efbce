//! Each example plugin on a real API server, with only the rights that `manifests rbac` gives it.

use std::fs;
use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use trimtab_contract::Object;

use super::folder_of;
use crate::support::cluster::{Cluster, eventually};
use crate::support::controller::{Controller, Site, only};
use crate::support::guests::guest;
use crate::support::kubelet::start_pods;
use crate::support::scripts::has_script_tools;

/// Not the shared one, since these controllers watch whole kinds and other tests count watches.
pub(super) fn cluster() -> Option<&'static Cluster> {
    static CLUSTER: OnceLock<Option<Cluster>> = OnceLock::new();
    CLUSTER.get_or_init(Cluster::start_with_budgets).as_ref()
}

pub(super) struct Installed(pub Site<'static>);

impl Installed {
    /// With the example's own `trimtab.yaml` and `objects.yaml`.
    pub fn new(plugin: &str) -> Option<Self> {
        let (cluster, folder) = (cluster()?, folder_of(plugin));
        let read = |name: &str| -> Vec<Value> {
            let text = fs::read_to_string(folder.join(name)).unwrap();
            trimtab_yaml::documents(&text).map(|document| document.unwrap().value).collect()
        };
        let mut plugins = read("trimtab.yaml")[0]["plugins"].take();
        plugins[plugin]["source"] = json!(guest(plugin));
        let (placed, unplaced): (Vec<_>, Vec<_>) = (read("objects.yaml").into_iter())
            .map(Object::from)
            .partition(|object| object.namespace().is_some() || object.kind() == "Namespace");
        // A Role needs its namespace first, and a custom object its CRD.
        placed.iter().for_each(|object| _ = cluster.apply(object));
        let site = Site::cluster_wide(cluster, plugins);
        unplaced.into_iter().for_each(|object| _ = site.apply(object.into()));
        site.project.trimtab("manifests rbac -c trimtab.yaml").fine().hides("*");
        Some(Self(site))
    }

    fn start(&self) -> Controller {
        self.0.start("")
    }

    /// `api` is like `apps/v1`, and `object` like `deployments/web`.
    pub fn path(&self, api: &str, object: &str) -> String {
        format!("/apis/{api}/namespaces/{}/{object}", self.0.namespace)
    }

    fn object(&self, path: &str) -> Object {
        eventually(&format!("{path} exists"), || self.0.cluster.get(path)).into()
    }

    #[track_caller]
    pub fn awaits(&self, path: &str, pointer: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        eventually(&format!("{pointer} of {path} is {expected}"), || {
            let found =
                Object::from(self.0.cluster.get(path).unwrap_or_default()).at(pointer).clone();
            if found == expected { Ok(()) } else { Err(found) }
        });
    }

    #[track_caller]
    pub fn awaits_deletion(&self, paths: &[&str]) {
        for path in paths {
            eventually(&format!("{path} is gone"), || self.0.cluster.get(path).is_none());
        }
    }

    /// Starts a controller, and asserts that its first pass writes nothing.
    #[track_caller]
    fn restart_quietly(&self) -> Controller {
        let controller = self.start();
        eventually("a pass has ended", || controller.metric("passes_total") > 0.0);
        assert_eq!(controller.metric("writes_total") + controller.metric("refusals_total"), 0.0);
        controller
    }
}

#[test]
fn a_labelled_namespace_has_a_quota_a_binding_and_a_pull_secret() {
    let Some(installed) = Installed::new("team-namespaces") else { return };
    let (cluster, mut controller) = (installed.0.cluster, installed.start());
    let quota = "/api/v1/namespaces/shop/resourcequotas/team";
    let binding = "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings/team";
    let copy = "/api/v1/namespaces/shop/secrets/team";
    let auths = "/data/.dockerconfigjson";
    installed.awaits(binding, "/subjects/0/name", "team:payments");
    installed.awaits(copy, auths, BASE64_STANDARD.encode(r#"{"auths": {}}"#));

    cluster.patch(quota, &json!({"spec": {"hard": {"pods": "9000"}}}));
    installed.awaits(quota, "/spec/hard/pods", "50");

    let rotated = BASE64_STANDARD.encode(r#"{"auths": {"registry.example": {}}}"#);
    let source = "/api/v1/namespaces/platform/secrets/registry";
    cluster.patch(source, &json!({"data": {".dockerconfigjson": rotated}}));
    installed.awaits(copy, auths, rotated.as_str());
    assert!(!controller.log().contains(&rotated));

    // With no finalizer, a label that went while nothing ran is still noticed.
    controller.terminate();
    let unlabel = json!({"metadata": {"labels": {"example.com/team": null}}});
    cluster.patch("/api/v1/namespaces/shop", &unlabel);
    let _controller = installed.start();
    installed.awaits_deletion(&[quota, binding, copy]);
}

#[test]
fn a_deployment_rolls_when_its_config_map_changes_and_at_no_other_time() {
    let Some(installed) = Installed::new("config-reloader") else { return };
    let (cluster, mut controller) = (installed.0.cluster, installed.start());
    let web = installed.path("apps/v1", "deployments/web");
    let restarts = "/spec/template/metadata/annotations/example.com~1restarts";
    let paint = |colour: &str| {
        let settings = installed.0.core("configmaps/settings");
        cluster.patch(&settings, &json!({"data": {"colour": colour}}));
    };
    let recorded = eventually("the digests are recorded", || {
        Some(installed.object(&web))
            .filter(|web| web.annotation("example.com/config-digests").is_some())
    });
    assert!(recorded.at("/spec/template/metadata/annotations").is_null());

    paint("green");
    installed.awaits(&web, restarts, "1");
    installed.awaits(&web, "/metadata/annotations/deployment.kubernetes.io~1revision", "2");

    controller.terminate();
    installed.restart_quietly().terminate();
    paint("red");
    let _controller = installed.start();
    installed.awaits(&web, restarts, "2");
}

#[test]
fn the_janitor_deletes_what_has_expired_and_nothing_else() {
    let Some(installed) = Installed::new("ttl-janitor") else { return };
    let (cluster, _controller) = (installed.0.cluster, installed.start());
    let expiring = |ttl: &str| json!({"metadata": {"labels": {"example.com/ttl": ttl}}});
    let container = json!({"name": "report", "image": "registry.example/report:1"});
    let mut job = Object::from(expiring("5s"));
    job.set("/metadata/name", "report");
    job.set("/spec/template/spec", json!({"restartPolicy": "Never", "containers": [container]}));
    cluster.create(&installed.path("batch/v1", "jobs"), &job);
    installed.awaits_deletion(&[&installed.path("batch/v1", "jobs/report")]);

    // This fails unless the ConfigMap, which has two hours, is still there.
    let preview = installed.0.core("configmaps/preview");
    cluster.patch(&preview, &expiring("1s"));
    installed.awaits_deletion(&[&preview]);
    assert!(cluster.get(&installed.0.core("configmaps/settings")).is_some());
}

#[test]
fn a_database_gets_a_server_and_a_password_that_lasts() {
    let Some(installed) = Installed::new("database") else { return };
    let (cluster, mut controller) = (installed.0.cluster, installed.start());
    let database = installed.path("example.com/v1", "databases/orders");
    let server = installed.path("apps/v1", "statefulsets/orders");
    let [secret, service] = ["secrets/orders", "services/orders"].map(|o| installed.0.core(o));
    let message = "/status/conditions/0/message";
    installed.awaits(&database, message, "the server is starting");
    let encoded: String = installed.object(&secret).read("/data/password").unwrap();
    let password = String::from_utf8(BASE64_STANDARD.decode(&encoded).unwrap()).unwrap();
    assert_eq!(password.len(), 32);

    let up =
        json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1});
    cluster.patch(&format!("{server}/status"), &json!({"status": up}));
    installed.awaits(&database, "/status/conditions/0/status", "True");
    let table = cluster.kubectl(&["get", "databases", "-n", &installed.0.namespace], "");
    let endpoint = format!("orders.{}.svc:5432", installed.0.namespace);
    let cells: Vec<_> = table.split_whitespace().take(7).collect();
    assert_eq!(cells, ["NAME", "READY", "ENDPOINT", "AGE", "orders", "True", &endpoint]);
    assert!(![&encoded, &password].iter().any(|text| controller.log().contains(*text)));

    controller.terminate();
    let _controller = installed.restart_quietly();
    let resize = json!({"spec": {"storage": "1Gi"}});
    assert_eq!(cluster.request("PATCH", &database, Some(&resize)).0, 422);
    cluster.patch(&database, &json!({"spec": {"image": "postgres:17.2"}}));
    installed.awaits(&server, "/spec/template/spec/containers/0/image", "postgres:17.2");
    installed.awaits(&database, message, "the server is starting");
    assert_eq!(installed.object(&secret).at("/data/password"), &json!(encoded));

    cluster.delete(&database);
    installed.awaits_deletion(&[&secret, &service, &server]);
}

/// The budget is kept by Kubernetes' own disruption controller.
#[test]
fn a_node_is_drained_as_fast_as_a_budget_allows() {
    let Some(cluster) = cluster() else { return };
    let plugins = json!({"node-drainer": {"source": guest("node-drainer"), "grants": "requested"}});
    let installed = Installed(Site::cluster_wide(cluster, only(plugins)));
    let site = &installed.0;
    eventually("Pods can be made", || cluster.get(&site.core("serviceaccounts/default")));
    let pods = [("a", "old"), ("b", "old"), ("c", "new")].map(|(name, node)| {
        let spec = json!({"nodeName": node, "containers": [{"name": "web", "image": "web"}]});
        let metadata = json!({"name": name, "labels": {"app": "web"}});
        site.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    });
    start_pods(cluster, &site.core("pods"));
    let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}});
    let budget = site.apply(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec}));
    installed.awaits(&budget, "/status/disruptionsAllowed", 1);
    cluster.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "old"}}));
    let spec = json!({"nodeName": "old", "gracePeriodSeconds": 0, "force": true});
    let drain = json!({"apiVersion": "example.com/v1", "kind": "Drain", "metadata": {"name": "old"}, "spec": spec});
    let drain = cluster.path_of(&cluster.apply(&drain));

    let _controller = installed.start();
    installed.awaits("/api/v1/nodes/old", "/spec/unschedulable", true);
    installed.awaits(&drain, "/status/remaining", 1);
    installed.awaits(&drain, "/status/conditions/0/reason", "Blocked");
    assert_eq!(pods.each_ref().map(|pod| cluster.get(pod).is_some()), [false, true, true]);

    cluster.patch(&budget, &json!({"spec": {"minAvailable": 1}}));
    installed.awaits(&drain, "/status/conditions/0/reason", "Drained");
    assert_eq!(pods.each_ref().map(|pod| cluster.get(pod).is_some()), [false, false, true]);
}

#[test]
fn a_secret_gets_the_passwords_that_it_lacks_and_a_mistake_is_an_event_with_its_line() {
    let Some(installed) = Installed::new("password-generator") else { return };
    let (site, mut controller) = (&installed.0, installed.start());
    let path = site.core("secrets/shop");
    let value = |key: &str| {
        let encoded = installed.object(&path)["data"][key].as_str()?.to_owned();
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).ok()
    };
    let pin = eventually("the pin is made", || value("pin"));
    assert!(pin.len() == 6 && pin.parse::<u32>().is_ok(), "{pin}");
    assert_eq!(value("admin").unwrap(), "chosen-by-hand");
    controller.terminate();
    let _controller = installed.restart_quietly();

    site.cluster.patch(&path, &json!({"metadata": {"annotations": {"example.com/length": "x"}}}));
    let event = eventually("the mistake is reported", || site.events("PluginFailed").pop());
    let start =
        "example.com/length is not a number (at examples/plugins/password-generator/src/lib.rs:";
    assert!(event["note"].as_str().unwrap().starts_with(start), "{event}");
    assert_eq!(value("pin"), Some(pin));
}

#[test]
fn a_secret_is_reflected_for_as_long_as_it_exists() {
    let Some(installed) = has_script_tools().then(|| Installed::new("secret-reflector")).flatten()
    else {
        return;
    };
    let (cluster, mut controller) = (installed.0.cluster, installed.start());
    let [source, first, second] =
        ["vault", "app-a", "app-b"].map(|it| format!("/api/v1/namespaces/{it}/secrets/licence"));
    installed.awaits(&first, "/data/key", BASE64_STANDARD.encode("first-edition"));

    cluster.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "app-b"}}));
    let rotated = BASE64_STANDARD.encode("second-edition");
    cluster.patch(&source, &json!({"data": {"key": rotated}}));
    installed.awaits(&first, "/data/key", rotated.as_str());
    installed.awaits(&second, "/data/key", rotated.as_str());
    assert!(!controller.log().contains(&rotated));

    controller.terminate();
    cluster.delete(&source);
    let _controller = installed.start();
    installed.awaits_deletion(&[&first, &second, &source]);
}
