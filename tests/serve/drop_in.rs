//! Components that come, change and go in a plugin folder.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::cluster::eventually;
use crate::support::guests::guest;
use crate::support::project::Project;
use crate::support::server::{Server, policy, scripted};

#[test]
fn a_dropped_in_file_is_followed_and_a_broken_one_leaves_the_last_good_version() {
    let project = Project::new();
    // The kubelet updates a ConfigMap volume like this: it writes a new folder and renames a link
    // to it.
    let publish = |version: &str, component: &[u8]| {
        project.write(&format!("plugins/..{version}/probe.wasm"), component);
        symlink(format!("..{version}"), project.path("plugins/..next")).unwrap();
        fs::rename(project.path("plugins/..next"), project.path("plugins/..data")).unwrap();
    };
    let [first, second] = ["probe", "probe-next"].map(|name| fs::read(guest(name)).unwrap());
    publish("1", &first);
    let server = Server::start(&project, "--plugin-dir plugins");
    let digest = || {
        let mut plugins = server.get("/v1/plugins").1["plugins"].take();
        let probe = plugins.as_array_mut().unwrap().iter_mut().find(|p| p["name"] == "probe");
        probe.map_or(Value::Null, |probe| probe["digest"].take())
    };
    let is_failing = |count: u32| {
        server.get("/metrics").1.to_string().contains(&format!("trimtab_reloads_failing {count}"))
    };
    assert!(digest().is_null() && is_failing(0));

    symlink("..data/probe.wasm", project.path("plugins/probe.wasm")).unwrap();
    let good = eventually("it is loaded", || Some(digest()).filter(Value::is_string));

    publish("2", &second[..second.len() / 2]);
    eventually("the failure is counted", || is_failing(1));
    eventually("it is logged", || server.log().contains("cannot load plugin probe"));
    assert_eq!(digest(), good);

    publish("3", &second);
    eventually("it is swapped", || digest() != good && is_failing(0));
    assert!(digest().is_string());

    fs::remove_file(project.path("plugins/probe.wasm")).unwrap();
    eventually("it is unloaded", || digest().is_null());
}

#[test]
fn an_emptied_configuration_does_not_turn_the_built_ins_on() {
    let project = Project::new();
    project.write("trimtab.yaml", "plugins: {bundle: {enabled: false}}");
    let server = Server::start(&project, "");
    project.write("trimtab.yaml", "");
    eventually("it is refused", || server.log().contains("trimtab.yaml is empty"));
    assert!(!server.get("/v1/plugins").1.to_string().contains("\"name\":\"bundle\""));
}

#[test]
fn policies_that_are_cut_short_do_not_let_everything_in() {
    let project = Project::new();
    let whole = policy("never", "configmaps", "false", "Deny");
    project.write_objects("p.jsonl", &whole);
    let server = Server::start(&project, "--policies p.jsonl");
    project.write_objects("p.jsonl", &whole[..1]);
    eventually("it is refused", || server.log().contains("it would judge nothing"));
    assert_eq!(server.admit("policy", &scripted("ConfigMap", json!({})))["allowed"], false);
}

#[test]
fn an_emptied_file_among_policies_stays_in_force_until_it_is_removed() {
    let project = Project::new();
    project.write_objects("p/a.jsonl", &policy("a", "pods", "false", "Deny"));
    let file = project.write_objects("p/b.jsonl", &policy("b", "configmaps", "false", "Deny"));
    project.configure(json!({}));
    let server = Server::start(&project, "--policies p");
    let is_allowed =
        || server.admit("policy", &scripted("ConfigMap", json!({})))["allowed"] == true;
    fs::write(&file, "").unwrap();
    eventually("it is refused", || server.log().contains("b.jsonl is empty"));
    project.configure(json!({"bundle": {"enabled": false}}));
    eventually("other plugins still follow their files", || server.log().contains("unloaded"));
    assert!(!is_allowed());
    fs::remove_file(file).unwrap();
    eventually("its policy is gone", is_allowed);
}

#[test]
fn a_configuration_that_cannot_be_read_again_is_refused() {
    for command in ["serve --listen 127.0.0.1:0", "manifests install"] {
        Project::new()
            .pipe(&format!("{command} -c /dev/stdin"), "{}")
            .exits(2, &["a regular file"]);
    }
}
