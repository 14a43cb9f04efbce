//! The examples, as a user has them after `make examples`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::guests::{guest, repository};
use crate::support::project::Project;

mod approval;
mod cluster;

const PLUGINS: [&str; 7] = [
    "config-reloader",
    "database",
    "image-mirror",
    "node-drainer",
    "password-generator",
    "team-namespaces",
    "ttl-janitor",
];

fn folder_of(plugin: &str) -> PathBuf {
    repository().join("examples/plugins").join(plugin)
}

/// A project with a copy of `examples`, in which the plugins are built.
fn built_examples() -> Project {
    let project = Project::new();
    copy_folder(&repository().join("examples"), &project.path("examples"));
    for plugin in PLUGINS {
        let component = project.path(&format!("examples/plugins/{plugin}/{plugin}.wasm"));
        fs::copy(guest(plugin), component).unwrap();
    }
    project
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
    let project = built_examples();
    for folder in PLUGINS.map(|plugin| format!("examples/plugins/{plugin}")) {
        project.trimtab(&format!("test -c {folder}/trimtab.yaml {folder}/cases --faults")).fine();
    }
}

#[test]
fn every_command_in_the_readme_runs() {
    let project = built_examples();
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
