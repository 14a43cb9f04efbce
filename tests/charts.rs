//! Installs, upgrades and uninstalls rendered charts on a control plane. `make conformance` runs it.
//! Each operation is planned first, and the plan must name just what the controller then writes.
//!
//! `$CORPUS/charts` holds a `NAME-VERSION.yaml.gz` for each version. They come through a registry.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::read_to_string;
use std::path::PathBuf;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::oci::registry::Registry;
use crate::plan::audit_log::foresees;
use crate::support::cluster::{Cluster, eventually};
use crate::support::controller::{Site, only};
use crate::support::kubelet::start_pods;

/// A Bundle releases these, and deletes the rest.
const KEPT: [&str; 3] = ["Namespace", "CustomResourceDefinition", "PersistentVolumeClaim"];

#[test]
#[ignore = "it needs a corpus, which $CORPUS names"]
fn each_chart_installs_upgrades_and_uninstalls_and_its_jobs_run_in_their_phases() {
    let cluster = Cluster::start_with_every_workload().expect("the control plane's tools");
    let (registry, plugins) = (Registry::start().expect("a registry"), only(json!({"bundle": {}})));
    let site = Site::cluster_wide(&cluster, plugins.clone());
    let config = json!({"plugins": plugins, "sources": [{"prefix": registry.at("")}]});
    site.project.write("trimtab.yaml", config.to_string());
    let _controller = site.start("");

    let charts = charts();
    assert!(!charts.is_empty(), "$CORPUS/charts holds no chart");
    for (name, versions) in charts {
        let (path, mut objects) =
            (format!("/apis/trimtab.dev/v1alpha1/bundles/{name}"), Vec::new());
        for (index, file) in versions.values().enumerate() {
            let text = read_to_string(GzDecoder::new(File::open(file).unwrap())).unwrap();
            let pushed = site.project.pipe(
                &format!("push --manifests - {}", registry.at(&format!("{name}:{index}"))),
                &text,
            );
            let reference = pushed.fine().stdout.trim().to_owned();
            let rendered: Vec<_> =
                trimtab_yaml::objects(&text).map(|it| it.unwrap().value).collect();
            let (bundle, mut ran) = ([bundle(&name, &reference, &rendered)], Vec::new());
            let is_ready = || {
                let status = cluster.get(&path).unwrap()["status"]["applications"][1].clone();
                let is_new =
                    reference.ends_with(status["readyRevision"].as_str().unwrap_or("none"));
                if is_new && status["state"] == "Ready" {
                    Ok(())
                } else {
                    Err(status["message"].to_string())
                }
            };
            let plan = foresees(&site, &bundle, "", || {
                cluster.apply(&bundle[0]);
                ran = jobs_until(&cluster, is_ready);
            });
            let changes = plan["changes"].as_array().unwrap().len();
            let operation = if index == 0 { "install" } else { "upgrade" };
            println!("{}: {operation} of {changes} objects, with the Jobs {ran:?}", file.display());
            assert_eq!(ran, jobs_of(&rendered, operation));
            objects.push(rendered);
        }
        let mut ran = Vec::new();
        let plan = foresees(&site, &[], &format!("--delete bundle/{name}"), || {
            cluster.delete(&path);
            ran = jobs_until(&cluster, || {
                cluster.get(&path).map_or(Ok(()), |it| Err(it["status"]["conditions"].to_string()))
            });
        });
        let changes = plan["changes"].as_array().unwrap().len();
        println!("{name}: delete of {changes} objects, with the Jobs {ran:?}");
        assert_eq!(ran, jobs_of(objects.last().unwrap(), "delete"));
        for object in
            objects.concat().iter().filter(|it| !KEPT.iter().any(|kind| it["kind"] == *kind))
        {
            let mut object = object.clone();
            let namespace = &mut object["metadata"]["namespace"];
            *namespace = json!(namespace.as_str().unwrap_or(&name));
            let live = cluster.get(&cluster.path_of(&object));
            let is_kept = object["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
            assert!(is_kept || live.is_none(), "{} is left", cluster.path_of(&object));
        }
    }
}

/// Returns the files of each chart, in the order of their versions.
fn charts() -> BTreeMap<String, BTreeMap<Vec<u64>, PathBuf>> {
    let folder = PathBuf::from(std::env::var_os("CORPUS").expect("$CORPUS")).join("charts");
    let mut charts = BTreeMap::<_, BTreeMap<_, _>>::new();
    for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = file.file_name().unwrap().to_str().unwrap().strip_suffix(".yaml.gz");
        if let Some((name, version)) = stem.and_then(|stem| stem.rsplit_once('-')) {
            let numbers = version.split('.').map(|number| number.parse().unwrap());
            charts.entry(name.to_owned()).or_default().insert(numbers.collect(), file.clone());
        }
    }
    charts
}

/// No chart holds its Namespaces, so an earlier application lists them.
fn bundle(name: &str, reference: &str, objects: &[Value]) -> Value {
    let names = objects.iter().filter_map(|object| object["metadata"]["namespace"].as_str());
    let namespaces = BTreeSet::from_iter(names.chain([name])).into_iter();
    let namespaces = namespaces
        .map(|it| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": it}}));
    json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": name},
        "spec": {"applications": [
            {"name": "namespaces", "wave": 0, "resources": Value::from_iter(namespaces)},
            {"name": "chart", "namespace": name, "resourcesFrom": [{"oci": {"ref": reference}}]},
        ]},
    })
}

/// Starts Pods until the check passes, and returns the Job of each that has one.
fn jobs_until(cluster: &Cluster, check: impl Fn() -> Result<(), String>) -> Vec<String> {
    let mut jobs = Vec::new();
    eventually("the operation is over", || {
        let pods = start_pods(cluster, "/api/v1/pods");
        let names = pods.iter().filter_map(|pod| pod["metadata"]["labels"]["job-name"].as_str());
        jobs.extend(names.map(str::to_owned));
        check()
    });
    jobs.sort();
    jobs
}

/// Returns the hook Jobs that Helm would run, once for each of their phases.
fn jobs_of(objects: &[Value], operation: &str) -> Vec<String> {
    let mut jobs = Vec::new();
    for job in objects.iter().filter(|object| object["kind"] == "Job").map(|it| &it["metadata"]) {
        let phases = job["annotations"]["helm.sh/hook"].as_str().unwrap_or_default();
        jobs.extend(phases.matches(operation).map(|_| job["name"].as_str().unwrap().to_owned()));
    }
    jobs.sort();
    jobs
}
