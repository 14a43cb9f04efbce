//! `trimtab manifests`, and that what it prints works on a real API server.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::project::{Output, Project};

mod examples;
mod install;
mod rbac;
mod webhooks;

fn objects(output: &Output) -> Vec<Value> {
    trimtab_yaml::objects(&output.stdout).map(|found| found.unwrap().value).collect()
}

/// The first object of a kind, or null.
fn object(output: &Output, kind: &str) -> Value {
    objects(output).into_iter().find(|object| object["kind"] == kind).unwrap_or_default()
}

fn kinds(output: &Output) -> Vec<String> {
    objects(output).iter().map(|object| object["kind"].as_str().unwrap().to_owned()).collect()
}

/// A project with these plugins, and none of the built-ins that reconcile by default.
fn project_with(mut plugins: Value) -> Project {
    for built_in in ["app-state", "bundle"] {
        plugins[built_in] = json!({"enabled": false});
    }
    let project = Project::new();
    project.configure(plugins);
    project
}

/// As the manual says to. A warning, such as one of Pod Security, fails it.
fn apply(cluster: &Cluster, output: &Output) {
    let line = "apply --server-side --field-manager trimtab-install --warnings-as-errors -f -";
    kubectl(cluster, line, &output.stdout);
}

fn kubectl(cluster: &Cluster, line: &str, stdin: &str) -> String {
    cluster.kubectl(&line.split_whitespace().collect::<Vec<_>>(), stdin)
}
