//! The image that `make image` builds, through a registry and back.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::Value;

use crate::oci::registry::Registry;
use crate::support::cluster::{has_tools, tool};
use crate::support::guests::repository;
use crate::support::project::{Output, Project};

#[test]
fn the_unpacked_entry_point_runs_the_built_ins_as_a_user_with_no_privileges() {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["crane"])) else { return };
    let folder = Project::new();
    let run = |program: &str, arguments: &[&str]| {
        Output::of(&mut folder.command_of(program, arguments), "").fine()
    };
    let script = repository().join("scripts/build_image.py");
    run("python3", &[script.to_str().unwrap(), env!("CARGO_BIN_EXE_trimtab"), "image"]);
    let (crane, image) = (tool("crane").unwrap(), format!("{}/trimtab:test", registry.host));
    let crane = |arguments: &[&str]| run(crane.to_str().unwrap(), arguments).stdout;
    crane(&["push", "image", &image]);
    crane(&["validate", "--remote", &image]);
    crane(&["export", &image, "root.tar"]);
    let config =
        serde_json::from_str::<Value>(&crane(&["config", &image])).unwrap()["config"].take();
    assert_eq!(config["User"], "65532:65532");

    let root = folder.path("root");
    fs::create_dir(&root).unwrap();
    fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
    run("tar", &["-xf", "root.tar", "-C", "root"]);
    let (entry_point, variables) =
        (config["Entrypoint"][0].as_str().unwrap(), config["Env"].as_array().unwrap());
    let variables = variables.iter().map(|it| it.as_str().unwrap());
    // Only root can confine it to the image. For anyone else, its paths are moved instead.
    let line: Vec<String> = match root.metadata().unwrap().uid() {
        0 => {
            let chroot = run("sh", &["-c", "PATH=$PATH:/usr/sbin command -v chroot"]).stdout;
            let command = [chroot.trim(), "--userspec=65532:65532", "root", entry_point];
            variables.chain(command).map(str::to_owned).collect()
        }
        _ => (variables.map(|it| it.replace("=/", &format!("={}/", root.display()))))
            .chain([format!("root{entry_point}")])
            .collect(),
    };
    let line: Vec<_> = ["-i"].into_iter().chain(line.iter().map(String::as_str)).collect();
    let output = run("env", &[&line[..], &["manifests", "crds"]].concat());
    output.prints(&["name: bundles.trimtab.dev"]).hides("compiling");
}
