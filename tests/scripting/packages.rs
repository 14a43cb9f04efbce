//! The SDKs as a wheel and an npm tarball.

use std::process::Command;

use crate::support::guests::repository;
use crate::support::project::{Output, Project};
use crate::support::scripts::has_script_tools;

const SCRIPT: &str = r#"
scripts/package-script-sdks "$1"
scripts/with-python python -m pip install --quiet --no-deps --target "$1/site" "$1"/*.whl
PYTHONPATH="$1/site" scripts/with-python python -m trimtab.build "$1/python" --draft \
    -o "$1/python/budgets.wasm"
cd "$1/typescript"
npm install --prefer-offline --no-audit ../*.tgz
npx --no-install trimtab-build -o budgets.wasm
"#;

#[test]
fn each_sdk_builds_a_plugin_once_installed_from_its_file() {
    if !has_script_tools() {
        return;
    }
    let project = Project::new();
    let template = |text: &str| text.replace("{{name}}", "budgets");
    let python = include_str!("../../host/cli/src/scaffold/templates/python/app.py");
    let typescript = include_str!("../../host/cli/src/scaffold/templates/typescript/app.ts");
    project.write("python/src/app.py", template(python));
    project.write("typescript/src/app.ts", template(typescript));
    project.write("typescript/package.json", "{}");

    let mut shell = Command::new("sh");
    shell.current_dir(repository()).args(["-ec", SCRIPT, "sh"]).arg(project.path(""));
    Output::of(&mut shell, "").fine();
    assert!(project.path("python/budgets.wasm").exists());
    project.trimtab("inspect typescript/budgets.wasm").fine().prints(&["PodDisruptionBudget"]);
}
