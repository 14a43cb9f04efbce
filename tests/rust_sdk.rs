//! The Rust SDK as others meet it: as packages, with k8s-openapi, and when a plugin panics.

use std::fs;
use std::path::Path;
use std::process::Command;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use trimtab_sdk::controller::*;
use trimtab_sdk::testing::Harness;

use crate::support::guests::repository;
use crate::support::project::{Output, Project, probe, probed};

controller!(Services, |_: &NoConfig| {
    Controller::new("services", "1.0.0")
        .sync(kind_of::<Deployment>(), service)
        .owns(kind_of::<Service>())
});

fn service(deployment: &Deployment, _: &mut Context<NoConfig>) -> Result<Option<Service>> {
    let labels = deployment.spec.as_ref().and_then(|spec| spec.selector.match_labels.clone());
    Ok(labels.map(|labels| Service {
        metadata: ObjectMeta { name: deployment.metadata.name.clone(), ..ObjectMeta::default() },
        spec: Some(ServiceSpec { selector: Some(labels), ..ServiceSpec::default() }),
        status: None,
    }))
}

#[test]
fn the_structs_of_k8s_openapi_are_subjects_and_children_as_they_are() {
    let mut harness = Harness::<Services>::new(json!({})).unwrap();
    assert_eq!(
        harness.manifest().writes,
        [Grant::new("", "Service").verbs([Verb::Apply, Verb::Delete])]
    );
    harness.put(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
    }));
    harness.settle().unwrap();
    assert_eq!(harness.object("Service", "shop/web")["spec"]["selector"]["app"], "web");
    harness.edit("Deployment", "web", |web| _ = web.remove("/spec/selector/matchLabels"));
    harness.settle().unwrap();
    assert!(harness.find("Service", "web").is_none());
}

#[test]
fn a_panic_gives_its_message_and_then_its_file_and_line() {
    let project = Project::new();
    project.configure(json!({"probe": probe(json!({}))}));
    let output = project.run(&[probed("p", json!({"misdeed": {"panic": "no lead"}}))], "");
    output.exits(1, &["it trapped: no lead (panicked at tests/guests/probe/src/lib.rs:"]);
}

#[test]
fn the_packages_take_the_place_of_a_new_plugins_copy_of_the_sdk() {
    let project = Project::new();
    project.trimtab("new budgets").fine();
    let folder = project.path("budgets");
    fs::remove_dir_all(folder.join("sdk")).unwrap();
    let run = |folder: &Path, script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(folder).env("CARGO_NET_OFFLINE", "true");
        shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("scaffold"));
        Output::of(shell.env("INTO", project.path("budgets/sdk")).env_remove("MAKEFLAGS"), "")
            .fine()
    };
    run(repository(), r#"scripts/package-rust-sdk "$INTO""#);
    run(&folder, r#"for crate in sdk/*.crate; do tar -xzf "$crate" -C sdk; done"#);

    let version = env!("CARGO_PKG_VERSION");
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let mut manifest = manifest.replace(r#"{ path = "sdk/plugins/sdk" }"#, &format!("{version:?}"));
    manifest += "\n[patch.crates-io]\n";
    for name in ["sdk", "contract", "model", "quantity", "cel"] {
        manifest += &format!("trimtab-{name}.path = \"sdk/trimtab-{name}-{version}\"\n");
    }
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    run(&folder, "cargo check --release --target wasm32-unknown-unknown");
    assert!(fs::read_to_string(folder.join("src/lib.rs")).unwrap().lines().count() <= 30);
}
