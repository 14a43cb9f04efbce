//! Executes every `sh` block of docs/writing-a-plugin.md, on a real control plane.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use crate::oci::registry::Registry;
use crate::support::cluster::{Cluster, has_tools, tool};
use crate::support::guests::repository;
use crate::support::pod::Pod;
use crate::support::project::{Output, Project};
use crate::support::scripts::has_script_tools;

const PAGE: &str = include_str!("../docs/writing-a-plugin.md");

/// If a command fails, the controller that the page put in the background ends with the script.
const PROLOGUE: &str = "trap '[ -z \"${controller:-}\" ] || kill $controller' EXIT\n";
const EPILOGUE: &str = "wait $controller; controller=\n";

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_page_leads_from_new_to_a_running_controller_in_rust() {
    follow_the_page("rust", "src/lib.rs");
}

#[test]
fn the_page_leads_from_new_to_a_running_controller_in_python() {
    if has_script_tools() {
        follow_the_page("python", "src/app.py");
    }
}

#[test]
fn the_page_leads_from_new_to_a_running_controller_in_typescript() {
    if has_script_tools() {
        follow_the_page("typescript", "src/app.ts");
    }
}

fn follow_the_page(language: &str, file: &str) {
    let Some(registry) = Registry::start().filter(|_| has_tools(&["helm"])) else { return };
    let Some(cluster) = Cluster::start() else { return };
    let project = Project::new();
    fs::create_dir(project.path("bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_trimtab"), project.path("bin/trimtab")).unwrap();
    for name in ["helm", "kubectl"] {
        symlink(tool(name).unwrap(), project.path("bin").join(name)).unwrap();
    }
    let path = format!("{}:{}", project.path("bin").display(), env::var("PATH").unwrap());
    let commands = (blocks("sh").concat().replace("--lang rust", &format!("--lang {language}")))
        .replace("registry=registry.example", &format!("registry={}", registry.host))
        .replace("~/trimtab", repository().to_str().unwrap());
    // The rest is the same for any component, and the Pod would compile a large one once more.
    let commands =
        commands.split("registry=").next().filter(|_| language == "python").unwrap_or(&commands);
    // In Rust these would compile the SDK twice more.
    let checks = if language == "rust" { "" } else { "make unit lint\n" };
    let script = project.write("page.sh", [PROLOGUE, commands, EPILOGUE, checks].concat());

    let mut shell = Command::new("sh");
    shell.arg("-ex").arg(script).current_dir(project.path("")).env("PATH", path);
    shell.env("KUBECONFIG", cluster.kubeconfig()).env("KUBECACHEDIR", project.path("kubectl"));
    shell.env("TRIMTAB_CACHE_DIR", Project::cache());
    shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("scaffold"));
    // The versions are those of our lock file, so building this repository has fetched them.
    shell.env("CARGO_NET_OFFLINE", "true");
    if language == "python" {
        // The controller then shares what `make test` compiled.
        shell.env("TRIMTAB_QUICK_COMPILE", "1");
    }
    for inherited in ["MAKEFLAGS", "TRIMTAB", "KUBERNETES_SERVICE_HOST", "CLICOLOR_FORCE"] {
        shell.env_remove(inherited);
    }
    let output = thread::scope(|scope| {
        let shell = scope.spawn(|| Output::of(&mut shell, ""));
        let deployment = "/apis/apps/v1/namespaces/trimtab-system/deployments/trimtab";
        while !shell.is_finished() && cluster.get(deployment).is_none() {
            thread::sleep(Duration::from_millis(500));
        }
        let _pod =
            cluster.get(deployment).map(|_| Pod::start(&cluster, "trimtab-system", "trimtab"));
        shell.join().unwrap()
    });
    assert_eq!(output.code, 0, "{}\n{}", output.stdout, output.stderr);
    output.prints(&["1 passed", "2 passed"]).prints(&blocks("text"));

    let source = fs::read_to_string(project.path("budgets").join(file)).unwrap();
    assert!(source.lines().count() <= 30 && !blocks(language).is_empty());
    let unindented = |code: &str| code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for excerpt in blocks(language) {
        assert!(unindented(&source).contains(&unindented(excerpt)), "not in the plugin: {excerpt}");
    }
}
