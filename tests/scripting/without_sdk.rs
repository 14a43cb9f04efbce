//! Components that their languages' own tools make from the WIT.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{project_with, quickly};
use crate::support::cluster::has_tools;
use crate::support::guests::repository;
use crate::support::project::{Output, Project};

/// Runs a tool beside a copy of the released WIT, since jco adds to that folder.
fn build(tool: &str, source: &str, line: &str) -> Project {
    let project = Project::new();
    project.write("wit/plugin.wit", include_str!("../compatibility/0.1/plugin.wit"));
    let name = line.split(' ').find(|word| word.starts_with("app.")).unwrap_or("app.py");
    project.write(name, fs::read(repository().join("tests/scripting").join(source)).unwrap());
    let mut command = Command::new(tool);
    command.current_dir(project.path("")).args(line.split(' ')).args(["-o", "built.wasm"]);
    Output::of(&mut command, "").fine();
    project
}

#[test]
fn a_python_plugin_on_the_raw_bindings_of_0_1_builds_and_passes_its_case() {
    if !has_tools(&["componentize-py"]) {
        return;
    }
    let line = "-d wit -w reconcile-plugin componentize app";
    let built = build("componentize-py", "python-bindings/src/app.py", line);
    let project = project_with("budgets", &built.path("built.wasm"));
    let case = include_str!("../../host/cli/src/scaffold/templates/budget.yaml");
    project.write("case.yaml", case.replace("{{name}}", "budgets"));
    quickly(&project, "test case.yaml --strict", "").fine().prints(&["1 passed"]);
}

#[test]
fn components_from_both_of_jcos_engines_load_and_have_no_network() {
    if !has_tools(&["jco"]) {
        return;
    }
    let quick_js = "--backend qjs --backend-qjs-disable-async";
    let stubbed = format!("app.js {quick_js} --backend-qjs-stub-wasi");
    for (how, has_console, fetch) in [
        ("app.js", true, "it called wasi:http/"),
        (&format!("app.ts {quick_js}"), true, ""),
        (&stubbed, false, ""),
    ] {
        let built =
            build("jco", "jco.js", &format!("componentize {how} -w wit -n admission-plugin"));
        let project = project_with("plain", &built.path("built.wasm"));
        let check = |name: &str| {
            let object =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
            quickly(&project, "check -f -", &object.to_string())
        };
        check("web").fine().prints(&["it saw web"]);
        if has_console {
            check("log").exits(0, &["it has a console"]);
        }
        if !fetch.is_empty() {
            let Output { code, stdout, stderr } = check("fetch");
            assert!(code != 0 && (stdout + &stderr).contains(fetch), "{stderr}");
        }
    }
}
