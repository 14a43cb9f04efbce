//! What large Bundles cost: a status change, an install, many waves, and a component that flaps.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use trimtab_core::clock::Clock;
use trimtab_core::engine::{Subject, View};
use trimtab_core::guest::Request;
use trimtab_core::store::memory::MemoryStore;
use trimtab_load::{LoadedPlugin, named};
use trimtab_sdk::Object;

use crate::measure::{Target, heading, interleave, mib_of, row, seconds};
use crate::plan::{definition, packed, platform};
use crate::support::cluster::{Cluster, eventually};
use crate::support::controller::{Controller, Site, only};
use crate::support::project::Project;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const CHANGES: u32 = 10;
const COMPONENTS: usize = 3000;
const FLAPS: u32 = 30;

pub fn measure() {
    waves("have a wave", json!([]));
    waves("have a wave, and wait for another Bundle", json!([{"bundle": "other"}]));
    let cluster = Cluster::start_without_controllers().expect("the test tools");
    let site = Site::cluster_wide(&cluster, only(json!({"bundle": {}, "app-state": {}})));
    // This compiles the plugins, which later controllers find in the cache.
    install(&site, &[bundle("empty", json!([]))], None).terminate();

    heading("A Bundle with 10 MiB of CRDs and a Deployment, in the controller");
    let crds = (0..21).map(|number| definition(&format!("Large{number}"), 1));
    let (source, bytes) = packed("crds", crds.chain([deployment("web")]));
    assert!((10 << 20..11 << 20).contains(&bytes), "{bytes}");
    cost(&site, &[source, from_source("crds")], "web", 150.0);

    heading("The same for 300 objects in 10 MB of YAML, in five waves");
    cost(&site, &platform(1), "item-0-0", 256.0);

    flaps(&site);
}

/// `objects` are a Bundle's sources, and then the Bundle.
fn cost(site: &Site, objects: &[Value], deployment: &str, budget_mib: f64) {
    let (cluster, mut controller) = (site.cluster, install(site, objects, Some(deployment)));
    let peak = mib_of(&controller.id().to_string(), "VmHWM:").expect("Linux");
    row("peak memory to install", "MiB", peak, ("the budget", budget_mib), Target::AtMost(1.0));

    let each = |change: &dyn Fn(u32)| {
        let before = cpu_when_idle(&controller);
        for count in 0..CHANGES {
            let passes = controller.metric("passes_total");
            change(count);
            eventually("a pass has run", || controller.metric("passes_total") > passes);
            thread::sleep(Duration::from_millis(100));
        }
        (cpu_when_idle(&controller) - before) * 1e3 / f64::from(CHANGES)
    };
    let steady =
        each(&|count| set_status(cluster, deployment, json!({"collisionCount": count + 1})));
    let rolling = each(&|count| set_ready(cluster, deployment, count % 2));
    let source = format!(
        "/api/v1/namespaces/default/configmaps/{}",
        Object::from(objects[0].clone()).name()
    );
    let parsing = each(&|count| {
        cluster.patch(&source, &json!({"metadata": {"annotations": {"tick": count.to_string()}}}));
    });
    row("one status change", "ms", steady, ("the limit", 50.0), Target::AtMost(1.0));
    row("one status change", "ms", steady, ("a change to a source", parsing), Target::None);
    row("one step of a rollout", "ms", rolling, ("a change to a source", parsing), Target::None);
    pause(cluster, objects.last().unwrap());
    controller.terminate();
}

fn flaps(site: &Site) {
    heading("A Deployment flaps once a second beside 3,000 ConfigMaps");
    let (cluster, labels) = (site.cluster, json!({"app": "wide"}));
    let config_map = |number| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("settings-of-service-{number}")}});
    let components = (0..COMPONENTS).map(config_map).chain([deployment("flap")]).map(|mut it| {
        it["metadata"]["labels"] = labels.clone();
        it
    });
    let objects = [packed("wide", components).0, from_source("wide")];
    let controller = install(site, &objects, Some("flap"));
    let kinds =
        json!([{"group": "", "kind": "ConfigMap"}, {"group": "apps", "kind": "Deployment"}]);
    let application = cluster.apply(&json!({
        "apiVersion": "app.k8s.io/v1beta1",
        "kind": "Application",
        "metadata": {"namespace": "default", "name": "wide"},
        "spec": {"selector": {"matchLabels": labels}, "componentKinds": kinds},
    }));
    let subjects = [("Application", &application), ("Bundle", &objects[1])];
    let subjects = subjects.map(|(kind, subject)| (kind, cluster.path_of(subject)));
    let show = |ready: &str| {
        for (kind, path) in &subjects {
            eventually(&format!("the {kind} shows the last state"), || {
                readiness(cluster, path) == ready
            });
        }
    };
    show("True");
    let writes = || {
        ["app-state", "bundle"]
            .map(|plugin| controller.metric(&format!("writes_total{{plugin=\"{plugin}\"")))
    };
    let before = writes();
    for count in 0..FLAPS {
        set_ready(cluster, "flap", count % 2);
        thread::sleep(Duration::from_secs(1));
    }
    show("True");
    for (((kind, _), after), before) in subjects.iter().zip(writes()).zip(before) {
        assert!(after > before, "the {kind} was never written");
        let what = format!("writes, {kind}");
        row(&what, "", after - before, ("flaps", FLAPS.into()), Target::AtMost(0.5));
    }
}

/// Every application is new, so each waits for all the earlier ones.
fn waves(what: &str, after: Value) {
    heading(&format!("One call for a Bundle whose applications each {what}"));
    let LoadedPlugin { plugin, guest, .. } =
        named(&Project::new().load(), "bundle").unwrap().clone();
    guest.warm();
    let calls = [100, 300].map(|waves: usize| {
        let application = |wave: usize| {
            let (name, needs) = (format!("app-{wave}"), wave.checked_sub(1).map(|it| format!("app-{it}")));
            json!({"name": name, "wave": wave, "dependsOn": Vec::from_iter(needs), "after": after, "resources": [deployment(&name)]})
        };
        let object = Object::from(bundle("waves", (0..waves).map(application).collect()));
        let store = Arc::new(MemoryStore::new(Clock::system(), false));
        plugin.manifest.crds.iter().for_each(|crd| store.serve(crd));
        let plugin = plugin.clone();
        let (key, kind) = (object.key(), store.learn(&object));
        store.put(object.clone());
        let call = move |store: &Arc<MemoryStore>| {
            let subject = Subject::new(&kind, "v1alpha1", store.object(&key).unwrap());
            let view = View::new(store.clone(), plugin.clone(), Some(subject.clone()));
            let now = Clock::system().now();
            let request = Request { subject: subject.object.json(), leaving: false, now, refusals: &[] };
            plugin.guest.reconcile(&request, Arc::new(view)).result.unwrap()
        };
        // The calls that are timed start from the status that the first one writes.
        let mut status = json!(call(&store).steps)[0][0]["body"].take();
        assert_eq!(status["status"]["applications"][waves - 1]["state"], "Waiting");
        let mut object = object;
        object.set("/status", status["status"].take());
        store.put(object);
        move || seconds(|| _ = call(&store)) * 1e3
    });
    let [[few], [many]] = interleave(21, |who| [calls[who]()]);
    row("300 waves", "ms", many, ("100 waves", few), Target::AtMost(3.5));
}

/// Starts a controller, and returns it once the Bundle, which is the last object, is Ready.
fn install(site: &Site, objects: &[Value], deployment: Option<&str>) -> Controller {
    let (cluster, controller) = (site.cluster, site.start(""));
    objects.iter().for_each(|object| _ = cluster.apply(object));
    if let Some(name) = deployment {
        eventually("the Deployment is there", || cluster.get(&format!("{DEPLOYMENTS}/{name}")));
        set_ready(cluster, name, 1);
    }
    let path = cluster.path_of(objects.last().unwrap());
    eventually("it is installed", || readiness(cluster, &path) == "True");
    controller
}

/// Keeps a Bundle out of the later controllers' figures.
fn pause(cluster: &Cluster, bundle: &Value) {
    let paused = json!({"metadata": {"annotations": {"trimtab.dev/paused": "true"}}});
    cluster.patch(&cluster.path_of(bundle), &paused);
}

fn readiness(cluster: &Cluster, path: &str) -> Value {
    let subject = Object::from(cluster.get(path).unwrap());
    trimtab_sdk::conditions::find(&subject, "Ready").map_or(Value::Null, |it| it["status"].clone())
}

fn set_status(cluster: &Cluster, deployment: &str, status: Value) {
    cluster.patch(&format!("{DEPLOYMENTS}/{deployment}/status"), &json!({"status": status}));
}

fn set_ready(cluster: &Cluster, deployment: &str, ready: u32) {
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "availableReplicas": ready});
    set_status(cluster, deployment, status);
}

/// Returns the CPU seconds that the controller has used, once it has no pass left.
fn cpu_when_idle(controller: &Controller) -> f64 {
    thread::sleep(Duration::from_secs(1));
    eventually("it is idle", || controller.metric("passes_running") == 0.0);
    let stat = fs::read_to_string(format!("/proc/{}/stat", controller.id())).expect("Linux");
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

fn bundle(name: &str, applications: Value) -> Value {
    json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Bundle", "metadata": {"name": name}, "spec": {"applications": applications}})
}

fn from_source(name: &str) -> Value {
    bundle(name, json!([{"name": "all", "resourcesFrom": [{"configMap": {"name": name}}]}]))
}

fn deployment(name: &str) -> Value {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "web:1"}]}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": name}}, "template": pod}})
}
