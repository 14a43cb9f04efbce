//! A controller's start with an empty cache, a typed Rust plugin and a Python one.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{Running, Target, free_address, heading, row};
use crate::support::cluster::{Cluster, agent, eventually};
use crate::support::project::{Output, Project};

/// This is the limit that `manifests install` and the chart give the container.
const CONTAINER_MIB: f64 = 2048.0;

struct Start {
    first_probe: f64,
    ready: f64,
    /// The most that the controller and its compiler held together.
    peak: f64,
    afterwards: f64,
}

pub fn measure() {
    let Some(cluster) = Cluster::start_without_controllers() else { return };
    let project = Project::new();
    let plugins = json!({"typed": build(&project, "typed", "rust"), "scripted": build(&project, "scripted", "python")});
    project.configure(plugins);
    let [cold, warm] = [(); 2].map(|()| start(&cluster, &project));

    heading("A start with an empty cache, a typed Rust plugin and a Python one");
    row("Until a probe answers", "s", cold.first_probe, ("the limit", 1.0), Target::AtMost(1.0));
    row("Until it is ready", "s", cold.ready, ("with a warm cache", warm.ready), Target::None);
    row(
        "Peak, with the compiler",
        "MiB",
        cold.peak,
        ("the Pod's limit", CONTAINER_MIB),
        Target::AtMost(1.0),
    );
    row("Afterwards", "MiB", cold.afterwards, ("the limit", 300.0), Target::AtMost(1.0));
    row("Afterwards", "MiB", cold.afterwards, ("with a warm cache", warm.afterwards), Target::None);
}

/// Returns the plugin's entry.
fn build(project: &Project, name: &str, language: &str) -> serde_json::Value {
    project.trimtab(&format!("new {name} --lang {language}")).fine();
    if language == "rust" {
        project.write(&format!("{name}/src/lib.rs"), include_str!("typed_plugin.rs"));
        let manifest = format!("{name}/Cargo.toml");
        let dependency =
            "[dependencies]\nk8s-openapi = { version = \"0.29\", features = [\"latest\"] }";
        let text = fs::read_to_string(project.path(&manifest)).unwrap();
        project.write(&manifest, text.replace("[dependencies]", dependency));
    }
    let mut make = project.command_of("make", &["-C", name, "build"]);
    Output::of(make.env_remove("CARGO_TARGET_DIR").env_remove("MAKEFLAGS"), "").fine();
    json!({"source": format!("{name}/build/{name}.wasm"), "grants": "requested"})
}

fn start(cluster: &Cluster, project: &Project) -> Start {
    let address = free_address();
    let mut command = project.command(&["controller", "-c", "trimtab.yaml", "--listen", &address]);
    command.env("KUBECONFIG", cluster.kubeconfig()).env("TRIMTAB_CACHE_DIR", project.path("cache"));
    let client = agent(&[]);
    let get = |route: &str| client.get(format!("http://{address}{route}")).call();
    let passes = |route| get(route).is_ok_and(|answer| answer.status() == 200);

    let began = Instant::now();
    let controller = Running::start(command.stderr(File::create(project.path("log")).unwrap()));
    eventually("it answers", || passes("/healthz"));
    let (first_probe, mut peak) = (began.elapsed().as_secs_f64(), 0f64);
    while !passes("/readyz") {
        peak = peak.max(controller.resident_mib_with_children());
        std::thread::sleep(Duration::from_millis(20));
    }
    let ready = began.elapsed().as_secs_f64();
    let metrics = get("/metrics").unwrap().body_mut().read_to_string().unwrap();
    assert!(metrics.contains("trimtab_reloads_failing 0"));

    // Enough calls to make each plugin take its snapshot.
    let namespace = cluster.new_namespace("start");
    let labels = json!({"app": "web"});
    for number in 0..100 {
        cluster.apply(&json!({
            "apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": format!("web-{number}"), "namespace": namespace, "labels": {"example.com/budget": "true"}},
            "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": {
                "metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]},
            }},
        }));
    }
    for (group, plural) in [("apps", "statefulsets"), ("policy", "poddisruptionbudgets")] {
        let path = format!("/apis/{group}/v1/namespaces/{namespace}/{plural}");
        eventually("each has its child", || {
            cluster.get(&path).unwrap()["items"].as_array().unwrap().len() == 100
        });
    }
    std::thread::sleep(Duration::from_secs(5));
    let afterwards = controller.resident_mib_with_children();
    Start { first_probe, ready, peak: peak.max(afterwards), afterwards }
}
