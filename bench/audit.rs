//! `check --cluster` on many Pods that all fail, against kubectl's listing of them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::fixtures::pod;
use crate::measure::{Running, Target, heading, row, seconds};
use crate::support::cluster::{Cluster, tool};
use crate::support::project::Project;

const PODS: usize = 100_000;
const MAX_MIB: f64 = 300.0;

pub fn measure() {
    heading("trimtab check --cluster on 100,000 Pods with no owner, against builtin:restricted");
    let cluster = Cluster::start_without_controllers().expect("the test tools");
    let (project, model) = (Project::new(), pod(false));
    for first in (0..PODS).step_by(1000) {
        let numbered = |number: usize| {
            let (mut pod, name) = (model.clone(), format!("pod-{number}"));
            pod["metadata"] = json!({"namespace": "default", "name": name, "uid": name});
            pod
        };
        cluster.store_directly("pods", &Vec::from_iter((first..first + 1000).map(numbered)));
    }
    let kubeconfig = format!("--kubeconfig={}", cluster.kubeconfig().display());
    let audit = |namespace: &[&str]| {
        let mut command = project.command(&["check", "--cluster", "-o=json", &kubeconfig]);
        command.args(["--log-level=error", "--policies=builtin:restricted"]).args(namespace);
        command
    };
    // This compiles the plugin, which a later run finds in the cache.
    audit(&["-n", "kube-system"]).output().unwrap();
    let ours = run(&mut audit(&[]), r#""policy": "restricted.seccomp","#);
    let mut kubectl = Command::new(tool("kubectl").unwrap());
    kubectl.args([&kubeconfig, "get", "pods", "--cache-dir"]).arg(project.path("kubectl"));
    let listed = run(&mut kubectl, "pod-");
    row("time", "s", ours[0], ("kubectl get pods", listed[0]), Target::None);
    row("peak memory", "MiB", ours[1], ("the limit", MAX_MIB), Target::AtMost(1.0));
}

/// Returns the time and the peak memory of a command that prints `marker` once for each Pod.
fn run(command: &mut Command, marker: &str) -> [f64; 2] {
    let (mut count, mut peak) = (0, f64::NAN);
    let time = seconds(|| {
        let mut running = Running::start(command.stdout(Stdio::piped()));
        for line in BufReader::new(running.0.stdout.take().unwrap()).lines() {
            if line.unwrap().contains(marker) {
                count += 1;
                // It cannot end before its output is read, so this sees its memory to the last.
                peak = (count % 1000 == 1).then(|| running.peak_mib()).flatten().unwrap_or(peak);
            }
        }
    });
    assert_eq!(count, PODS);
    [time, peak]
}
