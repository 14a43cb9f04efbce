//! The SDKs, by twin plugins that must behave alike.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::controller::only;
use crate::support::guests::{guest, repository};
use crate::support::project::{NOW, Output, Project, probed};
use crate::support::scripts::{build_script, has_script_tools};

mod packages;
mod without_sdk;

const SITE: &str = "cases/site.yaml";
const ADMISSION: &str = "cases/admission.yaml";
const PREDICTABLE: &str = "Never make a secret from it: use `ctx.generate`";

fn project_with(name: &str, component: &Path) -> Project {
    let project = Project::new();
    project.configure(only(json!({name: {"source": component, "grants": "requested"}})));
    project
}

/// Runs a command on an interpreter, which would take long to optimise.
fn quickly(project: &Project, line: &str, stdin: &str) -> Output {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    Output::of(command.args(["-c", "trimtab.yaml"]).env("TRIMTAB_QUICK_COMPILE", "1"), stdin)
}

fn check_cases(project: &Project, files: &[&str]) {
    symlink(repository().join("tests/scripting/cases"), project.path("cases")).unwrap();
    let line = format!("test {} --strict --faults --rounds 2", files.join(" "));
    quickly(project, &line, "").fine().prints(&[&format!("{} passed", files.len())]);
}

/// Checks what both scripted twins do, and returns a function that makes one call of a probe.
fn check_twin(language: &str, file: &str) -> impl Fn(&str) -> Output + use<> {
    let folder = format!("tests/scripting/{language}");
    let project = project_with("scripted", &build_script(&folder));
    check_cases(&project, &[SITE, ADMISSION, "cases/metacontroller.yaml"]);

    let pod = |name: &str| {
        let spec = json!({"nodeName": name, "containers": [{"name": "a", "image": "a"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    };
    project.write_objects("pods.jsonl", &[pod("a"), pod("b")]);
    let call = move |probe: &str| {
        let line = format!("call scripted -f - --with pods.jsonl --now {NOW}");
        quickly(&project, &line, &probed(probe, json!({})).to_string())
    };
    let answer = |probe: &str| call(probe).documents().remove(0);

    let source = fs::read_to_string(repository().join(folder).join(file)).unwrap();
    let line = 1 + source.lines().position(|line| line.ends_with("The mistake.")).unwrap();
    let head = |probe: &str| {
        let failure = answer(probe)["failure"].take();
        assert_eq!(failure["kind"], "transient", "{failure}");
        failure["message"].as_str().unwrap().lines().next().unwrap().to_owned()
    };
    let mistake = head("mistake");
    assert!(mistake.contains("Error: ") && mistake.ends_with(&format!("({file}:{line})")));
    for (probe, what) in [("denied", "Node"), ("fetch", "https://files.example/a")] {
        let head = head(probe);
        assert!(head.starts_with(&format!("Denied: cannot read {what}: ")), "{head}");
        assert!(head.contains(&format!("({file}:")), "{head}");
    }
    assert_eq!(
        answer("invalid")["failure"],
        json!({"kind": "invalid", "message": "not like this"})
    );

    let reports = ["zone", "now", "describe"].map(|probe| answer(probe)["report"].take());
    assert_eq!(json!(reports), json!(["17:30", 2030, ["pods", 1]]));
    call("log").exits(0, &["warning: [scripted] Probe default/log: logged 1"]).hides(PREDICTABLE);
    for probe in ["random", "token", "uuid"] {
        call(probe).exits(0, &[&format!("{probe}: {file}:"), PREDICTABLE]);
    }

    let mut acted = answer("act");
    acted.as_object_mut().unwrap().remove("subject");
    assert_eq!(acted, serde_json::from_str::<Value>(include_str!("acted.json")).unwrap());
    call
}

#[test]
fn rust_passes_the_same_cases() {
    check_cases(&project_with("scripted", &guest("scripted")), &[SITE, ADMISSION]);
}

#[test]
fn python_has_the_whole_contract_its_standard_library_and_its_dependencies() {
    if has_script_tools() {
        let call = check_twin("python", "src/app.py");
        let report = call("library").fine().documents()[0]["report"].take();
        assert_eq!(report, json!(["xn--bcher-kva.example", 1, 7, "from a file\n"]));
    }
}

#[test]
fn typescript_has_the_whole_contract_and_the_usual_globals() {
    if has_script_tools() {
        let call = check_twin("typescript", "src/app.ts");
        let report = call("library").fine().documents()[0]["report"].take();
        assert_eq!(report, json!(["xn--bcher-kva.example", 1, 7, "from a file\n"]));
    }
}
