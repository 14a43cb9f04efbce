//! From an edit of a new Rust plugin to the result of its cases.

use std::fs;
use std::process::Command;

use crate::measure::{Target, heading, interleave, row};
use crate::support::project::{Output, Project};

const LIMIT_SECONDS: f64 = 10.0;

pub fn measure() {
    heading("From an edit to the result of the cases, in CPU seconds");
    let project = Project::new();
    project.trimtab("new budgets").fine();
    let make_test = || {
        let mut shell = Command::new("bash");
        shell.args(["-c", "TIMEFORMAT='%U %S'; time make test"]).env("LC_ALL", "C");
        shell.current_dir(project.path("budgets")).env("TRIMTAB_CACHE_DIR", Project::cache());
        let output = Output::of(shell.env_remove("CARGO_TARGET_DIR").env_remove("MAKEFLAGS"), "");
        let output = output.fine().prints(&["1 passed"]);
        let times = output.stderr.lines().last().unwrap().split(' ');
        times.map(|seconds| seconds.parse::<f64>().unwrap()).sum()
    };
    let first: f64 = make_test();
    let (path, mut edits) = (project.path("budgets/src/lib.rs"), 1);
    let source = fs::read_to_string(&path).unwrap();
    // Each edit changes the code, so that no cache has the component.
    let [[edit]] = interleave(5, |_| {
        edits += 1;
        let bound = format!("replicas > 1 && replicas < {}", std::process::id() * 10 + edits);
        assert!(source.contains("replicas > 1"));
        fs::write(&path, source.replace("replicas > 1", &bound)).unwrap();
        [make_test()]
    });
    row("Rust", "s", edit, ("the limit", LIMIT_SECONDS), Target::AtMost(1.0));
    row("Rust", "s", edit, ("the first build", first), Target::None);
}
