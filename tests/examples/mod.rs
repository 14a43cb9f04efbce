//! The examples, as a user has them after `make examples`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::guests::{guest, repository};
use crate::support::project::Project;
use crate::support::scripts::has_script_tools;

mod approval;
mod cluster;
mod dns;

const PLUGINS: [&str; 9] = [
    "config-reloader",
    "database",
    "dns-records",
    "image-mirror",
    "node-drainer",
    "password-generator",
    "secret-reflector",
    "team-namespaces",
    "ttl-janitor",
];

fn folder_of(plugin: &str) -> PathBuf {
    repository().join("examples/plugins").join(plugin)
}

/// A project with a copy of `examples`, in which the plugins are built.
fn built_examples() -> Option<Project> {
    let project = has_script_tools().then(Project::new)?;
    copy_folder(&repository().join("examples"), &project.path("examples"));
    for plugin in PLUGINS {
        let component = project.path(&format!("examples/plugins/{plugin}/{plugin}.wasm"));
        fs::copy(guest(plugin), component).unwrap();
    }
    Some(project)
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

#[test]
fn each_plugin_passes_its_cases_under_faults() {
    let Some(project) = built_examples() else { return };
    for folder in PLUGINS.map(|plugin| format!("examples/plugins/{plugin}")) {
        project.trimtab(&format!("test -c {folder}/trimtab.yaml {folder}/cases --faults")).fine();
    }
}

#[test]
fn every_command_in_the_readme_runs() {
    let Some(project) = built_examples() else { return };
    let readme = fs::read_to_string(project.path("examples/README.md")).unwrap();
    let commands: Vec<_> =
        readme.split(['`', '\n']).filter_map(|text| text.strip_prefix("trimtab ")).collect();
    assert!(commands.len() > PLUGINS.len());
    for command in commands {
        // The policy example is there to deny something.
        let output = project.trimtab(command).exits(i32::from(command.contains("--policies")), &[]);
        assert!(!output.stdout.is_empty(), "{command}");
    }
}
